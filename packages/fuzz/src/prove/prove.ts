import { type Rule, UOp } from "@weft/uop";
import { neverFired, RuleError } from "../assert.js";
import { type Counterexample, compare, type Fault, type Rewrite } from "../check.js";
import type { Values } from "../generate/bindings.js";
import { assertCount, listOf, pause, type Rules, type SearchOptions, settingsOf } from "../options.js";
import { Search } from "../search.js";
import { coverage, leftOutBy, uncheckedBy } from "../unchecked.js";
import { Judge } from "./decide.js";
import { type Identity, identitiesOf, lanesLeftOutBy } from "./general.js";
import { Solver } from "./solver.js";

/** How `proveRules` goes about it. The options of a search are for the fuzzing that comes first and gives the samples. */
export interface ProveOptions<Context = unknown> extends SearchOptions<Context> {
  /** How many inputs to prove of a rule that cannot be proved for all. The default is 20. */
  readonly samples?: number;
  /** How many steps the solver may take on one question. The default is 4,000,000, which is a second or two. */
  readonly effort?: number;
  /** Called as each rule is finished. */
  readonly onRule?: (proof: Proof) => void;
}

/**
 * - `proved`: right for all constants and all captured nodes, at every type that the pattern allows, on scalars and vectors.
 * - `sampled`: not proved, but right for all values of the variables in some inputs, whose constants and limits are fixed.
 * - `refuted`: wrong, on values that `evaluate` has confirmed.
 * - `unknown`: none of these.
 */
export type Outcome = "proved" | "sampled" | "refuted" | "unknown";

/** What became of one rule. */
export interface Proof {
  readonly name: string;
  readonly outcome: Outcome;
  /** On how many inputs it fired when it was fuzzed. */
  readonly fired: number;
  /** Whether any of those was without floats. */
  readonly onIntegers: boolean;
  /** How many identities, or sampled inputs, were proved. */
  readonly cases: number;
  /** How many more were tried and could be neither proved nor refuted. */
  readonly undecided: number;
  /** Why it is only sampled, or unknown. */
  readonly reason?: string;
  /** Each constant that its guard confines to a few values, all of which were tried, in words. */
  readonly everyValue?: readonly string[];
  /** What the outcome does not cover, in words. Left out for a refuted rule, and if there is nothing. */
  readonly unchecked?: readonly string[];
  readonly counterexample?: Counterexample;
}

/** What became of a set of rules. */
export interface ProofReport {
  /** Whether every rule fired and none was refuted. */
  readonly ok: boolean;
  readonly rules: readonly Proof[];
}

type Result = Pick<Proof, "outcome" | "cases" | "undecided" | "reason"> & {
  readonly fault?: Fault;
  /** How many inputs at the values of confined constants were fuzzed and not proved. */
  readonly unproved?: number;
  /** What a proof does not reach, in words. */
  readonly leftOut?: readonly string[];
};

/** For each of `samples`, how many values of confined constants are put to the solver. */
const VALUES_PER_SAMPLE = 16;

/** Confirms that the rule is wrong with real constants where the solver chose values for their stand-ins. */
function replay<Context>(search: Search<Context>, { before, constants }: Identity, chosen: Values): Fault | undefined {
  const values = { ...chosen };
  const given = new Map<UOp, UOp>();
  for (const hole of constants) {
    // A vector's constant is one variable in every lane.
    const variable = hole.src[0] ?? hole;
    const value = variable.is("VARIABLE") ? chosen[variable.arg.name] : undefined;
    if (!variable.is("VARIABLE") || value === undefined || typeof value === "object") continue;
    given.set(hole, UOp.const(hole.dtype, value));
    delete values[variable.arg.name];
  }
  const rewrite = search.apply(before.substitute(given));
  const result = rewrite && ("message" in rewrite ? rewrite : compare(rewrite, values));
  return typeof result === "object" ? result : undefined;
}

