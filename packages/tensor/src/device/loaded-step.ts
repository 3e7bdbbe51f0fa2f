// One step of a plan whose kernel a runtime has, and the numbers of its launches.
import type { Device, Launch } from "@weft/codegen";
import { type Geometry, geometryFor, type Variables } from "@weft/codegen/internal";
import type { CompiledLoop, CompiledPlan, CompiledStep } from "../plan/compiled.js";
import { load } from "./kernels.js";
import type { Allocation } from "./storage.js";

/** The scalars and sizes of a step's launch, given the plan's variables. */
export function geometryOfStep({ kernel, variables: names }: CompiledStep, variables: Variables): Geometry {
  const values = Object.entries(names).map(([name, inPlan]) => [
    name,
    typeof inPlan === "string" ? variables[inPlan] : inPlan,
  ]);
  return geometryFor(kernel.launch, Object.fromEntries(values));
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
  readonly #handle: unknown;
  readonly #fixedGeometry: Geometry | undefined;
  readonly #counters: readonly Counter[] | undefined;

  /** `iterations` are the variables of the loops around it. */
  constructor(
    device: Device,
    readonly step: CompiledStep,
    iterations: readonly string[],
  ) {
    this.#handle = load(device, step.kernel);
    const isFixed = Object.values(step.variables).every((inPlan) => typeof inPlan !== "string");
    this.#fixedGeometry = isFixed ? geometryOfStep(step, {}) : undefined;
    this.#counters = countersOf(step, iterations);
  }

  /** `earlier` is its launch in an earlier iteration of the same run, which has most of the numbers already. */
  launch(slots: readonly Allocation[], variables: Variables, earlier?: Launch): Launch {
    const { scalars, locals, grid, work } = this.#fixedGeometry ?? this.#geometry(variables, earlier);
    const buffers = this.step.slots.map((slot) => slots[slot].buffer);
    return { kernel: this.#handle, buffers, scalars, locals, grid, work };
  }

  #geometry(variables: Variables, earlier: Launch | undefined): Geometry {
    if (!earlier || !this.#counters) return geometryOfStep(this.step, variables);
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

/** Hands a plan's kernels to a device. */
export const loadSteps = (device: Device, { steps, loops }: CompiledPlan): LoadedStep[] =>
  steps.map((step, position) => new LoadedStep(device, step, iterationsAround(position, loops)));
