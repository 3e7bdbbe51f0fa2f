// The `weft-fuzz` command. Progress goes to stderr, so that stdout is the result alone.
/// <reference types="node" />
import { parseArgs } from "node:util";
import { PatternMatcher, type Rule } from "@weft/uop";
import { problemOf } from "./assert.js";
import { fuzzRules, type RuleReport } from "./fuzz.js";
import type { SearchOptions } from "./options.js";
import { type Proof, proveRules } from "./prove/prove.js";

const USAGE = `usage: weft-fuzz <rules.js>... [options]

Checks the rules that each module exports: rules, arrays of rules and PatternMatchers.
An export named "context" is passed to the rules.

  --prove         prove them with z3, after fuzzing (needs the package z3-solver)
  --seed <n>      the seed (default 0)
  --runs <n>      on how many inputs each rule should fire (default 400)
  --vectors       try vectors on every rule (the default)
  --no-vectors    try vectors only on a rule that fires on no scalar
  --tensors       try every rule on tensor graphs
  --samples <n>   with --prove: inputs to prove of a rule that looks at its constants (default 20)
  --effort <n>    with --prove: the steps that the solver may take on one question (default 4000000)
  --json          print the report as JSON

The exit status is 0 if all is well, 1 if a rule fails, and 2 if the command could not run.`;

/** Loads a module, given its path. */
export type Load = (path: string) => Promise<Readonly<Record<string, unknown>>>;

interface RuleSet {
  readonly rules: readonly Rule[];
  readonly context: unknown;
}

const isRule = (value: unknown): value is Rule =>
  typeof value === "object" && value !== null && "pattern" in value && "rewrite" in value;

function rulesIn(value: unknown): readonly Rule[] {
  if (value instanceof PatternMatcher) return value.rules;
  return Array.isArray(value) ? value.flatMap(rulesIn) : isRule(value) ? [value] : [];
}

/** Each export is a set of its own, since two may undo each other by design. One that is part of another is dropped. */
async function setsIn(path: string, load: Load): Promise<RuleSet[]> {
  const exports = await load(path);
  const lists = Object.values(exports)
    .map(rulesIn)
    .sort((a, b) => b.length - a.length);
  const isNew = (rules: readonly Rule[], i: number): boolean =>
    rules.length > 0 && !lists.slice(0, i).some((other) => rules.every((rule) => other.includes(rule)));
  const sets = lists.filter(isNew).map((rules) => ({ rules, context: exports.context }));
  if (sets.length > 0) return sets;
  throw new Error(`${path} exports no rule, array of rules or PatternMatcher from this copy of @weft/uop`);
}

function numberOf(name: string, text: string | undefined): number | undefined {
  if (text !== undefined && !/^-?\d+$/.test(text)) throw new Error(`--${name} takes a whole number, not "${text}"`);
  return text === undefined ? undefined : Number(text);
}

const count = (n: number, noun: string): string => `${n} ${noun}${n === 1 ? "" : "s"}`;

function describe({ outcome, cases, undecided, reason, counterexample }: Proof): string {
  if (outcome === "proved") return `proved for all constants (${count(cases, "form")})`;
  if (outcome !== "sampled") return `${outcome}: ${counterexample?.message ?? reason}`;
  const left = undecided > 0 ? `, and ${undecided} more were too hard` : "";
  return `not proved, since ${reason}; right for all values of the variables in ${count(cases, "input")}${left}`;
}

/** The lines that say how far a rule was checked. */
const coverageLines = ({ everyValue = [], unchecked = [] }: Proof | RuleReport): string[] => [
  ...everyValue.map((words) => `  tried: ${words}`),
  ...unchecked.map((words) => `  unchecked: ${words}`),
];

async function check(args: readonly string[], load: Load): Promise<boolean> {
  const [flag, text] = [{ type: "boolean" }, { type: "string" }] as const;
  const { values, positionals } = parseArgs({
    args: [...args],
    allowPositionals: true,
    // biome-ignore format: a row for each kind
    options: {
      prove: flag, vectors: flag, "no-vectors": flag, tensors: flag, json: flag, help: { ...flag, short: "h" },
      seed: text, runs: text, samples: text, effort: text,
    },
  });
  if (values.help) {
    console.log(USAGE);
    return true;
  }
  if (positionals.length === 0) throw new Error(`no module is given\n\n${USAGE}`);
  const [seed, runs, samples, effort] = (["seed", "runs", "samples", "effort"] as const).map((name) =>
    numberOf(name, values[name]),
  );
  const sets = (await Promise.all(positionals.map((path) => setsIn(path, load)))).flat();
  const total = sets.reduce((sum, { rules }) => sum + rules.length, 0);
  let done = 0;
  const progress = (name: string, result: string): void => console.error(`[${++done}/${total}] ${name}: ${result}`);
  const print = (lines: readonly string[], report: object): void =>
    console.log(values.json ? JSON.stringify({ seed: seed ?? 0, ...report }, null, 2) : lines.join("\n"));
  const options = (context: unknown): SearchOptions => ({
    seed,
    runs,
    context,
    vectors: values.vectors ?? !values["no-vectors"],
    tensors: values.tensors,
  });

  if (values.prove) {
    const proofs: Proof[] = [];
    let ok = true;
    for (const { rules, context } of sets) {
      const onRule = ({ name, outcome }: Proof): void => progress(name, outcome);
      const report = await proveRules(rules, { ...options(context), samples, effort, onRule });
      proofs.push(...report.rules);
      ok &&= report.ok;
    }
    print(
      proofs.flatMap((proof) => [`${proof.name}: ${describe(proof)}`, ...coverageLines(proof)]),
      { ok, rules: proofs },
    );
    return ok;
  }

  const reports = [];
  for (const { rules, context } of sets) {
    reports.push(
      await fuzzRules(rules, {
        ...options(context),
        onRule: (report) =>
          progress(report.name, problemOf(report) ? "FAILED" : `ok on ${count(report.fired, "input")}`),
      }),
    );
  }
  const rules = reports.flatMap((report) => report.rules);
  const divergences = reports.flatMap(({ divergence }) => divergence ?? []);
  const failed = rules.filter(problemOf);
  const ok = reports.every((report) => report.ok);
  const lines = [
    ...failed.map((report) => `FAILED ${report.name}: ${problemOf(report)}`),
    ...divergences.map(({ message, seed }) => `FAILED ${message} (seed ${seed})`),
    ...rules.flatMap((report) => {
      const coverage = coverageLines(report);
      return coverage.length > 0 ? [`${report.name}: passed`, ...coverage] : [];
    }),
    `${total - failed.length} of ${count(total, "rule")} passed${divergences.length > 0 ? ", but not together" : ""}`,
  ];
  print(lines, { ok, rules, divergence: divergences[0] });
  return ok;
}

/** Runs the command, and gives its exit status. */
export async function main(args: readonly string[], load: Load): Promise<number> {
  try {
    return (await check(args, load)) ? 0 : 1;
  } catch (error) {
    console.error(`weft-fuzz: ${error instanceof Error ? error.message : error}`);
    return 2;
  }
}
