// Operations that are right by themselves, and that a renderer may get wrong together: by leaving out parentheses, by
// leaving a result unwrapped or unrounded, or by a shortcut for a constant.
import type { Target } from "@weft/codegen";
import { type DType, dtypes, limits, type Scalar } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { arityOf, isComparison } from "@weft/uop/internal";
import { upTo } from "../case.js";
import { operandsOf, opsLike } from "../tables/formulas.js";
import type { Table } from "../tables/table.js";
import { distinct, edgesOf } from "../tables/values.js";

/** Columns a, b and c with up to `most` of the triples of some values. */
function triples(values: readonly Scalar[], most: number): Omit<Table, "rows"> {
  const all = values.length ** 3;
  const length = Math.min(most, all);
  const column = (digit: number) =>
    upTo(length, (i) => values[Math.floor(((i * 37) % all) / values.length ** digit) % values.length]);
  return { columns: { a: column(0), b: column(1), c: column(2) }, length };
}

/** Each operator inside each other, on either side, and beside constants that a compiler may fold or refuse. */
export function groupings(dtype: DType, { inexactFloats }: Target): Table {
  const [a, b, c] = operandsOf(dtype);
  const isFloat = dtype.kind === "float";
  const ops = opsLike(dtype, /^(NEG|NOT|ADD|SUB|MUL|I?DIV|MOD|AND|X?OR|SH[LR]|LT|EQ)$/);
  const around = (inner: UOp): UOp[] =>
    ops.flatMap((op) => (arityOf(op) === 1 ? [inner.alu(op)] : [inner.alu(op, c), c.alu(op, inner)]));
  // Languages write binary operators on uint32 as they do on int32.
  const inners = ops
    .filter((op) => dtype !== dtypes.uint32 || arityOf(op) === 1)
    .filter((op) => !isComparison(op) || dtype === dtypes.bool)
    .map((op) => (arityOf(op) === 1 ? a.alu(op) : a.alu(op, b)));
  const numbers = distinct(dtype, isFloat ? [-2] : [0, -1, 33]).map((value) => UOp.const(dtype, value));
  const large = isFloat ? (inexactFloats ? [] : [0.1, 4097, 3, 1 / 3, 1e8]) : [2 ** 31 - 1, -(2 ** 31), 0x12345679];
  return {
    rows: [...inners, a.lt(b).where(a, b), ...numbers].flatMap(around),
    ...triples(dtype === dtypes.bool ? [1, 0] : distinct(dtype, [12, -5, 2, ...large]), 64),
  };
}

/** Each binary operation with the constants for which it has a shortcut. */
function withConstants(x: UOp, { inexactFloats }: Target): UOp[] {
  const { dtype } = x;
  const constants = dtype.kind === "float" ? [...(inexactFloats ? [] : [0]), 1, 0.5, 3] : [0, -1, 4, dtype.bits + 1];
  const ops = opsLike(dtype, /^(ADD|MUL|I?DIV|MOD|FLOOR_...|SH[LR]|MAX|POW)$/);
  return distinct(dtype, constants).flatMap((value) => ops.map((op) => x.alu(op, UOp.const(dtype, value))));
}

const castsOf = (inner: UOp, types: readonly DType[]): UOp[] =>
  types.filter((to) => to !== inner.dtype).map((to) => inner.cast(to));

/** A GPU may keep more of a float than its type has, unless it is an integer that was made a float32. */
const isRoundedOn = ({ inexactFloats }: Target, { dtype, src: [first] }: UOp): boolean =>
  !inexactFloats || dtype.kind !== "float" || (dtype.bits >= 32 && first.dtype.kind !== "float");

/**
 * Each operation whose exact result may not fit its type, inside whatever would show the excess: a cast to any of
 * `types`, a comparison, a quotient or a shift.
 */
export function excesses(dtype: DType, types: readonly DType[], target: Target): Table {
  const [a, b, c] = operandsOf(dtype);
  const isFloat = dtype.kind === "float";
  const inners = opsLike(dtype, isFloat ? /^(ADD|SUB|MUL|DIV|SQRT)$/ : /^(NEG|ABS|NOT|ADD|SUB|MUL|IDIV|SHL|MUL_ADD)$/)
    .map((op) => a.alu(op, ...[b, c].slice(0, arityOf(op) - 1)))
    .filter((inner) => isRoundedOn(target, inner));
  const outers = opsLike(dtype, isFloat ? /^(SUB|LT)$/ : /^(LT|EQ|SHR|IDIV|MAX)$/);
  const { min, max } = limits(dtype);
  const values = isFloat ? [0.1, 3, 1 / 3, 1025, -5] : [2, -1, 1, min, max, 2 ** (dtype.bits - 1)];
  return {
    rows: inners.flatMap((inner) => [...castsOf(inner, types), ...outers.map((op) => inner.alu(op, c))]),
    ...triples(distinct(dtype, values), 125),
  };
}

/** Each two casts in a row, and each operation with a constant. */
export function shortcuts(dtype: DType, types: readonly DType[], target: Target): Table {
  const [a] = operandsOf(dtype);
  const middles = castsOf(a, types).filter((middle) => isRoundedOn(target, middle));
  const edges = edgesOf(dtype, target.inexactFloats);
  return {
    rows: [...middles.flatMap((middle) => castsOf(middle, types)), ...withConstants(a, target)],
    columns: { a: edges },
    length: edges.length,
  };
}
