import { PatternMatcher, type Rule } from "@weft/uop";
import { hashArg, mix } from "@weft/uop/internal";
import type { Counterexample } from "./check.js";
import { seededRandom } from "./choices.js";
import { Search } from "./search.js";

/** How `fuzzRules` searches. */
export interface FuzzOptions<Context = unknown> {
  /** The same seed gives a rule the same inputs, whatever other rules are beside it. The default is 0. */
  readonly seed?: number;
  /** On how many inputs each rule should fire, each with several sets of values. The default is 400. */
  readonly runs?: number;
  /** Passed to every rule. */
  readonly context?: Context;
  /** Whether to try vectors on every rule. Otherwise only a rule that fires on no scalar gets them. */
  readonly vectors?: boolean;
}

/** What became of one rule. It passed if it fired and has no counterexample. */
export interface RuleReport {
  readonly name: string;
  /** On how many inputs it fired and was checked. */
  readonly fired: number;
  readonly counterexample?: Counterexample;
}

/** What became of a set of rules. */
export interface FuzzReport {
  /** Whether every rule fired, and none was wrong. */
  readonly ok: boolean;
  readonly rules: readonly RuleReport[];
}

/**
 * Tries each rule alone, on inputs built from its own pattern, and compares each node with its replacement through
 * `evaluate`. They must agree in dtype and in value: exactly, with -0 distinct from 0 and every NaN alike, or to within
 * the rule's `ulps`. A rule that throws, gives a malformed node or never fires fails too.
 */
export async function fuzzRules<Context>(
  rules: PatternMatcher<Context> | readonly Rule<Context>[],
  { seed = 0, runs = 400, context, vectors = false }: FuzzOptions<NoInfer<Context>> = {},
): Promise<FuzzReport> {
  if (!(rules instanceof PatternMatcher) && !Array.isArray(rules)) {
    throw new TypeError("fuzzRules: expected a PatternMatcher, from the same copy of @weft/uop, or an array of rules");
  }
  if (!Number.isInteger(seed)) throw new RangeError(`fuzzRules: the seed must be a whole number, but is ${seed}`);
  if (!Number.isInteger(runs) || runs < 1) throw new RangeError(`fuzzRules: runs must be at least 1, but is ${runs}`);
  const reports: RuleReport[] = [];
  for (const rule of (rules instanceof PatternMatcher ? rules : new PatternMatcher(rules)).rules) {
    // Each rule gets a task of its own, so that a long run leaves a page or a test runner responsive.
    await new Promise((resolve) => setTimeout(resolve));
    const random = seededRandom(mix(hashArg(seed), hashArg(rule.name)));
    // A cast, since the context is optional for the sake of the rules that take none.
    const search = new Search(rule, { runs, vectors, random, context: context as Context });
    const counterexample = search.run();
    reports.push({ name: rule.name, fired: search.fired, ...(counterexample && { counterexample }) });
  }
  return { ok: reports.every(({ fired, counterexample }) => fired > 0 && !counterexample), rules: reports };
}
