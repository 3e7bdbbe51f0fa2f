// Options, edges and refusals of the ops along dimensions, beyond the recorded cases.
import { wasm } from "@weft/runtime-wasm";
import * as weft from "@weft/tensor";
import { expect, test } from "vitest";

const { arange, einsum, eye, jit, linspace, ones, stats, tensor, zeros } = weft;
const { DTypeError, IndexError, ShapeError, TraceError } = weft;

const ints = (data) => tensor(data, { dtype: "int32" });
const grid = () => arange(6).reshape([2, 3]);

async function gradient(data, f) {
  const x = tensor(data, { requiresGrad: true });
  (await f(x)).sum().backward();
  return x.grad;
}

// biome-ignore format: a case a line
test.each([
  ["logsumexp of nothing but -Infinity", () => tensor([-Infinity, -Infinity]).logsumexp(0), -Infinity],
  ["logsumexp does not overflow", () => tensor([1000, -Infinity]).logsumexp(0), 1000],
  ["logsumexp of integers", () => ints([3]).logsumexp(0), 3],
  ["norm of a negative order", () => tensor([2, -2]).norm({ p: -1 }), 1],
  ["norm casts first", () => ints([3, 4]).norm({ p: "fro", dtype: "float64" }), 5],
  ["norm of float16 does not overflow on the way", () => tensor([3000, 4000], { dtype: "float16" }).norm(), 5000],
  ["norm below order 1 has no gradient at 0", () => gradient([0, 4], (x) => x.norm({ p: 0.5 })), [0, 1]],
  ["norm of infinite order shares a tie", () => gradient([2, -2, 1], (x) => x.norm({ p: Infinity })), [0.5, -0.5, 0]],
  ["std has no gradient at 0", () => gradient([2, 2], (x) => x.std()), [0, 0]],
  ["countNonzero counts NaN but not -0", () => tensor([NaN, -0, 1]).countNonzero(), 2],
  ["cumprod's gradient with zeros", () => gradient([2, 3, 0, 5, 0], (x) => x.cumprod(0)), [4, 2, 36, 0, 0]],
  ["prod's gradient with two zeros", () => gradient([0, 0, 3], (x) => x.prod()), [0, 0, 0]],
  ["max of two tensors", () => weft.max(tensor([1, 5]), tensor([[3]])), [[3, 5]]],
  ["min of two tensors", () => tensor([1, 5]).min(tensor(3)), [1, 3]],
  ["roll twice along one dim", () => grid().roll([1, -2], { dims: [1, 1] }), [[1, 2, 0], [4, 5, 3]]],
  ["roll of nothing", () => zeros([2, 0]).roll(1, { dims: 1 }), [[], []]],
  ["roll with no dimensions", () => tensor(4).roll(-3), 4],
  ["a diagonal far below", () => grid().diagonal({ offset: -5 }), []],
  ["a diagonal of one element", () => grid().diagonal({ offset: 2 }), [2]],
  ["outer promotes", () => ints([1, 2]).outer(tensor([0.5])), [[0.5], [1]]],
  ["linspace of integers", () => linspace(0.9, 10, 4, { dtype: "int32" }), [0, 3, 6, 10]],
  ["einsum broadcasts a size of 1", () => einsum("i j, j -> i", grid(), ints([2])), [6, 24]],
  ["einsum orders capitals first", () => einsum("aB", grid()), [[0, 3], [1, 4], [2, 5]]],
  ["einsum sums over ...", () => einsum("...i->i", grid()), [3, 5, 7]],
  ["einsum broadcasts ... from the right", () => einsum("...i,...i->...", ones([2, 1, 2]), ones([3, 2])), [[2, 2, 2], [2, 2, 2]]],
  ["einsum takes a label three times", () => einsum("iii->i", [arange(8).reshape([2, 2, 2])]), [0, 7]],
  ["einsum of scalars", () => einsum(",->", tensor(2), tensor(3)), 6],
  ["einsum over an empty dim", () => einsum("ij,j->i", ones([2, 0]), ones([1])), [0, 0]],
  ["zerosLike keeps the dtype", () => weft.zerosLike(tensor([true])), [false]],
  ["fullLike takes another", () => weft.fullLike(ints([1]), 2.5, { dtype: "float32" }), [2.5]],
  ["bitcast", () => tensor([1, -0]).bitcast("int32"), [0x3f800000, -(2 ** 31)]],
  ["bitcast of 16 bits", () => tensor([0x3c00], { dtype: "int16" }).bitcast("float16").add(1), [2]],
  ["contiguous makes a view writable", () => eye(2).transpose(0, 1).contiguous().mul_(2), [[2, 0], [0, 2]]],
  ["nonzero", () => tensor([[0, NaN], [-0, 0], [1, 0]]).nonzero(), [[0, 1], [2, 0]]],
  ["nonzero of int64", () => tensor([0n, 1n]).nonzero(), [[1]]],
  ["nonzero with no dimensions", () => tensor(1).nonzero(), [[]]],
  ["nonzero as a tuple", async () => weft.stack(await eye(2).flip([0]).nonzero({ asTuple: true })), [[0, 1], [1, 0]]],
  ["maskedSelect broadcasts both ways", () => ints([[1], [2]]).maskedSelect(tensor([true, false, true])), [1, 1, 2, 2]],
  ["maskedSelect of none", () => ones([2]).maskedSelect(tensor(false)), []],
  ["maskedSelect has a gradient", () => gradient([1, -1], (x) => x.maskedSelect(x.gt(0))), [1, 0]],
  ["indexCopy_", () => grid().clone().indexCopy_(-1, ints([2, 0]), ints([[7, 8], [9, 9]])), [[8, 1, 7], [9, 4, 9]]],
  ["select drops its dimension", () => tensor([[1, 2], [3, 4]]).select(-1, -1), [2, 4]],
  ["and has a gradient", () => gradient([1, 2, 3], (x) => x.select(0, 1)), [0, 1, 0]],
  ["indexCopy_ has gradients", () => gradient([1, 2, 3], (x) => x.mul(5).indexCopy_(0, ints([0]), x.narrow(0, 2, 1))), [0, 5, 6]],
  ["scatter_ of a scalar", () => zeros([2, 2]).scatter_(1, ints([[1], [0]]), 1), [[0, 1], [1, 0]]],
])("%s", async (_, build, expected) => {
  expect(await (await build()).toArray()).toEqual(expected);
});

