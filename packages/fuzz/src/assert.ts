// Reports as lines of text, and as the error that fails a test.
import { type FuzzOptions, fuzzRules, type RuleReport } from "./fuzz.js";
import type { Rules } from "./options.js";

/** Rules failed their check. The message has a line for each. */
export class RuleError extends Error {
  override readonly name = "RuleError";
}

/** Why a rule that never fired fails. */
export const neverFired = (why: string): string => `it never fired, so nothing was checked: ${why}`;

/** What is wrong with a rule, if anything is. */
export function problemOf({ whyIdle, counterexample }: RuleReport): string | undefined {
  if (counterexample) return `${counterexample.message} (seed ${counterexample.seed})`;
  return whyIdle && neverFired(whyIdle);
}

/** `fuzzRules` for a test: it rejects with a `RuleError` if they fail. `test("rules", () => assertRules(rules))`. */
export async function assertRules<Context>(
  rules: Rules<Context>,
  options?: FuzzOptions<NoInfer<Context>>,
): Promise<void> {
  const { ok, rules: reports, divergence } = await fuzzRules(rules, options);
  if (ok) return;
  const lines = reports.filter(problemOf).map((report) => `"${report.name}": ${problemOf(report)}`);
  if (divergence) lines.push(`${divergence.message} (seed ${divergence.seed})`);
  throw new RuleError(lines.join("\n"));
}
