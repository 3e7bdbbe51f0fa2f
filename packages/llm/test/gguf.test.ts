import { GgufError, loadGguf } from "@weft/llm";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { download, SOURCES, sparseBlob } from "../../nn/test/support/downloads.ts";
import { entry, gguf, start, text, u32, u64 } from "./support/gguf.mjs";

const counting = (length, first = 0) => Uint8Array.from({ length }, (_, i) => first + i);
const a = { name: "a", dims: [3, 2], type: 0, data: counting(24) };
const b = { name: "b", dims: [64, 1], type: 2, data: counting(36, 100) };
const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));

const METADATA = {
  ["__proto__"]: "a key like any other",
  count: 2 ** 32 - 1,
  half: 0.5,
  yes: true,
  large: 2n ** 63n,
  flags: [true, false],
  nested: [["x"], [], ["y", "z"]],
  words: ["", "\ufeffbom", "a\0b", "\0", "日本😀", "long".repeat(2000), "end"],
  ...Object.fromEntries(
    [Uint8Array, Int8Array, Uint16Array, Int16Array, Uint32Array, Int32Array, Float32Array, Float64Array].map(
      (type) => [type.name, type.of(1, -2, 3)],
    ),
  ),
  BigInt64Array: BigInt64Array.of(-1n),
};

async function readAll(source, options = undefined) {
  const file = await loadGguf(source, options);
  const tensors = [];
  for (const tensor of file.tensors) tensors.push({ ...tensor, bytes: Uint8Array.from(await file.read(tensor)) });
  return { metadata: file.metadata, tensors };
}

describe.each(Object.entries(SOURCES))("from %s", (_, sourceOf) => {
  test("every type of value and each tensor is read, with progress", async () => {
    const file = gguf({ ...METADATA, small: 5n, "general.alignment": 64 }, [a, b]);
    const reports = [];
    expect(await readAll(sourceOf(file), { onProgress: (progress) => reports.push(progress) })).toEqual({
      metadata: { ...METADATA, small: 5, "general.alignment": 64 },
      tensors: [
        { name: "a", type: "F32", shape: [2, 3], byteLength: 24, bytes: a.data },
        { name: "b", type: "Q4_0", shape: [1, 64], byteLength: 36, bytes: b.data },
      ],
    });
    expect(reports.at(-1)).toEqual({ loaded: file.length, total: file.length });
  });

  test("a tensor may be skipped, or read in parts", async () => {
    const file = await loadGguf(sourceOf(gguf({}, [a, b])));
    expect(await file.read("b", { start: 2, end: 5, buffer: new Uint8Array(9) })).toEqual(counting(3, 102));
    expect(await file.read("b", { start: 34 })).toEqual(counting(2, 134));
    await expect(file.read("b", { end: 37 })).rejects.toThrow('tensor "b" has 36 bytes');
    await expect(file.read("c")).rejects.toThrow('no tensor "c"');
  });

  test("a file that is cut anywhere says so", async () => {
    const file = gguf({ name: "x", words: ["a", "bc"], numbers: Int32Array.of(1, 2) }, [a, b]);
    for (let length = 1; length < file.length - 28; length++)
      await expect(readAll(sourceOf(file.subarray(0, length)))).rejects.toThrow("the file is cut short");
  });

  test("a signal stops the load", async () => {
    const controller = new AbortController();
    const file = await loadGguf(sourceOf(gguf({}, [a, b])), { signal: controller.signal });
    controller.abort(new Error("enough"));
    await expect(file.read("b")).rejects.toThrow("enough");
  });

  const nested = join(start(0, 1), text("k"), u32(9), ...new Array(20).fill(join(u32(9), u64(1))));

  // biome-ignore format: a case a line
  test.each([
    ["the file is empty", join()],
    ["an HTML page", join("\ufeff\n<!DOCTYPE html>")],
    ["a Git LFS pointer", join("version https://git-lfs.github.com/spec/v1\n")],
    ["a safetensors file", join(u64(2), '{"')],
    ["the old GGML format", join("tjgg", u32(3))],
    ['its magic number is "GGUX"', join("GGUX", u32(3))],
    ["version 1, which is too old", start(0, 0, 1)],
    ["version 4", start(0, 0, 4)],
    ["big-endian", start(0, 0, 3 << 24)],
    ["a count of 1099511627776 tensors", start(2 ** 40, 0)],
    ["metadata keys", start(0, 2n ** 64n - 1n)],
    ["claims a length of 4294967296 bytes", join(start(0, 1), u64(2 ** 32), counting(20))],
    ['"k" needs 1073741824 more bytes', join(start(0, 1), text("k"), u32(8), u64(2 ** 30))],
    ['"k" claims 1073741824 elements', join(start(0, 1), text("k"), u32(9), u32(8), u64(2 ** 30))],
    ['"k" claims 1073741824 elements', join(start(0, 1), text("k"), u32(9), u32(6), u64(2 ** 30))],
    ["unknown value type 13", join(start(0, 1), text("k"), u32(13), u32(0))],
    ["nested more than 16 deep", nested],
    ['the key "k" twice', join(start(0, 2), entry("k", 1), entry("k", 2))],
    ["has a length of 0 bytes", join(start(0, 1), new Uint8Array(40))],
    ["general.alignment must be a power of two, but is 24", gguf({ "general.alignment": 24 })],
    ['tensor "a" has the unknown type 99', gguf({}, [{ ...a, type: 99 }])],
    ["has 5 dimensions", gguf({}, [{ ...a, dims: [1, 1, 1, 1, 1] }])],
    ["too large for any file", gguf({}, [{ ...a, dims: [2 ** 32, 2 ** 32] }])],
    ['cut short: tensor "a" ends at byte 4398046511200', gguf({}, [{ ...a, dims: [2 ** 20, 2 ** 20] }])],
    ["rows of 16 elements, but a block of Q4_0 has 32", gguf({}, [{ ...b, dims: [16, 4] }])],
    ["not aligned to 32 bytes", gguf({}, [{ ...a, offset: 4 }])],
    ['tensors "a" and "b" overlap', gguf({}, [a, { ...b, offset: 0 }])],
    ['two tensors named "a"', gguf({}, [a, a])],
  ])("a refusal says: %s", async (cause, broken) => {
    const error = await readAll(sourceOf(broken)).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(GgufError);
    expect(error.message).toContain(cause);
  });
});

