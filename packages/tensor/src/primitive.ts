// The ways in which ops make and change tensors. None of them checks shapes or records a gradient.

import { type Device, DeviceError } from "@weft/codegen";
import { arrayTypeOf, convert, type DType, dtypes, type HostArray, isInteger, limits, type Scalar } from "@weft/dtype";
import type { Op } from "@weft/uop";
import { ShapeError } from "@weft/uop";
import { type ArgOf, elementsOf, isView } from "@weft/uop/internal";
import { heldBy, wrap } from "./cell.js";
import { Storage } from "./device/storage.js";
import { mostOf } from "./dim/arithmetic.js";
import type { Binding } from "./dim/binding.js";
import { currentBinding, usable } from "./dim/conditions.js";
import { Dim, graphSize, type SizeLike } from "./dim/dim.js";
import { shapeWith } from "./dim/shape.js";
import { currentTrace } from "./jit/current.js";
import { noteContents } from "./jit/fingerprint.js";
import { derive, startIfOverdue } from "./lazy/realize.js";
import { isOperation, type Origin, Value } from "./lazy/value.js";
import type { Tensor } from "./tensor.js";

/** The device that the tensors share. Throws, naming `caller`, if they are unusable or on two devices. */
export function deviceOf(caller: string, tensors: readonly Tensor[]): Device {
  const { device } = heldBy(tensors[0], caller);
  for (const tensor of tensors) {
    const other = heldBy(tensor, caller).device;
    if (other === device) continue;
    const names = other.name === device.name ? `two ${device.name} devices` : `${device.name} and ${other.name}`;
    throw new DeviceError(`${caller}: the tensors are on ${names}; move one with to(device)`);
  }
  return device;
}

function build(device: Device, dtype: DType, origin: Origin, sources: readonly Tensor[]): Tensor {
  const values = sources.map((source) => heldBy(source, origin.op));
  const value = derive(device, dtype, origin, values);
  // Rearranging elements brings in no new ones.
  const rearranges = isOperation(origin) ? isView(origin.op) : origin.op === "TRANSFER";
  if (rearranges) value.extremes = values[0].extremes;
  // To read a tensor in another arrangement or type is still to read that tensor.
  if (rearranges || origin.op === "CAST" || origin.op === "BITCAST") value.notice = values[0].notice;
  const tensor = wrap(value);
  if (!currentTrace()) startIfOverdue(value);
  return tensor;
}

/** One node of the tensor graph, as `Ops` defines it. It needs at least one source. */
export function primitive<O extends Op>(op: O, dtype: DType, sources: readonly Tensor[], arg?: ArgOf<O>): Tensor {
  // A cast, since TypeScript does not see that one `O` ties `op` to `arg`.
  return build(deviceOf(op, sources), dtype, { op, arg } as Origin, sources);
}

/** The results of one composite. Those that are held are computed together. */
export function compositeResults(
  operands: readonly Tensor[],
  results: readonly { readonly dtype: DType; readonly arg: ArgOf<"COMPOSITE"> }[],
): Tensor[] {
  const device = deviceOf("COMPOSITE", operands);
  const sources = operands.map((operand) => heldBy(operand, "COMPOSITE"));
  const values = results.map(({ dtype, arg }) => derive(device, dtype, { op: "COMPOSITE", arg }, sources));
  for (const value of values) value.outputs = values;
  return values.map((value) => wrap(value));
}

/** A constant of no dimensions, which takes no memory. Arithmetic joins it to a tensor of any shape. */
export function constant(device: Device, dtype: DType, given: Scalar | boolean | Dim): Tensor {
  const value = given instanceof Dim ? usable("constant", given) : given;
  if (!(value instanceof Dim)) return build(device, dtype, { op: "CONST", arg: convert(dtype, value) }, []);
  const tensor = build(device, dtype, { op: "SIZE", arg: value }, []);
  const { min, max } = limits(dtype);
  if (isInteger(dtype) && value.min >= min && value.max <= max)
    heldBy(tensor, "constant").extremes = [value.min, value.max];
  return tensor;
}

/** 0, 1, 2 and so on, which take no memory. */
export function iota(device: Device, dtype: DType, size: SizeLike): Tensor {
  const tensor = build(device, dtype, { op: "IOTA", arg: { size: graphSize(size) } }, []);
  if (dtype === dtypes.int32) heldBy(tensor, "iota").extremes = [0, mostOf(size) - 1];
  return tensor;
}

