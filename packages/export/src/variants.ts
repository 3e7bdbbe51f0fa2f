// `jit` traces or plans again when a call's sizes are of a new kind: one is 0, or a branch on sizes goes the other way.
// An exported program cannot, so the sizes within the limits are searched for every kind beforehand.
import { type Dim, TraceError } from "@weft/tensor";
import { Binding, dimsOf, holdsIn, type SizeGuard, writeRecipe } from "@weft/tensor/internal";
import { postorder } from "@weft/uop/internal";
import { textOf } from "./sizes.js";
import type { Failed, Traced } from "./tracer.js";
import { type Fix, fixEvery, fixLeast } from "./vanishing.js";

/** A trace, for the calls in which some conditions come out the same. */
export interface Case {
  readonly traced: Traced;
  readonly when: readonly SizeGuard[];
  /** What its plan has in the place of the Dims that make a tensor empty. */
  readonly fixed: Binding;
}

/** What a function does within the limits of its Dims. */
export interface Cases {
  readonly cases: readonly Case[];
  /** The traces for sizes that have no case, since the function refuses them. */
  readonly refusals: readonly (Traced | Failed)[];
}

type Trace = (binding: Binding) => Traced | Failed;

const MAX_CASES = 16;
// Some traces serve only sizes that the function refuses.
const MAX_TRACES = 2 * MAX_CASES;
const REASONS_SHOWN = 3;
/** Up to so many combinations of sizes, all are tried. */
const MAX_TRIED = 2 ** 16;

type Values = Readonly<Record<string, number>>;

const rangeOf = (min: number, max: number): number[] => Array.from({ length: max - min + 1 }, (_, i) => min + i);

/** At most `count` values of a Dim, half of them its least and the others spread by ratio up to its greatest. */
function valuesOf({ min, max }: Dim, count: number): number[] {
  if (max - min < count) return rangeOf(min, max);
  const half = Math.ceil(count / 2);
  const spread = rangeOf(1, count - half).map((i) => Math.round(half * ((max - min) / half) ** (i / (count - half))));
  return [...new Set([...rangeOf(0, half - 1), ...spread])].map((value) => min + value);
}

/** Combinations of sizes: each Dim alone about the example, and then a grid of all. */
function* combinations({ dims, variables: example }: Binding): Generator<Values> {
  const all = [...dims];
  for (const [name, dim] of all) for (const value of valuesOf(dim, MAX_TRIED)) yield { ...example, [name]: value };
  if (all.length < 2) return;
  const isSmall = all.reduce((product, [, { min, max }]) => product * (max - min + 1), 1) <= MAX_TRIED;
  const count = isSmall ? MAX_TRIED : Math.max(1, Math.floor(MAX_TRIED ** (1 / all.length)));
  let grid: Values[] = [{}];
  for (const [name, dim] of all) {
    const values = valuesOf(dim, count);
    grid = grid.flatMap((rest) => values.map((value) => ({ ...rest, [name]: value })));
  }
  yield* grid;
}

/** The sizes of a trace that can be 0. */
function sizesThatMayVanish({ recording, updates }: Traced): Dim[] {
  const outputs = [...recording.outputs, ...updates.values()];
  const { recipe } = writeRecipe(
    postorder(outputs, ({ traced, sources }) => (traced ? sources : [])),
    [],
  );
  return [...new Set(dimsOf(recipe))].filter(({ min }) => min < 1);
}

function caseOf(traced: Traced, binding: Binding, fix: Fix): Case {
  const sizes = sizesThatMayVanish(traced);
  const zeros = sizes.filter((size) => binding.numberOf(size) === 0);
  const { fixed, conditions } = fix(zeros, binding);
  const when = [
    ...traced.conditions.guards,
    ...conditions.map((condition) => ({ ...condition, held: true })),
    ...sizes.filter((size) => !zeros.includes(size)).map((a): SizeGuard => ({ a, relation: "==", b: 0, held: false })),
  ];
  return { traced, fixed, when: distinct(when) };
}

/** Each guard once. */
export const distinct = (guards: readonly SizeGuard[]): SizeGuard[] => [
  ...new Map(guards.map((guard) => [textOf(guard), guard])).values(),
];

function traceAt(trace: Trace, binding: Binding): Traced | Failed {
  try {
    return trace(binding);
  } catch (cause) {
    const message = binding.explain(`exportProgram: the function fails within the limits of its Dims: ${cause}`);
    throw new TraceError(message, { cause });
  }
}

/** Searches the sizes, and adds to the `traces`. If there are too many cases, it gives the guards that one more is for. */
function search(first: Traced, traces: (Traced | Failed)[], trace: Trace, fix: Fix): Cases | SizeGuard[] {
  const example = first.conditions.binding;
  const cases = [caseOf(first, example, fix)];
  const refusals = new Set<Traced | Failed>();
  for (const values of cases[0].when.length === 0 ? [] : combinations(example)) {
    const binding = new Binding(example.dims, values);
    const differs = (guard: SizeGuard): boolean => holdsIn(binding, guard) !== guard.held;
    if (cases.some(({ when }) => !when.some(differs))) continue;
    const known = traces.find(({ conditions }) => conditions.covers(binding));
    if (!known && traces.length >= MAX_TRACES) return cases[0].when.filter(differs);
    const found = known ?? traceAt(trace, binding);
    if (!known) traces.push(found);
    const isMet = [...found.conditions.requirements.values()].every((each) => holdsIn(binding, each));
    if ("error" in found || !isMet) refusals.add(found);
    else if (cases.push(caseOf(found, binding, fix)) > MAX_CASES) return cases[0].when.filter(differs);
  }
  return { cases, refusals: [...refusals] };
}

/** The cases of a function, given its trace for the example's sizes, which is the first. */
export function casesOf(first: Traced | Failed, trace: Trace): Cases {
  first.conditions.check(first.conditions.binding);
  if ("error" in first) throw first.error;
  const traces = [first];
  // The plans that `jit` would make come first, since they give its results to the bit.
  const exact = search(first, traces, trace, fixEvery);
  const found = Array.isArray(exact) ? search(first, traces, trace, fixLeast) : exact;
  if (!Array.isArray(found)) return found;
  const reason = found.slice(0, REASONS_SHOWN).map(textOf).join(" and ");
  throw new TraceError(
    `exportProgram: the function needs over ${MAX_CASES} plans, since it depends on whether ${reason}; ` +
      "narrow the limits of its Dims, or fix that size",
  );
}
