import { reference } from "@weft/codegen";
import * as weft from "@weft/tensor";
import { describe, expect, test } from "vitest";

const { arange, cat, full, ones, rand, tensor, zeros } = weft;
const { DeviceError, DisposedError, DTypeError, GradientError, IndexError, ShapeError, TraceError } = weft;

const matrix = () => ones([2, 3]);
const ints = (data, dtype = "int32") => tensor(data, { dtype });

function cyclic() {
  const array = [];
  array.push(array);
  return array;
}

// biome-ignore format: a case a line
test.each([
  [() => tensor([[1, 2], [3]]), ShapeError, "tensor: the data is ragged: data[1] has length 1, where an array of length 2"],
  [() => tensor([1, [2]]), ShapeError, "tensor: the data is ragged: data[1] has length 1, where an element"],
  [() => tensor([[1], 2]), ShapeError, "tensor: the data is ragged: data[1] is 2"],
  [() => tensor([[1, "2"]]), TypeError, 'tensor: data[0][1] is "2"'],
  [() => tensor(Array(2)), TypeError, "tensor: data[0] is undefined"],
  [() => tensor([matrix()]), TypeError, "use clone() or stack()"],
  [() => tensor(cyclic()), ShapeError, "tensor: the data is nested over 64 deep"],
  [() => tensor([1, 2, 3], { shape: [2, 2] }), ShapeError, "tensor: the shape [2, 2] needs 4 elements"],
  [() => tensor([1], { dtype: "float" }), DTypeError, "tensor: float is not a dtype"],
  [() => tensor([1], { dtype: "index" }), DTypeError, "tensor: a tensor cannot hold index"],
  [() => ints([300], "uint8"), DTypeError, "tensor: uint8 cannot hold 300"],
  [() => tensor([1], { dtype: "int32", requiresGrad: true }), DTypeError, "tensor: only a float tensor"],
  [() => tensor([1], { requires_grad: true }), TypeError, 'tensor: unknown option "requires_grad"'],
  [() => zeros(2, 3), TypeError, "zeros: the shape must be an array of whole numbers, but is 2"],
  [() => zeros([2], "int32"), TypeError, 'zeros: expected an options object, but got "int32"'],
  [() => zeros([2 ** 40]), DeviceError, "zeros: a 4.0 TiB tensor"],
  [() => rand([2 ** 20, 2 ** 20]), DeviceError, "rand: a 4.0 TiB tensor"],
  [() => rand([2], { dtype: "int32" }), DTypeError, "rand: the dtype must be float"],
  [() => full([2], NaN, { dtype: "int32" }), DTypeError, "full: int32 cannot hold NaN"],
  [() => arange(5, 0), RangeError, "arange: a step of 1 does not lead from 5 to 0"],
  [() => matrix() + matrix(), TypeError, "use a.add(b)"],
  [() => matrix().add(ones([4])), ShapeError, "add: cannot broadcast [2, 3] with [4]"],
  [() => matrix().add([1, 2, 3]), TypeError, "add: expected a tensor, but got an array"],
  [() => matrix().mul(), TypeError, "mul: expected a tensor, but got undefined"],
  [() => weft.exp(1), TypeError, "exp: expected a tensor"],
  [() => ints([1], "uint64").add(ints([1])), DTypeError, "add: no dtype holds both uint64 and int32"],
  [() => matrix().matmul(matrix()), ShapeError, "matmul: cannot multiply [2, 3] by [2, 3]: the inner sizes 3 and 2 differ"],
  [() => matrix().matmul(ints([1, 2, 3])), DTypeError, "matmul: a float32 tensor of shape [2, 3] and a int32"],
  [() => matrix().sum(2), ShapeError, "sum: dim 2 is outside -2 to 1, for a float32 tensor of shape [2, 3]"],
  [() => matrix().sum(0.5), TypeError, "sum: dim must be a whole number, but is 0.5"],
  [() => matrix().sum(0, true), TypeError, "sum: expected an options object, but got true"],
  [() => matrix().sum({ axis: 0 }), TypeError, 'sum: unknown option "axis"; its options are keepdim, dtype'],
  [() => matrix().softmax(), TypeError, "softmax: dim must be a whole number, but is undefined"],
  [() => zeros([0]).max(), ShapeError, "max: a float32 tensor of shape [0] has no elements"],
  [() => matrix().reshape(3, 2), TypeError, "reshape: the shape must be an array"],
  [() => matrix().reshape([-2, -3]), ShapeError, "reshape: [-2, -3] is not one shape"],
  [() => matrix().slice(2), IndexError, "slice: index 2 is outside dim 0"],
  [() => matrix().slice([null, null, -1]), RangeError, "slice: step must be at least 1"],
  [() => cat(matrix(), matrix()), TypeError, "cat: expected an options object"],
  [() => cat([]), TypeError, "cat: expected an array of at least one tensor"],
  [() => matrix().add_(ones([2, 2, 3])), ShapeError, "add_: the operand has shape [2, 2, 3]"],
  [() => ints([1]).div_(2), DTypeError, "div_: the result is float32"],
  [() => matrix().slice(0).zero_(), TypeError, "zero_: this tensor is a view"],
  [() => matrix().reshape([2, 3]).mul_(2), TypeError, "mul_: this tensor is a view"],
  [() => matrix().detach().fill_(2), TypeError, "fill_: this tensor is a view"],
  [() => matrix().requiresGrad_().sub_(1), GradientError, "sub_: a leaf that requires a gradient"],
  [() => weft.jit(() => weft.manualSeed(1))(), TraceError, "manualSeed: a jitted function cannot replay this"],
].map(([attempt, type, message]) => [message, type, attempt]))("%s", async (message, type, attempt) => {
  expect(attempt).toThrow(type);
  expect(attempt).toThrow(message);
  expect(await ones([2]).sum().item()).toBe(2);
});

