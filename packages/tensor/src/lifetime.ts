// An op makes many tensors on the way to its result, and each holds what it was computed from. Left to the garbage
// collector they would keep that memory in use, and `dispose` on the op's inputs or result would free nothing.
import { currentTrace } from "./jit/current.js";
import { watchIfUnread } from "./lazy/unread.js";
import type { Tensor } from "./tensor.js";

let made: Tensor[] | undefined;

/** Tells the op that is running, if any, of a new tensor. */
export function noteMade(tensor: Tensor): void {
  if (made) made.push(tensor);
  else watchIfUnread(tensor.cell);
}

function noting<Result>(list: Tensor[] | undefined, body: () => Result): Result {
  const outer = made;
  made = list;
  try {
    return body();
  } finally {
    made = outer;
  }
}

/** Runs `body` as if no op were running, so that the tensors that it makes outlive that op. */
export const unscoped = <Result>(body: () => Result): Result => noting(undefined, body);

/** Runs `body`, and disposes every tensor that it made but the result. */
export function scoped<Result>(body: () => Result): Result {
  // A trace holds no memory, and its stand-ins are made in whichever op first needs them.
  if (made || currentTrace()) return body();
  const own: Tensor[] = [];
  let result: Result | undefined;
  try {
    result = noting(own, body);
    return result;
  } finally {
    for (const tensor of own) {
      if (tensor === result) watchIfUnread(tensor.cell);
      else tensor.dispose();
    }
  }
}
