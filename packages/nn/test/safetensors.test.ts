import { loadSafetensors, SafetensorsError, saveSafetensors } from "@weft/nn";
import { readSafetensors } from "@weft/nn/files";
import { tensor } from "@weft/tensor";
import { expect, test } from "vitest";
import { download, SOURCES, sparseBlob } from "./support/downloads.ts";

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
  ['the dtype "F4"', file({ a: { ...bytes(0, 1), dtype: "F4" } }, [0])],
  ["an HTML page", Buffer.from("<!DOCTYPE html><html></html>")],
  ["a Git LFS pointer", Buffer.from("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n")],
  ["the dtype undefined", file({ a: { ...bytes(0, 1), dtype: undefined } }, [0])],
  ["the shape of", file({ a: { ...bytes(0, 1), shape: [-1, -1] } }, [0])],
  ["the data_offsets of", file({ a: { ...bytes(0, 1), data_offsets: [1, 0] } }, [0])],
  ["needs 4 bytes, but its range has 1", file({ a: { ...bytes(0, 1), dtype: "F32" } }, [0])],
  ["but its range has 0", file({ a: { ...bytes(0, 0), shape: [2 ** 32, 2 ** 32] } })],
  ['cut short: tensor "a" ends at byte 1099511627776', file({ a: bytes(0, 2 ** 40) }, [0])],
  ['tensors "a" and "b" overlap', file({ a: bytes(0, 2), b: bytes(1, 3) }, [0, 0, 0])],
  ['a gap of 1 bytes before tensor "b"', file({ a: bytes(0, 1), b: bytes(2, 3) }, [0, 0, 0])],
  ["the last 1 bytes of the file belong to no tensor", file({ a: bytes(0, 1) }, [0, 0])],
])("a refusal says: %s", async (cause, broken) => {
  expect(() => loadSafetensors(broken)).toThrow(SafetensorsError);
  expect(() => loadSafetensors(broken)).toThrow(cause);
  await expect(loadSafetensors(new Blob([broken]))).rejects.toThrow(cause);
  await expect(loadSafetensors(download(broken, { tellsLength: true }))).rejects.toThrow(cause);
});

test("a download of unknown length is refused where it ends too soon or too late", async () => {
  const whole = file({ a: bytes(0, 2), b: bytes(2, 5) }, [1, 2, 3, 4, 5]);
  for (let length = 0; length < whole.length; length++)
    await expect(loadSafetensors(download(whole.subarray(0, length)))).rejects.toThrow("cut short");
  await expect(loadSafetensors(download(Buffer.concat([whole, Buffer.of(0)])))).rejects.toThrow("belong to no tensor");
});

test("wrong arguments are refused", async () => {
  expect(() => loadSafetensors("model.safetensors")).toThrow("expected the file's bytes");
  await expect(saveSafetensors({ a: [1] })).rejects.toThrow("saveSafetensors: a: expected a tensor");
  await expect(saveSafetensors({}, { metadata: { step: 1 } })).rejects.toThrow('"step" must be a string');
});

const read = async ({ tensors }) =>
  Object.fromEntries(await Promise.all(Object.entries(tensors).map(async ([name, t]) => [name, await t.toArray()])));

test.each(Object.keys(SOURCES))("%s loads with progress, and a signal stops it", async (kind) => {
  const given = { short: tensor([1, 2]), flag: tensor([true]), long: tensor([3, 4, 5]), again: tensor([6, 7]) };
  const saved = await saveSafetensors(given, { metadata: { a: "b" } });
  const reports = [];
  const loaded = await loadSafetensors(SOURCES[kind](saved), { onProgress: (progress) => reports.push(progress) });
  expect(Object.entries(await read(loaded))).toEqual(Object.entries(await read({ tensors: given })));
  expect([loaded.metadata, reports.at(-1)]).toEqual([{ a: "b" }, { loaded: saved.length, total: saved.length }]);

  const controller = new AbortController();
  const options = { signal: controller.signal, onProgress: () => controller.abort(new Error("enough")) };
  await expect(async () => loadSafetensors(SOURCES[kind](saved), options)).rejects.toThrow("enough");
});

