import { readFileSync } from "node:fs";
import { IndexError, loadProgram, ProgramFileError } from "@weft/run";
import { checksum } from "@weft/run/internal";
import { expect, test } from "vitest";

const bytes = new Uint8Array(readFileSync(new URL("./fixtures/format-1.weft", import.meta.url)));

const inputs = (at, scale) => ({
  at: { data: Int32Array.from(at), shape: [at.length] },
  scale: { data: Float32Array.of(scale), shape: [] },
});
const plain = (results) => Object.fromEntries(Object.entries(results).map(([name, { data }]) => [name, [...data]]));

test("a file of format 1 runs", async () => {
  const program = await loadProgram(bytes);
  expect(program.inputs).toEqual([
    { name: "at", dtype: "int32", shape: ["n"] },
    { name: "scale", dtype: "float32", shape: [] },
  ]);
  // The rows of the table times [[2, 0], [3, 1.5]] are [8, 3], [18, 6] and [28, 9].
  expect(plain(await program.run(inputs([2, 0, 2], 3)))).toEqual({
    sums: [84, 27, 108, 36, 192, 63],
    halved: [0.75],
    draw: [317, 225],
  });
  expect((await program.run(inputs([], 1))).sums.shape).toEqual([0, 2]);
  await expect(program.run(inputs([1, 3], 1))).rejects.toThrow(IndexError);
  expect(plain(await program.readState())).toEqual({ total: [292, 263], cache: [1, 0, 1], random: [1, 0, 3] });
});

test.each([
  ["an ArrayBuffer", () => bytes.buffer],
  ["a view at an odd offset", () => Buffer.concat([Buffer.alloc(3), bytes]).subarray(3)],
  ["a Blob", () => new Blob([bytes])],
  ["a Response", () => new Response(bytes)],
])("it loads from %s", async (_, source) => {
  expect((await (await loadProgram(source())).run(inputs([1], 1))).sums.data).toEqual(Float32Array.of(18, 6));
});

test("a loop of awaited runs lets other tasks run", async () => {
  const program = await loadProgram(bytes);
  const { port1, port2 } = new MessageChannel();
  let hasRun = false;
  port1.onmessage = () => {
    hasRun = true;
  };
  port2.postMessage(0);
  for (let i = 0; i < 200_000 && !hasRun; i++) await program.run(inputs([1], 1));
  port1.close();
  expect(hasRun).toBe(true);
});

const changed = (position, value) => bytes.with(position, value);

test.each([
  ["nothing", new Uint8Array(), "is cut short, at 0 bytes"],
  ["a part of the header", bytes.subarray(0, 20), "is cut short"],
  ["all but a byte", bytes.subarray(0, -1), `is cut short, at ${bytes.length - 1} of ${bytes.length} bytes`],
  ["a byte more", Buffer.concat([bytes, Buffer.from("\n")]), "is damaged"],
  ["a newer format", changed(8, 2), "has format 2, which is newer than 1"],
  ["a page", Buffer.from("<!DOCTYPE html><title>Not found</title>"), 'it begins with "<!DOCTYPE html>'],
  ["a Git LFS pointer", Buffer.from("version https://git-lfs.github.com/spec/v1\n"), "git-lfs"],
  ["a response that failed", new Response("", { status: 404 }), "gave status 404"],
])("%s is refused by name", async (_, source, message) => {
  const error = await loadProgram(source).catch((caught) => caught);
  expect(error).toBeInstanceOf(ProgramFileError);
  expect(error.message).toContain(message);
});

test("a changed bit is refused, wherever it is", async () => {
  for (let position = 0; position < bytes.length; position += position < 100 ? 1 : 101) {
    const damaged = changed(position, bytes[position] ^ (1 << (position % 8)));
    await expect(loadProgram(damaged), `byte ${position}`).rejects.toThrow(ProgramFileError);
  }
});

test("what is no file, or no device, is refused", async () => {
  await expect(loadProgram("model.weft")).rejects.toThrow("expected bytes, a Blob or a Response, but got model.weft");
  await expect(loadProgram(bytes, { device: "gpu" })).rejects.toThrow('device must be "wasm" or "webgpu"');
  await expect(loadProgram(bytes, { threads: 0 })).rejects.toThrow("threads must be a whole number");
});

test.each([
  [[], 0],
  [[0], 0x2362f9de],
  [[-1], 0x76293b50],
  [[0x87654321], 0xf55b516b],
])("the checksum of %j is MurmurHash3's", (words, expected) => {
  expect(checksum(Int32Array.from(words))).toBe(expected);
});
