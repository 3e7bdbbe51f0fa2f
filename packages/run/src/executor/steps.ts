// The steps of a plan whose kernels a runtime has, and the numbers of their launches.
import type { Scalar } from "@weft/dtype";
import type { Geometry } from "@weft/runtime";
import { geometryFor, type Variables } from "@weft/runtime/internal";
import type { CompiledKernel, CompiledLoop, CompiledPlan, CompiledStep } from "./plan.js";

/** The scalars and sizes of a step's launch, given the plan's variables. */
export function geometryOfStep({ kernel, variables: names }: CompiledStep, variables: Variables): Geometry {
  const values = Object.entries(names).map(([name, inPlan]) => [
    name,
    typeof inPlan === "string" ? variables[inPlan] : inPlan,
  ]);
  return geometryFor(kernel.launch, Object.fromEntries(values));
}

/** The geometry of one kernel's latest launch. The layers of a model share kernels, and calls often repeat their sizes. */
class LatestGeometry {
  readonly #values: Record<string, Scalar> = {};
  #geometry: Geometry | undefined;

  /** `names` are the entries of the step's `variables`. */
  of(step: CompiledStep, names: readonly (readonly [string, string | Scalar])[], variables: Variables): Geometry {
    for (const [name, inPlan] of names) {
      const value = typeof inPlan === "string" ? variables[inPlan] : inPlan;
      if (Object.is(value, this.#values[name])) continue;
      this.#values[name] = value;
      this.#geometry = undefined;
    }
    this.#geometry ??= geometryFor(step.kernel.launch, this.#values);
    return this.#geometry;
  }
}

/** A scalar of a launch that is the iteration of a loop. */
interface Counter {
  readonly position: number;
  readonly iteration: string;
}

/** The scalars that are iterations, if those change nothing else about a step's launch. */
function countersOf({ kernel, variables }: CompiledStep, iterations: readonly string[]): Counter[] | undefined {
  const { formulas, scalars } = kernel.launch;
  const iterationOf = (name: string): string | undefined => iterations.find((each) => each === variables[name]);
  if (formulas.some((formula) => formula.op === "VARIABLE" && iterationOf(formula.name))) return undefined;
  const counters = scalars.flatMap(({ variable }, position) => {
    const iteration = iterationOf(variable);
    return iteration ? { position, iteration } : [];
  });
  return counters.every(({ position }) => scalars[position].to === "int32") ? counters : undefined;
}

/** One step of a plan, whose kernel a runtime has. */
export class LoadedStep {
  readonly #fixedGeometry: Geometry | undefined;
  readonly #names: readonly (readonly [string, string | Scalar])[];
  readonly #counters: readonly Counter[] | undefined;

  /** `iterations` are the variables of the loops around it. */
  constructor(
    readonly step: CompiledStep,
    /** The runtime's own handle for the kernel. */
    readonly handle: unknown,
    iterations: readonly string[],
    private readonly latest: LatestGeometry,
  ) {
    this.#names = Object.entries(step.variables);
    const isFixed = Object.values(step.variables).every((inPlan) => typeof inPlan !== "string");
    this.#fixedGeometry = isFixed ? geometryOfStep(step, {}) : undefined;
    this.#counters = countersOf(step, iterations);
  }

  /** `earlier` is its geometry in an earlier iteration of the same run, which has most of the numbers already. */
  geometry(variables: Variables, earlier?: Geometry): Geometry {
    if (this.#fixedGeometry) return this.#fixedGeometry;
    if (!earlier || !this.#counters) return this.latest.of(this.step, this.#names, variables);
    if (this.#counters.length === 0) return earlier;
    const scalars = earlier.scalars.slice();
    for (const { position, iteration } of this.#counters) scalars[position] = variables[iteration];
    return { scalars, locals: earlier.locals, grid: earlier.grid, work: earlier.work };
  }
}

function iterationsAround(position: number, loops: readonly CompiledLoop[]): string[] {
  const loop = loops.find(({ first, end }) => first <= position && position < end);
  return loop ? [loop.iteration, ...iterationsAround(position, loop.loops)] : [];
}

/** Hands a kernel to a runtime, unless that has it, and gives the runtime's handle. */
export type Load = (kernel: CompiledKernel) => unknown;

/** Hands a plan's kernels to a runtime. */
export function loadSteps({ steps, loops }: CompiledPlan, load: Load): LoadedStep[] {
  const geometries = new Map<CompiledKernel, LatestGeometry>();
  return steps.map((step, position) => {
    const latest = geometries.get(step.kernel) ?? new LatestGeometry();
    geometries.set(step.kernel, latest);
    return new LoadedStep(step, load(step.kernel), iterationsAround(position, loops), latest);
  });
}
