// Whether rules that are each right also come to an end together.
import { IndexOverflow } from "@weft/dtype/internal";
import { graphRewrite, PatternMatcher, print, RewriteError, type Rule, type UOp } from "@weft/uop";
import { Choices, shrink } from "./choices.js";
import type { Search } from "./search.js";

/** An input on which a set of rules reaches no result. */
export interface Divergence {
  readonly message: string;
  /** The names of the rules that loop, or of the one that failed on what another gave it. */
  readonly rules: readonly string[];
  readonly input: string;
  /** The seed that finds it again, with the other options the same. */
  readonly seed: number;
}

/** Inputs have tens of nodes. `graphRewrite` itself allows for far larger ones, and so is slower to give up. */
const MAX_REWRITES = 2000;
const MAX_SHRINKS = 200;

/** Makes the check of a set of rules, which runs them all on the inputs on which one of them fired. */
export function terminationCheck<Context>(
  rules: readonly Rule<Context>[],
  context: Context,
): (search: Search<Context>) => Omit<Divergence, "seed"> | undefined {
  const fired: string[] = [];
  const counted = (rule: Rule<Context>): Rule<Context> => ({
    ...rule,
    rewrite(captures, given) {
      const result = rule.rewrite(captures, given);
      if (result && fired.push(rule.name) > MAX_REWRITES) throw new RangeError("too many rewrites");
      return result;
    },
  });
  const matcher = new PatternMatcher(rules.map(counted));

  function run(node: UOp): Omit<Divergence, "seed"> | undefined {
    fired.length = 0;
    try {
      graphRewrite(node, matcher, { context });
      return undefined;
    } catch (error) {
      if (!(error instanceof RewriteError)) throw error;
      if (error.cause instanceof IndexOverflow) return undefined;
      if (fired.length <= MAX_REWRITES) return { message: error.message, rules: error.rules, input: print(node) };
      const names = [...new Set(fired.slice(-MAX_REWRITES / 2))];
      const who = names.map((name) => `"${name}"`).join(" and ");
      const message = `no fixed point: ${who} still firing after ${MAX_REWRITES} rewrites of ${node}`;
      return { message, rules: names, input: print(node) };
    }
  }

  return (search) => {
    for (const { rewrite, choices } of search.firings) {
      let simplest = run(rewrite.before);
      if (!simplest) continue;
      const stillFails = (simpler: readonly number[]): boolean => {
        const input = search.instantiate(new Choices(simpler));
        const found = input && run(input);
        simplest = found ?? simplest;
        return found !== undefined;
      };
      shrink(choices, stillFails, MAX_SHRINKS);
      return simplest;
    }
    return undefined;
  };
}
