import { UPat } from "./pattern.js";
import type { UOp } from "./uop.js";

/** What a rule declares about itself, for whatever checks it. */
export interface RuleOptions {
  /** For a rule that approximates: how far off its result may be, in units in the last place. */
  readonly ulps?: number;
  /**
   * For a rule that regroups or fuses floats, as within a reduction: how far off any element may be, as a share of
   * the largest or of 1. That is promised only for moderate inputs, and only where the original is finite.
   */
  readonly tolerance?: number;
}

/** A named rewrite. Make one with `rule`. */
export interface Rule<Context = unknown> extends RuleOptions {
  readonly name: string;
  readonly pattern: UPat;
  /** Holds the call stack at the rule's definition. Engines turn it into text only when a trace asks. */
  readonly origin?: { readonly stack?: string };
  readonly rewrite: (captures: Readonly<Record<string, UOp>>, context: Context) => UOp | undefined;
}

/** A rule that replaces what the pattern matches with what `rewrite` returns. Returning undefined declines. */
export function rule<Captures, Context = unknown>(
  name: string,
  pattern: UPat<Captures>,
  rewrite: (captures: Captures, context: Context) => UOp | undefined,
  options: RuleOptions = {},
): Rule<Context> {
  if (typeof name !== "string" || name === "" || !(pattern instanceof UPat) || typeof rewrite !== "function") {
    throw new TypeError(`rule: "${name}" needs a name, a UPat and a function, in that order`);
  }
  // A cast, since a match supplies exactly the names that the pattern's type lists.
  return { ...options, name, pattern, origin: new Error(), rewrite: rewrite as Rule<Context>["rewrite"] };
}
