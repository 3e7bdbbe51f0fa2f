import { type Rule, rule, type UOp, type UPat } from "@weft/uop";
import { fromLinear, type LinearForm, TOO_LARGE } from "../linear.js";

/**
 * A rule that also captures its match as `node`, and that may answer with the linear form of its result. It declines
 * where it would put a scalar in the place of a tensor, which has a shape to keep.
 */
export function exact<Captures, Node extends UOp>(
  name: string,
  pattern: UPat<Captures, Node>,
  rewrite: (captures: Captures & { readonly node: Node }) => UOp | LinearForm | undefined,
): Rule {
  return rule(name, pattern.named("node"), (captures) => {
    const found = rewrite(captures);
    if (!found || found === TOO_LARGE) return undefined;
    const result = "terms" in found ? fromLinear(found, captures.node.dtype) : found;
    return result.shape.length === captures.node.shape.length ? result : undefined;
  });
}
