// A program that is ready to run, with its weights and its state in a runtime's memory.
import { type DTypeName, dtypes, fromStorage, type HostArray } from "@weft/dtype";
import { nameOf } from "@weft/dtype/internal";
import { nextTask } from "@weft/runtime/internal";
import { errorFor } from "./errors.js";
import type { CompiledPlan } from "./executor/plan.js";
import type { Elements, Runner } from "./executor/runner.js";
import type { Build, Manifest, StoredArray, Variant } from "./file/format.js";
import type { ProgramFile } from "./file/open.js";
import { numberOf, planFrom } from "./file/plans.js";
import { assertKnown, assertShape, bindDims, explain, type Input, infoOf, unpack, type ValueInfo } from "./inputs.js";

/** A tensor that a program gives. */
export interface Result<Data = HostArray> {
  /** A copy of its elements, row-major. Bools are bytes, and 16-bit floats are widened to a `Float32Array`. */
  readonly data: Data;
  readonly shape: number[];
  readonly dtype: DTypeName;
}

const MILLISECONDS_BETWEEN_YIELDS = 25;

type Sizes = Readonly<Record<string, number>>;

/**
 * An exported function, as `loadProgram` gives it. Its calls take effect in the order in which they are made.
 * `Inputs` and `Outputs` are the types of what it takes and gives by name.
 */
export class LoadedProgram<Inputs = Readonly<Record<string, Input | number>>, Outputs = Record<string, Result>> {
  /** What it must be given, in order. */
  readonly inputs: readonly ValueInfo[];
  /** What it gives, in order. */
  readonly outputs: readonly ValueInfo[];
  /** What it keeps from one run to the next. */
  readonly state: readonly ValueInfo[];
  readonly #manifest: Manifest;
  readonly #variants: readonly Variant<CompiledPlan>[];
  readonly #constants: readonly Elements[];
  readonly #state: Elements[];
  readonly #firstState: readonly (HostArray | undefined)[];
  #runner: Runner | undefined;
  #yieldedAt: number | undefined;
  #latest: Promise<unknown> = Promise.resolve();

  /** @internal */
  constructor(file: ProgramFile, { kernels, constants, variants }: Build, runner: Runner) {
    const { inputs, outputs, state } = file.manifest;
    this.inputs = inputs.map(infoOf);
    this.outputs = outputs.map(infoOf);
    this.state = state.map(infoOf);
    this.#manifest = file.manifest;
    this.#runner = runner;
    this.#variants = variants.map((variant) => ({ ...variant, plan: planFrom(variant.plan, kernels) }));
    const allocate = ({ dtype, length }: StoredArray): Elements => runner.allocate(dtypes[dtype], length);
    this.#constants = constants.map((array) => runner.write(allocate(array), file.array(array)));
    this.#state = state.map(allocate);
    // Copies, so that the file can be collected.
    this.#firstState = state.map((array) => file.array(array)?.slice());
    this.#reset(runner);
  }

