// A plan at given values of its variables.
import { type DType, dtypes } from "@weft/dtype";
import type { Geometry } from "@weft/runtime";
import { sizesFor, type Variables } from "@weft/runtime/internal";
import type { CompiledPlan } from "./plan.js";

/** All that follows from the values of a plan's variables. */
export interface Sized {
  readonly plan: CompiledPlan;
  readonly variables: Variables;
  /** The type and the length of each. */
  readonly buffers: readonly (readonly [DType, number])[];
  /** That of each step outside the loops, once a run has come to it. */
  readonly geometries: (Geometry | undefined)[];
}

function areSame(a: Variables, b: Variables): boolean {
  for (const name in a) if (!Object.is(a[name], b[name])) return false;
  for (const name in b) if (!(name in a)) return false;
  return true;
}

/** The sizes for a run. They are often those of the `latest`, as in a training loop or in the layers of a model. */
export function sizedFor(plan: CompiledPlan, variables: Variables, latest: Sized | undefined): Sized {
  if (latest && areSame(latest.variables, variables)) return latest;
  const sizeOf = sizesFor(plan.formulas, variables);
  const buffers = plan.buffers.map(({ dtype, length }): [DType, number] => [dtypes[dtype], sizeOf(length)]);
  return { plan, variables: { ...variables }, buffers, geometries: [] };
}