/** Copies an array of `arrayTypeOf(dtype)` to a device. `caller` names the function in an error. */
export function upload(
  device: Device,
  dtype: DType,
  shape: readonly number[],
  data: HostArray,
  caller: string,
): Tensor {
  const value = Value.stored(Storage.upload(device, dtype, data, caller), shape);
  const trace = currentTrace()?.ofJit;
  if (trace) {
    noteContents(value, data);
    trace.watch.noteUpload(data);
  }
  if (isInteger(dtype)) {
    let [least, greatest] = [Infinity, -Infinity];
    for (let i = 0; i < data.length; i++) {
      const element = Number(data[i]);
      if (element < least) least = element;
      if (element > greatest) greatest = element;
    }
    value.extremes = [least, greatest];
  }
  return wrap(value);
}

function assertStorage(name: string, data: HostArray, dtype: DType, shape: readonly number[]): void {
  const type = arrayTypeOf(dtype);
  if (!(data instanceof type)) throw new TypeError(`${name}: elements of ${dtype} must be in a ${type.name}`);
  if (data.length === elementsOf(shape)) return;
  throw new ShapeError(`${name}: ${data.length} elements do not fill the shape [${shape.join(", ")}]`);
}

/**
 * A tensor with a copy of elements that are already as a device stores them: in an array of `arrayTypeOf(dtype)`, with
 * 16-bit floats as their bits and bools as 0 or 1. `name` is for an error.
 */
export function tensorFromStorage(
  name: string,
  data: HostArray,
  { device, dtype, shape }: Pick<Tensor, "device" | "dtype" | "shape">,
): Tensor {
  assertStorage(name, data, dtype, shape);
  return upload(device, dtype, [...shape], data, name);
}

/**
 * A vector of data from the host, as `tensorFromStorage` takes it. Inside `jit`, `supply` is called anew for each call
 * of the jitted function, and is handed a function that gives the number for a dynamic size in that call.
 */
export function hostInput(
  device: Device,
  dtype: DType,
  length: SizeLike,
  supply: (numberOf: (size: SizeLike) => number) => HostArray,
): Tensor {
  const size = usable("hostInput", length);
  function next({ numberOf }: Binding): Tensor {
    const data = supply(numberOf);
    const shape = [numberOf(size)];
    assertStorage("hostInput", data, dtype, shape);
    // It is made in the middle of a step, which must fail as a whole and so cannot be interrupted.
    return wrap(Value.stored(Storage.upload(device, dtype, data, "hostInput", true), shape));
  }
  const trace = currentTrace()?.ofJit;
  if (!trace) {
    // A gradient through a jitted call is built outside any trace, for that one call but in terms of its Dims.
    const tensor = next(currentBinding());
    if (typeof size === "number") return tensor;
    return primitive("RESHAPE", dtype, [tensor], { shape: [size.node] });
  }
  const placeholder = Value.placeholder({ device, dtype, shape: shapeWith([size]) });
  trace.actions.push({ kind: "supply", placeholder, supply: next, elements: supply });
  return wrap(placeholder);
}

/** Whether the host knows, without computing anything, that each integer element is from `min` to `max`. */
export function isKnownWithin(tensor: Tensor, min: number, max: number): boolean {
  const { extremes } = heldBy(tensor, "isKnownWithin");
  return extremes !== undefined && extremes[0] >= min && extremes[1] <= max;
}

/**
 * The same elements, but if the first element of `report` turns out not to be 0, then reading anything computed from
 * the result rejects with an `IndexError` that has this message. A function in the message's place is handed the
 * report's elements, and gives the error just in that case.
 */
export const checked = (tensor: Tensor, report: Tensor, message: Extract<Origin, { op: "CHECK" }>["arg"]): Tensor =>
  build(deviceOf("checked", [tensor, report]), tensor.dtype, { op: "CHECK", arg: message }, [tensor, report]);

/** The same elements on another device. */
export function transferred(tensor: Tensor, device: Device): Tensor {
  const value = heldBy(tensor, "to");
  // A model that found no room on a device must be able to come back from it.
  if (value.isLazy("TRANSFER") && value.sources[0].device === device) return wrap(value.sources[0]);
  return build(device, tensor.dtype, { op: "TRANSFER", arg: undefined }, [tensor]);
}

/** Marks a new tensor as one that PyTorch would write through, so that updating it in place is refused. */
export function asAlias(tensor: Tensor): Tensor {
  tensor.cell.isAlias = true;
  return tensor;
}

/** A new tensor with the same value and no gradient. */
export const detached = (tensor: Tensor, caller: string): Tensor => wrap(heldBy(tensor, caller));
