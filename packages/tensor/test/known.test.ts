// What the host can tell of a tensor, against what the device computes.
import { dtypes } from "@weft/dtype";
import { cat, full, jit, stats, TraceError, tensor, where } from "@weft/tensor";
import { knownElements, knownTensor, realizeTogether, Snapshot, sourcesAmong } from "@weft/tensor/extend";
import { expect, test } from "vitest";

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
