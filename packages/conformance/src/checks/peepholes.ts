// What a renderer with peepholes may get wrong: algebra that holds only for real numbers, and constants that it encodes
// in fewer bits.
import type { Target } from "@weft/codegen";
import { type DType, limits } from "@weft/dtype";
import type { UOp } from "@weft/uop";
import { upTo } from "../case.js";
import { operandsOf, opsLike } from "../tables/formulas.js";
import type { Table } from "../tables/table.js";
import { distinct } from "../tables/values.js";

/** The least numbers that a signed immediate of 8, 16 and 32 bits cannot hold. */
export const PAST_IMMEDIATES: readonly number[] = [2 ** 7, 2 ** 15, 2 ** 31];

/** Formulas that look like simpler ones, and differ from those on NaN or -0, or where a result wraps or rounds. */
function lookalikes(a: UOp, b: UOp): UOp[] {
  const { dtype } = a;
  const quotient = dtype.kind === "float" ? "DIV" : "IDIV";
  const zero = a.constLike(0);
  return [
    ...opsLike(dtype, /^(SUB|I?DIV|LE|EQ|NE)$/).map((op) => a.alu(op, a)),
    ...opsLike(dtype, /^(SUB|I?DIV)$/).map((op) => zero.alu(op, a)),
    ...[a.lt(b), a.le(b)].flatMap((less) => [less.not(), less.xor(true), less.where(a, b), less.where(b, a)]),
    a.lt(b).where(a, zero),
    a.lt(0).where(a.neg(), a),
    a.add(b).sub(b),
    a.add(b).lt(a),
    a.lt(a.add(1)),
    a.add(1).lt(3),
    a.mul(b).alu(quotient, b),
    a.mul(2).alu(quotient, 2),
  ];
}

const ofFloats = (a: UOp): UOp[] => [a.add(3).add(-3), a.mul(3).mul(0.1), a.mul(a).sqrt(), a.sqrt().mul(a.sqrt())];

function ofIntegers(a: UOp): UOp[] {
  const constants = distinct(a.dtype, [...PAST_IMMEDIATES, limits(a.dtype).max]);
  const ops = opsLike(a.dtype, /^(ADD|AND|LT)$/);
  return [a.shl(3).shr(3), ...constants.flatMap((value) => ops.map((op) => a.alu(op, value)))];
}

/** Those formulas on every pair of a few values. A GPU's compiler may do such algebra on floats, so it is spared them. */
export function peepholes(dtype: DType, { inexactFloats }: Target): Table {
  const [a, b] = operandsOf(dtype);
  const isFloat = dtype.kind === "float";
  if (dtype.kind === "bool" || (isFloat && inexactFloats)) return { rows: [], columns: {}, length: 0 };
  const { min, max } = limits(dtype);
  const edges = isFloat ? [0.1, -5, 2 ** -100, -0, Number.NaN, Infinity] : [-1, 200, 2 ** (dtype.bits - 2), min];
  const values = distinct(dtype, [2, 0, max, ...edges]);
  const count = values.length;
  const column = (place: number) => upTo(count ** 2, (i) => values[Math.floor(i / count ** place) % count]);
  return {
    rows: [...lookalikes(a, b), ...(isFloat ? ofFloats(a) : ofIntegers(a))],
    columns: { a: column(1), b: column(0) },
    length: count ** 2,
  };
}
