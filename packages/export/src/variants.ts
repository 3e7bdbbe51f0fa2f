// `jit` traces or plans again when a call's sizes are of a new kind: one is 0, or a branch on sizes goes the other way.
// An exported program cannot, so the sizes within the limits are searched for every kind beforehand.
import { type Dim, TraceError } from "@weft/tensor";
import { Binding, dimsOf, holdsIn, type SizeGuard, writeRecipe } from "@weft/tensor/internal";
import { postorder } from "@weft/uop/internal";
import { textOf } from "./sizes.js";
import type { Traced } from "./tracer.js";

/** A trace, for the calls in which some conditions come out the same. */
export interface Case {
  readonly traced: Traced;
  readonly when: readonly SizeGuard[];
  /** The Dims that its plan has as numbers, since no kernel is written for an empty tensor. */
  readonly fixed: Binding;
}

const MAX_CASES = 16;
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

function caseOf(traced: Traced, binding: Binding): Case {
  const sizes = sizesThatMayVanish(traced);
  const zeros = sizes.filter((size) => binding.numberOf(size) === 0);
  const fixed = binding.only(zeros);
  const equals = (a: Dim, b: number, held: boolean): SizeGuard => ({ a, relation: "==", b, held });
  const when = [
    ...traced.recording.trace.conditions.guards,
    ...[...fixed.dims.values()].map((dim) => equals(dim, binding.numberOf(dim), true)),
    ...sizes.filter((size) => !zeros.includes(size)).map((size) => equals(size, 0, false)),
  ];
  return { traced, fixed, when: [...new Map(when.map((guard) => [textOf(guard), guard])).values()] };
}

function traceAt(trace: (binding: Binding) => Traced, binding: Binding): Traced {
  try {
    return trace(binding);
  } catch (cause) {
    const message = binding.explain(`exportProgram: the function fails within the limits of its Dims: ${cause}`);
    throw new TraceError(message, { cause });
  }
}

/** The cases of a function, given its trace for the example's sizes, which is the first. */
export function casesOf(first: Traced, example: Binding, trace: (binding: Binding) => Traced): Case[] {
  first.recording.trace.conditions.check(example);
  const traces = [first];
  const cases = [caseOf(first, example)];
  if (cases[0].when.length === 0) return cases;
  for (const values of combinations(example)) {
    const binding = new Binding(example.dims, values);
    const differs = (guard: SizeGuard): boolean => holdsIn(binding, guard) !== guard.held;
    if (cases.some(({ when }) => !when.some(differs))) continue;
    const known = traces.find(({ recording }) => recording.trace.conditions.covers(binding));
    if (traces.length >= MAX_CASES || cases.length >= MAX_CASES) {
      const reason = cases[0].when.filter(differs).map(textOf).join(" and ");
      throw new TraceError(
        `exportProgram: the function needs over ${MAX_CASES} plans, since it depends on whether ${reason}; ` +
          "narrow the limits of its Dims, or fix that size",
      );
    }
    const traced = known ?? traceAt(trace, binding);
    if (!known) traces.push(traced);
    const { requirements } = traced.recording.trace.conditions;
    if ([...requirements.values()].every((each) => holdsIn(binding, each))) cases.push(caseOf(traced, binding));
  }
  return cases;
}
