// Schedules a function that will run many times, and some of whose inputs will seldom change.
import type { Target } from "@weft/codegen";
import { traceSection, type UOp } from "@weft/uop";
import { interning } from "@weft/uop/internal";
import { splitConstants } from "./constants.js";
import { chooseLayouts } from "./layout.js";
import type { Graph, Plan } from "./plan.js";
import { planKernels, rewritten } from "./schedule.js";
import { planForAnyLength } from "./vectors.js";

/** A plan whose slots number the graph's inputs, then the outputs of each of its folds, and then its buffers. */
export interface FoldedPlan extends Plan {
  /** What needs computing only when an input that it takes has changed. Those are given by position. */
  readonly folds: readonly { readonly inputs: readonly number[]; readonly plan: Plan }[];
}

/** What `scheduleForReuse` is told. */
export interface Reuse {
  /** The positions of the inputs that seldom change. */
  readonly constants: readonly number[];
  /** The most memory that folded constants may take. */
  readonly mostBytes: number;
  readonly choosesLayouts: boolean;
}

/** Plans the kernels of a graph, with the work on its constants apart from the rest. */
export function scheduleForReuse(graph: Graph, target: Target, reuse: Reuse): FoldedPlan {
  const planOf = (part: Graph, constants: readonly UOp[]): Plan =>
    planKernels(part, target, (fusion) => (reuse.choosesLayouts ? chooseLayouts(fusion, new Set(constants)) : fusion));
  return interning(() => {
    const whole = rewritten(graph, target, reuse.constants);
    const constants = reuse.constants.map((input) => whole.inputs[input]);
    const split = splitConstants(whole, new Set(constants), reuse.mostBytes);
    const plan = planOf(split.rest, [...constants, ...split.rest.inputs.slice(whole.inputs.length)]);
    const folds = split.folds.map((fold) => {
      traceSection("folded constants");
      const inputs = fold.inputs.map((input) => whole.inputs.indexOf(input));
      return { inputs, plan: planForAnyLength(fold, (fn) => planOf(fn, fn.inputs)) };
    });
    return { ...plan, folds };
  });
}
