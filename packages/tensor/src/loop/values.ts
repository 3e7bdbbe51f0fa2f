// A loop as values of the lazy graph. Its body is a graph of traced values. The part of that which is the same in every
// iteration joins the graph around the loop, and the rest is written down as a recipe.
import { DeviceError } from "@weft/codegen";
import { convert, dtypes } from "@weft/dtype";
import { postorder } from "@weft/uop/internal";
import type { SizeLike, Sizes } from "../dim/dim.js";
import { graphShape } from "../dim/shape.js";
import { type Inputs, splice } from "../jit/function.js";
import { flagSteps } from "../lazy/faults.js";
import { derive } from "../lazy/realize.js";
import { isInput, type Line, recipeOf } from "../lazy/recipe.js";
import { type Lazy, type Origin, Value } from "../lazy/value.js";

/** A value that each iteration hands to the next. `input` stands for it in the body. */
export interface Carried {
  readonly input: Value;
  readonly first: Value;
  readonly next: Value;
}

/** A value of which each iteration sees one row, as `input`. That need not be a placeholder. */
export interface Sliced {
  readonly input: Value;
  readonly whole: Value;
}

/** A loop and its traced body. */
export interface Loop {
  /** The function that the user called. */
  readonly name: string;
  readonly carries: readonly Carried[];
  /** The first gives the number of iterations. A loop with a condition has none. */
  readonly slices: readonly Sliced[];
  /** The value outside for each other placeholder of the body. */
  readonly captures: Inputs;
  /** What each iteration adds, as one row, to a result. */
  readonly rows: readonly Value[];
  /** Whether it goes through the rows from the last to the first. */
  readonly isReversed: boolean;
  /** The position of a carry, one bool, that must be true for an iteration to begin. */
  readonly condition?: number;
}

/** A value that is made from others, with the device and by default the dtype of the first. */
export const made = (origin: Origin, sources: readonly Value[], dtype = sources[0].dtype): Value =>
  derive(sources[0].device, dtype, origin, sources);

/** The elements in another shape. */
export const inShape = (value: Value, sizes: Sizes): Value =>
  made({ op: "RESHAPE", arg: { shape: graphShape(sizes) } }, [value]);

/** Zeros, which take no memory. */
export function zerosLike({ device, dtype, sizes }: Pick<Value, "device" | "dtype" | "sizes">): Value {
  const zero = derive(device, dtype, { op: "CONST", arg: convert(dtype, 0) }, []);
  const ones = sizes.map(() => 1);
  return made({ op: "EXPAND", arg: { shape: graphShape(sizes) } }, [inShape(zero, ones)]);
}

/** The values of a body that differ from one iteration to the next, but for its inputs, each after its sources. */
export function variantValues(inputs: readonly Value[], outputs: readonly Value[]): Value[] {
  const given = new Set(inputs);
  const variant = new Set<Value>();
  for (const value of postorder(outputs, (each) => (given.has(each) || !each.traced ? [] : each.sources))) {
    if (!given.has(value) && value.sources.some((source) => given.has(source) || variant.has(source)))
      variant.add(value);
  }
  return [...variant];
}

const isSet = (report: Value): Value =>
  flagSteps(report.dtype, report.shape).reduce((source, [origin, dtype]) => made(origin, [source], dtype), report);

/** A carry for a check's report, which keeps the first that is set. */
function carriedReport({ sources: [, report] }: Value): Carried {
  const input = Value.placeholder(report);
  const next = made({ op: "WHERE", arg: undefined }, [isSet(input), input, report], report.dtype);
  return { input, first: zerosLike(report), next };
}

/** A carry like a bool, which starts true and stays as it is. */
function carriedTruth(like: Value): Carried {
  const input = Value.placeholder(like);
  return { input, first: made({ op: "NOT", arg: undefined }, [zerosLike(like)]), next: input };
}

// What follows from a failure might never end a loop, so its condition is false once anything has failed.

/** A condition, unless one of the body's reports is set. */
const unlessReported = (holds: Value, report: Value): Value =>
  made({ op: "AND", arg: undefined }, [holds, made({ op: "NOT", arg: undefined }, [isSet(report)])]);