test("a file with any bytes changed loads or is refused by name", async () => {
  const file = gguf({ name: "x", words: ["a", "bc"], numbers: Int32Array.of(1, 2), nested: [[true]] }, [a, b]);
  const changes = fc.array(fc.tuple(fc.nat(file.length - 97), fc.nat(255)), { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(changes, fc.boolean(), async (changed, isStream) => {
    const broken = Uint8Array.from(file);
    for (const [at, byte] of changed) broken[at] = byte;
    await readAll(isStream ? download(broken, { chunk: 100 }) : broken).catch((error) =>
      expect(error).toBeInstanceOf(GgufError),
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});

test("a vocabulary of many windows is read whole", async () => {
  const words = Array.from({ length: 100_000 }, (_, i) => (i % 999 ? `é${i}` : `\0${i}`));
  words[500] = "x".repeat(3 << 20);
  const { metadata } = await loadGguf(download(gguf({ words, last: 1 }), { chunk: 50_000 }));
  expect([metadata.words.join() === words.join(), metadata.last]).toEqual([true, 1]);
});

test("a download that is refused is cancelled after its first bytes", async () => {
  const response = download(join(start(2 ** 40, 0), new Uint8Array(1 << 20)), { chunk: 1024 });
  await expect(loadGguf(response)).rejects.toThrow("too large for a header");
  expect(response.seen).toEqual({ sent: 4096, isCancelled: true });
});

test("a tensor past 4 GiB is found", async () => {
  const header = gguf({}, [
    { name: "large", dims: [2 ** 16, 2 ** 15], type: 0 },
    { ...b, data: [], offset: 2 ** 33 },
  ]);
  const at = header.length + 2 ** 33;
  const file = await loadGguf(
    sparseBlob(at + 36, [
      [0, header],
      [at, b.data],
    ]),
  );
  expect(await file.read("b")).toEqual(b.data);
});

describe("a split model", () => {
  const part = (no, tensors, more = {}) =>
    gguf({ "split.no": no, "split.count": 2, "split.tensors.count": 2, ...more }, tensors);
  const first = part(0, [a], { name: "x" });
  const second = part(1, [b]);

  test("is read from its parts in any order, with one progress", async () => {
    const reports = [];
    const parts = [download(second, { tellsLength: true }), new Blob([first])];
    const { metadata, tensors } = await readAll(parts, { onProgress: (progress) => reports.push(progress) });
    expect([metadata.name, ...tensors.map(({ bytes }) => bytes)]).toEqual(["x", a.data, b.data]);
    expect(reports.at(-1)).toEqual({ loaded: first.length + second.length, total: first.length + second.length });
  });

  test.each([
    ["split into 2 files, but it was given only part 1", first],
    ["it was given parts 2, 2", [second, second]],
    ["file 1 of 2: this is a whole model", [gguf({}, [a]), second]],
    ["has 2 tensors, but its parts hold 1", [first, part(1, [])]],
    ['two tensors named "a"', [first, part(1, [a])]],
    ["file 2 of 2: the file is cut short", [first, second.subarray(0, -40)]],
  ])("is refused with: %s", async (cause, parts) => {
    await expect(loadGguf(parts)).rejects.toThrow(cause);
  });
});
