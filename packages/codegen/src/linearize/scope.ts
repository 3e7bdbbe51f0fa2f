import type { Range, Size, UOp } from "@weft/uop";
import type { Expression, Statement } from "../program.js";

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
    /** How often the block runs in one launch, about. */
    readonly trips: Size,
  ) {
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** The outermost block, this one or one around it, in which all the node's ranges are running. */
  homeOf(node: UOp): Scope {
    let scope: Scope = this;
    while (scope.parent && !scope.ranges.some((range) => node.dependsOn(range))) scope = scope.parent;
    return scope;
  }
}