/** A condition, unless one of the loop's sources has failed. */
function unlessFailed(holds: Value, sources: readonly Value[]): Value {
  const suspects = sources.filter(({ isSuspect }) => isSuspect);
  if (suspects.length === 0) return holds;
  const nothing = derive(holds.device, dtypes.int32, { op: "IOTA", arg: { size: 0 } }, []);
  const verdict = made({ op: "DEPEND", arg: undefined }, [nothing, ...suspects]);
  const cautious = made({ op: "FALLBACK", arg: undefined }, [holds, zerosLike(holds), verdict]);
  // A fallback hides a failure, and one of the condition itself must still fail the loop.
  return made({ op: "AND", arg: undefined }, [holds, cautious]);
}

/** A bool that says whether a loop has a first iteration, unless it surely has. */
function entryOf({ carries, slices, condition }: Loop, count: SizeLike | undefined): Value | undefined {
  if (condition !== undefined) return carries[condition].first;
  if (typeof count !== "object" || count.min > 0) return undefined;
  return isSet(derive(slices[0].whole.device, dtypes.int32, { op: "SIZE", arg: count }, []));
}

/** Work that is the same in every iteration, as values before the loop. Its checks pass if the loop is never entered. */
function hoisted(invariants: readonly Value[], captures: Inputs, entry: () => Value | undefined): Value[] {
  const isOfBody = (value: Value): boolean => value.traced && !captures.has(value);
  const inputs = new Map(captures);
  for (const value of postorder(invariants, (each) => (isOfBody(each) ? each.sources : []))) {
    if (!isOfBody(value) || !value.isLazy("CHECK")) continue;
    const isEntered = entry();
    if (!isEntered) break;
    const [result, report] = splice(value.sources, inputs);
    const gated = made({ op: "WHERE", arg: undefined }, [isEntered, report, zerosLike(report)], report.dtype);
    inputs.set(value, made({ ...value.origin }, [result, gated]));
  }
  return splice(invariants, inputs);
}

/** Whether a value may be the fallback that `unlessFailed` made for a loop within a body. */
const isInnerGuard = (value: Value): boolean =>
  value.isLazy("FALLBACK") && value.dtype === dtypes.bool && value.sizes.length === 0;

/** What such a guard is within its body, which has the reports of `checks` and knows whether all `wasSound` before. */
function innerGuard({ sources: [holds, , verdict] }: Value, checks: readonly Value[], wasSound: Value): Value {
  const earlier = new Set(postorder([verdict], (each) => (each.traced ? each.sources : [])));
  const reports = checks.filter((check) => earlier.has(check)).map(({ sources }) => sources[1]);
  return reports.reduce(unlessReported, made({ op: "AND", arg: undefined }, [holds, wasSound]));
}

/** A failure in any iteration fails the whole loop, so within the body only a loop needs to know of one. */
const isAboutFailure = ({ origin }: Value): boolean =>
  origin?.op === "CHECK" || origin?.op === "DEPEND" || origin?.op === "FALLBACK" || origin?.op === "TRUST";

/** The lines of a body, and the values that it captures. Those are its last inputs. */
function writeBody(inputs: readonly Value[], outputs: readonly Value[], guards: ReadonlyMap<Value, Value>) {
  const variant = new Set(variantValues(inputs, [...outputs, ...guards.values()]));
  const plain = (value: Value): Value =>
    guards.get(value) ?? (variant.has(value) && isAboutFailure(value) ? plain(value.sources[0]) : value);
  const needed = postorder(outputs.map(plain), (value) => (variant.has(value) ? value.sources.map(plain) : []));
  const captured = needed.filter((value) => !variant.has(value) && !inputs.includes(value));
  const values = [...inputs, ...captured, ...needed.filter((value) => variant.has(value))];
  const numbers = new Map(values.map((value, number) => [value, number]));
  const numberOf = (value: Value): number => numbers.get(plain(value)) ?? -1;
  const lines = values.map((value): Line => {
    const { origin, dtype, shape, sources, madeBy } = value;
    if (!variant.has(value)) return { origin: undefined, dtype, shape, sources: [], madeBy: undefined };
    return { origin, dtype, shape, sources: sources.map(numberOf), madeBy };
  });
  return { body: recipeOf(lines, outputs.map(numberOf), []), captured };
}

