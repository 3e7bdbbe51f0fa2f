// What layers and losses do with elements that are out of range, or all the same.
import { BatchNorm1d, Embedding, F, Sequential } from "@weft/nn";
import { wasm } from "@weft/runtime-wasm";
import { full, IndexError, indexCopy, jit, ones, shard, tensor } from "@weft/tensor";
import { expect, test } from "vitest";

const ints = (data, dtype = "int32") => tensor(data, { dtype });
const failureOf = (x) => x.data().then(undefined, (error) => error);
const thisLine = () => /bad-input\.test\.ts:\d+:/.exec(new Error().stack.split("\n")[2])[0];
const model = () => new Sequential(new Sequential(new Embedding(3, 2)));

// biome-ignore format: a case a line
test.each([
  ["embedding", (i) => [model().forward(i), thisLine()]],
  ["crossEntropy", (i) => [F.crossEntropy(ones([2, 3]), i), thisLine()]],
  ["nllLoss", (i) => [F.nllLoss(ones([2, 3]), i), thisLine()]],
  ["oneHot", (i) => [F.oneHot(i, { numClasses: 3 }), thisLine()]],
  ["gather", (i) => [ones([3]).gather(0, i), thisLine()]],
  ["indexSelect", (i) => [ones([3]).indexSelect(0, i), thisLine()]],
  ["scatter", (i) => [ones([3]).scatter(0, i, 2), thisLine()]],
  ["indexCopy", (i) => [indexCopy(ones([3]), 0, i, ones([2])), thisLine()]],
])("%s names a bad index, the size and its caller's line, under jit too", async (name, apply) => {
  const jitted = jit(apply);
  for (const [f, index, dtype] of [[apply, 7], [jitted, 7], [jitted, -2], [apply, -(2n ** 40n), "int64"]]) {
    const [result, line] = f(ints([1, index], dtype));
    const error = await failureOf(result);
    expect(error).toBeInstanceOf(IndexError);
    expect(error.message).toMatch(new RegExp(`^${name}: .*3.*; found ${index}$`));
    expect(error.stack).toContain(line);
  }
});

test("an ignored target is not the one that is named, on a mesh too", async () => {
  const devices = [await wasm({ threads: 1 }), await wasm({ threads: 1 })];
  const [x, y] = [ones([4, 3]), ints([-100, 0, 5, 1])].map((each) => shard(each, devices, { dim: 0 }));
  expect((await failureOf(F.crossEntropy(x, y))).message).toMatch(/found 5$/);
  expect((await failureOf(F.crossEntropy(ones([1, 3]), ints([156], "uint8")))).message).toMatch(/found 156$/);
});

test.each([
  [1.5, 1],
  [-0.5, 1],
  [0.5, 2],
])("binaryCrossEntropy of %f for a target of %f rejects the loss and the gradient", async (p, target) => {
  const x = tensor([0.5, p], { requiresGrad: true });
  const loss = F.binaryCrossEntropy(x, tensor([1, target]));
  loss.backward();
  const errors = await Promise.all([x.grad, loss].map(failureOf));
  for (const error of errors) expect(error.message).toMatch(/^binaryCrossEntropy: .* from 0 to 1/);
});

test.each([
  ["layerNorm", (x) => F.layerNorm(x.reshape([100]), [100])],
  ["groupNorm", (x) => F.groupNorm(x.reshape([1, 4, 25]), 1)],
  ["batchNorm", (x) => new BatchNorm1d(1).forward(x.reshape([20, 1, 5]))],
])("%s of equal elements is 0", async (_, norm) => {
  for (const x of [tensor(Array(100).fill(1234.567)), full([100], -1e30), tensor(Array(100).fill(0.3)).exp()]) {
    expect(await norm(x).abs().max().item()).toBe(0);
  }
});
