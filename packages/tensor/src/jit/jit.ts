import { assertSynchronous } from "../autograd/mode.js";
import { RecentMap } from "../device/recent.js";
import { Replay } from "./replay.js";
import { currentTrace } from "./trace.js";
import { mapTensors, signatureOf } from "./tree.js";

const SIGNATURES_KEPT = 128;
const VARIANTS_KEPT = 8;
const RETRACES_BEFORE_WARNING = 8;

/**
 * Makes a synchronous function of tensors quick to call again. It is traced once for each signature and then replayed,
 * so its JavaScript runs only while tracing. Writes to tensors and to `grad` replay, and closed-over tensors are read
 * at each call. Every plain value is part of the signature: pass a changing number as a tensor of no dimensions.
 */
export function jit<Args extends unknown[], Result>(fn: (...args: Args) => Result): (...args: Args) => Result {
  if (typeof fn !== "function") throw new TypeError(`jit: expected a function, but got ${String(fn)}`);
  const replays = new RecentMap<string, Replay<Result>[]>(SIGNATURES_KEPT);
  const tracesOfForm = new RecentMap<string, number>(SIGNATURES_KEPT);
  let hasWarned = false;

  function countTrace(form: string): void {
    const count = (tracesOfForm.get(form) ?? 0) + 1;
    tracesOfForm.set(form, count);
    if (hasWarned || count < RETRACES_BEFORE_WARNING) return;
    hasWarned = true;
    console.warn(
      `jit: ${fn.name || "a function"} was traced ${count} times because a number among its arguments changes; ` +
        "pass it as a tensor of no dimensions",
    );
  }

  function call(self: unknown, args: Args): Result {
    const result = fn.apply(self, args);
    assertSynchronous(result, "jit");
    return result;
  }

  return function (this: unknown, ...args) {
    if (currentTrace()) return call(this, args);
    const { tensors, form, numbers } = signatureOf(args, this);
    const variants = replays.get(form + numbers) ?? [];
    let replay = variants.find((variant) => variant.holdsFor(tensors));
    if (!replay) {
      const positions = new Map(tensors.map((tensor, i) => [tensor, i]));
      replay = new Replay(tensors, (standIns) =>
        call(
          this,
          mapTensors(args, (t) => standIns[positions.get(t) ?? 0]),
        ),
      );
      replays.set(form + numbers, [replay, ...variants].slice(0, VARIANTS_KEPT));
      if (variants.length === 0 && numbers !== "") countTrace(form);
    }
    return replay.call(tensors);
  };
}
