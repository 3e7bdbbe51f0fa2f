// A case from a tensor graph, which is scheduled and lowered for the target and judged by `evaluate`.
import type { Target } from "@weft/codegen";
import { geometryOf, lower, type Planner, valueOfSize } from "@weft/codegen/internal";
import type { Scalar } from "@weft/dtype";
import { schedule } from "@weft/schedule";
import { evaluate, type UOp, verify } from "@weft/uop";
import { graphOf } from "../build/graph.js";
import { type Agreement, type Case, compare, once } from "../case.js";
import { type Job, type Memory, memoryOf, UNWRITTEN, valuesOf } from "../job.js";
import { launchesAlone } from "./launch.js";
import type { Values } from "./written.js";

/** Tensors to compute, with the values of their inputs and variables. */
export interface Computation {
  readonly outputs: readonly UOp[];
  readonly inputs: Values;
  readonly variables?: Readonly<Record<string, number>>;
  /** Makes the planner that takes the place of weft's. */
  readonly planner?: () => Planner;
}

/** The launches that compute the tensors. */
export function planJob({ outputs, inputs, variables = {}, planner }: Computation, target: Target): Job {
  const graph = graphOf(...outputs);
  const plan = schedule(graph, target);
  const memory = [
    ...graph.inputs.map(({ dtype, arg: { name } }) => memoryOf(name, dtype, inputs[name])),
    ...plan.buffers.map(({ dtype, length }, i) =>
      memoryOf(
        i < plan.outputs ? `result${i}` : `temporary${i}`,
        dtype,
        Array(valueOfSize(length, variables)).fill(UNWRITTEN),
      ),
    ),
  ];
  const chosen = planner?.();
  const steps = plan.steps.map((step) => {
    verify(step.kernel.root);
    const lowered = lower(step.kernel, target, chosen);
    const { program } = lowered;
    const values = Object.entries(step.variables).map(([own, given]): [string, number] => [
      own,
      typeof given === "number" ? given : variables[given],
    ]);
    const slots = program.buffers.map(({ name }) => step.buffers[name]);
    return { program, slots, ...geometryOf(lowered, Object.fromEntries(values)) };
  });
  return { memory, steps: steps.filter(({ grid }) => !grid.includes(0)) };
}

/** The values of each output, from the memory of a job that `planJob` made. */
export const resultsOf = (after: readonly Memory[]): Scalar[][] =>
  after.filter(({ name }) => name.startsWith("result")).map(valuesOf);

/** What a case that was lowered says, when none of its programs is wrong by itself. */
export const LOWERED_CONTRACT =
  "If the device ran these programs, it ran each as the reference device does. So look at the target, at the back " +
  "end's own rules, and at how launches follow each other. If those are right, the fault is in weft.";

// A sum of nothing but -0 may come out with either sign.
const equal: Agreement = (actual, expected) => actual === expected;

/** The case for a computation. It narrows down to the first tensor that is wrong, and then to one launch. */
export function graphCase(computation: Computation, target: Target, agrees = equal): Case {
  const { outputs, inputs, variables } = computation;
  const job = once(() => planJob(computation, target));
  const part = (node: UOp): Case => ({
    ...graphCase({ ...computation, outputs: [node] }, target, agrees),
    smaller: () => launchesAlone(() => planJob({ ...computation, outputs: [node] }, target), target),
  });
  return {
    outputs,
    contract: LOWERED_CONTRACT,
    job,
    judge: (after) =>
      resultsOf(after)
        .map((actual, i) =>
          compare(`result${i}`, actual, [evaluate(outputs[i], { ...inputs, ...variables })].flat(), agrees),
        )
        .find(Boolean),
    async *smaller() {
      const nodes = new Set(outputs.flatMap((output) => output.toposort()));
      for (const node of nodes) if (node.src.length > 0 && node.shape.length > 0) yield part(node);
      yield* launchesAlone(job, target);
    },
  };
}
