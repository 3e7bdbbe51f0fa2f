// What every loop shares. A short one is unrolled into the model's plan. A long one runs a stretch at a time, and
// since the stretches are alike they share one plan, whatever the loop's length.
import { cat, stack, Tensor } from "@weft/tensor";
import type { Datum } from "../constant.js";
import { OnnxError } from "../errors.js";
import type { Call, Work } from "../run/call.js";

const STRETCH = 16;

/** The most iterations of one loop. */
const MAX_ITERATIONS = 1_000_000;

/** What an iteration hands to the next, and what it adds to the outputs. */
export interface Iteration<State extends Datum> {
  readonly state: readonly State[];
  readonly outputs: readonly Datum[];
}

/** How a loop goes. */
export interface Loop<State extends Datum> {
  /** How many iterations it takes, if that is known. */
  readonly count?: number;
  readonly state: readonly State[];
  /** Lazy tensors that every iteration reads, which are to be computed only once. */
  readonly shared?: readonly Tensor[];
  /** Takes an iteration, or gives nothing to end the loop. */
  step(iteration: number, state: readonly State[]): Iteration<State> | Work<Iteration<State> | undefined>;
}

const tensorsIn = (data: readonly Datum[]): Tensor[] =>
  data.flatMap((datum) => (datum instanceof Tensor ? datum : Array.isArray(datum) ? tensorsIn(datum) : []));

/** The last state, and each output stacked along a new first axis. With no iterations there are no outputs. */
export function* iterate<State extends Datum>(
  n: Call,
  loop: Loop<State>,
): Work<[state: readonly State[], outputs: Tensor[]]> {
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
  if (count > STRETCH && count < Infinity) yield { kind: "flush", tensors: [...shared, ...tensorsIn(state)] };
  for (let i = 0; i < count; i++) {
    if (i >= MAX_ITERATIONS) throw new OnnxError(`the loop is past the limit of ${MAX_ITERATIONS} iterations`);
    if (recent.length === STRETCH) yield { kind: "flush", tensors: [...endStretch(), ...tensorsIn(state)] };
    const taken = loop.step(i, state);
    const iteration = "next" in taken ? yield* taken : taken;
    if (!iteration) break;
    state = iteration.state;
    recent.push(iteration.outputs);
  }
  endStretch();
  return [state, (stretches[0] ?? []).map((_, i) => cat(stretches.map((stacked) => stacked[i])))];
}