test("a download is read no further than the tensor in hand, and is cancelled when the reader leaves", async () => {
  const saved = file({ a: bytes(0, 1000), b: bytes(1000, 2000) }, new Array(2000).fill(1));
  const response = download(saved, { chunk: 10 });
  for await (const { name } of readSafetensors(response)) {
    expect([name, saved.length - response.seen.sent > 990]).toEqual(["a", true]);
    break;
  }
  expect(response.seen.isCancelled).toBe(true);
});

test("a file of over 4 GiB is checked against the device before any tensor is read", async () => {
  const header = file({ a: bytes(0, 2 ** 33), b: bytes(2 ** 33, 2 ** 33 + 1) });
  await expect(loadSafetensors(sparseBlob(header.length + 2 ** 33 + 1, [[0, header]]))).rejects.toThrow(
    /loadSafetensors: a: .*GiB/,
  );
});

// biome-ignore format: a format a line
test.each([
  ["F8_E4M3", [0x01, 0x08, 0x38, 0x78, 0x7e, 0x7f, 0x80, 0xc4, 0xff], [2 ** -9, 2 ** -6, 1, 256, 448, NaN, -0, -3, NaN]],
  ["F8_E5M2", [0x01, 0x3c, 0x7b, 0x7c, 0x7d, 0x80, 0xc2, 0xfc], [2 ** -16, 1, 57344, Infinity, NaN, -0, -3, -Infinity]],
  ["F8_E4M3FNUZ", [0x01, 0x40, 0x7f, 0x80, 0xff], [2 ** -10, 1, 240, NaN, -240]],
  ["F8_E5M2FNUZ", [0x01, 0x40, 0x7f, 0x80, 0xff], [2 ** -17, 1, 57344, NaN, -57344]],
  ["F8_E8M0", [0x00, 0x7f, 0xfe, 0xff], [2 ** -127, 1, 2 ** 127, NaN]],
])("%s widens to float32", async (dtype, data, values) => {
  const { tensors } = loadSafetensors(file({ x: { ...bytes(0, data.length), dtype } }, data));
  expect([tensors.x.dtype.name, await tensors.x.toArray()]).toEqual(["float32", values]);
});

const INDEX = "model.safetensors.index.json";
const shards = {
  "1.safetensors": file({ a: bytes(0, 1), b: bytes(1, 2) }, [1, 2]),
  "2.safetensors": file({ c: bytes(0, 1) }, [3]),
};
const places = { c: "2.safetensors", a: "1.safetensors", b: "1.safetensors" };
const indexed = (map) => ({
  ...shards,
  [INDEX]: Buffer.from(JSON.stringify({ metadata: { total_size: 3 }, weight_map: map })),
});

test("a folder has one file, or an index and its shards", async () => {
  expect(await read(await loadSafetensors({ "model.safetensors": shards["2.safetensors"] }))).toEqual({ c: [3] });
  const reports = [];
  const folder = async (name) => download(indexed(places)[name], { tellsLength: true });
  const loaded = await loadSafetensors(folder, { onProgress: (progress) => reports.push(progress) });
  expect(await read(loaded)).toEqual({ a: [1], b: [2], c: [3] });
  const total = shards["1.safetensors"].length + shards["2.safetensors"].length;
  expect(reports.at(-1)).toEqual({ loaded: total, total });
});

test.each([
  ["the folder has no model.safetensors", {}],
  ["the folder has no 3.safetensors", indexed({ ...places, d: "3.safetensors" })],
  ['puts tensor "d" in 2.safetensors, which lacks it', indexed({ ...places, d: "2.safetensors" })],
  ['1.safetensors has tensor "b", which', indexed({ ...places, b: undefined })],
  ["not the name of a file beside it", indexed({ ...places, c: "../2.safetensors" })],
  ["weight_map", indexed([])],
  [
    "2.safetensors: the file is cut short",
    { ...indexed(places), "2.safetensors": shards["2.safetensors"].subarray(0, -1) },
  ],
])("a folder's refusal says: %s", async (cause, folder) => {
  await expect(loadSafetensors(folder)).rejects.toThrow(cause);
});
