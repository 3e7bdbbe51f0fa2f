// Tensors on memory that the user's own code shares, with no copy.

import type { Device } from "@weft/codegen";
import { DeviceError } from "@weft/codegen";
import type { DType, DTypeName } from "@weft/dtype";
import { resolveDType } from "@weft/dtype/internal";
import { elementsOf } from "@weft/uop/internal";
import { heldBy, wrap } from "./cell.js";
import { assertFits, resolveDevice } from "./device/devices.js";
import { Storage } from "./device/storage.js";
import { Value } from "./lazy/value.js";
import { fixedShapeArgument } from "./ops/arguments.js";
import { lendStorage } from "./read.js";
import type { Tensor } from "./tensor.js";

/** What `fromBuffer` must be told, since a buffer does not say. */
export interface FromBufferOptions {
  readonly device: Device;
  readonly shape: readonly number[];
  /** float32 if left out. */
  readonly dtype?: DType | DTypeName;
}

/**
 * A tensor whose elements lie, row-major, in a buffer of the user's own, such as a `GPUBuffer`. weft never writes or
 * frees it. It is read when work runs, so change it only once the tensors made from it are realized.
 */
export function fromBuffer(buffer: unknown, options: FromBufferOptions): Tensor {
  const device = resolveDevice(options?.device, "fromBuffer");
  const dtype = resolveDType(options?.dtype ?? "float32", "fromBuffer");
  const shape = fixedShapeArgument("fromBuffer", options?.shape);
  const length = elementsOf(shape);
  if (!device.runtime.wrap) throw new DeviceError(`fromBuffer: the ${device.name} device cannot use others' buffers`);
  assertFits(device, dtype, length, "fromBuffer");
  const allocation = { device, dtype, length, buffer: device.runtime.wrap(buffer, dtype, length) };
  return wrap(Value.stored(Storage.borrow(allocation), shape));
}

/**
 * Computes a tensor and lends its memory, such as its `GPUBuffer`, for reading. The buffer holds the elements for as
 * long as the tensor is kept, and is neither disposed nor updated.
 */
export async function bufferOf<Buffer = unknown>(tensor: Tensor): Promise<Buffer> {
  const value = heldBy(tensor, "bufferOf");
  const { runtime, name } = value.device;
  if (!runtime.lend) throw new DeviceError(`bufferOf: the ${name} device cannot lend its buffers`);
  if (value.shape.includes(0)) throw new DeviceError(`bufferOf: the ${tensor} is empty, and has no buffer`);
  const { allocation } = await lendStorage(tensor, "bufferOf");
  // A cast, since the caller knows the device and TypeScript does not.
  return runtime.lend(allocation.buffer) as Buffer;
}
