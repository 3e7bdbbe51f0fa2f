// Makes a node from parts that come from outside the program.
import type { DType } from "@weft/dtype";
import { VerifyError } from "../errors.js";
import type { Op } from "../ops.js";
import { UOp } from "../uop.js";
import { verifyNode } from "../verify/verify.js";
import { faultOfArgument } from "./forms.js";

/** A node's fields, of which the argument is yet to be checked. */
export interface Draft {
  readonly op: Op;
  readonly dtype: DType;
  readonly src?: readonly UOp[];
  readonly arg?: unknown;
  readonly tag?: string | undefined;
}

/** The node, if it is well formed given that its parts are. Otherwise, what is wrong with it. */
export function nodeOrFault({ op, dtype, src = [], arg, tag }: Draft): UOp | string {
  const fault = faultOfArgument(op, arg);
  if (fault) return fault;
  try {
    // A cast, since the argument has just been checked.
    const node = UOp.of<Op>(op, dtype, src, arg as UOp["arg"], tag);
    verifyNode(node);
    return node;
  } catch (error) {
    if (error instanceof VerifyError) return error.fault;
    // Working out a shape comes before the verifier, and trusts the sources to be there.
    return `its sources do not fit its argument (${error})`;
  }
}
