// Sizes that depend on variables, as plain data, and their values.
import { convert, type DTypeName, dtypes, type Scalar } from "@weft/dtype";
import type { Launch } from "./launch.js";

const remainder = (a: number, b: number): number => (b === 0 ? 0 : a % b);
const floorMod = (a: number, b: number): number => remainder(remainder(a, b) + b, b);

/** The operations of sizes, on whole numbers, with a bool as 0 or 1. They mean what the UOps of those names do. */
export const SIZE_OPS = {
  ADD: (a: number, b: number) => a + b,
  SUB: (a: number, b: number) => a - b,
  MUL: (a: number, b: number) => a * b,
  NEG: (a: number) => -a,
  IDIV: (a: number, b: number) => (b === 0 ? a : (a - remainder(a, b)) / b),
  MOD: remainder,
  FLOOR_DIV: (a: number, b: number) => (b === 0 ? a : (a - floorMod(a, b)) / b),
  FLOOR_MOD: floorMod,
  MAX: (a: number, b: number) => Math.max(a, b),
  MIN: (a: number, b: number) => Math.min(a, b),
  LT: (a: number, b: number) => Number(a < b),
  LE: (a: number, b: number) => Number(a <= b),
  EQ: (a: number, b: number) => Number(a === b),
  NE: (a: number, b: number) => Number(a !== b),
  NOT: (a: number) => 1 - a,
  AND: (a: number, b: number) => a && b,
  OR: (a: number, b: number) => a || b,
  WHERE: (condition: number, a: number, b: number) => (condition ? a : b),
  CAST: (a: number) => a,
};

/** A number, or the value of the formula at some position in a list. */
export type SizeFormula = number | { readonly formula: number };

/** A variable with its limits, or an operation on formulas that come earlier in its list. */
export type Formula =
  | { readonly op: "VARIABLE"; readonly name: string; readonly min: number; readonly max: number }
  | { readonly op: keyof typeof SIZE_OPS; readonly operands: readonly SizeFormula[] };

/** The values of some variables, by name. */
export type Variables = Readonly<Record<string, Scalar>>;

function lookUp(name: string, variables: Variables): Scalar {
  if (!Object.hasOwn(variables, name)) throw new RangeError(`no value was given for the variable ${name}`);
  return variables[name];
}

/** Gives the value of each size in a list. A variable outside its limits is refused, since kernels assume them. */
export function sizesFor(formulas: readonly Formula[], variables: Variables): (size: SizeFormula) => number {
  const values: number[] = [];
  const valueAt = (size: SizeFormula | undefined): number =>
    typeof size === "object" ? values[size.formula] : (size ?? 0);
  for (const formula of formulas) {
    if (formula.op === "VARIABLE") {
      const { name, min, max } = formula;
      const given = Number(lookUp(name, variables));
      if (given < min || given > max) throw new RangeError(`${name} is ${given}, but must be from ${min} to ${max}`);
      values.push(given);
    } else {
      const [a, b, c] = formula.operands;
      // Adding 0 makes -0 a plain 0.
      values.push(SIZE_OPS[formula.op](valueAt(a), valueAt(b), valueAt(c)) + 0);
    }
  }
  return valueAt;
}

/** How to work out the numbers of a launch of one program. */
export interface LaunchFormulas {
  readonly formulas: readonly Formula[];
  /** Each of the program's scalars is a variable, or one word of it, in the scalar's own type. */
  readonly scalars: readonly {
    readonly variable: string;
    readonly from: DTypeName;
    readonly to: DTypeName;
    readonly isHigh: boolean;
  }[];
  readonly locals: readonly SizeFormula[];
  readonly grid: readonly SizeFormula[];
  readonly work: SizeFormula;
}

/** The part of a launch that does not depend on the device. */
export type Geometry = Omit<Launch, "kernel" | "buffers">;

/** The scalars and sizes of one launch. */
export function geometryFor({ formulas, scalars, locals, grid, work }: LaunchFormulas, variables: Variables): Geometry {
  const sizeOf = sizesFor(formulas, variables);
  return {
    scalars: scalars.map(({ variable, from, to, isHigh }) => {
      const value = convert(dtypes[from], lookUp(variable, variables));
      return convert(dtypes[to], isHigh ? BigInt(value) >> 32n : value);
    }),
    locals: locals.map(sizeOf),
    grid: grid.map(sizeOf),
    work: sizeOf(work),
  };
}
