// Errors that only the elements can show. A read finds them long after the op was called, so the op notes its caller.

import { convert, type DType, type HostArray } from "@weft/dtype";
import { ShapeError } from "@weft/uop";
import type { Derivative } from "../autograd/tape.js";
import { IndexError } from "../errors.js";
import { checked, deviceOf } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { show } from "./arguments.js";
import { operation } from "./scope.js";

/** Gives the error, if any, that the elements of a check's report stand for. */
type Explain = (report: HostArray) => Error | undefined;

// A loss or a layer puts up to twenty frames of weft's own above its caller's.
const STACK_FRAMES = 32;

/** The frames of the running call. They are kept as text, since an error would keep each frame's tensors alive. */
function currentFrames(): string {
  const limit: unknown = Reflect.get(Error, "stackTraceLimit");
  if (typeof limit === "number") Reflect.set(Error, "stackTraceLimit", Math.max(limit, STACK_FRAMES));
  const { stack = "" } = new Error();
  if (typeof limit === "number") Reflect.set(Error, "stackTraceLimit", limit);
  return stack.replace(/^Error.*\n/, "");
}

/** `explain`, whose error has the stack of the running call in place of that of the read. */
function fromThisCall(explain: Explain): Explain {
  const frames = currentFrames();
  return (report) => {
    const error = explain(report);
    if (error) error.stack = `${error}\n${frames}`;
    return error;
  };
}

/** What goes wrong if a check fails. */
export interface Failure {
  readonly type: new (message: string) => Error;
  readonly message: string;
  /** Set where the report is the offending element, cast from this dtype, for the error to show. */
  readonly shows?: DType;
}

// A cached plan keeps this function, so it is made where it can close over no tensor.
function explaining(failure: Failure): Explain & { readonly failure: Failure } {
  const { type, message, shows } = failure;
  const explain: Explain = ([found]) =>
    found ? new type(shows ? `${message}; found ${convert(shows, found)}` : message) : undefined;
  return Object.assign(fromThisCall(explain), { failure });
}

/** `result`, but if `report`, which has no dimensions, turns out nonzero, reading anything computed from it rejects. */
export const failingIf = (result: Tensor, report: Tensor, failure: Failure): Tensor =>
  checked(result, report, explaining(failure));

const unchanged: Derivative = (grad) => [grad];

/**
 * The elements of `result`, but if the first element of `report` turns out nonzero, reading anything computed from them
 * rejects. Nothing waits for the check. `failure` says with what error, or is a function that is given all the report's
 * elements and gives an error in just that case. Plans keep that function, so it should close over no tensor.
 */
export function rejectIf(result: Tensor, report: Tensor, failure: Omit<Failure, "shows"> | Explain): Tensor {
  deviceOf("rejectIf", [result, report]);
  if (typeof failure !== "function" && typeof failure?.type !== "function") {
    throw new TypeError(`rejectIf: expected { type, message } or a function, but got ${show(failure)}`);
  }
  if (typeof failure !== "function" && report.sizes.some((size) => size !== 1)) {
    throw new ShapeError(`rejectIf: the report must have one element, but is a ${report}; reduce it with any()`);
  }
  const explain = typeof failure === "function" ? fromThisCall(failure) : explaining(failure);
  return operation("check", [result], () => checked(result, report, explain), unchanged);
}

/** What goes wrong if a check fails, unless only a function of its own can tell. */
export const failureOf = (explain: string | (Explain & { readonly failure?: Failure })): Failure | undefined =>
  typeof explain === "string" ? { type: IndexError, message: explain } : explain.failure;
