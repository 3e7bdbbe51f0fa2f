// Computes small tensors on the host, with no kernel. Operators build their usual lazy graph, on a device that only
// holds arrays, and this walks it. So every operator folds, and none is written twice.
import type { Device } from "@weft/codegen";
import { wasmRenderer } from "@weft/codegen/wasm";
import { arrayTypeOf, fromStorage, type HostArray, type Scalar, toStorage } from "@weft/dtype";
import { IndexError, type Tensor } from "@weft/tensor";
import { workingType } from "@weft/tensor/extend";
import { heldBy, isOperation, upstream, type Value } from "@weft/tensor/internal";
import { evaluate, UOp } from "@weft/uop";
import { aluFunction, isAlu, isComparison, type Operation } from "@weft/uop/internal";
import { Constant, constantBehind } from "../constant.js";
import { elementsOf } from "../shapes.js";

class HostBuffer {
  data: HostArray = new Uint8Array();
}

function refuse(): never {
  throw new Error("weft bug: the host was asked to run a kernel");
}

let host: Device | undefined;

/** A device on which graphs can be built for `computeOnHost`. It keeps the arrays that it is given. */
export function hostDevice(): Device {
  host ??= {
    name: "host",
    renderer: wasmRenderer(),
    runtime: {
      maxBufferBytes: Infinity,
      alloc: () => new HostBuffer(),
      free() {},
      write(buffer, data) {
        if (buffer instanceof HostBuffer) buffer.data = data;
      },
      read: refuse,
      compile: refuse,
      run: refuse,
    },
  };
  return host;
}

/** A tensor or a constant as a tensor on a device, which may be the host. */
export function placed(datum: Tensor | Constant, device: Device): Tensor {
  if (!(datum instanceof Constant)) return datum;
  return device === hostDevice() ? datum.copyTo(device) : datum.on(device);
}

/** The elements of a value that is in memory, if the host has them. */
function storedElements(value: Value): HostArray | undefined {
  if (elementsOf(value.shape) === 0) return arrayFor(value);
  const buffer = value.storage?.allocation.buffer;
  const data = buffer instanceof HostBuffer ? buffer.data : constantBehind(value)?.data;
  return data && fromStorage(value.dtype, data);
}

const arrayFor = ({ dtype, shape }: Value): HostArray => new (arrayTypeOf(workingType(dtype)))(elementsOf(shape));

/** The row-major strides of a shape. */
export const stridesOf = (shape: readonly number[]): number[] =>
  shape.map((_, axis) => elementsOf(shape.slice(axis + 1)));

function strided(value: Value, from: HostArray, start: number, strides: readonly number[]): HostArray {
  const { shape } = value;
  const result = arrayFor(value);
  let next = 0;
  const copy = (axis: number, at: number): void => {
    const [size, stride] = [shape[axis] ?? 1, strides[axis] ?? 0];
    if (axis >= shape.length - 1) for (let i = 0; i < size; i++) result[next++] = from[at + i * stride];
    else for (let i = 0; i < size; i++) copy(axis + 1, at + i * stride);
  };
  copy(0, start);
  return result;
}

function joined(value: Value, axis: number, parts: readonly HostArray[]): HostArray {
  const [result, rows] = [arrayFor(value), elementsOf(value.shape.slice(0, axis))];
  let next = 0;
  for (let row = 0; row < rows; row++) {
    for (const part of parts) {
      const width = part.length / rows;
      for (let i = 0; i < width; i++) result[next++] = part[row * width + i];
    }
  }
  return result;
}

/** Any operation, by its definition. */
function defined(value: Value, { op, arg }: Operation, given: readonly HostArray[]): HostArray {
  const inputs = value.sources.map(({ dtype, shape }, i) => UOp.of("INPUT", dtype, [], { name: String(i), shape }));
  const result = evaluate(UOp.of(op, value.dtype, inputs, arg), Object.fromEntries(given.entries()));
  return toStorage(workingType(value.dtype), typeof result === "object" ? result : [result]);
}

// Moving elements is what weights need, and arithmetic what sizes need, so those have loops of their own.
const MOVES = new Set(["RESHAPE", "PERMUTE", "EXPAND", "SHRINK", "CONCAT", "CHECK", "TRUST"]);

function computed(value: Value, given: readonly HostArray[]): HostArray {
  const { origin, dtype, sources } = value;
  if (origin?.op === "CHECK" && typeof origin.arg === "string" && given[1][0]) throw new IndexError(origin.arg);
  if (!origin || !isOperation(origin) || origin.op === "RESHAPE") return given[0];
  const strides = stridesOf(sources[0]?.shape ?? []);
  switch (origin.op) {
    case "CONST":
      return toStorage(workingType(dtype), [origin.arg]);
    case "PERMUTE":
      return strided(
        value,
        given[0],
        0,
        origin.arg.order.map((axis) => strides[axis]),
      );
    case "EXPAND":
      return strided(
        value,
        given[0],
        0,
        strides.map((stride, axis) => (sources[0].shape[axis] === 1 ? 0 : stride)),
      );
    case "SHRINK": {
      const start = strides.reduce((sum, stride, axis) => sum + stride * Number(origin.arg.starts[axis]), 0);
      return strided(value, given[0], start, strides);
    }
    case "CONCAT":
      return joined(value, origin.arg.axis, given);
  }
  if (!isAlu(origin.op)) return defined(value, origin, given);
  const from = sources[0].dtype;
  const [apply, result] = [aluFunction(origin.op, isComparison(origin.op) ? from : dtype, from), arrayFor(value)];
  const [a, b = a, c = a] = given;
  const at = (array: HostArray, i: number): Scalar => array[array.length === 1 ? 0 : i];
  for (let i = 0; i < result.length; i++) result[i] = apply(at(a, i), at(b, i), at(c, i));
  return result;
}

/** What computing a value costs, where moving one element costs 1. */
function costOf({ storage, origin, shape, sources }: Value): number {
  if (storage || !origin || origin.op === "RESHAPE") return 0;
  if (MOVES.has(origin.op)) return elementsOf(shape);
  const largest = origin.op === "REDUCE" ? sources[0].shape : shape;
  return elementsOf(largest) * (isOperation(origin) && isAlu(origin.op) ? 16 : 64);
}

/** The tensors as constants, if the host knows everything that they come from, and the cost is within the budget. */
export function computeOnHost(tensors: readonly Tensor[], budget: number): Constant[] | undefined {
  const roots = tensors.map((tensor) => heldBy(tensor, "run"));
  const values = upstream(roots);
  if (values.some(({ traced }) => traced) || values.reduce((sum, value) => sum + costOf(value), 0) > budget)
    return undefined;
  const known = new Map<Value, HostArray>();
  const lookUp = (value: Value): HostArray => known.get(value) ?? refuse();
  for (const value of values.filter(({ storage, origin }) => storage || origin?.op === "TRANSFER")) {
    const elements = storedElements(value);
    if (!elements) return undefined;
    known.set(value, elements);
  }
  for (const value of values) if (!known.has(value)) known.set(value, computed(value, value.sources.map(lookUp)));
  return roots.map((root) => {
    const { dtype, shape } = root;
    return new Constant(dtype, shape, workingType(dtype) === dtype ? lookUp(root) : toStorage(dtype, lookUp(root)));
  });
}
