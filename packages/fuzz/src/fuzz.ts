import type { Counterexample } from "./check.js";
import { listOf, pause, type Rules, type SearchOptions, settingsOf } from "./options.js";
import { Search } from "./search.js";
import { type Divergence, terminationCheck } from "./termination.js";
import { coverage, uncheckedBy } from "./unchecked.js";

/** How `fuzzRules` searches. */
export interface FuzzOptions<Context = unknown> extends SearchOptions<Context> {
  /** Whether the rules, all together, must reach a fixed point. The default is true. */
  readonly termination?: boolean;
  /** Called as each rule is finished. */
  readonly onRule?: (report: RuleReport) => void;
}

/** What became of one rule. It passed if it fired and has no counterexample. */
export interface RuleReport {
  readonly name: string;
  /** On how many inputs it fired and was checked. */
  readonly fired: number;
  readonly counterexample?: Counterexample;
  /** Why it never fired, if it did not. */
  readonly whyIdle?: string;
  /** Each constant that its guard confines to a few values, all of which were tried, in words. */
  readonly everyValue?: readonly string[];
  /** The kinds of input on which a rule that passed was not tried, in words. Left out if there are none. */
  readonly unchecked?: readonly string[];
}

/** What became of a set of rules. */
export interface FuzzReport {
  /** Whether every rule fired, none was wrong, and together they always came to an end. */
  readonly ok: boolean;
  readonly rules: readonly RuleReport[];
  readonly divergence?: Divergence;
}

/**
 * Tries each rule alone, on inputs built from its own pattern, and compares each node with its replacement through
 * `evaluate`. They must agree in dtype, shape and value: exactly, with -0 distinct from 0 and every NaN alike, or to within
 * the rule's `ulps` or `tolerance`. A rule that throws, gives a malformed node or never fires fails too, and so does a set that loops.
 */
export async function fuzzRules<Context>(
  rules: Rules<Context>,
  options: FuzzOptions<NoInfer<Context>> = {},
): Promise<FuzzReport> {
  const list = listOf("fuzzRules", rules);
  const settings = settingsOf("fuzzRules", options);
  const { seed, context } = settings;
  const diverges = terminationCheck(list, context);
  const reports: RuleReport[] = [];
  let divergence: Omit<Divergence, "seed"> | undefined;
  for (const rule of list) {
    await pause();
    const search = new Search(rule, settings);
    const fault = search.run();
    if (options.termination !== false && !fault) divergence ??= diverges(search);
    const report = {
      name: rule.name,
      fired: search.fired,
      ...(fault && { counterexample: { ...fault, seed } }),
      ...(search.fired === 0 && { whyIdle: search.whyIdle() }),
      ...(!fault && search.fired > 0 && coverage(search, uncheckedBy(search, rule))),
    };
    reports.push(report);
    options.onRule?.(report);
  }
  const ok = !divergence && reports.every(({ fired, counterexample }) => fired > 0 && !counterexample);
  return { ok, rules: reports, ...(divergence && { divergence: { ...divergence, seed } }) };
}
