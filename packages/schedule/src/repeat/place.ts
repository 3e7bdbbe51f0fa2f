// A REPEAT's place in a plan. Its body is planned as a graph of its own, whose inputs and outputs lie in the memory of
// the plan around it. A carry has two buffers, which change places after each iteration, unless it is updated in place.
import { postorder, type UOp } from "@weft/uop";
import { elementsOf, type Part, resultsOf } from "@weft/uop/internal";
import type { Content, LooseLoop } from "../emit.js";
import type { Demands } from "../fusion/formulas.js";
import { unreshaped } from "../fusion/traits.js";
import { copy } from "../fusion/writes.js";
import type { Body, Plan } from "../plan.js";
import { isEmpty } from "../sizes.js";
import { mostOver } from "./extreme.js";
import { asOneKernel } from "./parallel.js";

type Loop = UOp<"REPEAT">;

const carriesOf = ({ arg: { body, parts } }: Loop): number => body.outputs.length - parts.length;

/** Whether a node is a loop's last carry. Nobody knows beforehand in which buffer that ends up. */
export const isLastCarry = (node: UOp): boolean =>
  node.is("OUTPUT") && node.src[0].is("REPEAT") && node.arg < carriesOf(node.src[0]);

/** The positions of the body's inputs and outputs that some results need. What is empty needs no work. */
function liveIn(loop: Loop, wanted: readonly number[]): { inputs: number[]; outputs: number[] } {
  const { body } = loop.arg;
  const positions = new Map(body.inputs.map((input, i) => [input.is("INPUT") && input.arg.name, i]));
  const inputs = new Set<number>();
  const outputs = new Set<number>();
  const want = (position: number): UOp[] => {
    if (isEmpty(body.outputs[position].shape)) return [];
    if (position < carriesOf(loop)) inputs.add(position);
    outputs.add(position);
    return [body.outputs[position]];
  };
  postorder(wanted.flatMap(want), (node) => {
    const position = node.is("INPUT") ? positions.get(node.arg.name) : undefined;
    if (position === undefined || isEmpty(node.shape)) return node.src;
    inputs.add(position);
    return position < carriesOf(loop) ? want(position) : [];
  });
  const ascending = (set: Set<number>): number[] => [...set].sort((a, b) => a - b);
  return { inputs: ascending(inputs), outputs: ascending(outputs) };
}

/** The plan of a body. An output lies in the memory of an input only if both are one carry. */
function planBody(loop: Loop, outputs: readonly number[], schedule: (body: Body) => Plan): Plan {
  const { body, parts } = loop.arg;
  const carried = outputs.filter((position) => position < carriesOf(loop));
  const graph = {
    inputs: body.inputs,
    outputs: outputs.map((position) => body.outputs[position]),
    parts: outputs.map((position): Part | undefined => parts[position - carriesOf(loop)]),
  };
  const spare = carried.map((position) => body.inputs[position]);
  const plan = schedule({ ...graph, spare, inPlace: [...carried.keys()] });
  return plan.buffers.every(({ takes }, i) => takes === undefined || takes === carried[i]) ? plan : schedule(graph);
}

function looseLoop(loop: Loop, plan: Plan, inputs: readonly Content[], outputs: readonly number[]): LooseLoop {
  const { count, iteration, condition } = loop.arg;
  const results = resultsOf(loop);
  const swaps: [number, number][] = [];
  const buffers = plan.buffers.map(({ dtype, length, takes }, i): Content => {
    if (i >= outputs.length) return { dtype, length: mostOver(length, iteration, count) };
    const result = results[outputs[i]];
    if (!isLastCarry(result) || takes !== undefined) return result;
    swaps.push([outputs[i], inputs.length + i]);
    return { dtype, length: elementsOf(result.shape) };
  });
  const used = new Set([...plan.steps.flatMap((step) => Object.values(step.buffers)), ...swaps.flat(), condition]);
  const all = [...inputs, ...buffers];
  // A loop within this one may use a buffer that no step of its own does.
  const contents = new Map([...all.entries()].filter(([slot]) => used.has(slot) || slot >= inputs.length));
  return { plan, inputs: inputs.length, contents, count, iteration: iteration.arg.name, swaps, condition };
}

/** Starts the work of a loop, and asks for all that must come before it. It computes the results that are `used`. */
export function scheduleRepeat(loop: Loop, isUsed: (result: UOp) => boolean, demands: Demands): void {
  const { body, count, condition } = loop.arg;
  // Equal nodes are one object here, so these are the graph's own.
  const results = resultsOf(loop);
  const wanted = [...results.keys()].filter((position) => position === condition || isUsed(results[position]));
  const live = liveIn(loop, wanted);
  const inputs = loop.src.map((source, i) => (i < carriesOf(loop) ? results[i] : unreshaped(source)));
  if (count !== 0) {
    const group = demands.group([]);
    for (const i of live.inputs) if (i >= carriesOf(loop)) demands.memory(inputs[i], group);
    const changing = live.outputs.filter((i) => i >= carriesOf(loop) || !body.outputs[i].equals(body.inputs[i]));
    group.steps = (target, schedule) => [
      asOneKernel(loop, inputs, changing, target, schedule) ??
        looseLoop(loop, planBody(loop, changing, schedule), inputs, changing),
    ];
  }
  for (const i of live.inputs) if (i < carriesOf(loop)) copy(loop.src[i], results[i], demands);
}
