import type { Range, Size, UOp } from "@weft/uop";
import type { Expression, Statement } from "../program.js";

const mayReadMemory = (statement: Statement): boolean =>
  statement.kind !== "let" || statement.value.toposort().some(({ op }) => op === "LOAD");

/** A block of a program that is being written, inside the blocks of the loops around it. */
export class Scope {
  readonly statements: Statement[] = [];
  /** The expressions for the nodes that were placed here. */
  readonly values = new Map<UOp, Expression>();
  /** How many nodes are computed here, each time that the block runs. */
  cost = 1;
  readonly depth: number;

  constructor(
    readonly parent: Scope | undefined,
    /** The ranges that this block is the body of. */
    private readonly ranges: readonly Range[],
    /** How often the block runs in one launch, at most. */
    readonly trips: Size,
  ) {
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /**
   * Has the workgroup fill a local: after all have finished reading what an earlier turn left there, and before any
   * reads it. A fill that reads no other local shares the barriers of the one before it.
   */
  betweenBarriers(fill: () => void, isIndependent: boolean): void {
    const { statements } = this;
    const last = statements.findLastIndex(({ kind }) => kind === "barrier");
    const shares = isIndependent && last >= 0 && statements.slice(last + 1).every((each) => !mayReadMemory(each));
    if (shares) statements.splice(last, 1);
    else if (this.parent) statements.push({ kind: "barrier" });
    fill();
    statements.push({ kind: "barrier" });
  }

  /** The outermost block, this one or one around it, in which all the node's ranges are running. */
  homeOf(node: UOp): Scope {
    let scope: Scope = this;
    while (scope.parent && !scope.ranges.some((range) => node.dependsOn(range))) scope = scope.parent;
    return scope;
  }
}
