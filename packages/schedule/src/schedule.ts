import type { Target } from "@weft/codegen";
import { simplifierFor } from "@weft/codegen/internal";
import { traceSection, traceStage, type UOp } from "@weft/uop";
import { interned, interning } from "@weft/uop/internal";
import { emit } from "./emit.js";
import { type Fusion, fuse } from "./fusion/fuse.js";
import { planMemory } from "./memory.js";
import type { Body, Graph, Plan } from "./plan.js";
import { prepare } from "./prepare.js";
import { withTensorRules } from "./rules/apply.js";

/** Plans the kernels that compute a tensor graph on a target, in time linear in the size of the graph. */
export const schedule = (graph: Graph, target: Target): Plan => scheduleWith(graph, target, (fusion) => fusion);

/** The same, with a pass that may revise the kernels before they are written. It is given the interned inputs. */
export function scheduleWith(
  graph: Body,
  target: Target,
  revise: (fusion: Fusion, inputs: readonly UOp[]) => Fusion,
): Plan {
  return interning(() => {
    const simplify = simplifierFor(target);
    const inputs = graph.inputs.map(interned);
    traceSection("plan");
    const rewritten = traceStage("tensor rules", withTensorRules(traceStage("tensor graph", graph.outputs), target));
    const outputs = traceStage("prepare", prepare(rewritten, target));
    const { groups, outputOf } = revise(fuse(outputs, target, simplify, graph.parts), inputs);
    const steps = groups.flatMap(
      (group) => group.steps?.(target, (body) => schedule(body, target)) ?? emit(group, outputs, target, simplify),
    );
    const kernels = steps.flatMap((step) => ("kernel" in step ? step.kernel.root : []));
    traceStage("fuse", kernels);
    const isGpu = !!target.workgroups || target.writes === "own-element";
    return planMemory({ ...graph, inputs, outputs, spare: graph.spare?.map(interned) }, outputOf, steps, isGpu);
  });
}