function repeated(loop: Loop, count: SizeLike | undefined, rows: readonly Value[], variant: readonly Value[]): Value[] {
  const { name, captures, isReversed, condition } = loop;
  const checks = variant.filter((value): value is Lazy<"CHECK"> => value.isLazy("CHECK"));
  const reports = checks.map(carriedReport);
  const carries = [...loop.carries, ...reports];
  const inner = variant.filter(isInnerGuard);
  // The carry that is false once anything has failed. A scan has one only for the loops within it.
  const sound = condition ?? (inner.length > 0 ? carries.push(carriedTruth(inner[0])) - 1 : undefined);
  const guards = new Map<Value, Value>();
  if (sound !== undefined) {
    const { input, first, next } = carries[sound];
    const failures = reports.filter((_, i) => !checks[i].origin.isLog).map((report) => report.next);
    carries[sound] = { input, first, next: failures.reduce(unlessReported, next) };
    const fallible = checks.filter(({ origin }) => !origin.isLog);
    for (const guard of inner) guards.set(guard, innerGuard(guard, fallible, input));
  }
  const outputs = [...carries.map(({ next }) => next), ...rows];
  const used = new Set([...outputs, ...variant.flatMap(({ sources }) => sources)]);
  const slices = loop.slices.filter(({ input }, i) => i === 0 || used.has(input));
  const inputs = [...carries, ...slices].map(({ input }) => input);
  const { body, captured } = writeBody(inputs, outputs, guards);
  const sources = [
    ...carries.map(({ first }) => first),
    ...slices.map(({ whole }) => whole),
    ...hoisted(captured, captures, () => entryOf(loop, count)),
  ];
  if (sound !== undefined) sources[sound] = unlessFailed(sources[sound], sources);
  const arg = { body, carries: carries.length, slices: slices.length, isReversed, condition };
  const iterate = made({ op: "ITERATE", arg }, sources, dtypes.void);
  const resultOf = (from: Value, position: number): Value => {
    const { device, dtype, sizes } = carries[position]?.first ?? outputs[position];
    const form = zerosLike({ device, dtype, sizes: position < carries.length ? sizes : [count ?? 0, ...sizes] });
    return Object.assign(made({ op: "OUTPUT", arg: position }, [from, form], dtype), { madeBy: name });
  };
  const done = checks.reduce(
    (from: Value, { origin }, i) => made({ ...origin }, [from, resultOf(iterate, loop.carries.length + i)]),
    iterate,
  );
  return [...loop.carries.keys(), ...rows.map((_, i) => carries.length + i)].map((position) =>
    resultOf(done, position),
  );
}

/** The last carries and the stacked rows of a loop that goes round once or never, and so needs no loop. */
function unrolled({ carries, slices, captures }: Loop, count: 0 | 1, rows: readonly Value[]): Value[] {
  if (count === 0) {
    const empty = rows.map(({ device, dtype, sizes }) => zerosLike({ device, dtype, sizes: [0, ...sizes] }));
    return [...carries.map(({ first }) => first), ...empty];
  }
  const given = new Map([
    ...captures,
    ...carries.map(({ input, first }) => [input, first] as const),
    ...slices.map(({ input, whole }) => [input, inShape(whole, input.sizes)] as const),
  ]);
  const results = splice([...carries.map(({ next }) => next), ...rows], given);
  return results.map((value, i) => (i < carries.length ? value : inShape(value, [1, ...value.sizes])));
}

/** Hands `finish` the last carries of a loop, and then its rows, stacked. It is to hold those that it wants. */
export function withResults<Result>(loop: Loop, finish: (values: Value[]) => Result): Result {
  const { name, carries, slices, rows } = loop;
  const inputs = [...carries, ...slices].map(({ input }) => input);
  const variant = variantValues(inputs, [...carries.map(({ next }) => next), ...rows]);
  if (variant.some(isInput)) {
    throw new DeviceError(`${name}: the body moves a tensor to another device; move it before or after the loop`);
  }
  const count = slices[0]?.whole.sizes[0];
  // Rows that are in a tensor already, or that differ only in shape, are not stacked again.
  const stacked = new Map(slices.map(({ input, whole }) => [input, whole]));
  const baseOf = (row: Value): Value => (!stacked.has(row) && row.isLazy("RESHAPE") ? baseOf(row.sources[0]) : row);
  const own = [...new Set(rows.map(baseOf))].filter((row) => !stacked.has(row));
  const results = count === 0 || count === 1 ? unrolled(loop, count, own) : repeated(loop, count, own, variant);
  const wholes = new Map([...stacked, ...own.map((row, i) => [row, results[carries.length + i]] as const)]);
  const wholeOf = (row: Value): Value => inShape(wholes.get(baseOf(row)) ?? row, [count ?? 0, ...row.sizes]);
  const values = [...results.slice(0, carries.length), ...rows.map(wholeOf)].map((value) => value.retain());
  try {
    return finish(values);
  } finally {
    for (const value of values) value.release();
  }
}
