import type { Rule, UOp, UPat } from "@weft/uop";
import { fromLinear, type LinearForm, TOO_LARGE } from "../linear.js";

/**
 * A rule that also captures its match as `node`, and that may answer with the linear form of its result, or decline
 * with false. It also declines where it would put a scalar in the place of a tensor, which has a shape to keep.
 */
export function exact<Captures, Node extends UOp>(
  name: string,
  pattern: UPat<Captures, Node>,
  rewrite: (captures: Captures & { readonly node: Node }) => UOp | LinearForm | false | undefined,
): Rule {
  return {
    name,
    pattern: pattern.named("node"),
    origin: new Error(),
    rewrite(captures) {
      // A cast, since a match supplies exactly the names that the pattern's type lists.
      const found = rewrite(captures as Captures & { readonly node: Node });
      if (!found || found === TOO_LARGE) return undefined;
      const result = "terms" in found ? fromLinear(found, captures.node.dtype) : found;
      return result.shape.length === captures.node.shape.length ? result : undefined;
    },
  };
}
