// What fuzzing and proving both take.
import { PatternMatcher, type Rule, UOp } from "@weft/uop";

/** Rules, in a matcher or in an array. */
export type Rules<Context = unknown> = PatternMatcher<Context> | readonly Rule<Context>[];

/** How inputs are found for a rule. */
export interface SearchOptions<Context = unknown> {
  /** The same seed gives a rule the same inputs, whatever other rules are beside it. The default is 0. */
  readonly seed?: number;
  /** On how many random inputs each rule should fire, each with several sets of values. The default is 400. */
  readonly runs?: number;
  /** Passed to every rule. */
  readonly context?: Context;
  /** Whether to try vectors too. The default is true. With false, only a rule that fires on no scalar gets them. */
  readonly vectors?: boolean;
  /** Whether the rules are for tensor graphs. Otherwise only one whose pattern names a tensor operation is taken to be. */
  readonly tensors?: boolean;
  /** Graphs of your own, for a rule whose guard random inputs seldom pass. Each rule is also tried on every node of these. */
  readonly inputs?: readonly UOp[];
}

/** The options, with their defaults filled in. */
export type Settings<Context> = Required<Omit<SearchOptions, "context">> & { readonly context: Context };

/** Throws unless an option is a whole number from 1 up. `caller` names the function in the error. */
export function assertCount(caller: string, name: string, value: number): void {
  if (!Number.isInteger(value) || value < 1) {
    throw new RangeError(`${caller}: ${name} must be a whole number from 1 up, but is ${value}`);
  }
}

/** Checks the options. */
export function settingsOf<Context>(caller: string, options: SearchOptions<Context>): Settings<Context> {
  const { seed = 0, runs = 400, context, vectors = true, tensors = false, inputs = [] } = options;
  if (!Number.isInteger(seed)) throw new RangeError(`${caller}: the seed must be a whole number, but is ${seed}`);
  assertCount(caller, "runs", runs);
  if (!Array.isArray(inputs) || !inputs.every((input) => input instanceof UOp)) {
    throw new TypeError(`${caller}: inputs must be an array of UOps, from the same copy of @weft/uop`);
  }
  // A cast, since the context is optional for the sake of the rules that take none.
  return { seed, runs, vectors, tensors, inputs, context: context as Context };
}

/** Checks the rules, and lists them. */
export function listOf<Context>(caller: string, rules: Rules<Context>): readonly Rule<Context>[] {
  if (rules instanceof PatternMatcher) return rules.rules;
  if (Array.isArray(rules)) return new PatternMatcher<Context>(rules).rules;
  throw new TypeError(`${caller}: expected a PatternMatcher, from the same copy of @weft/uop, or an array of rules`);
}

/** Ends the current task, so that a long run leaves a page or a test runner responsive. */
export const pause = (): Promise<void> => new Promise((resolve) => setTimeout(resolve));
