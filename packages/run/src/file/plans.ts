// Turns what a file holds back into plans and sizes.
import { sizesFor, type Variables } from "@weft/runtime/internal";
import type { CompiledKernel, CompiledPlan, CompiledStep } from "../executor/plan.js";
import type { StoredPlan, StoredSize, StoredStep } from "./format.js";

function variablesOf({ variables }: StoredStep): CompiledStep["variables"] {
  const entries = Object.entries(variables).map(([name, value]) => {
    if (typeof value !== "object") return [name, value];
    return [name, value.bigint ? BigInt(value.bigint) : Number(value.float)];
  });
  return Object.fromEntries(entries);
}

/** A plan whose steps have their kernels. */
export const planFrom = (plan: StoredPlan, kernels: readonly CompiledKernel[]): CompiledPlan => ({
  ...plan,
  packs: plan.packs.map((pack) => ({ ...pack, plan: planFrom(pack.plan, kernels) })),
  steps: plan.steps.map((step) => ({ ...step, kernel: kernels[step.kernel], variables: variablesOf(step) })),
});

/** The value of a size. */
export const numberOf = (size: StoredSize, variables: Variables): number =>
  typeof size === "number" ? size : sizesFor(size.formulas, variables)(size.formula);
