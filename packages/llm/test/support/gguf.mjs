// Writes GGUF files, right or wrong, field by field.

export const u32 = (n) => Buffer.from(Uint32Array.of(n).buffer);
export const u64 = (n) => Buffer.from(BigUint64Array.of(BigInt(n)).buffer);
export const text = (s) => Buffer.concat([u64(Buffer.byteLength(s)), Buffer.from(s)]);

/** A float32, even if it is a whole number. */
export const float = (value) => ({ float: value });

const CODES = {
  Uint8: 0,
  Int8: 1,
  Uint16: 2,
  Int16: 3,
  Uint32: 4,
  Int32: 5,
  Float32: 6,
  BigUint64: 10,
  BigInt64: 11,
  Float64: 12,
};

/** A value's type and bytes. */
function typed(value) {
  if (value.float !== undefined) return [6, Buffer.from(Float32Array.of(value.float).buffer)];
  if (typeof value === "string") return [8, text(value)];
  if (typeof value === "boolean") return [7, Buffer.of(Number(value))];
  if (typeof value === "bigint") return [10, u64(value)];
  if (typeof value === "number")
    return Number.isInteger(value) ? [4, u32(value)] : [6, Buffer.from(Float32Array.of(value).buffer)];
  if (!Array.isArray(value))
    return [
      9,
      Buffer.concat([u32(CODES[value.constructor.name.slice(0, -5)]), u64(value.length), Buffer.from(value.buffer)]),
    ];
  const items = value.map(typed);
  return [9, Buffer.concat([u32(items[0]?.[0] ?? 8), u64(items.length), ...items.map(([, bytes]) => bytes)])];
}

export function entry(key, value) {
  const [type, bytes] = typed(value);
  return Buffer.concat([text(key), u32(type), bytes]);
}

export const start = (tensors, entries, version = 3) =>
  Buffer.concat([Buffer.from("GGUF"), u32(version), u64(tensors), u64(entries)]);

/** A file. A tensor has a name, `dims` innermost first, a type's code and data, and may have an offset of its own. */
export function gguf(metadata, tensors = []) {
  const alignment = metadata["general.alignment"] ?? 32;
  const pad = (bytes) => Buffer.concat([bytes], Math.ceil(bytes.length / alignment) * alignment);
  const data = tensors.map((tensor) => pad(Buffer.from(tensor.data ?? [])));
  const infos = tensors.flatMap(({ name, dims, type, offset }, i) => [
    text(name),
    u32(dims.length),
    ...dims.map(u64),
    u32(type),
    u64(offset ?? data.slice(0, i).reduce((sum, { length }) => sum + length, 0)),
  ]);
  const entries = Object.entries(metadata).flatMap(([key, value]) => (value === undefined ? [] : [entry(key, value)]));
  return Buffer.concat([pad(Buffer.concat([start(tensors.length, entries.length), ...entries, ...infos])), ...data]);
}
