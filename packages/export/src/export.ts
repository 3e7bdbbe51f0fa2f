// From a function to a file: trace it for each target, read its weights, and compile.
import type { Renderer, Target } from "@weft/codegen";
import { wasmRenderer } from "@weft/codegen/wasm";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { nameOf } from "@weft/dtype/internal";
import type { BuildEntry, StoredValue } from "@weft/run/internal";
import { type Dynamic, type Tensor, TraceError } from "@weft/tensor";
import { isInsideJit, readOptions, show } from "@weft/tensor/extend";
import { readStored, tracingFor } from "@weft/tensor/internal";
import { addBuild, type Flavour } from "./build.js";
import { Carried } from "./carried.js";
import { Inputs } from "./inputs.js";
import { distinctNames, namesFor } from "./leaves.js";
import { type Constant, Packer } from "./packs.js";
import { type PureFunction, pureFunctionOf } from "./pure.js";
import { storedCommonSize } from "./sizes.js";
import { namesIn, State } from "./state.js";
import { type Failed, type Traced, Tracer } from "./tracer.js";
import { casesOf } from "./variants.js";
import { FileWriter } from "./writer.js";

/** Options for `exportProgram`. */
export interface ExportOptions {
  /** The sizes that change from run to run, as for `jit`. A number that has a `Dim` here is an input. */
  readonly dynamic?: readonly Dynamic[];
  /** What the file has kernels for. By default `["wasm"]`, which is with and without relaxed SIMD. */
  readonly targets?: readonly ("wasm" | "webgpu")[];
  /** By default, an input in an object has the name of its field, and any other is `input0`, `input1` and so on. */
  readonly inputNames?: readonly string[];
  /** Likewise for the results, with `output0`. */
  readonly outputNames?: readonly string[];
  /**
   * Names for state, such as `{ ...model.stateDict(), ...optimizer.stateDict() }`. A tensor that is named here is state
   * even if the function only reads it, and even if it is among the arguments.
   */
  readonly state?: Readonly<Record<string, Tensor>> | Iterable<readonly [string, Tensor]>;
}

const NAME = "exportProgram";

/** The flavours of a target, in the order in which a loader is to try them, with the rules of the user's device. */
function flavoursOf(target: BuildEntry["target"], { kernelRules, tensorRules }: Target): Flavour[] {
  const rules = { ...(kernelRules && { kernelRules }), ...(tensorRules && { tensorRules }) };
  const withRules = (renderer: Renderer): Renderer => ({ ...renderer, target: { ...renderer.target, ...rules } });
  if (target === "webgpu") return [{ target, renderer: withRules(wgslRenderer()) }];
  return [true, false].map((relaxedSimd) => ({
    target,
    relaxedSimd,
    renderer: withRules(wasmRenderer({ relaxedSimd })),
  }));
}

function targetsIn(targets: ExportOptions["targets"] = ["wasm"]): BuildEntry["target"][] {
  const areKnown = Array.isArray(targets) && targets.every((target) => target === "wasm" || target === "webgpu");
  if (areKnown && targets.length > 0) return [...new Set(targets)];
  throw new TypeError(`${NAME}: targets must list "wasm", "webgpu" or both, but is ${show(targets)}`);
}

/** Reads the constants as they are at the time of this call. */
async function readConstants(functions: readonly PureFunction[]): Promise<Map<Tensor, Constant>> {
  const sources = functions.flatMap(({ sources, results }) => [...sources, ...results.map(({ source }) => source)]);
  const tensors = [...new Set(sources.flatMap((source) => ("constant" in source ? [source.constant] : [])))];
  const arrays = await Promise.all(tensors.map((tensor) => readStored(tensor, NAME)));
  return new Map(tensors.map((tensor, i) => [tensor, { dtype: tensor.dtype, data: arrays[i] }]));
}

