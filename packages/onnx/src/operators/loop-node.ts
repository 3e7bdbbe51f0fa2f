// Runs the body of a Loop or a Scan as one loop of the tensor graph. That takes a body which needs no elements on the
// host, and which keeps the shapes of what it carries. For any other these give nothing, and `iterate` takes over.
import { DTypeError, dtypes } from "@weft/dtype";
import { IndexError, ShapeError, scan, type Tensor, TraceError, whileLoop } from "@weft/tensor";
import { rejectIf, workingType } from "@weft/tensor/extend";
import { type Datum, isShaped } from "../constant.js";
import { OnnxError } from "../errors.js";
import type { Call, Work } from "../run/call.js";
import { filled } from "../shapes.js";
import { MAX_ITERATIONS, PAST_THE_LIMIT } from "./iterate.js";

/** Thrown out of the trace of a body that only the host can follow. */
class NeedsHost {}

/** The result of some work, unless it has to wait. */
export function atOnce<Result>(work: Work<Result>): Result | undefined {
  const step = work.next();
  return step.done ? step.value : undefined;
}

/** What `build` gives. If it fails, so may the host, whose error is then that of the very iteration. */
function attempt<Result>(build: () => Result): Result | undefined {
  try {
    return build();
  } catch (error) {
    const reasons = [NeedsHost, DTypeError, IndexError, OnnxError, ShapeError, TraceError];
    if (reasons.some((type) => error instanceof type)) return undefined;
    throw error;
  }
}

function needHost(): never {
  throw new NeedsHost();
}

const tensorOf = (n: Call, datum: Datum): Tensor => (isShaped(datum) ? n.place(datum) : needHost());

/** A 16-bit float is carried in float32, since that is what most operators give for it. */
function carried(n: Call, datum: Datum): Tensor {
  const tensor = tensorOf(n, datum);
  return tensor.to(workingType(tensor.dtype));
}

/**
 * The last state and the stacked outputs of a body that is given a row of each sequence. `run` gives its next state and
 * then its outputs, or nothing if it cannot.
 */
export const asScan = (
  n: Call,
  initial: readonly Datum[],
  sequences: readonly Tensor[],
  run: (state: Tensor[], rows: readonly Tensor[]) => readonly Datum[] | undefined,
): [state: Tensor[], outputs: Tensor[]] | undefined =>
  attempt(() => {
    const body = (state: Tensor[], rows: readonly Tensor[]): [Tensor[], Tensor[]] => {
      const results = run(state, rows) ?? needHost();
      const next = results.slice(0, state.length).map((datum) => carried(n, datum));
      return [next, results.slice(state.length).map((datum) => tensorOf(n, datum))];
    };
    const first = initial.map((datum) => carried(n, datum));
    return scan(body, first, sequences);
  });

/**
 * The last state of a Loop that stacks nothing, from iteration `start` on and up to `limit`. The state begins with the
 * condition. `run` gives the next, for an iteration's number as an int64.
 */
export const asWhileLoop = (
  n: Call,
  initial: readonly Datum[],
  [start, limit]: readonly [number, number],
  run: (iteration: Tensor, state: Tensor[]) => readonly Datum[] | undefined,
): Tensor[] | undefined =>
  attempt(() => {
    const holds = (condition: Tensor): Tensor => condition.reshape([]);
    const [count, ...last] = whileLoop(
      ([iteration, condition]) => holds(condition).logicalAnd(iteration.lt(Math.min(limit, MAX_ITERATIONS))),
      ([iteration, ...state]) => {
        const [condition, ...next] = (run(iteration.to("int64"), state) ?? needHost()).map((datum) =>
          carried(n, datum),
        );
        return [iteration.add(1), condition.reshape(state[0].size()), ...next];
      },
      [filled(n.device, dtypes.int32, [], start), ...initial.map((datum) => carried(n, datum))],
    );
    if (limit <= MAX_ITERATIONS) return last;
    const isCutShort = holds(last[0]).logicalAnd(count.ge(MAX_ITERATIONS));
    return last.map((tensor) => rejectIf(tensor, isCutShort, { type: OnnxError, message: PAST_THE_LIMIT }));
  });
