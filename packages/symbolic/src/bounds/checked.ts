// `bounds` as users call it. The compiler has only well-formed numbers to ask about, and does without the checks.
import { DTypeError } from "@weft/dtype";
import type { UOp } from "@weft/uop";
import { assertNode } from "@weft/uop/internal";
import { bounds as unchecked } from "./bounds.js";
import type { Bounds } from "./interval.js";

/** An interval that holds every value that the node can have, in any lane or element. Wrap-around is allowed for. */
export function bounds(node: UOp): Bounds {
  assertNode(node, "bounds");
  const { kind } = node.dtype;
  if (kind === "void" || kind === "pointer")
    throw new DTypeError(`bounds: a ${node.op} is ${node.dtype}, not a number`);
  return unchecked(node);
}
