// Checks a composite by its body, on stand-ins for its operands.
import { bodyOf, definitionOf } from "../composites/body.js";
import { VerifyError } from "../errors.js";
import { UOp } from "../uop.js";
import { need, needSources, needType } from "./check.js";
import { needShape } from "./tensor.js";

/** Checks a COMPOSITE. `verify` checks a whole graph. */
export function verifyComposite(node: UOp<"COMPOSITE">, verify: (root: UOp) => void): void {
  const definition = definitionOf(node.arg.kind);
  need(node, definition !== undefined, () => `${node.arg.kind} is not a kind of composite`);
  needSources(node, ...(definition?.operands ?? [0, 0]));
  const standIns = node.src.map(({ dtype, shape }, i) => UOp.input(`operand${i}`, shape, dtype));
  let body: UOp;
  try {
    body = bodyOf(UOp.of("COMPOSITE", node.dtype, standIns, node.arg));
    verify(body);
  } catch (error) {
    throw new VerifyError(node, `its body is not well formed: ${error instanceof Error ? error.message : error}`);
  }
  needType(node, "the result", node, body.dtype);
  needShape(node, "the shape of its body", body.shape, node.shape);
}
