// Each fault is a small edit to a copy of the back end. The whole check of the sound one is `pnpm check example`.
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { ConformanceError, checkBackend } from "@weft/conformance";
import { tensor } from "@weft/tensor";
import { expect, onTestFinished, test } from "vitest";
import { filesUnder } from "../../../tools/repo/src/workspace.mjs";
import { python } from "../dist/python.js";
import { isMissing } from "./python.ts";

const root = fileURLToPath(new URL("..", import.meta.url));
const nativeImport = createRequire(import.meta.url)("../../../tools/repo/test/native-import.cjs");

async function withFault(file, sound, faulty) {
  const dir = mkdtempSync(join(tmpdir(), "weft-fault-"));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  for (const name of ["dist", "src", "package.json"]) cpSync(join(root, name), join(dir, name), { recursive: true });
  symlinkSync(join(root, "node_modules"), join(dir, "node_modules"), "junction");
  const parts = readFileSync(join(dir, file), "utf8").split(sound);
  expect(parts).toHaveLength(2);
  writeFileSync(join(dir, file), parts.join(faulty));
  const device = await (await nativeImport(pathToFileURL(join(dir, "dist/python.js")).href)).python();
  onTestFinished(() => void device.destroy());
  return device;
}

const [RENDERER, RUNTIME, PRELUDE, HOST] = ["dist/renderer.js", "dist/python.js", "src/prelude.py", "src/host.py"];

// biome-ignore-start lint/suspicious/noTemplateCurlyInString: these are pieces of the renderer's source
// biome-ignore format: a table
const faults = [
  ["integer division floors", PRELUDE, "a // b if (a < 0) == (b < 0) else -(-a // b)", "a // b",
    /at IDIV of int32\.\nWith a = 7, b = -3, .* gives -3, but should give -2\.\n.*truncate/],
  ["a product does not wrap", RENDERER, "`${dtype}(${a} * ${b})`", "`(${a} * ${b})`",
    /at MUL of int32\.\nIt threw .*invalid value.*\nIntegers wrap/],
  ["a shift's count is not reduced", RENDERER, "${a} >> ${b} % ${dtype.bits}", "${a} >> abs(${b})",
    /at SHR of int32\.\nWith a = 7, b = -1, .*\n.*modulo the width/],
  ["a select's arms are swapped", RENDERER, "(${b} if ${a} else ${c})", "(${c} if ${a} else ${b})",
    /at WHERE of int32\.\nWith p = 1, a = 7, b = 2, .* gives 2, but should give 7/],
  ["-0 loses its sign", RENDERER, '? "-0" :', '? "0" :',
    /at the constant -0 of float32\.\nIt gives 0, but should give -0/],
  ["NaN saturates", PRELUDE, "if x == x else 0", "if x == x else least",
    /at CAST of float32 to int32\.\nWith a = NaN, .*\n.*NaN gives 0/],
  ["an integer rounds twice", PRELUDE, "type(x) is int and", "False and",
    /at CAST of int64 to float32\..*rounds once/s],
  ["floats round only when stored", PRELUDE, "ctypes.c_float(x).value", "float(x)",
    /"nested operations: float32", at ADD of float32 around ADD\..*rounded by itself/s],
  ["an OR has no parentheses", RENDERER, "`(${a} | ${b})`", "`${a} | ${b}`",
    /"nested operations: int32", at SHL of int32 around OR\..*grouped/s],
  ["a loop runs once too often", RENDERER, "range(${expression(step.extent)})", "range(${expression(step.extent)} + 1)",
    /"statements: for"\.\nout\[0\] is 1234, but should be 123\.\n.*stops before it/],
  ["names are not escaped", RENDERER, "`${name}_`", "name",
    /"statements: names"\.\nIt threw .*SyntaxError.*\n.*the language reserves/],
  ["the grid's axes are reversed", HOST, "map(range, grid)", "map(range, reversed(grid))",
    /"grids: three axes".*outermost first/s],
  ["a load ignores its mask", RENDERER, "return c ? `(", "return false ? `(",
    /at a masked load of bool\.\nout\[1\] is 1, but should be 0\.\n.*is a mask/],
  ["locals overlap", HOST, "[[0] * length for length in lengths]", "[[0] * max(lengths, default=0)] * len(lengths)",
    /"memory: locals".*do not overlap/s],
  ["a write ignores a view's offset", RUNTIME, "data.byteOffset", "0",
    /"buffers: write copies".*a view of a larger one/s],
  ["launches run backwards", RUNTIME, "of launches)", "of launches.toReversed())",
    /"launches: in order".*one after another/s],
];
// biome-ignore-end lint/suspicious/noTemplateCurlyInString: the end of the table

test.skipIf(isMissing).each(faults)("it is caught when %s", async (_, file, sound, faulty, cause) => {
  const error = await checkBackend(await withFault(file, sound, faulty)).catch((error) => error);
  expect(error).toBeInstanceOf(ConformanceError);
  expect(error.message).toMatch(cause);
  if (/operations|casts/.test(error.check)) expect(error.source.split("\n")).toHaveLength(3);
});

test.skipIf(isMissing)("a read after Python has ended says so", async () => {
  const device = await python();
  device.destroy();
  await expect(tensor([1], { device }).add(1).data()).rejects.toThrow("python: the process has ended");
});

test("the back end has at most 200 lines, of at most 120 columns", () => {
  const sources = filesUnder(join(root, "src")).filter((file) => /\.(ts|py)$/.test(file));
  const lines = sources.flatMap((file) => readFileSync(file, "utf8").trimEnd().split("\n"));
  expect(lines.length).toBeLessThanOrEqual(200);
  expect(lines.filter((line) => line.length > 120 || /internal|reference/.test(line))).toEqual([]);
});
