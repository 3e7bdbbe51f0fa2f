// Lets a scatter update its tensor's memory in place, at the cost of the update and not of the tensor. The earlier value
// may still be wanted by a lazy tensor that only the garbage collector knows to be dead. So the overwritten elements
// are saved, and the earlier value becomes lazy again: the new one, with those elements put back.
import { elementsOf } from "@weft/uop/internal";
import type { Donation } from "./routine.js";
import { type Lazy, Value } from "./value.js";

/** Scatters, one on another, on a value that is in memory. */
export interface ScatterChain {
  readonly base: Value;
  readonly scatters: readonly Lazy<"SCATTER">[];
}

/** The scatters that lead up to a value, if they start from an input of its plan. */
export function scatterChain(value: Value): ScatterChain | undefined {
  const scatters: Lazy<"SCATTER">[] = [];
  let base = value;
  for (; base.isLazy("SCATTER") || base.isLazy("FALLBACK") || base.isLazy("DEPEND"); base = base.sources[0].base) {
    if (base.isLazy("SCATTER")) scatters.push(base);
  }
  return scatters.length > 0 && (base.storage || !base.origin) ? { base, scatters } : undefined;
}

/** For each output that is a chain of scatters on one of the inputs, the donation that would let it run in place. */
export function possibleDonations(inputs: readonly Value[], outputs: readonly Value[]): Donation[] {
  return outputs.flatMap((value, output) => {
    const base = scatterChain(value)?.base;
    const input = base ? inputs.indexOf(base) : -1;
    return input < 0 ? [] : { input, output };
  });
}

/** An update in place that is about to run. */
export interface Overwrite {
  readonly base: Value;
  readonly update: Value;
  /** Values to compute before the update. */
  readonly saved: readonly Value[];
  /** Call it once the update has its storage, or has failed. */
  finish(): void;
}

// Saving stops for one copy when it has cost as much as a copy would, or when undoing it would be a very deep graph.
const MAX_UNDO_STEPS = 1024;
const undoCosts = /* @__PURE__ */ new WeakMap<Value, number>();

const reshaped = (value: Value, shape: readonly number[]): Value =>
  Value.lazy(value.device, value.dtype, { op: "RESHAPE", arg: { shape } }, [value]);

/** How to compute an update in place, if it is a scatter for which that is cheaper than a copy. */
export function planOverwrite(update: Value): Overwrite | undefined {
  const chain = scatterChain(update);
  if (!chain?.base.storage?.mayBeOverwritten || chain.base.storage.fault) return undefined;
  const { base, scatters } = chain;
  const { device, dtype } = base;
  const size = elementsOf(base.shape);
  const costOf = ({ sources }: Value): number => Math.max(elementsOf(sources[1].shape) / size, 1 / MAX_UNDO_STEPS);
  const cost = scatters.reduce((sum, scatter) => sum + costOf(scatter), undoCosts.get(base) ?? 0);
  if (cost > 1) return undefined;

  const steps = scatters.map(
    ({
      shape,
      sources: [, indices],
      origin: {
        arg: { axis },
      },
    }) => {
      const earlier = Value.lazy(device, dtype, { op: "GATHER", arg: { axis } }, [reshaped(base, shape), indices]);
      // A copy of its own, since the indices may be a view of anything, the tensor itself included.
      const where = Value.lazy(device, indices.dtype, { op: "TRUST", arg: undefined }, [indices]);
      return { shape, axis, earlier: earlier.retain(), where: where.retain() };
    },
  );
  const saved = steps.flatMap(({ earlier, where }) => [earlier, where]);
  base.retain();

  function finish(): void {
    // Of two updates to one value, at most one has taken its memory.
    if (base.storage?.isSurrendered && base.storage.allocation === update.storage?.allocation) {
      const undone = steps.reduce((later, { shape, axis, earlier, where }) => {
        const origin = { op: "SCATTER", arg: { axis, mode: "set" } } as const;
        return Value.lazy(device, dtype, origin, [reshaped(later, shape), where, earlier]);
      }, update);
      // An index that was out of range spoils the update, but not what came before it.
      base.redefine({ op: "TRUST", arg: undefined }, [reshaped(undone, base.shape)]);
      undoCosts.set(update, cost);
    }
    for (const value of [base, ...saved]) value.release();
  }
  return { base, update, saved, finish };
}
