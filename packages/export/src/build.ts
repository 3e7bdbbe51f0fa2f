// Compiles a function's cases for one target, and adds them to a file.
import type { Renderer } from "@weft/codegen";
import { linkKernels } from "@weft/codegen/internal";
import type { Scalar } from "@weft/dtype";
import type {
  Build,
  BuildEntry,
  CompiledKernel,
  CompiledPlan,
  StoredArray,
  StoredPlan,
  StoredStep,
  Variant,
} from "@weft/run/internal";
import type { Tensor } from "@weft/tensor";
import { type Conditions, compileRecipe, KernelCache } from "@weft/tensor/internal";
import { type Constant, isWasm, type Packer, withPacksMade } from "./packs.js";
import { nameOfErrors, type PureFunction, type Source } from "./pure.js";
import { storedCondition, storedSize } from "./sizes.js";
import type { Failed, Traced } from "./tracer.js";
import { type Cases, distinct } from "./variants.js";
import { digestOf, type FileWriter } from "./writer.js";

/** One kind of kernels that a file can hold. */
export interface Flavour {
  readonly target: BuildEntry["target"];
  readonly renderer: Renderer;
  readonly relaxedSimd?: boolean;
}

/** What all the builds of one file share. */
export interface Context {
  readonly writer: FileWriter;
  readonly packer: Packer;
  /** How many inputs the program has, with its state. */
  readonly givenCount: number;
  readonly constants: ReadonlyMap<Tensor, Constant>;
}

// As for `jit` on Wasm: a quarter of its memory.
const MOST_PACKED_BYTES = 2 ** 30 - 2 ** 14;

function storedVariable(value: string | Scalar): StoredStep["variables"][string] {
  if (typeof value === "bigint") return { bigint: String(value) };
  if (Object.is(value, -0)) return { float: "-0" };
  return typeof value === "number" && !Number.isFinite(value) ? { float: String(value) } : value;
}

/** The kernels and the constants of one build, each listed once. */
class Tables {
  readonly kernels = new Map<CompiledKernel, number>();
  readonly constants: StoredArray[] = [];
  readonly #positions = new Map<string, number>();

  constructor(private readonly writer: FileWriter) {}

  constant({ dtype, data }: Constant): number {
    const stored = this.writer.addArray(dtype, data);
    const key = JSON.stringify(stored);
    const position = this.#positions.get(key) ?? this.constants.push(stored) - 1;
    this.#positions.set(key, position);
    return position;
  }

  plan(plan: CompiledPlan): StoredPlan {
    const steps = plan.steps.map((step) => {
      const kernel = this.kernels.get(step.kernel) ?? this.kernels.size;
      this.kernels.set(step.kernel, kernel);
      const variables = Object.entries(step.variables).map(([name, value]) => [name, storedVariable(value)]);
      return { ...step, kernel, variables: Object.fromEntries(variables) };
    });
    return { ...plan, steps, packs: plan.packs.map((pack) => ({ ...pack, plan: this.plan(pack.plan) })) };
  }
}

const requirementsIn = ({ requirements }: Conditions): Variant["requires"] =>
  [...requirements.values()].map((requirement) => ({
    condition: storedCondition(requirement),
    type: nameOfErrors(requirement.type),
    message: requirement.message,
  }));

/** A variant that runs nothing, and throws what the function would. */
function refusing(refusal: Traced | Failed): Variant {
  const { conditions } = refusal;
  const error = "error" in refusal ? refusal.error : new RangeError("run: the program has no plan for these sizes");
  return {
    when: distinct(conditions.guards).map(storedCondition),
    requires: [...requirementsIn(conditions), { condition: 0, type: error.name, message: error.message }],
    plan: { packs: [], formulas: [], buffers: [], outputs: 0, steps: [], loops: [] },
    inputs: [],
    results: [],
    updates: [],
    checks: [],
  };
}

/** Compiles one case. Its outputs' places follow all of the build's constants, so they are known only at the end. */
async function compileCase(
  pure: PureFunction,
  kernels: KernelCache,
  tables: Tables,
  { packer, givenCount, constants }: Context,
): Promise<(firstOutput: number) => Variant> {
  const { recipe, donations, sources } = pure;
  const constantOf = (source: Source): Constant | undefined =>
    "constant" in source ? constants.get(source.constant) : undefined;
  const options = {
    constants: sources.flatMap((source, i) => ("constant" in source ? [i] : [])),
    mostPackedBytes: MOST_PACKED_BYTES,
  };
  const compiled = await withPacksMade(compileRecipe(recipe, donations, kernels, options), sources, constantOf, packer);
  const plan = tables.plan(compiled.plan);

  function placeOf(source: Source | Constant): (firstOutput: number) => number {
    if ("output" in source) return (firstOutput) => firstOutput + source.output;
    if ("given" in source) return () => source.given;
    const constant = "data" in source ? source : constantOf(source);
    if (!constant) throw new Error("weft bug: a constant of an exported function was not read");
    const position = tables.constant(constant);
    return () => givenCount + position;
  }
  const inputs = compiled.inputs.map(placeOf);
  const results = pure.results.map(({ source }) => placeOf(source));
  return (firstOutput) => ({
    when: pure.when.map(storedCondition),
    requires: requirementsIn(pure.traced.conditions),
    plan,
    inputs: inputs.map((place) => place(firstOutput)),
    results: pure.results.map(({ value }, i) => ({
      place: results[i](firstOutput),
      shape: value.sizes.map(storedSize),
    })),
    updates: pure.updates.map(([position, output]) => [position, firstOutput + output]),
    checks: pure.checks.map(({ output, ...error }) => ({ ...error, place: firstOutput + output })),
  });
}

/** Adds the build of a function's cases to the file. */
export async function addBuild(
  cases: readonly PureFunction[],
  refusals: Cases["refusals"],
  flavour: Flavour,
  context: Context,
): Promise<BuildEntry> {
  const { target, renderer, relaxedSimd = false } = flavour;
  const { writer, givenCount } = context;
  const cache = new KernelCache(renderer);
  const tables = new Tables(writer);
  const compiled = [];
  for (const pure of cases) compiled.push(await compileCase(pure, cache, tables, context));
  const { constants } = tables;
  const variants = [...compiled.map((variant) => variant(givenCount + constants.length)), ...refusals.map(refusing)];
  const kernels = [...tables.kernels.keys()];
  if (target !== "wasm") return { target, build: writer.addJson({ kernels, constants, variants } satisfies Build) };

  const bare = kernels.map((kernel) => ({ ...kernel, code: {} }));
  const binaries = kernels.flatMap(({ code, signature: { name } }) => (isWasm(code) ? { name, ...code } : []));
  const label = `weft${relaxedSimd ? "-relaxed" : ""}-${digestOf(linkKernels(binaries, "")).toString(16)}`;
  return {
    target,
    build: writer.addJson({ kernels: bare, constants, variants } satisfies Build),
    wasm: { module: writer.addBytes(linkKernels(binaries, label)), label, relaxedSimd },
  };
}
