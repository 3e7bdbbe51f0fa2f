import { loadSafetensors, SafetensorsError, saveSafetensors } from "@weft/nn";
import { tensor } from "@weft/tensor";
import { expect, test } from "vitest";

/** A file with this header, as JSON, text or bytes, and these bytes of data. */
function file(header, data = [], length = undefined) {
  const text =
    header instanceof Uint8Array ? header : Buffer.from(typeof header === "string" ? header : JSON.stringify(header));
  const prefix = Buffer.alloc(8);
  prefix.writeBigUInt64LE(BigInt(length ?? text.length));
  return Buffer.concat([prefix, text, Uint8Array.from(data)]);
}

const bytes = (begin, end) => ({ dtype: "U8", shape: [end - begin], data_offsets: [begin, end] });

test.each([
  ["BOOL", "bool", [1], true],
  ["U8", "uint8", [255], 255],
  ["I8", "int8", [255], -1],
  ["U16", "uint16", [0, 128], 32768],
  ["I16", "int16", [0, 128], -32768],
  ["U32", "uint32", [0, 0, 0, 128], 2 ** 31],
  ["I32", "int32", [0, 0, 0, 128], -(2 ** 31)],
  ["U64", "uint64", [1, 0, 0, 0, 0, 0, 0, 128], 2n ** 63n + 1n],
  ["I64", "int64", [1, 0, 0, 0, 0, 0, 0, 128], 1n - 2n ** 63n],
  ["F16", "float16", [0, 0xc1], -2.5],
  ["F16", "float16", [1, 0xfc], NaN],
  ["BF16", "bfloat16", [0x20, 0xc0], -2.5],
  ["F32", "float32", [0, 0, 0, 128], -0],
  ["F64", "float64", [0, 0, 0, 0, 0, 0, 4, 0xc0], -2.5],
])("%s is %s, aligned or not, and keeps its bits", async (code, name, data, value) => {
  const header = JSON.stringify({ x: { dtype: code, shape: [], data_offsets: [0, data.length] } });
  for (const spaces of ["", " "]) {
    const { tensors } = loadSafetensors(file(header + spaces, data));
    expect([tensors.x.dtype.name, await tensors.x.item()]).toEqual([name, value]);
    expect([...(await saveSafetensors(tensors))]).toEqual([
      ...file(header.padEnd(Math.ceil(header.length / 8) * 8), data),
    ]);
  }
});

test("a file holds the tensors as of the call, views and empty ones too, and its metadata", async () => {
  const x = tensor([
    [1, 2],
    [3, 4],
  ]);
  const given = { odd: tensor([true]), x, turned: x.transpose(0, 1), none: x.narrow(0, 0, 0) };
  const saving = saveSafetensors(given, { metadata: { é: '{"a":1,"a":2}' } });
  x.zero_();
  const { tensors, metadata } = loadSafetensors((await saving).buffer);
  expect(metadata).toEqual({ é: '{"a":1,"a":2}' });
  expect(Object.keys(tensors)).toEqual(Object.keys(given));
  expect(await Promise.all(Object.values(tensors).map((t) => t.toArray()))).toEqual([
    [true],
    [
      [1, 2],
      [3, 4],
    ],
    [
      [1, 3],
      [2, 4],
    ],
    [],
  ]);
});

test("ranges may come in any order, and any byte but 0 is true", async () => {
  const header = { b: { ...bytes(1, 3), dtype: "BOOL" }, empty: bytes(1, 1), a: bytes(0, 1) };
  const { tensors, metadata } = loadSafetensors(file(header, [7, 2, 0]));
  expect([await tensors.a.item(), await tensors.b.sum().item(), metadata]).toEqual([7, 1, {}]);
});

test("any string is a name", async () => {
  const names = ["__proto__", "constructor", "toJSON", "then", "", "a\\", '":{', "\0", "😀", "\ud800"];
  const metadata = Object.fromEntries(names.map((name) => [name, name]));
  const loaded = loadSafetensors(
    await saveSafetensors(Object.fromEntries(names.map((name, i) => [name, tensor(i)])), { metadata }),
  );
  expect(Object.keys(loaded.tensors)).toEqual(names);
  expect(Object.values(loaded.metadata)).toEqual(names);
  for (const [i, name] of names.entries()) expect(await loaded.tensors[name].item()).toBe(i);
  await expect(saveSafetensors({ __metadata__: tensor(1) })).rejects.toThrow("keeps the name __metadata__");
});

const one = JSON.stringify(bytes(0, 1));

// biome-ignore format: a case a line
test.each([
  ["cut short: its 3 bytes", new Uint8Array(3)],
  ["cut short: the header ends at byte 18", file({}, [], 10)],
  ["too large, at 100000001 bytes", file({}, [], 100_000_001)],
  ["too large, at 18446744073709551615 bytes", file({}, [], 2n ** 64n - 1n)],
  ["not valid UTF-8", file(Uint8Array.of(0x7b, 0xff, 0x7d))],
  ["not valid JSON", file("{")],
  ["not valid JSON", file("")],
  ["must be a JSON object", file([])],
  ['the key "a" twice', file(`{"a":${one},"\\u0061":${one}}`, [0])],
  ['the key "k" twice', file('{"__metadata__":{"k":"1","k":"2"}}')],
  ["__metadata__ must be an object", file({ __metadata__: "text" })],
  ['the metadata "k" must be a string', file({ __metadata__: { k: 1 } })],
  ['tensor "a" must be an object', file({ a: null })],
  ['the dtype "F8_E4M3"', file({ a: { ...bytes(0, 1), dtype: "F8_E4M3" } }, [0])],
  ["the dtype undefined", file({ a: { ...bytes(0, 1), dtype: undefined } }, [0])],
  ["the shape of", file({ a: { ...bytes(0, 1), shape: [-1, -1] } }, [0])],
  ["the data_offsets of", file({ a: { ...bytes(0, 1), data_offsets: [1, 0] } }, [0])],
  ["needs 4 bytes, but its range has 1", file({ a: { ...bytes(0, 1), dtype: "F32" } }, [0])],
  ["but its range has 0", file({ a: { ...bytes(0, 0), shape: [2 ** 32, 2 ** 32] } })],
  ['cut short: tensor "a" ends at byte 1099511627776', file({ a: bytes(0, 2 ** 40) }, [0])],
  ['tensors "a" and "b" overlap', file({ a: bytes(0, 2), b: bytes(1, 3) }, [0, 0, 0])],
  ['a gap of 1 bytes before tensor "b"', file({ a: bytes(0, 1), b: bytes(2, 3) }, [0, 0, 0])],
  ["the last 1 bytes of the file belong to no tensor", file({ a: bytes(0, 1) }, [0, 0])],
])("a refusal says: %s", (cause, broken) => {
  expect(() => loadSafetensors(broken)).toThrow(SafetensorsError);
  expect(() => loadSafetensors(broken)).toThrow(cause);
});

test("wrong arguments are refused", async () => {
  expect(() => loadSafetensors("model.safetensors")).toThrow("expected the file's bytes");
  await expect(saveSafetensors({ a: [1] })).rejects.toThrow("saveSafetensors: a: expected a tensor");
  await expect(saveSafetensors({}, { metadata: { step: 1 } })).rejects.toThrow('"step" must be a string');
});
