// What a mesh has in place of a compiled plan. A call only takes its turn in the mesh's queue: when that comes, the
// inputs' layouts are known, and choose the program.
import type { Device } from "@weft/codegen";
import type { TensorFunction } from "@weft/uop";
import { elementsOf } from "@weft/uop/internal";
import { later } from "../device/queue.js";
import { RecentMap } from "../device/recent.js";
import { type Allocation, allocate } from "../device/storage.js";
import { graphOf } from "../lazy/graph.js";
import type { Line, Recipe } from "../lazy/recipe.js";
import type { Donation } from "../lazy/routine.js";
import { type MeshBuffer, type MeshRuntime, replaceContents } from "./buffers.js";
import { type Columns, columnsOf } from "./layout.js";
import { MeshProgram } from "./program.js";

const PROGRAMS_KEPT = 16;

// A cast, since every buffer of a mesh is made by its runtime.
const bufferOf = ({ buffer }: Allocation): MeshBuffer | undefined => buffer as MeshBuffer | undefined;

/** The line that an output's scatters start from, if it has any. */
function scatteredLine(lines: readonly Line[], output: number): number | undefined {
  const beneath = (line: number): number =>
    lines[line].origin?.op === "RESHAPE" ? beneath(lines[line].sources[0]) : line;
  let base = output;
  while (lines[base].origin?.op === "SCATTER") base = beneath(lines[base].sources[0]);
  return base === output ? undefined : base;
}

/** A recipe that is ready to run on a mesh, any number of times. */
export class Job {
  /** The recipe's outputs, and then its checks' flags. */
  readonly #outputs: readonly number[];
  readonly #inputs: readonly number[];
  /** For each input, how it is to be split if it comes from the host. */
  readonly #placements: readonly (Columns | undefined)[];
  /** For each output, the position of the input whose buffer it takes, or -1. */
  readonly #takes: readonly number[];
  readonly #programs = new RecentMap<string, MeshProgram>(PROGRAMS_KEPT);

  constructor(
    private readonly mesh: Device & { readonly runtime: MeshRuntime },
    private readonly recipe: Recipe,
    donations: readonly Donation[],
  ) {
    const { lines, outputs, checks } = recipe;
    this.#outputs = [...outputs, ...checks.map((check) => lines[check].sources[1])];
    this.#inputs = lines.flatMap(({ origin }, i) => (origin ? [] : [i]));
    const placed = new Map<number, Columns>();
    for (const { origin, sources, shape } of lines) {
      const layout = origin?.op === "COMPOSITE" && origin.arg.kind === "place" ? origin.arg.layout : "whole";
      if (layout !== "whole") placed.set(sources[0], columnsOf(shape, layout));
    }
    this.#placements = this.#inputs.map((line) => placed.get(line));
    const bases = this.#outputs.map((output) => scatteredLine(lines, output));
    this.#takes = bases.map((base, i) => {
      const isOnly = bases.indexOf(base) === bases.lastIndexOf(base);
      const donation = donations.find(({ input, output }) => output === i && this.#inputs[input] === base);
      return isOnly && donation ? donation.input : -1;
    });
  }

  /** Starts the work, and gives the outputs to the caller to free. A failure shows when they are read. */
  run(inputs: readonly Allocation[]): Allocation[] {
    const outputs = this.#outputs.map((line, i) => {
      const { dtype, shape } = this.recipe.lines[line];
      return inputs[this.#takes[i]] ?? allocate(this.mesh, dtype, elementsOf(shape));
    });
    const [given, results] = [inputs.map(bufferOf), outputs.map(bufferOf)];
    // The queue waits for the promise.
    later(this.mesh, () => this.#work(given, results));
    return outputs;
  }

  async #work(
    inputs: readonly (MeshBuffer | undefined)[],
    outputs: readonly (MeshBuffer | undefined)[],
  ): Promise<void> {
    const failures = this.#prepare(inputs);
    const fail = (buffer: MeshBuffer, error: unknown): void => replaceContents(buffer, { kind: "failed", error });
    const wanted = this.#outputs.flatMap((line, i) => {
      const buffer = outputs[i];
      if (buffer && failures.has(line)) fail(buffer, failures.get(line));
      return buffer && !failures.has(line) ? [{ line, buffer }] : [];
    });
    try {
      const contents = inputs.map((buffer) => buffer?.contents);
      const columns = contents.map((each) => (each?.kind === "parts" ? each.columns : undefined));
      const lines = wanted.map(({ line }) => line);
      const key = `${lines} ${columns.map((each) => each && `${each.rows}:${each.widths.join(" ")}`)}`;
      const program = this.#programs.get(key) ?? new MeshProgram(this.mesh.runtime, this.#functionOf(lines), columns);
      this.#programs.set(key, program);
      const slots = program.bind(contents);
      // A buffer that is taken lets go of its parts, which can then be updated in place.
      for (const { buffer } of wanted) replaceContents(buffer, undefined);
      for (const [i, result] of (await program.run(slots)).entries()) replaceContents(wanted[i].buffer, result);
    } catch (error) {
      for (const { buffer } of wanted) fail(buffer, error);
    }
  }

  /** The function that computes some of the recipe's lines. */
  #functionOf(lines: readonly number[]): TensorFunction {
    const { graph, nodes } = graphOf(this.recipe);
    return { inputs: graph.inputs, outputs: lines.map((line) => nodes[line]) };
  }

  /** Has the inputs on the devices. Gives the error for each line that depends on one that cannot be. */
  #prepare(inputs: readonly (MeshBuffer | undefined)[]): Map<number, unknown> {
    const failures = new Map<number, unknown>();
    for (const [i, buffer] of inputs.entries()) {
      try {
        if (buffer) this.mesh.runtime.distribute(buffer, this.#placements[i]);
        if (buffer?.contents?.kind === "failed") failures.set(this.#inputs[i], buffer.contents.error);
      } catch (error) {
        failures.set(this.#inputs[i], error);
      }
    }
    for (const [line, { sources }] of failures.size > 0 ? this.recipe.lines.entries() : []) {
      const spoilt = sources.find((source) => failures.has(source));
      if (spoilt !== undefined) failures.set(line, failures.get(spoilt));
    }
    return failures;
  }
}
