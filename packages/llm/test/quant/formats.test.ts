// `decoded.json` has random blocks of each type, as llama.cpp's `gguf` package decodes them. `record.py` writes it.
import { readFileSync } from "node:fs";
import { bitFields, floatField, GgufError, loadWeight } from "@weft/llm";
import { wasm } from "@weft/runtime-wasm";
import { expect, test } from "vitest";

const device = await wasm({ threads: 1 });
const cases = JSON.parse(readFileSync(new URL("decoded.json", import.meta.url), "utf8"));
const bytesOf = (text) => new Uint8Array(Buffer.from(text, "base64"));

test.each(Object.keys(cases))("%s decodes as ggml does", async (type) => {
  const wanted = new Float32Array(bytesOf(cases[type].float32).buffer);
  const matrix = await loadWeight({ type, shape: [1, wanted.length], bytes: bytesOf(cases[type].bytes) }, { device });
  expect(await matrix.dequantize().data()).toEqual(wanted);
});

test.each(Object.keys(cases))("%s is held in about the bytes of its file", async (type) => {
  const row = bytesOf(cases[type].bytes);
  const columns = (16 * bytesOf(cases[type].float32).length) / 4;
  const bytes = Uint8Array.from({ length: 256 * row.length }, (_, i) => row[i % row.length]);
  const { tensors } = await loadWeight({ type, shape: [16, columns], bytes }, { device });
  const held = tensors.reduce((sum, each) => sum + (each.numel() * each.dtype.bits) / 8, 0);
  expect(held / bytes.length).toBeLessThan(type === "Q2_K" ? 1.2 : 1.05);
});

const ternary = (fields, scale = (blocks) => floatField(blocks, 64)) => ({
  unpack: (blocks) => ({
    codes: bitFields(blocks, { at: 0, count: 256, bits: 2, ...fields }),
    bits: 2,
    scale: [scale(blocks)],
  }),
});

test.each([
  [{ ...ternary(), blockBytes: 64 }, /TQ2_0 has 256 elements in 66 bytes, but .* blockBytes of 64/],
  [ternary({ runs: 32 }), /bitFields: unknown option "runs"/],
  [ternary({ bits: 3 }), /bits must be 1, 2, 4 or 8/],
  [ternary({ run: 48 }), /64 bytes, which are not whole runs of 48/],
  [ternary({}, (blocks) => floatField(blocks, 65)), /floatField: the field ends at byte 67, but a block has 66/],
  [ternary({}, (blocks) => floatField(blocks, 64, "uint16")), /floatField: the dtype must be/],
  [{ unpack() {} }, /unpack must give a tensor or/],
])("a mistake in a format is refused by name: %#", async (format, message) => {
  const weight = { type: "TQ2_0", shape: [1, 256], bytes: new Uint8Array(66) };
  const formats = { TQ2_0: { blockSize: 256, blockBytes: 66, ...format } };
  await expect(loadWeight(weight, { device, formats })).rejects.toThrow(message);
});

test("a type with no format is refused by name, until a user gives one", async () => {
  const weight = { name: "output.weight", type: "TQ2_0", shape: [1, 256], bytes: new Uint8Array(66).fill(0b100100) };
  await expect(loadWeight(weight, { device })).rejects.toThrow(GgufError);
  await expect(loadWeight(weight, { device })).rejects.toThrow(/output\.weight has the type TQ2_0.*Q4_0/);
  const unpack = (blocks) => ({
    codes: bitFields(blocks, { at: 0, count: 256, bits: 2, run: 32 }),
    bits: 2,
    zero: 1,
    scale: [blocks.narrow(2, 64, 1)],
  });
  const matrix = await loadWeight(weight, { device, formats: { TQ2_0: { blockSize: 256, blockBytes: 66, unpack } } });
  expect(await matrix.dequantize().toArray()).toEqual([
    Array.from({ length: 256 }, (_, i) => [-36, 0, 36, -36][(i >> 5) % 4]),
  ]);
});