async function proveAll<Context>(
  search: Search<Context>,
  identities: readonly Identity[],
  judge: Judge,
): Promise<Result> {
  let cases = 0;
  for (const identity of identities) {
    const verdict = await judge.decide(identity);
    if (verdict.kind !== "holds") {
      const fault = verdict.kind === "fails" ? replay(search, identity, verdict.values) : undefined;
      if (fault) return { outcome: "refuted", cases, undecided: 0, fault };
      const reason = verdict.kind === "fails" ? `the solver's values do not refute ${identity.before}` : verdict.reason;
      return { outcome: "unknown", cases, undecided: 1, reason };
    }
    cases++;
  }
  return { outcome: "proved", cases, undecided: 0, leftOut: lanesLeftOutBy(identities) };
}

/** The distinct inputs, with the operations and types taking turns. */
function inTurns(rewrites: readonly Rewrite[]): Rewrite[] {
  const distinct = new Map(rewrites.map((rewrite) => [rewrite.before.hash, rewrite]));
  const counts = new Map<string, number>();
  const ranked = [...distinct.values()].map((rewrite) => {
    const { op, dtype, src } = rewrite.before;
    const kind = `${op} ${dtype} ${src.at(-1)?.dtype}`;
    const turn = counts.get(kind) ?? 0;
    counts.set(kind, turn + 1);
    return { rewrite, turn };
  });
  return ranked.sort((a, b) => a.turn - b.turn).map(({ rewrite }) => rewrite);
}

/** Proves inputs until `wanted` hold. What fills a hole may be too hard where the rule is not, so it gives up late. */
async function proveSome(inputs: readonly Rewrite[], wanted: number, patience: number, judge: Judge) {
  let [cases, undecided, tooHard] = [0, 0, 0];
  let obstacle: string | undefined;
  for (const input of inputs) {
    if (cases === wanted || tooHard > patience) break;
    const verdict = await judge.decide(input);
    if (verdict.kind === "fails") {
      const fault = compare(input, verdict.values);
      if (typeof fault === "object") return { cases, undecided, fault };
    } else if (verdict.kind === "holds") cases++;
    else {
      undecided++;
      obstacle = verdict.reason;
      if (verdict.kind === "undecided") tooHard++;
    }
  }
  return { cases, undecided, obstacle };
}

/** Proves random inputs, then a few on vectors, and then those at each value of a confined constant. */
async function proveSamples<Context>(
  search: Search<Context>,
  wanted: number,
  judge: Judge,
  why?: string,
): Promise<Result> {
  const fault = search.tryForms();
  if (fault) return { outcome: "refuted", cases: 0, undecided: 0, fault };
  const all = inTurns(search.firings.map(({ rewrite }) => rewrite));
  const lanesOf = ({ graph }: Rewrite): number => Math.max(...graph.map(({ dtype }) => dtype.lanes));
  const scalars = all.filter((each) => lanesOf(each) === 1);
  const vectors = all.filter((each) => lanesOf(each) > 1).sort((a, b) => lanesOf(a) - lanesOf(b));
  const confined = inTurns(search.confined);
  const [first, second] = scalars.length > 0 ? [scalars, vectors] : [vectors, []];
  const rounds = [];
  for (const [inputs, count, patience] of [
    [first, wanted, wanted / 4],
    [second, Math.ceil(wanted / 4), 0],
    [confined, wanted * VALUES_PER_SAMPLE, wanted / 4],
  ] as const) {
    const round = await proveSome(inputs, count, patience, judge);
    if (round.fault) return { outcome: "refuted", ...round };
    rounds.push(round);
  }
  const [random, , each] = rounds;
  const isEnough = random.cases === wanted || (random.cases > 0 && random.undecided === 0);
  return {
    outcome: isEnough ? "sampled" : "unknown",
    cases: rounds.reduce((sum, { cases }) => sum + cases, 0),
    undecided: rounds.reduce((sum, { undecided }) => sum + undecided, 0),
    unproved: confined.length - each.cases,
    reason: isEnough ? why : (random.obstacle ?? why),
  };
}