  /**
   * Runs the function on a list of inputs, and gives a list of results; or on inputs by name, and gives results by name.
   * The inputs are copied before the call returns. An update that depends on a failed check is not made.
   */
  run(inputs?: readonly (Input | number)[]): Promise<Result[]>;
  run(inputs: Inputs): Promise<Outputs>;
  async run(inputs: unknown = []): Promise<unknown> {
    const runner = this.#alive();
    const expected = this.#manifest.inputs;
    const isList = Array.isArray(inputs);
    if (!isList) assertKnown("run", Object(inputs), expected);
    else if (inputs.length > expected.length) {
      throw new TypeError(`run: got ${inputs.length} inputs, but the program takes ${expected.length}`);
    }
    const given = expected.map((input, i) => unpack("run", input, Object(inputs)[isList ? i : input.name]));
    const shapes = given.map(([shape]) => shape);
    const sizes = bindDims(this.#manifest, shapes);
    const variant = this.#variantFor(sizes);
    const uploaded: Elements[] = [];
    try {
      for (const [i, { dtype }] of expected.entries()) {
        const [, data] = given[i];
        uploaded.push(runner.allocate(dtypes[dtype === "number" ? "int32" : dtype], data?.length ?? 0));
        runner.write(uploaded[i], data);
      }
      const results = await this.#inTurn(() => this.#run(runner, variant, uploaded, sizes));
      return isList ? results : Object.fromEntries(this.outputs.map(({ name }, i) => [name, results[i]]));
    } finally {
      for (const elements of uploaded) runner.free(elements);
    }
  }

  /** A copy of the state, by name. */
  async readState(): Promise<Record<string, Result>> {
    const runner = this.#alive();
    const { state } = this.#manifest;
    const results = await this.#inTurn(() =>
      Promise.all(state.map(({ shape }, i) => resultOf(runner, this.#state[i], [...shape]))),
    );
    return Object.fromEntries(state.map(({ name }, i) => [name, results[i]]));
  }

  /** Replaces some of the state, such as a learning rate, or all that `readState` gave. */
  async writeState(values: Readonly<Record<string, Input>>): Promise<void> {
    const runner = this.#alive();
    const { state } = this.#manifest;
    assertKnown("writeState", values, state);
    const arrays = state.map((value) => {
      if (!Object.hasOwn(values, value.name)) return undefined;
      const [shape, data] = unpack("writeState", value, values[value.name]);
      assertShape("writeState", value, shape, {});
      return data?.slice();
    });
    await this.#inTurn(() => {
      for (const [i, data] of arrays.entries()) if (data) runner.write(this.#state[i], data);
    });
  }

  /** Gives the state the values that it had when it was exported. */
  async resetState(): Promise<void> {
    const runner = this.#alive();
    await this.#inTurn(() => this.#reset(runner));
  }

  /** Ends the program, after the calls so far. A GPU's memory is freed then; Wasm's goes when the program is collected. */
  async dispose(): Promise<void> {
    const runner = this.#runner;
    this.#runner = undefined;
    await this.#inTurn(() => runner?.runtime.destroy?.());
  }

  #alive(): Runner {
    if (!this.#runner) throw new Error("the program was disposed");
    return this.#runner;
  }

  #inTurn<Outcome>(work: () => Outcome | Promise<Outcome>): Promise<Outcome> {
    const outcome = this.#latest.then(work);
    // Its caller is told of a failure, which must not stop the calls after it.
    this.#latest = Promise.allSettled([outcome]).then(() => undefined);
    return outcome;
  }

  #reset(runner: Runner): void {
    const word = (): number => Math.random() * 2 ** 32;
    for (const [i, { isUnseeded }] of this.#manifest.state.entries()) {
      runner.write(this.#state[i], isUnseeded ? Uint32Array.of(word(), word(), 0) : this.#firstState[i]);
    }
  }

  #variantFor(sizes: Sizes): Variant<CompiledPlan> {
    const variant = this.#variants.find(({ when }) => when.every((condition) => numberOf(condition, sizes)));
    if (!variant) throw new RangeError(`run: the program has no plan for these sizes${explain(sizes)}`);
    const unmet = variant.requires.find(({ condition }) => !numberOf(condition, sizes));
    if (unmet) throw errorFor({ ...unmet, message: unmet.message + explain(sizes) });
    return variant;
  }

  async #run(runner: Runner, variant: Variant<CompiledPlan>, inputs: Elements[], sizes: Sizes): Promise<Result[]> {
    // A loop of awaited runs never leaves its task. A page would not paint, and its workers could not start.
    this.#yieldedAt ??= performance.now();
    if (performance.now() - this.#yieldedAt > MILLISECONDS_BETWEEN_YIELDS) {
      await nextTask();
      this.#yieldedAt = performance.now();
    }
    const { plan, results, updates, checks } = variant;
    const state = this.#state;
    const before = [...state];
    const given = inputs.concat(state, this.#constants);
    const sources = variant.inputs.map((place) => given[place]);
    const outputs = await runner.run(plan, sources, sizes);
    try {
      const places = given.concat(outputs);
      const shapeOf = ({ shape }: (typeof results)[number]): number[] => shape.map((size) => numberOf(size, sizes));
      const [values, reports] = await Promise.all([
        Promise.all(results.map((result) => resultOf(runner, places[result.place], shapeOf(result)))),
        Promise.all(checks.map(({ place }) => runner.read(places[place]))),
        runner.runtime.confirm?.(updates.flatMap(([, place]) => places[place].buffer ?? [])),
      ]);
      // The kernels themselves leave an update out if a check that it depends on has failed.
      for (const [position, place] of updates) state[position] = places[place];
      for (const [i, [found]] of reports.entries()) if (found) throw errorFor(checks[i], found);
      return values;
    } finally {
      // An output may lie in the memory of the state that it updates.
      const unused = new Set(before.concat(outputs));
      for (const elements of state) unused.delete(elements);
      for (const elements of unused) runner.free(elements);
    }
  }
}

async function resultOf(runner: Runner, elements: Elements, shape: number[]): Promise<Result> {
  const { dtype } = elements;
  return { data: fromStorage(dtype, await runner.read(elements)), shape, dtype: nameOf(dtype) };
}
