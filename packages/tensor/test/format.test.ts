// The expected texts are PyTorch's, but for the names of dtypes.
import { arange, format, print, tensor, zeros } from "@weft/tensor";
import { expect, test, vi } from "vitest";

// biome-ignore format: a case a line
test.each([
  [() => tensor([[1, 2], [30, -4]]), "tensor([[ 1.,  2.],\n        [30., -4.]])"],
  [() => tensor([0.03125, -1.5, NaN, -Infinity]), "tensor([ 0.0312, -1.5000,     nan,    -inf])"],
  [() => tensor([1e-5, 1, 0]), "tensor([1.0000e-05, 1.0000e+00, 0.0000e+00])"],
  [() => tensor(2.5, { dtype: "float64", requiresGrad: true }), "tensor(2.5000, dtype=float64, requires_grad=True)"],
  [() => tensor([true, false]), "tensor([ True, False])"],
  [() => tensor([2n ** 62n]), "tensor([4611686018427387904], dtype=int64)"],
  [() => zeros([0, 3]), "tensor([], size=(0, 3))"],
  [() => arange(2).reshape([2, 1, 1]), "tensor([[[0]],\n\n        [[1]]])"],
  [() => arange(2000), "tensor([   0,    1,    2,  ..., 1997, 1998, 1999])"],
  [() => arange(20), "tensor([ 0,  1,  2,  3,  4,  5,  6,  7,  8,  9, 10, 11, 12, 13, 14, 15, 16, 17,\n        18, 19])"],
].map(([build, text]) => [text, build]))("%j", async (text, build) => {
  expect(await format(build())).toBe(text);
});

test("print takes PyTorch's options", async () => {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  await print(arange(9).reshape([3, 3]).div(4), { precision: 1, threshold: 4, edgeitems: 1 });
  expect(log.mock.calls).toEqual([["tensor([[0.0,  ..., 0.5],\n        ...,\n        [1.5,  ..., 2.0]])"]]);
  log.mockRestore();
  expect(() => print(zeros([1]), { precision: -1 })).toThrow(/^print: precision/);
});
