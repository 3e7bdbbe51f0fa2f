import type { UOp } from "@weft/uop";
import type { Statement } from "../program.js";
import { type Linearizing, writeProduct } from "./matrices.js";
import type { Scope } from "./scope.js";

const mayReadMemory = (statement: Statement): boolean =>
  statement.kind !== "let" || statement.value.toposort().some(({ op }) => op === "LOAD");

/**
 * Has a workgroup fill the local `name`: after all its threads have finished reading what an earlier turn left there,
 * and before any reads it. `fill` writes the stage's own loops.
 */
export function writeSharedStage(
  stage: UOp<"STAGE">,
  name: string,
  home: Scope,
  host: Linearizing,
  fill: () => void,
): void {
  const { statements } = home;
  const isShared = host.threads > 1;
  // A fill that reads no other local shares the barriers of the one before it.
  const isIndependent = stage.toposort().filter(({ op }) => op === "STAGE").length === 1;
  const last = statements.findLastIndex(({ kind }) => kind === "barrier");
  if (isIndependent && last >= 0 && !statements.slice(last + 1).some(mayReadMemory)) statements.splice(last, 1);
  else if (isShared && home.parent) statements.push({ kind: "barrier" });
  if (!writeProduct(stage, name, home, host)) fill();
  if (isShared) statements.push({ kind: "barrier" });
}