test("every method of a disposed tensor throws under its own name", () => {
  const x = matrix();
  x.dispose();
  const index = ints([[0]]);
  const argumentsOf = {
    where: [tensor(true), 0],
    maskedFill: [tensor(true), 0],
    gather: [0, index],
    indexSelect: [0, index],
    diagonal: [],
    nonzero: [],
    requiresGrad_: [],
    backward: [],
  };
  const members = Object.entries(Object.getOwnPropertyDescriptors(weft.Tensor.prototype));
  const names = members.flatMap(([name, { value }]) => (value ? [name] : []));
  const takesList = ["reshape", "permute", "expand", "flip"];
  for (const name of names.filter((name) => !["constructor", "dispose", "toString"].includes(name))) {
    const attempt = () => x[name](...(argumentsOf[name] ?? [takesList.includes(name) ? [0] : 0]));
    expect(attempt, name).toThrow(DisposedError);
    expect(attempt, name).toThrow(new RegExp(`^${name}: `));
  }
});

test("tensors on two devices do not meet", async () => {
  const device = await reference();
  const there = ones([2, 3], { device });
  for (const name of ["add", "matmul", "copy_"]) {
    expect(() => matrix()[name](there)).toThrow(DeviceError);
    expect(() => matrix()[name](there)).toThrow(new RegExp(`^${name}: `));
  }
  expect(there.to(device)).toBe(there);
  expect(await there.add(matrix().to(device)).sum().item()).toBe(12);
});

describe("an index out of range", () => {
  const values = () => tensor([10, 20, 30]);

  test.each([
    ["gather", (index) => values().gather(0, index)],
    ["indexSelect", (index) => values().indexSelect(0, index)],
    ["scatter", (index) => values().scatter(0, index, 1)],
    ["scatterAdd", (index) => values().scatterAdd(0, index, ones([1]))],
  ])("rejects what %s computes from it", async (name, apply) => {
    for (const index of [ints([3]), ints([-1]), ints([2n ** 32n], "int64"), ints([2]).add(1), ints([200], "uint8")]) {
      const read = apply(index).sum().item();
      await expect(read).rejects.toThrow(IndexError);
      await expect(read).rejects.toThrow(new RegExp(`^${name}: `));
    }
    await apply(ints([1], "int8").add(1)).data();
  });

  test("rejects weights updated from its gradient, until they are overwritten", async () => {
    const weights = values().requiresGrad_();
    weights
      .gather(0, ints([0, 3]))
      .sum()
      .backward();
    weft.noGrad(() => weights.sub_(weights.grad));
    await expect(weights.data()).rejects.toThrow(IndexError);
    weft.noGrad(() => weights.fill_(1));
    expect(await weights.toArray()).toEqual([1, 1, 1]);
  });
});