/** The outputs as a file lists them. Throws unless all the cases agree on them. */
function outputsOf(
  functions: readonly PureFunction[],
  changed: readonly string[],
  given?: readonly string[],
): StoredValue[] {
  const formOf = ({ traced, results }: PureFunction): string =>
    JSON.stringify([traced.results.map(({ path }) => path), results.map(({ value }) => value.dtype.name)]);
  if (new Set(functions.map(formOf)).size > 1) {
    throw new TraceError(
      `${NAME}: the function gives other kinds of results at other sizes; narrow the limits of its Dims`,
    );
  }
  const [{ traced, results }] = functions;
  const paths = traced.results.map(({ path }) => path);
  const names = distinctNames([...namesFor("output", paths, given), ...changed]);
  return results.map(({ value }, i) => ({
    name: names[i],
    dtype: nameOf(value.dtype),
    shape: value.sizes.map((_, axis) => storedCommonSize(functions.map((each) => each.results[i].value.sizes[axis]))),
  }));
}

/**
 * Compiles a function that `jit` would take to one file, which `loadProgram` of `@weft/run` runs with no compiler. Of
 * the example arguments, the tensors become its inputs, and only their dtypes and shapes count. Tensors that it closes
 * over are stored as they are now, and those that it updates become its state. Nothing runs, and no GPU is needed.
 */
export function exportProgram<Args extends unknown[]>(
  fn: (...args: Args) => unknown,
  exampleArguments: Readonly<Args>,
  options?: ExportOptions,
): Promise<Uint8Array<ArrayBuffer>>;
export function exportProgram(
  fn: (...args: never[]) => unknown,
  exampleArguments: readonly unknown[],
  options: ExportOptions & Required<Pick<ExportOptions, "dynamic">>,
): Promise<Uint8Array<ArrayBuffer>>;
export async function exportProgram(
  fn: (...args: never) => unknown,
  exampleArguments: unknown,
  given?: ExportOptions,
): Promise<Uint8Array<ArrayBuffer>> {
  if (typeof fn !== "function") throw new TypeError(`${NAME}: expected a function, but got ${show(fn)}`);
  if (!Array.isArray(exampleArguments)) {
    throw new TypeError(`${NAME}: expected an array of example arguments, but got ${show(exampleArguments)}`);
  }
  if (isInsideJit()) throw new TraceError(`${NAME}: call it around a jitted function, and not within one`);
  const options = readOptions(NAME, given, ["dynamic", "targets", "inputNames", "outputNames", "state"]);
  const named = namesIn(options.state ?? {});
  const inputs = new Inputs(exampleArguments, options.dynamic ?? [], options.inputNames, named);
  const example = inputs.dynamic.binding();
  const carried = new Carried(inputs, named);
  const tracer = new Tracer(fn, inputs, carried);

  // An op may build another graph for each flavour, as a quantised product does with its dot product.
  const flavours = targetsIn(options.targets).flatMap((target) => flavoursOf(target, inputs.device.renderer.target));
  const targets = tracer.settle(() =>
    flavours.map(({ renderer }, i) => {
      const trace = (binding: typeof example, verifies = false): Traced | Failed =>
        tracingFor(renderer.target, () => tracer.trace(binding, verifies));
      return casesOf(trace(example, i === 0), trace);
    }),
  );
  const traces = targets.flatMap(({ cases }) => cases.map(({ traced }) => traced));
  const state = new State(traces, named, inputs, carried);
  // An input that the function updates in place is given back after its results.
  const changed = inputs.list.flatMap(({ tensor }, i) =>
    tensor && traces.some(({ updates }) => updates.has(tensor)) ? [{ tensor, name: inputs.names[i] }] : [],
  );
  const changedTensors = changed.map(({ tensor }) => tensor);
  const functions = targets.map(({ cases }) =>
    cases.map((each) => pureFunctionOf(each, inputs, state, changedTensors)),
  );
  const changedNames = changed.map(({ name }) => name);
  const outputs = outputsOf(functions.flat(), changedNames, options.outputNames);

  const writer = new FileWriter();
  const [stored, constants] = await Promise.all([state.store(writer), readConstants(functions.flat())]);
  const context = { writer, packer: new Packer(), givenCount: inputs.list.length + stored.length, constants };
  const builds: BuildEntry[] = [];
  for (const [i, { refusals }] of targets.entries()) {
    builds.push(await addBuild(functions[i], refusals, flavours[i], context));
  }
  return writer.finish({ inputs: inputs.stored(), dims: inputs.storedDims(), outputs, state: stored, builds });
}
