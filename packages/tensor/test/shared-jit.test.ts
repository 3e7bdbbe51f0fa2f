import { stats, TraceError, tensor } from "@weft/tensor";
import { sharedJit } from "@weft/tensor/extend";
import fc from "fast-check";
import { expect, test, vi } from "vitest";

const forward = ({ weight, total, factor }, x) => total.add_(x.mul(weight).mul(factor)).add(1);
const describe = ({ weight, total, factor }) => [weight, total, factor];

test("owners that are alike share a trace, and each reads and writes its own tensors", async () => {
  const traced = vi.fn(forward);
  const shared = sharedJit(traced, describe);
  const owners = [2, 3, 4].map((weight) => ({ weight: tensor([weight]), total: tensor([0]), factor: 1 }));
  const x = tensor([10]);
  expect(await shared(owners[0], x).toArray()).toEqual([21]);
  const { kernelsCompiled } = stats();
  expect(await shared(owners[1], x).toArray()).toEqual([31]);
  expect(await shared(owners[2], x).toArray()).toEqual([41]);
  expect(await Promise.all(owners.map(({ total }) => total.item()))).toEqual([20, 30, 40]);
  expect([traced.mock.calls.length, stats().kernelsCompiled]).toEqual([1, kernelsCompiled]);
});

test("any calls, with owners that change between them, give what plain numbers do", async () => {
  const [owner, small] = [fc.nat(2), fc.integer({ min: 1, max: 3 })];
  const actions = fc.array(fc.tuple(fc.constantFrom("call", "call", "own", "weight", "factor"), owner, small));
  const shared = sharedJit(forward, describe);
  const agrees = fc.asyncProperty(actions, async (list) => {
    const plain = [1, 2, 3].map((weight) => ({ weight, total: 0, factor: 1 }));
    const owners = plain.map(({ weight }) => ({ weight: tensor([weight]), total: tensor([0]), factor: 1 }));
    for (const [action, i, value] of list) {
      if (action === "weight") [owners[i].weight, plain[i].weight] = [tensor([value]), value];
      else if (action === "factor") [owners[i].factor, plain[i].factor] = [value, value];
      else {
        // An argument may be one of the owner's tensors too.
        const [x, number] = action === "own" ? [owners[i].weight, plain[i].weight] : [tensor([value]), value];
        plain[i].total += number * plain[i].weight * plain[i].factor;
        expect(await shared(owners[i], x).item()).toBe(plain[i].total + 1);
      }
    }
    expect(await Promise.all(owners.map(({ total }) => total.item()))).toEqual(plain.map(({ total }) => total));
  });
  await fc.assert(agrees, { seed: 1, numRuns: 30 });
});

test("a tensor that the description leaves out is refused", () => {
  const shared = sharedJit(forward, ({ total }) => total);
  expect(() => shared({ weight: tensor([1]), total: tensor([0]), factor: 1 }, tensor([1]))).toThrow(TraceError);
});
