import { arrayTypeOf, dtypes } from "@weft/dtype";
import type { CreationOptions, Tensor } from "@weft/tensor";
import { assertNoExtra, deviceArgument, readOptions, show, tensorFromStorage } from "@weft/tensor/extend";
import { readHeader } from "./header.js";

/** What a safetensors file holds. */
export interface Safetensors {
  readonly tensors: Record<string, Tensor>;
  readonly metadata: Record<string, string>;
}

const NAME = "loadSafetensors";

function bytesOf(file: ArrayBuffer | ArrayBufferView): Uint8Array {
  if (ArrayBuffer.isView(file)) return new Uint8Array(file.buffer, file.byteOffset, file.byteLength);
  // The tag, unlike `instanceof`, also knows a buffer from another frame, and a shared one.
  if (Object.prototype.toString.call(file).endsWith("ArrayBuffer]")) return new Uint8Array(file);
  throw new TypeError(
    `${NAME}: expected the file's bytes, as a Uint8Array or an ArrayBuffer, but got ${show(file).slice(0, 100)}`,
  );
}

/** Copies the tensors of a safetensors file to a device. A broken file throws a `SafetensorsError` before any is made. */
export function loadSafetensors(
  bytes: ArrayBuffer | ArrayBufferView,
  options?: Pick<CreationOptions, "device">,
): Safetensors {
  assertNoExtra("loadSafetensors", arguments, 2);
  const device = deviceArgument(NAME, readOptions(NAME, options, ["device"]).device);
  const { entries, metadata, data } = readHeader(bytesOf(bytes));
  const tensors: [string, Tensor][] = [];
  try {
    for (const { name, dtype, shape, begin, end } of entries) {
      const [given, width] = [data.subarray(begin, end), dtype.bits / 8];
      // Kernels take a bool to be 0 or 1, and a typed array must be aligned.
      const fit =
        dtype === dtypes.bool
          ? given.map((byte) => Math.min(byte, 1))
          : given.byteOffset % width === 0
            ? given
            : given.slice();
      const elements = new (arrayTypeOf(dtype))(fit.buffer, fit.byteOffset, fit.length / width);
      tensors.push([name, tensorFromStorage(`${NAME}: ${name}`, elements, { device, dtype, shape })]);
    }
  } catch (error) {
    for (const [, tensor] of tensors) tensor.dispose();
    throw error;
  }
  // Unlike an assignment, this makes "__proto__" a key like any other.
  return { tensors: Object.fromEntries(tensors), metadata };
}
