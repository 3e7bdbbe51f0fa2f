// The search for an input on which one rule is wrong.
import { IndexOverflow } from "@weft/dtype/internal";
import { PatternMatcher, RewriteError, type Rule, type UOp, VerifyError, verify } from "@weft/uop";
import { interned, interning, mapGraph } from "@weft/uop/internal";
import { type Counterexample, counterexample, type Rewrite, trial } from "./check.js";
import { Choices, type Random, shrink } from "./choices.js";
import { type Instantiate, instancesOf } from "./generate/instance.js";

/** What a search needs besides its rule. */
export interface Settings<Context> {
  readonly runs: number;
  readonly vectors: boolean;
  readonly context: Context;
  readonly random: Random;
}

/** A counterexample, with the rewrite and the choices of values that show it, if it took values. */
interface Failure {
  readonly counterexample: Counterexample;
  readonly rewrite?: Rewrite;
  readonly values: readonly number[];
}

/** How many sets of values each input is tried on. A shrunken input gets more, so that the failure is not lost. */
const [TRIALS, TRIALS_IN_SHRINKING] = [8, 32];
/** How many inputs may be built for each that is wanted, and the least that a rule gets to fire on. */
const [ATTEMPTS_PER_RUN, LEAST_ATTEMPTS] = [20, 10_000];

/** Tries one rule, alone, on instances of its pattern. */
export class Search<Context> {
  /** On how many inputs the rule has fired and been checked. */
  fired = 0;
  private readonly matcher: PatternMatcher<Context>;
  private readonly instantiate: Instantiate;
  private mayUseVectors: boolean;

  constructor(
    private readonly rule: Rule<Context>,
    private readonly settings: Settings<Context>,
  ) {
    this.matcher = new PatternMatcher([rule]);
    this.instantiate = instancesOf(rule.pattern);
    this.mayUseVectors = settings.vectors;
  }

  /** The simplest counterexample found, if any is. */
  run(): Counterexample | undefined {
    const { runs, random } = this.settings;
    const attempts = Math.max(runs * ATTEMPTS_PER_RUN, LEAST_ATTEMPTS);
    const firing: number[][] = [];
    const seen = new Set<number>();
    for (let attempt = 0; attempt < attempts && this.fired < runs; attempt++) {
      // A rule that fires on no scalar may be meant for vectors.
      if (this.fired === 0 && attempt > LEAST_ATTEMPTS / 5) this.mayUseVectors = true;
      // A guard that seldom passes is more likely to on an input much like one on which it did.
      const varies = firing.length > 0 && this.fired < attempt / 4 && attempt % 2 === 0;
      const choices = new Choices(varies ? this.vary(firing[random() % firing.length]) : [], random);
      const input = this.instantiate(choices, this.mayUseVectors);
      if (!input || (varies && seen.has(input.hash))) continue;
      const outcome = this.check(input, [], TRIALS);
      if (outcome === "undefined") continue;
      this.fired++;
      if (outcome !== "agrees") return this.simplest(choices.made, outcome);
      seen.add(input.hash);
      firing.push(choices.made);
    }
    return undefined;
  }

  private vary(choices: readonly number[]): number[] {
    const { random } = this.settings;
    const varied = [...choices];
    for (let changes = random() % 3; changes >= 0; changes--) varied[random() % varied.length] = random();
    return varied;
  }

  /** What the rule makes of an input, seen as `graphRewrite` would show it: with equal nodes as one object. */
  private apply(input: UOp): Rewrite | Counterexample | undefined {
    return interning(() => {
      const before = mapGraph<UOp>(input, (node, src) => interned(node.withSources(src)));
      let after: UOp | undefined;
      try {
        after = this.matcher.match(before, this.settings.context)?.result;
        if (!after) return undefined;
        verify(after);
        return { before, graph: before.toposort(), after, ulps: this.rule.ulps ?? 0 };
      } catch (error) {
        if (error instanceof VerifyError) return counterexample(`which is malformed: ${error.message}`, before, after);
        if (!(error instanceof RewriteError)) throw error;
        return error.cause instanceof IndexOverflow ? undefined : counterexample(error.message, before);
      }
    });
  }

  /** Tries an input on the given choices of values, and then on random ones. */
  private check(input: UOp, first: readonly number[], trials: number): Failure | "agrees" | "undefined" {
    const rewrite = this.apply(input);
    if (!rewrite) return "undefined";
    if ("message" in rewrite) return { counterexample: rewrite, values: [] };
    let outcome: "agrees" | "undefined" = "undefined";
    for (let i = 0; i < trials; i++) {
      const choices = new Choices(i === 0 ? first : [], this.settings.random);
      const result = trial(rewrite, choices);
      if (typeof result === "object") return { counterexample: result, rewrite, values: choices.made };
      if (result === "agrees") outcome = result;
      if (choices.made.length === 0) break;
    }
    return outcome;
  }

  /** Shrinks the input, and then the values. */
  private simplest(structure: readonly number[], found: Failure): Counterexample {
    let best = found;
    shrink(structure, (choices) => {
      const input = this.instantiate(new Choices(choices), this.mayUseVectors);
      const outcome = input && this.check(input, best.values, TRIALS_IN_SHRINKING);
      if (typeof outcome === "object") best = outcome;
      return typeof outcome === "object";
    });
    const { rewrite, values } = best;
    let simplest = best.counterexample;
    shrink(values, (choices) => {
      const result = rewrite && trial(rewrite, new Choices(choices));
      if (typeof result === "object") simplest = result;
      return typeof result === "object";
    });
    return simplest;
  }
}
