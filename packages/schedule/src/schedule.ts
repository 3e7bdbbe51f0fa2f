import type { Target } from "@weft/codegen";
import { simplifierFor } from "@weft/codegen/internal";
import { traceSection, traceStage, type UOp } from "@weft/uop";
import { hashArg, interned, interning, sameArg } from "@weft/uop/internal";
import { emitter } from "./emit.js";
import { type Fusion, fuse } from "./fusion/fuse.js";
import { planMemory } from "./memory.js";
import type { Body, Graph, Plan } from "./plan.js";
import { padInPlanes } from "./planes.js";
import { prepare } from "./prepare.js";
import { withTensorRules } from "./rules/apply.js";

/** Plans the kernels that compute a tensor graph on a target, in time linear in the size of the graph. */
export const schedule = (graph: Graph, target: Target): Plan => scheduleWith(graph, target, (fusion) => fusion);

/** A pass that may revise the kernels before they are written. It is given the interned inputs. */
type Revise = (fusion: Fusion, inputs: readonly UOp[]) => Fusion;

/** The same, with such a pass. */
export const scheduleWith = (graph: Body, target: Target, revise: Revise): Plan =>
  interning(() => planKernels(rewritten(graph, target), target, revise));

/** The graph after the tensor rules. `constants` are the positions of the inputs that seldom change. Call it inside `interning`. */
export function rewritten<Fn extends Graph>(graph: Fn, target: Target, constants?: readonly number[]): Fn {
  const inputs = graph.inputs.map(interned);
  traceSection("plan");
  const given = traceStage("tensor graph", graph.outputs);
  const outputs = withTensorRules(given, target, constants && new Set(constants.map((input) => inputs[input])));
  return { ...graph, inputs, outputs: traceStage("tensor rules", outputs), spare: graph.spare?.map(interned) };
}

/** Schedules the bodies of loops, each once: the layers of a model have the same ones. */
function bodyPlanner(target: Target): (body: Body) => Plan {
  const known = new Map<number, { readonly body: Body; readonly plan: Plan }>();
  return (body) => {
    const hash = hashArg(body);
    const found = known.get(hash);
    if (found && sameArg(found.body, body)) return found.plan;
    const plan = schedule(body, target);
    known.set(hash, { body, plan });
    return plan;
  };
}

/** The plan of a graph that has been `rewritten` in this `interning` scope. */
export function planKernels(graph: Body, target: Target, revise: Revise): Plan {
  const simplify = simplifierFor(target);
  const outputs = traceStage("prepare", prepare(graph.outputs, target));
  const revised = revise(fuse(outputs, target, simplify, graph.parts), graph.inputs);
  const { groups, outputOf } = padInPlanes(revised, target);
  const planBody = bodyPlanner(target);
  const emit = emitter(outputs, target, simplify);
  const steps = groups.flatMap((group) => group.steps?.(target, planBody) ?? emit(group));
  const kernels = steps.flatMap((step) => ("kernel" in step ? step.kernel.root : []));
  traceStage("fuse", kernels);
  const isGpu = !!target.workgroups || target.writes === "own-element";
  return planMemory({ ...graph, outputs }, outputOf, steps, isGpu);
}
