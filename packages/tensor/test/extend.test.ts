// What `@weft/tensor/extend` does beyond the ops of `nn`, `sparse` and `onnx`, which stand on it.
import { reference } from "@weft/codegen";
import { DTypeError, GradientError, jit, ones, ShapeError, tensor } from "@weft/tensor";
import {
  bordered,
  checkedIndices,
  composite,
  contract,
  elementwise,
  gatherAlong,
  hostInput,
  isInsideJit,
  lookUpBytes,
  operation,
  patches,
  rejectIf,
  resample,
  tensorFromStorage,
  threefry,
  unpatched,
} from "@weft/tensor/extend";
import { expect, test } from "vitest";

const x = tensor([
  [1, 2, 3],
  [4, 5, 6],
]);
const index = tensor([[0], [7]], { dtype: "int32" });
const slide = { axis: 1, size: 2, stride: 1, dilation: 1, before: 0, after: 0 };
const parameter = () => tensor([1, 2], { requiresGrad: true });
const like = { device: x.device, dtype: x.dtype, shape: [2] };

// biome-ignore format: a case a line
test.each([
  ["gatherAlong gives 0 out of range", () => gatherAlong(x, -1, index), [[1], [0]]],
  ["contract keeps the summed dimension", () => contract(x, x, [-1]), [[14], [77]]],
  ["bordered cuts and fills", () => bordered(x, [-1, 1], [0, -1], 9), [[9, 4, 5]]],
  ["unpatched adds up overlaps", () => unpatched(patches(x, [slide]), [slide], x.shape), [[1, 4, 3], [4, 10, 6]]],
  ["resample weighs a lone tap", () => resample(x, -1, [[[2, 0.5]], []]), [[1.5, 0], [3, 0]]],
  ["tensorFromStorage takes a float16's bits", () => tensorFromStorage("f", Uint16Array.of(0x3c00, 0xc000), { ...like, dtype: x.to("float16").dtype }), [1, -2]],
])("%s", async (_, make, expected) => expect(await make().toArray()).toEqual(expected));

// biome-ignore format: a case a line
test.each([
  [() => gatherAlong(x, 2, index), ShapeError, "gatherAlong: dim 2 is outside"],
  [() => gatherAlong(x, 0, index), ShapeError, "may differ from [2, 3] only in dim 0"],
  [() => gatherAlong(x, 1, x), DTypeError, "must be int32"],
  [() => checkedIndices(x, 3, "bad"), DTypeError, "must be integer"],
  [() => contract(x, x, [1, -1]), ShapeError, "repeats a dim"],
  [() => contract(x, ones([3]), [1]), ShapeError, "differ in rank"],
  [() => contract(x, x.to("int32"), [1]), DTypeError, "differ in dtype"],
  [() => bordered(x, [1], [1]), ShapeError, "do not suit"],
  [() => bordered(x, [0, -4], [0, 0]), ShapeError, "do not suit"],
  [() => patches(x, [{ ...slide, size: 4 }]), ShapeError, "does not fit"],
  [() => patches(x, [{ ...slide, stride: 0 }]), RangeError, "stride must be at least 1"],
  [() => patches(x, [slide, slide]), ShapeError, "an axis of its own"],
  [() => unpatched(x, [slide], x.shape), ShapeError, "must have the shape [2, 2, 2]"],
  [() => threefry([x, x], [x, x]), DTypeError, "must be uint32"],
  [() => composite(async () => x), TypeError, "must return a tensor"],
  [() => elementwise("op", { value: (a) => a.sum() }, "float32", [x]), ShapeError, "op: the value must have"],
  [() => rejectIf(x, x.gt(1), { type: Error, message: "" }), ShapeError, "one element"],
  [() => rejectIf(x, x.any(), "bad"), TypeError, "{ type, message }"],
  [() => tensorFromStorage("load", Int32Array.of(1, 2), like), TypeError, "must be in a Float32Array"],
  [() => hostInput(x.device, x.dtype, 2, () => Float32Array.of(1)), ShapeError, "do not fill"],
])("bad input %# is refused", (attempt, type, text) => {
  expect(attempt).toThrow(type);
  expect(attempt).toThrow(text);
});

test("a derivative's gradients are cast to the inputs' dtypes, and refused in another shape or form", async () => {
  const backward = (derivative) => {
    const p = parameter();
    operation("op", [p], () => p.mul(2), derivative)
      .sum()
      .backward();
    return p.grad;
  };
  expect(backward((g) => [g.to("float16")]).dtype).toBe(x.dtype);
  expect(() => backward((g) => [g.sum()])).toThrow(ShapeError);
  expect(() => backward((g) => g)).toThrow(GradientError);
});

test("rejectIf passes the gradient on, and rejects only if its report is true", async () => {
  const p = parameter();
  const below = (limit) => rejectIf(p, p.ge(limit).any(), { type: RangeError, message: "too large" });
  below(3).square().sum().backward();
  expect(await p.grad.toArray()).toEqual([2, 4]);
  await expect(below(2).data()).rejects.toThrow(new RangeError("too large"));
});

test("isInsideJit holds only in a trace", () => {
  expect([isInsideJit(), jit(() => isInsideJit())()]).toEqual([false, true]);
});

test("a tensor is a leaf unless a recorded operation made it", () => {
  expect([x.mul(2), parameter(), parameter().mul(2)].map(({ isLeaf }) => isLeaf)).toEqual([true, true, false]);
});

const lacking = x.device.renderer.target.ops.filter((op) => op !== "PICK_BYTES");

test.each([
  ["Wasm's vectors", x.device, 64],
  ["Wasm's scalars", x.device, 1],
  ["a device that lacks the instruction", reference({ target: { ...x.device.renderer.target, ops: lacking } }), 5],
])("lookUpBytes gives each byte's entry, or 0, on %s", async (_, device, length) => {
  const table = Array.from({ length: 14 }, (_, i) => 255 - 17 * i);
  const bytes = Uint8Array.from({ length: 4 * length }, (_, i) => 5 * i);
  const words = tensor(new Int32Array(bytes.buffer), { device });
  expect(new Uint8Array((await lookUpBytes(words, table).data()).buffer)).toEqual(bytes.map((i) => table[i] ?? 0));
  expect(() => lookUpBytes(words, [256])).toThrow(RangeError);
  expect(() => lookUpBytes(words.to("float32"), table)).toThrow(DTypeError);
});
