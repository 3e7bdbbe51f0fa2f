// What the host can tell of a tensor, against what the device computes.
import { dtypes } from "@weft/dtype";
import { cat, dim, full, jit, stats, TraceError, tensor, where } from "@weft/tensor";
import { knownElements, knownTensor, realizeTogether, Snapshot, sourcesAmong, trustedJit } from "@weft/tensor/extend";
import { describe, expect, test } from "vitest";

const { device } = tensor(0);
const known = (values: number[]) =>
  knownTensor("test", BigInt64Array.from(values, BigInt), { device, dtype: dtypes.int64, shape: [values.length] });

test.each([
  ["views", (x) => x.reshape([2, 2]).transpose(0, 1).flip([0]).narrow(1, 1, 1).expand([2, 3])],
  ["arithmetic and selects", (x) => where(x.eq(-1), 1, x.div(2, { roundingMode: "trunc" }))],
  ["joins and reductions", (x) => cat([x, full([1], 2n)]).prod()],
  ["a gather", (x) => x.gather(0, known([3, 0]))],
  ["16-bit floats", (x) => x.to("float16").div(3)],
  ["a softmax", (x) => x.to("float32").mul(0).softmax(0)],
  ["a reshape alone", (x) => x.reshape([2, 2])],
  ["an empty part", (x) => cat([known([]), x])],
])("knownElements works out %s as the device does, with no kernel", async (_, build) => {
  const result = build(known([7, -1, -5, 4]));
  const { kernelsLaunched } = stats();
  const elements = knownElements(result, 1000);
  expect(stats().kernelsLaunched).toBe(kernelsLaunched);
  expect(elements).toEqual(Array.from(await result.data()));
});

test("knownElements declines data, too much work, and a failed check", () => {
  const x = known([1, 2, 3]);
  expect(knownElements(x.add(tensor([1n, 2n, 3n])), 1000)).toBeUndefined();
  expect(knownElements(x.expand([1000, 3]).amax(), 1000)).toBeUndefined();
  expect(knownElements(x.gather(0, known([2]).add(1)), 1000)).toBeUndefined();
});

test("knownElements sees an update in place", () => {
  const x = known([1, 2]);
  x.copy_(tensor([3n, 4n]));
  expect(knownElements(x, 1000)).toBeUndefined();
});

test("a snapshot from one trace serves the others, and stays known", async () => {
  let weight: Snapshot | undefined;
  const f = jit((x) => {
    weight ??= new Snapshot(known([2, 3]));
    expect(knownElements(x, 1000)).toBeUndefined();
    expect(sourcesAmong(x.neg(), [weight.tensor(), x])).toEqual([x]);
    return x.mul(weight.tensor()).add(knownElements(weight.tensor().prod(), 1000)[0]);
  });
  expect(await f(tensor([1n, 1n])).toArray()).toEqual([8n, 9n]);
  expect(await f(tensor([[2n, 2n]])).toArray()).toEqual([[10n, 12n]]);
  expect(() => jit((x) => new Snapshot(x.neg()))(tensor([1]))).toThrow(TraceError);
});

test("realizeTogether computes what tensors share once", async () => {
  const x = tensor(new Float32Array(64).fill(1), { shape: [8, 8] });
  const launches = async (realize) => {
    const product = x.matmul(x);
    const before = stats().kernelsLaunched;
    await realize([product.add(1), product]);
    return stats().kernelsLaunched - before;
  };
  expect(await launches(realizeTogether)).toBeLessThan(
    await launches((all) => Promise.all(all.map((t) => t.realize()))),
  );
});

describe("with dynamic sizes", () => {
  const dynamic = [dim("a", { min: 0, max: 5000 }), dim("b", { max: 100 })];
  const types = ["int64", "int32", "float32", "uint8", "float16"] as const;
  const steps = [
    (x, y) => x.add(y),
    (x, y) => x.sub(y),
    (x, y) => x.mul(y),
    (x, y) => x.div(y, { roundingMode: x.dtype.kind === "float" ? null : "trunc" }),
    (x, y) => (x.dtype.kind === "float" ? x.div(7).floor() : x.div(y, { roundingMode: "floor" })),
    (x, y) => (x.dtype.kind === "float" ? x.mul(0.75).ceil() : x.remainder(y)),
    (x) => (x.dtype.kind === "float" ? x.div(3).to("int32").to(x.dtype) : x.fmod(3)),
    (x, y) => x.minimum(y),
    (x, y) => x.maximum(y),
    (x, y) => where(x.lt(y), x.neg(), y),
    (x, y) => x.eq(y).to(x.dtype),
    (x, y) => cat([x, y]).flip([0]).narrow(0, 1, 3),
    (x) => x.gather(0, known([2, 2, 0])),
    (x) => x.sum(0, { keepdim: true, dtype: x.dtype }).expand([3]),
  ];

  test("knownElements gives the plain function's elements or none, in every call", () => {
    let state = 1;
    const below = (count: number): number => {
      state = (state * 48271) % (2 ** 31 - 1);
      return state % count;
    };
    let sizesFound = 0;
    for (let program = 0; program < 150; program++) {
      const choices = Array.from({ length: 1 + below(3) }, () => [below(steps.length), below(2) && below(5), below(9)]);
      function elementsFor(a, b) {
        const values = [cat([a, b, 4].map((size) => full([1], size, { dtype: "int64" }))), known([3, -2, 100])];
        for (const [step, type, other] of choices) {
          const [x, y] = [values.at(-1 - Number(values.length === 2)), values[other % values.length].flip([0])];
          values.push(steps[step](x.to(types[type]), y.to(types[type])));
        }
        const elements = knownElements(values.at(-1), 10_000);
        if (elements?.some((element) => typeof element === "object")) sizesFound++;
        return elements;
      }
      const traced = trustedJit(elementsFor, { dynamic });
      for (let call = 0; call < 5; call++) {
        const [a, b] = [[0, 1, below(20), below(5001)][below(4)], 1 + below(100)];
        const plain = (elements) => elements.map((element) => Number(element) + 0);
        const got = traced(a, b);
        if (got) expect(plain(got), `${JSON.stringify(choices)} at ${a}, ${b}`).toEqual(plain(elementsFor(a, b)));
      }
    }
    expect(sizesFound).toBeGreaterThan(75);
  });

  test("a position or a shape that is dynamic is not known", () => {
    const f = trustedJit(
      (a, b) => [known([1, 2, 3]).narrow(0, b, 1), full([b], 1)].map((each) => knownElements(each.add(a), 1000)),
      { dynamic },
    );
    expect(f(1, 2)).toEqual([undefined, undefined]);
  });
});
