// A loop that the host follows, one iteration at a time: one that carries sequences or tensors that grow, or that reads
// elements. A short one is unrolled into the model's plan. A long one runs a stretch at a time, and since the stretches
// are alike they share one plan, whatever the loop's length.
import { cat, stack, Tensor } from "@weft/tensor";
import type { Datum } from "../constant.js";
import { OnnxError } from "../errors.js";
import type { Call, Work } from "../run/call.js";

/** The most iterations that are unrolled into one plan. */
export const STRETCH = 16;

/** The most iterations of one loop. */
export const MAX_ITERATIONS = 1_000_000;

/** What is wrong with a loop that takes more. */
export const PAST_THE_LIMIT = "the loop is past the limit of 1000000 iterations";

/** What an iteration hands to the next, and what it adds to the outputs. */
export interface Iteration {
  readonly state: readonly Datum[];
  readonly outputs: readonly Datum[];
  /** Set if it has done the work of all the later ones too. */
  readonly isLast?: boolean;
}

/** How a loop goes. */
export interface Loop {
  /** How many iterations it takes, if that is known. */
  readonly count?: number;
  readonly state: readonly Datum[];
  /** Lazy tensors that every iteration reads, which are to be computed only once. */
  readonly shared?: readonly Tensor[];
  /** Takes an iteration, or gives nothing to end the loop. */
  step(iteration: number, state: readonly Datum[]): Work<Iteration | undefined>;
}

const tensorsIn = (data: readonly Datum[]): Tensor[] =>
  data.flatMap((datum) => (datum instanceof Tensor ? datum : Array.isArray(datum) ? tensorsIn(datum) : []));

/** The last state, and each output stacked along a new first axis. With no iterations there are no outputs. */
export function* iterate(n: Call, loop: Loop): Work<[state: readonly Datum[], outputs: Tensor[]]> {
  let { state } = loop;
  let recent: (readonly Datum[])[] = [];
  const stretches: Tensor[][] = [];
  function endStretch(): Tensor[] {
    if (recent.length === 0) return [];
    const stacked = recent[0].map((_, i) => stack(recent.map((outputs) => n.place(outputs[i]))));
    stretches.push(stacked);
    recent = [];
    return stacked;
  }

  const { count = Infinity, shared = [] } = loop;
  for (let i = 0; i < count; i++) {
    if (i >= MAX_ITERATIONS) throw new OnnxError(PAST_THE_LIMIT);
    if (recent.length === STRETCH) yield { kind: "flush", tensors: [...shared, ...endStretch(), ...tensorsIn(state)] };
    const iteration = yield* loop.step(i, state);
    if (!iteration) break;
    state = iteration.state;
    recent.push(iteration.outputs);
    if (iteration.isLast) break;
  }
  endStretch();
  return [state, (stretches[0] ?? []).map((_, i) => cat(stretches.map((stacked) => stacked[i])))];
}
