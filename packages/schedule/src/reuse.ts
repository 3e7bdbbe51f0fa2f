// Schedules a function that will run many times, and some of whose inputs will seldom change.
import type { Target } from "@weft/codegen";
import type { UOp } from "@weft/uop";
import { interned, interning } from "@weft/uop/internal";
import { splitConstants } from "./constants.js";
import { chooseLayouts } from "./layout.js";
import type { Graph, Plan } from "./plan.js";
import { withTensorRules } from "./rules/apply.js";
import { scheduleWith } from "./schedule.js";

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
    scheduleWith(part, target, (fusion) => (reuse.choosesLayouts ? chooseLayouts(fusion, new Set(constants)) : fusion));
  return interning(() => {
    const inputs = graph.inputs.map(interned);
    const constants = reuse.constants.map((input) => inputs[input]);
    const outputs = withTensorRules(graph.outputs, target, new Set(constants));
    const { folds, rest } = splitConstants({ ...graph, inputs, outputs }, new Set(constants), reuse.mostBytes);
    return {
      ...planOf(rest, [...constants, ...rest.inputs.slice(inputs.length)]),
      folds: folds.map((fold) => ({
        inputs: fold.inputs.map((input) => inputs.indexOf(input)),
        plan: planOf(fold, fold.inputs),
      })),
    };
  });
}
