import type { Tensor } from "@weft/tensor";
import { deviceOf, isOptions, readOptions, show } from "@weft/tensor/extend";
import { codeOf, MAX_HEADER, METADATA, PREFIX, SafetensorsError } from "./header.js";

const NAME = "saveSafetensors";

/** The elements as they lie in memory. */
async function bytesOf(tensor: Tensor): Promise<Uint8Array> {
  // Reading would widen a 16-bit float.
  const bits = tensor.dtype.bits === 16 ? tensor.bitcast("int16") : tensor;
  const read = bits.data();
  if (bits !== tensor) bits.dispose();
  const { buffer, byteOffset, byteLength } = await read;
  return new Uint8Array(buffer, byteOffset, byteLength);
}

function headerOf(
  tensors: readonly [string, Tensor][],
  offsets: ReadonlyMap<string, number[]>,
  metadata: object | undefined,
): Uint8Array {
  const entries = tensors.map(([name, { dtype, shape }]) => [
    name,
    { dtype: codeOf(dtype), shape, data_offsets: offsets.get(name) },
  ]);
  const header = new TextEncoder().encode(JSON.stringify(Object.fromEntries([[METADATA, metadata], ...entries])));
  if (header.length <= MAX_HEADER) return header;
  throw new SafetensorsError(
    `${NAME}: the header takes ${header.length} bytes, and the format's limit is ${MAX_HEADER}`,
  );
}

/** The bytes of a safetensors file with the tensors as they are at the call. */
export async function saveSafetensors(
  tensors: Readonly<Record<string, Tensor>>,
  options?: { readonly metadata?: Readonly<Record<string, string>> },
): Promise<Uint8Array<ArrayBuffer>> {
  const { metadata } = readOptions(NAME, options, ["metadata"]);
  if (!isOptions(tensors)) throw new TypeError(`${NAME}: expected an object of tensors, but got ${show(tensors)}`);
  if (metadata !== undefined && !isOptions(metadata))
    throw new TypeError(`${NAME}: the metadata must be an object, but is ${show(metadata)}`);
  for (const [key, value] of Object.entries(metadata ?? {})) {
    if (typeof value !== "string")
      throw new TypeError(`${NAME}: the metadata "${key}" must be a string, but is ${show(value)}`);
  }
  if (Object.hasOwn(tensors, METADATA))
    throw new SafetensorsError(`${NAME}: the format keeps the name ${METADATA} for itself`);
  const named = Object.entries(tensors);
  for (const [name, tensor] of named) deviceOf(`${NAME}: ${name}`, [tensor]);

  // With the widest elements first, every tensor is aligned.
  const ordered = named.toSorted(([, a], [, b]) => b.dtype.bits - a.dtype.bits);
  const offsets = new Map<string, number[]>();
  let length = 0;
  for (const [name, tensor] of ordered) {
    const begin = length;
    length += (tensor.numel() * tensor.dtype.bits) / 8;
    offsets.set(name, [begin, length]);
  }
  const header = headerOf(named, offsets, metadata);
  const parts = await Promise.all(ordered.map(([, tensor]) => bytesOf(tensor)));

  let position = PREFIX + Math.ceil(header.length / 8) * 8;
  const file = new Uint8Array(position + length);
  new DataView(file.buffer).setBigUint64(0, BigInt(position - PREFIX), true);
  file.fill(" ".charCodeAt(0), PREFIX, position).set(header, PREFIX);
  for (const part of parts) {
    file.set(part, position);
    position += part.length;
  }
  return file;
}
