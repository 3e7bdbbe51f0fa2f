// Plans a kernel that is one step of a nest. One thread runs all of it, on blocks that are in the cache.
import type { UOp } from "@weft/uop";
import type { Target } from "../backend.js";
import type { Bind, Transform } from "../transforms/transform.js";
import { type Axis, Draft } from "./draft.js";
import { planLoops } from "./plan.js";

class SerialDraft extends Draft {
  override readonly isNested = true;

  override bind(axis: Axis, to: Bind["to"]): Axis {
    return to === "grid" ? axis : super.bind(axis, to);
  }

  override distribute(axes: readonly Axis[]): { grid: Axis[]; inside: Axis[] } {
    return { grid: [], inside: [...axes] };
  }
}

/** The loop transforms for a step of a nest. They leave it no grid. */
export const planSerially = (root: UOp, target: Target): readonly Transform[] =>
  planLoops(root, target, undefined, SerialDraft);
