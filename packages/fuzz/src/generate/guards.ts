// What a rule's guard lets through, found by asking it. A rule that is wrong for one constant of a few, or only near
// the largest number that its guard allows, is right on nearly every random input.
import { convert, type DType, limits, type Scalar } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { fromOrdinal, ordinal } from "../ordinal.js";

/** Whether the rule gives a result for an input. */
export type Fires = (input: UOp) => boolean;

type Variable = UOp<"VARIABLE">;

/** A constant of an input, and every whole value that was found to pass the guard in its place. */
export interface Confined {
  readonly constant: UOp;
  readonly values: readonly bigint[];
}

/** How many values in a row must fail before the search goes no further that way. */
const GAP = 32;

const replaced = (input: UOp, from: UOp, to: UOp): UOp => input.substitute(new Map([[from, to]]));

const variablesOf = (input: UOp): Variable[] =>
  input.toposort().filter((node): node is Variable => node.is("VARIABLE") && node.dtype.kind !== "bool");

const limited = ({ dtype, arg }: Variable, min: Scalar, max: Scalar): Variable =>
  UOp.of("VARIABLE", dtype, [], { ...arg, min, max });

/** The input with each variable from 0 to 1 where the guard allows, so that limits rule out no constant. */
export function narrowest(input: UOp, fires: Fires): UOp {
  return variablesOf(input).reduce((current, variable) => {
    const narrow = replaced(
      current,
      variable,
      limited(variable, convert(variable.dtype, 0), convert(variable.dtype, 1)),
    );
    return fires(narrow) ? narrow : current;
  }, input);
}

/** The value farthest from `from`, towards `to`, that passes. `from` does, and so do all up to the result. */
function farthest(dtype: DType, from: Scalar, to: Scalar, passes: (value: Scalar) => boolean): Scalar {
  if (from === to || passes(to)) return to;
  let [good, bad] = [ordinal(dtype, from), ordinal(dtype, to)];
  // Most limits are at once where they start, as at 0, which saves the bisection.
  let next = good + (bad > good ? 1n : -1n);
  while (next !== good && next !== bad) {
    if (passes(fromOrdinal(dtype, next))) good = next;
    else bad = next;
    next = (good + bad) / 2n;
  }
  return fromOrdinal(dtype, good);
}

/** The input with the limits of each variable as far apart as the guard allows. */
export function widest(input: UOp, fires: Fires): UOp {
  return variablesOf(input).reduce((current, variable) => {
    const { dtype, arg } = variable;
    const whole = dtype.kind === "float" ? { min: -Infinity, max: Infinity } : limits(dtype);
    const within = (min: Scalar, max: Scalar): UOp => replaced(current, variable, limited(variable, min, max));
    const max = farthest(dtype, arg.max, whole.max, (value) => fires(within(arg.min, value)));
    const min = farthest(dtype, arg.min, whole.min, (value) => fires(within(value, max)));
    return within(min, max);
  }, input);
}

/** The input with whole values for some of its constants. */
export const withConstants = (input: UOp, values: readonly (readonly [UOp, bigint])[]): UOp =>
  input.substitute(new Map(values.map(([constant, value]) => [constant, UOp.const(constant.dtype, value)])));

function has(dtype: DType, value: bigint): boolean {
  if (dtype.kind !== "float") return value >= limits(dtype).min && value <= limits(dtype).max;
  const held = Number(convert(dtype, value));
  return Number.isFinite(held) && BigInt(held) === value;
}

/**
 * The whole values that pass in the place of a constant, or undefined if there are more than `most`. The search goes
 * outward from its own value, from the hints and from the powers of two.
 */
function valuesFor(input: UOp, constant: UOp, fires: Fires, hints: readonly Scalar[], most: number) {
  const { element } = constant.dtype;
  const known = new Map<bigint, boolean>();
  const values: bigint[] = [];
  const passes = (value: bigint): boolean => {
    if (!known.has(value)) {
      known.set(value, has(element, value) && fires(withConstants(input, [[constant, value]])));
      if (known.get(value)) values.push(value);
    }
    return known.get(value) === true;
  };
  // Numbers of no interest to any guard. If both pass, so do too many others.
  const [some, other] = element.bits === 16 ? [1504n, 23456n] : [1_000_003n, 12_345_678n];
  if ([1n, -1n].some((sign) => passes(sign * some) && passes(sign * other))) return undefined;

  const powers = Array.from({ length: element.bits || 53 }, (_, exponent) => 1n << BigInt(exponent));
  const whole = [constant.value ?? 0, ...hints].flatMap((each) => (Number.isInteger(Number(each)) ? BigInt(each) : []));
  for (const start of [...whole, ...powers].flatMap((each) => [each, -each])) {
    for (const step of [1n, -1n]) {
      let left = 2;
      for (let value = start; left > 0 && values.length <= most; value += step) left = passes(value) ? GAP : left - 1;
    }
  }
  return values.length > most ? undefined : values.sort((a, b) => (a < b ? -1 : 1));
}

/** Those of some constants of an input that the guard confines to at most `most` values. */
export function confinedIn(
  input: UOp,
  constants: readonly UOp[],
  fires: Fires,
  hints: readonly Scalar[],
  most: number,
): Confined[] {
  const found = constants.flatMap((constant) => {
    const values = valuesFor(input, constant, fires, hints, most);
    return values?.length ? { constant, values } : [];
  });
  // Where the guard ties two together, as in `a + b < 32`, each has most room with the other at an end.
  return found.map(({ constant, values }) => {
    const others = found.filter((other) => other.constant !== constant);
    const ends = others.flatMap((other) =>
      [other.values[0], other.values[other.values.length - 1]].map((end) =>
        withConstants(input, [[other.constant, end]]),
      ),
    );
    const more = ends.flatMap((end) => valuesFor(end, constant, fires, hints, most) ?? []);
    return { constant, values: [...new Set([...values, ...more])].sort((a, b) => (a < b ? -1 : 1)) };
  });
}

/** The input at every combination of the values, or at each value by itself if there are more than `most` of those. */
export function combinationsOf(input: UOp, confined: readonly Confined[], most: number): UOp[] {
  const axes = confined.map(({ constant, values }) => values.map((value) => [constant, value] as const));
  const count = axes.reduce((product, { length }) => product * length, 1);
  const choices =
    count > most
      ? axes.flat().map((choice) => [choice])
      : axes.reduce<(readonly [UOp, bigint])[][]>(
          (heads, axis) => heads.flatMap((head) => axis.map((choice) => [...head, choice])),
          [[]],
        );
  return choices.map((choice) => withConstants(input, choice));
}
