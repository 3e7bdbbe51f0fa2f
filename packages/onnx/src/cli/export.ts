// `weft-onnx --export`.
import { constants } from "node:fs";
import { access, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, extname, resolve } from "node:path";
import { declarationOf, type ExportOptions, exportProgram, extractWasm } from "@weft/export";
import { type Dim, dim, noGrad, type SizeLike, type Tensor, TraceError, zeros } from "@weft/tensor";
import type { ValueInfo } from "../graph.js";
import { type Described, describeInputs, filledWith, type Range } from "./inputs.js";
import { loadFrom } from "./load.js";
import type { Settings } from "./options.js";
import { section } from "./print.js";

// The sizes to trace with, as far as the ranges allow. Most networks can halve the first several times, but sound is longer.
const EXAMPLE_SIZES = [64, 512, 4096, 32768];

/** Throws, before any work is done, if a file cannot be written or would replace a model. */
async function assertWritable(path: string, model: string): Promise<void> {
  const [existing] = await Promise.allSettled([stat(path)]);
  if (existing.status === "fulfilled" && existing.value.isDirectory()) throw new Error(`${path} is a folder`);
  if (extname(path) === ".onnx" || resolve(path) === resolve(model)) throw new Error(`${path} would replace a model`);
  await access(dirname(path), constants.W_OK);
}

/** Writes a file whole, or leaves the one that was there. */
async function replace(path: string, content: Uint8Array | string): Promise<void> {
  const partial = `${path}.${process.pid}.partial`;
  try {
    await writeFile(partial, content);
    await rename(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
}

const dimFor = ({ name, min, max }: Range): Dim | null =>
  min === max ? null : dim(/^\p{L}/u.test(name) ? name : `size_${name}`, { min, max });

/** Exports with the first of the example sizes that the model takes. */
async function exportAtSomeSize(
  forward: (...tensors: Tensor[]) => Tensor[],
  inputs: readonly Described[],
  options: ExportOptions,
): Promise<Uint8Array> {
  const shapesAt = (size: number): number[][] =>
    inputs.map(({ ranges }) => ranges.map(({ min, max }) => Math.min(Math.max(size, min), max)));
  const errors: unknown[] = [];
  for (const shapes of new Map(EXAMPLE_SIZES.map(shapesAt).map((each) => [String(each), each])).values()) {
    try {
      const examples = inputs.map(({ dtype }, i) => zeros(shapes[i], { dtype }));
      return await exportProgram(forward, examples, options);
    } catch (error) {
      errors.push(error);
      // This one is about all the sizes, and not about the example's.
      if (error instanceof TraceError) break;
    }
  }
  const cause = errors.find((error) => error instanceof TraceError) ?? errors[0];
  const advice = "--dim and --shape fix a size or narrow its range, and --fill fixes an input that picks a branch";
  throw new Error(`${cause instanceof Error ? cause.message : cause}\n${advice}`, { cause });
}

function targetsIn({ target = ["wasm"] }: Settings): NonNullable<ExportOptions["targets"]> {
  if (target.every((each) => each === "wasm" || each === "webgpu")) return target;
  throw new Error("--target must be wasm or webgpu");
}

const textOf = ({ name, min, max }: Range): string => (min === max ? String(min) : `${name}=${min}..${max}`);

/** Compiles the model at `path`, and writes the program to `output` with its types. */
export async function exportModel(
  path: string,
  bytes: Uint8Array,
  declared: readonly ValueInfo[],
  output: string,
  settings: Settings,
): Promise<void> {
  const targets = targetsIn(settings);
  for (const each of [output, settings.wasm]) if (each !== undefined) await assertWritable(each, path);
  const all = describeInputs(declared, settings, "1..4096");
  const shapeless = all.find(
    ({ name, shape }) => !shape && !settings.shape?.some((each) => each.startsWith(`${name}=`)),
  );
  if (shapeless) throw new Error(`the model gives no shape for ${shapeless.name}; give one with --shape`);
  const inputs = all.filter(({ fill }) => fill === undefined);
  section(
    "Exporting with",
    all.map(({ name, ranges, fill }) => [name, fill ?? `[${ranges.map(textOf).join(", ")}]`]),
  );
  const model = await loadFrom(path, bytes);

  const dynamic = inputs.map(({ ranges }) => ranges.map(dimFor));
  // An input that is filled, such as a mask, follows the sizes that it shares with the others.
  const sizeFor = (range: Range): SizeLike =>
    dynamic.flat().find((each) => each && each === dimFor(range)) ?? range.min;
  function forward(...tensors: Tensor[]): Tensor[] {
    const feeds = all.map((input) => {
      const { name, ranges, dtype, fill } = input;
      return [name, fill === undefined ? tensors[inputs.indexOf(input)] : filledWith(fill, ranges.map(sizeFor), dtype)];
    });
    const outputs = noGrad(() => model.forward(Object.fromEntries(feeds)));
    return model.outputs.map(({ name }) => outputs[name]);
  }
  const program = await exportAtSomeSize(forward, inputs, {
    dynamic,
    targets,
    inputNames: inputs.map(({ name }) => name),
    outputNames: model.outputs.map(({ name }) => name),
  });

  const files = new Map<string, Uint8Array | string>([[output, program]]);
  files.set(`${output}.d.ts`, declarationOf(program));
  if (settings.wasm !== undefined) files.set(settings.wasm, extractWasm(program));
  for (const [name, content] of files) await replace(name, content);
  section(
    "Written",
    [...files].map(([name, { length }]) => [name, `${length.toLocaleString("en")} bytes`]),
  );
}
