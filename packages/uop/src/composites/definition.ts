import type { UOp } from "../uop.js";
import type { Composite, CompositeOf } from "./kinds.js";

/** What one kind of composite means. */
export interface Definition<Kind extends Composite["kind"]> {
  /** The least and the most operands. */
  readonly operands: readonly [number, number];
  /** The same value, from other nodes. Sizes may be expressions, and the body may have composites of its own. */
  body(operands: readonly UOp[], attributes: CompositeOf<Kind>): UOp;
}
