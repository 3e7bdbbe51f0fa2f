// Patterns that give something other than a node: text for a renderer, a fault for a verifier, a cost.
import { type Captures, compile } from "./matcher.js";
import type { Op } from "./ops.js";
import { UPat } from "./pattern.js";
import { assertNode, type UOp } from "./uop.js";

/** A row of a `PatternTable`. Make one with `when`. */
export interface PatternRow<Result, Context = unknown> {
  readonly pattern: UPat;
  readonly give: (captures: Readonly<Record<string, UOp>>, context: Context) => Result | undefined;
}

/** A row that gives what `give` makes of the pattern's captures. Returning undefined declines. */
export function when<Captured, Result, Context = unknown>(
  pattern: UPat<Captured>,
  give: (captures: Captured, context: Context) => Result | undefined,
): PatternRow<Result, Context> {
  if (!(pattern instanceof UPat) || typeof give !== "function") {
    throw new TypeError("when: expected a UPat and a function, in that order");
  }
  // A cast, since a match supplies exactly the names that the pattern's type lists.
  return { pattern, give: give as PatternRow<Result, Context>["give"] };
}

/** One call of `match`. A compiled pattern only says whether it fits, so the result is left here. */
interface Attempt<Result, Context> {
  readonly context: Context;
  result?: Result | undefined;
}

/** A matcher whose results may be of any type. The first row that matches a node, and does not decline, wins. */
export class PatternTable<Result, Context = unknown> {
  readonly rows: readonly PatternRow<Result, Context>[];
  readonly #steps = new Map<Op, ((slots: UOp[], attempt: Attempt<Result, Context>) => unknown)[]>();

  /** A table in the list stands for its rows, so rows put before one take the place of its own. */
  constructor(rows: readonly (PatternRow<Result, Context> | PatternTable<Result, Context>)[]) {
    this.rows = rows.flatMap((item, position) => {
      if (item instanceof PatternTable) return item.rows;
      if (typeof item?.give === "function") return item;
      throw new TypeError(`PatternTable: item ${position} is not a row; make one with when(pattern, give)`);
    });
  }

  /** The result for one node, or undefined if no row gives one. Every row gets the `context`. */
  match(
    node: UOp,
    ...context: undefined extends Context ? [context?: Context] : [context: Context]
  ): Result | undefined;
  match(node: UOp, context: Context): Result | undefined {
    assertNode(node, "match");
    const attempt: Attempt<Result, Context> = { context };
    this.#stepsFor(node.op).some((step) => step([node], attempt));
    return attempt.result;
  }

  #stepsFor(op: Op) {
    const steps =
      this.#steps.get(op) ??
      this.rows
        .filter(({ pattern }) => pattern.ops?.includes(op) ?? true)
        .map(({ pattern, give }) =>
          compile(pattern.variants(), (node, captures: Captures, attempt: Attempt<Result, Context>) => {
            attempt.result = give(captures, attempt.context);
            return attempt.result === undefined ? undefined : node;
          }),
        );
    this.#steps.set(op, steps);
    return steps;
  }
}