// biome-ignore format: a case a line
test.each([
  [() => ints([1]).norm(), DTypeError, "norm: cannot compute in int32"],
  [() => ones([2]).norm({ p: "nuc" }), TypeError, "norm: p must be a number"],
  [() => ones([0]).norm({ p: Infinity }), ShapeError, "norm: a float32 tensor of shape [0] has no elements"],
  [() => ones([2]).sort(1), ShapeError, "sort: dim 1 is outside"],
  [() => ones([2]).topk(-1), RangeError, "topk: k must be at least 0"],
  [() => grid().roll([1, 1]), ShapeError, "roll: [1, 1] is not one shift for each dim"],
  [() => grid().repeat([1, -1]), ShapeError, "repeat: the shape [1, -1] has a negative size"],
  [() => ones([2]).diagonal(), ShapeError, "diagonal: dim 1 is outside"],
  [() => tensor(1).diagonal({ dim2: -1 }), ShapeError, "diagonal: "],
  [() => ones([2]).outer(grid()), ShapeError, "outer: the input must be a vector"],
  [() => einsum("ii", grid()), ShapeError, 'einsum: "i" has size 2, but 3'],
  [() => einsum("ij->ii", grid()), ShapeError, 'einsum: the output of "ij->ii" repeats "i"'],
  [() => einsum("i,i", grid()), TypeError, "names 2 operands, but there are 1"],
  [() => einsum("...ijk", grid()), ShapeError, "does not name each dim"],
  [() => einsum("i.j", grid()), TypeError, 'einsum: "i.j" must be letters'],
  [() => einsum("i"), TypeError, "einsum: expected a tensor"],
  [() => linspace(0, 1, -1), RangeError, "linspace: steps must be at least 0"],
  [() => ones([1]).bitcast("int16"), DTypeError, "bitcast: cannot read a float32 tensor of shape [1] as int16"],
  [() => ones([1]).maskedSelect(ones([1])), DTypeError, "maskedSelect: the mask must be bool"],
  [() => jit((x) => x.nonzero())(ones([1])), TraceError, "nonzero: a jitted function is traced without values"],
  [() => eye(2).indexCopy_(0, ints([0]), ones([2])), ShapeError, "indexCopy_: the source must be [1, 2], but is [2]"],
  [() => eye(2).slice(0).scatter_(0, ints([0]), 1), TypeError, "scatter_: this tensor is a view"],
  [() => weft.randint(3, 3, [1]), RangeError, "randint: low must be below high"],
  [() => weft.randint(2 ** 40, [1]), DTypeError, "randint: int32 cannot hold"],
  [() => weft.randperm(300, { dtype: "uint8" }), DTypeError, "randperm: uint8 cannot hold 299"],
  [() => weft.multinomial(ones([2]), 3), ShapeError, "multinomial: cannot draw 3 of 2"],
].map(([attempt, type, message]) => [message, type, attempt]))("%s", (message, type, attempt) => {
  expect(attempt).toThrow(type);
  expect(attempt).toThrow(message);
});

test("maskedSelect gives the elements as of its call", async () => {
  const x = tensor([1, 2]);
  const selected = x.maskedSelect(x.gt(1));
  x.zero_().dispose();
  expect(await (await selected).toArray()).toEqual([2]);
});

test.each([
  ["without jit", (fn) => fn],
  ["with jit", jit],
])("indexCopy_ and scatter_ %s never copy their tensor", async (_, wrap) => {
  const device = await wasm({ threads: 1 });
  const cache = tensor(new Float32Array(2 ** 14), { shape: [2, 512, 16], device });
  const step = wrap((position, row) => {
    cache.indexCopy_(1, position, row);
    cache.scatter_(1, position.add(100).reshape([1, 1, 1]).expand(row.shape), row);
    return cache.sum();
  });
  const at = (i) => tensor([i], { dtype: "int32", device });
  for (let i = 0; i < 10; i++) expect(await step(at(i), ones([2, 1, 16], { device })).item()).toBe(64 * (i + 1));
  expect(stats(device).peakBytes).toBeLessThan(1.2 * 2 ** 16);
  await expect(step(at(512), ones([2, 1, 16], { device })).item()).rejects.toThrow(IndexError);
});
