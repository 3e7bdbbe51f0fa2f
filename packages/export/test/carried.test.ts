// State that is not updated in place: fields that a call replaces, and gradients.
import { exportProgram } from "@weft/export";
import { AdamW, Identity, Linear, SGD } from "@weft/nn";
import { loadProgram } from "@weft/run";
import { dim, ones, TraceError, tensor, zeros } from "@weft/tensor";
import { guardedRelation } from "@weft/tensor/extend";
import { describe, expect, test } from "vitest";

const dynamic = [[dim("n", { max: 9 })]];
const isLong = (x) => guardedRelation(1, "<", x.size(0));
const holding = (fields) => Object.assign(new Identity(), fields);

/** The first element that a function's program gives for ones of each length. The first length is the example's. */
async function sequenceOf(fn, lengths, options = { dynamic }) {
  const program = await loadProgram(await exportProgram(fn, [zeros([lengths[0]])], options));
  const runs = lengths.map((length) => program.run([{ data: new Float32Array(length).fill(1), shape: [length] }]));
  return (await Promise.all(runs)).map(([{ data }]) => data[0]);
}

describe("a field", () => {
  test.each([
    ["changed only at other sizes than the example's", (m, x) => m.h.add(x.sum()), [1, 5, 1], [1, 6, 6]],
    ["written at some sizes and read only at others", (_, x) => x.sum(), [5, 1, 3, 1], [5, 5, 3, 3]],
  ])("that is %s is state", async (_, next, lengths, expected) => {
    const m = holding({ h: tensor(1) });
    function fn(x) {
      if (isLong(x)) m.h = next(m, x);
      return m.h;
    }
    expect(await sequenceOf(fn, lengths)).toEqual(expected);
  });

  test("may be set back to the tensor that it began with", async () => {
    const start = tensor(10);
    const m = holding({ h: start });
    const fn = (x) => Object.assign(m, { h: isLong(x) ? start : m.h.add(x.sum()) }).h;
    expect(await sequenceOf(fn, [2, 1, 1, 2, 1])).toEqual([10, 11, 12, 10, 11]);
  });

  test("may change places with another, or be an item of an array", async () => {
    const m = holding({ front: tensor(1), back: tensor(10), layers: [tensor(0), tensor(100)] });
    function fn(x) {
      [m.front, m.back] = [m.back, m.front];
      m.layers[1] = m.layers[1].add(m.front.add_(x.sum()));
      return m.layers[1];
    }
    expect(await sequenceOf(fn, [1, 1, 1])).toEqual([111, 113, 125]);
  });

  test("that is only written is state if it is named", async () => {
    const m = holding({ last: zeros([1]) });
    const fn = (x) => void Object.assign(m, { last: x.mul(2) });
    const program = await loadProgram(await exportProgram(fn, [zeros([1])], { state: { seen: m.last } }));
    await program.run([{ data: Float32Array.of(4), shape: [1] }]);
    expect((await program.readState()).seen.data).toEqual(Float32Array.of(8));
  });

  test.each([
    ["a number that only other sizes read", (m, x) => x.mul((isLong(x) ? Object.assign(m, { k: 2 }) : m).k), "field k"],
    ["a tensor that two begin with", (m) => Object.assign(m, { a: m.a.add(m.twin.add_(1)) }).a, "held twice"],
    ["a tensor that two are given", (m) => (m.b = m.c = m.b.add_(1).add(m.c)), "held twice"],
  ])("is refused for %s", async (_, body, message) => {
    const a = tensor(1);
    const m = holding({ k: 1, a, twin: a, b: tensor(2), c: tensor(3) });
    const exported = sequenceOf((x) => body(m, x), [1]);
    await expect(exported).rejects.toThrow(TraceError);
    await expect(exported).rejects.toThrow(message);
  });
});

describe("a gradient", () => {
  test.each([
    ["begun", [2, 1, 1, 2, 1], [-2, -5, -9, -11, -14]],
    ["ended", [2, 1, 1, 2, 1], [-2, -3, -5, -9, -10]],
  ])("adds up over the calls of a round that is %s at some sizes", async (when, lengths, expected) => {
    const weight = tensor(0, { requiresGrad: true });
    const optimizer = new SGD([weight], { lr: 1 });
    function fn(x) {
      if (when === "begun" && isLong(x)) optimizer.zeroGrad();
      x.sum().mul(weight).backward();
      optimizer.step();
      if (when === "ended" && isLong(x)) optimizer.zeroGrad();
      return weight.detach();
    }
    expect(await sequenceOf(fn, lengths)).toEqual(expected);
    expect(weight.grad).toBeNull();
  });

  test("that only the first call would step with is refused", async () => {
    const [used, unused] = [new Linear(1, 1), new Linear(1, 1)];
    const optimizer = new AdamW([...used.parameters(), ...unused.parameters()]);
    unused
      .forward(ones([1]))
      .sum()
      .backward();
    const fn = (x) => [used.forward(x).sum().backward(), optimizer.step(), optimizer.zeroGrad()];
    await expect(exportProgram(fn, [zeros([1])])).rejects.toThrow("call zeroGrad() before you export");
    expect(await unused.bias.grad.item()).toBe(1);
  });
});