async function prove<Context>(
  rule: Rule<Context>,
  search: Search<Context>,
  samples: number,
  judge: Judge,
): Promise<Result> {
  const unknown = (reason: string): Result => ({ outcome: "unknown", cases: 0, undecided: 0, reason });
  const fault = search.run();
  if (fault) return { outcome: "refuted", cases: 0, undecided: 0, fault };
  if (search.fired === 0) return unknown(neverFired(search.whyIdle()));
  if (search.isOnTensors)
    return unknown(`${rule.tolerance ? "a tolerance has" : "tensors have"} no encoding, so it was only fuzzed`);
  const identities = identitiesOf(rule, search.settings);
  if (typeof identities === "string") return proveSamples(search, samples, judge, identities);
  const result = await proveAll(search, identities, judge);
  // What is too hard for all constants may be easy for each.
  const mayBeEasier = result.outcome === "unknown" && identities[result.cases].constants.length > 0;
  return mayBeEasier ? proveSamples(search, samples, judge, result.reason) : result;
}

/** How far a rule that is not refuted was checked. */
function coverageOf<Context>(rule: Rule<Context>, search: Search<Context>, result: Result) {
  const { outcome, unproved = 0, leftOut = [] } = result;
  if (outcome === "proved") return coverage(search, [...leftOutBy(search), ...leftOut]);
  const fuzzed = outcome === "sampled" ? ["other constants, limits and operands, which were only fuzzed"] : [];
  if (unproved > 0) fuzzed.push(`${unproved} of the inputs with a confined constant, which were only fuzzed`);
  return coverage(search, [...fuzzed, ...uncheckedBy(search, rule)]);
}

/**
 * Fuzzes each rule and then proves it with z3, in the semantics of `execAlu`: integers wrap and floats round. A rule
 * whose result depends only on the types of its captures is proved for all of them. One that looks at a constant's
 * value, at bounds or into a captured node is only `sampled`. Needs the package `z3-solver`.
 */
export async function proveRules<Context>(
  rules: Rules<Context>,
  options: ProveOptions<NoInfer<Context>> = {},
): Promise<ProofReport> {
  const list = listOf("proveRules", rules);
  const settings = settingsOf("proveRules", options);
  const { samples = 20, effort = 4_000_000 } = options;
  assertCount("proveRules", "samples", samples);
  assertCount("proveRules", "effort", effort);
  const solver = await Solver.start();
  try {
    const judge = new Judge(solver, effort);
    const proofs: Proof[] = [];
    for (const rule of list) {
      await pause();
      const search = new Search(rule, settings);
      const result = await prove(rule, search, samples, judge);
      const { outcome, cases, undecided, reason, fault } = result;
      const proof = {
        name: rule.name,
        outcome,
        cases,
        undecided,
        fired: search.fired,
        onIntegers: search.firings.some(({ rewrite }) =>
          rewrite.graph.every(({ dtype }) => dtype.element.kind !== "float"),
        ),
        ...(reason && { reason }),
        ...(fault && { counterexample: { ...fault, seed: settings.seed } }),
        ...(!fault && search.fired > 0 && coverageOf(rule, search, result)),
      };
      proofs.push(proof);
      options.onRule?.(proof);
    }
    return { ok: proofs.every(({ outcome, fired }) => outcome !== "refuted" && fired > 0), rules: proofs };
  } finally {
    await solver.close();
  }
}

/** `proveRules` for a test: it rejects with a `RuleError` unless each rule is `proved` or `sampled`. */
export async function assertProofs<Context>(
  rules: Rules<Context>,
  options?: ProveOptions<NoInfer<Context>>,
): Promise<void> {
  const lines = (await proveRules(rules, options)).rules
    .filter(({ outcome }) => outcome === "refuted" || outcome === "unknown")
    .map(
      ({ name, outcome, reason, counterexample }) => `"${name}" is ${outcome}: ${counterexample?.message ?? reason}`,
    );
  if (lines.length > 0) throw new RuleError(lines.join("\n"));
}
