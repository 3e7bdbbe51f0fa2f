// Arithmetic with weft's meaning. The `arith` dialect leaves division by zero undefined, and makes poison of a long shift
// or a float that no integer holds, so such operands are replaced before the operation and not selected away after it.
import { type DType, dtypes, limits, type Scalar, vectorOf } from "@weft/dtype";
import type { AluOp, UOp } from "@weft/uop";
import { CompileError } from "../errors.js";
import { type Builder, listed, type Value } from "./builder.js";
import { typeOf, widthOf } from "./types.js";

type Table = { readonly [O in AluOp]?: string };

// biome-ignore format: a table
const FLOAT: Table = {
  NEG: "arith.negf", ADD: "arith.addf", SUB: "arith.subf", MUL: "arith.mulf", DIV: "arith.divf", MAX: "arith.maximumf",
  MIN: "arith.minimumf", SQRT: "math.sqrt", FLOOR: "math.floor", TRUNC: "math.trunc", ROUND: "math.roundeven",
};
// biome-ignore format: a table
const UNSIGNED: Table = {
  ADD: "arith.addi", SUB: "arith.subi", MUL: "arith.muli", AND: "arith.andi", OR: "arith.ori", XOR: "arith.xori",
  MAX: "arith.maxui", MIN: "arith.minui", IDIV: "arith.divui", MOD: "arith.remui", SHL: "arith.shli", SHR: "arith.shrui",
};
// biome-ignore format: a table
const SIGNED: Table = {
  MAX: "arith.maxsi", MIN: "arith.minsi", IDIV: "arith.divsi", MOD: "arith.remsi", SHR: "arith.shrsi",
};

/** The operations that are rendered. The transcendentals are left to weft's polynomials, so they are the same everywhere. */
// biome-ignore format: a table
export const RENDERED_OPS: readonly AluOp[] = [
  "NEG", "ABS", "NOT", "SQRT", "FLOOR", "TRUNC", "ROUND", "ADD", "SUB", "MUL", "DIV", "IDIV", "MOD", "MAX", "MIN",
  "AND", "OR", "XOR", "SHL", "SHR", "LT", "LE", "EQ", "NE", "WHERE", "MUL_ADD", "CAST", "BITCAST",
];

function nameOf(op: AluOp, dtype: DType): string {
  const { kind } = dtype;
  const own = kind === "bool" && op === "ADD" ? "OR" : op;
  const name = kind === "float" ? FLOAT[op] : ((kind === "signed" ? SIGNED[op] : undefined) ?? UNSIGNED[own]);
  if (!name) throw new CompileError(`mlirRenderer: cannot render ${op} of ${dtype}`);
  return name;
}

/** An operation that MLIR has as weft does. */
export const plain = (b: Builder, op: AluOp, first: Value, ...rest: (Value | Scalar)[]): Value =>
  b.same(nameOf(op, first.dtype), first, ...rest);

/** A comparison. Only NE holds for NaN. */
export function compare(b: Builder, op: "LT" | "LE" | "EQ" | "NE", left: Value, right: Value | Scalar): Value {
  const { kind, lanes } = left.dtype;
  const prefix = kind === "float" ? (op === "NE" ? "u" : "o") : op[0] !== "L" ? "" : kind === "signed" ? "s" : "u";
  const predicate = `arith.cmp${kind === "float" ? "f" : "i"} ${prefix}${op.toLowerCase()}`;
  const operands = listed([left, b.like(left, right)]);
  return b.op(vectorOf(dtypes.bool, lanes), `${predicate}, ${operands} : ${typeOf(left.dtype)}`);
}

/** `condition ? then : otherwise`, lane by lane if the condition is a vector. */
export function select(b: Builder, condition: Value, then: Value | Scalar, otherwise: Value): Value {
  const { dtype } = otherwise;
  const types = (condition.dtype.lanes > 1 ? [condition.dtype, dtype] : [dtype]).map(typeOf).join(", ");
  return b.op(dtype, `arith.select ${listed([condition, b.like(otherwise, then), otherwise])} : ${types}`);
}

const negate = (b: Builder, x: Value): Value =>
  x.dtype.kind === "float" ? plain(b, "NEG", x) : plain(b, "SUB", b.constant(x.dtype, 0), x);

/** Dividing by 1 gives just what weft wants of `x / 0`, `x % 0`, `MIN / -1` and `MIN % -1`. */
function safeDivisor(b: Builder, x: Value, y: Value): Value {
  const isZero = compare(b, "EQ", y, 0);
  if (x.dtype.kind !== "signed") return select(b, isZero, 1, y);
  const overflows = plain(b, "AND", compare(b, "EQ", x, limits(x.dtype).min), compare(b, "EQ", y, -1));
  return select(b, plain(b, "OR", isZero, overflows), 1, y);
}

function saturate(b: Builder, x: Value, to: DType): Value {
  const { min, max } = limits(to);
  // Both bounds are 0 or a power of two, which a float holds exactly.
  const isAbove = compare(b, "LT", b.constant(x.dtype, Number(min)), x);
  const bound = b.constant(x.dtype, Number(BigInt(max) + 1n));
  const fitting = select(b, plain(b, "AND", isAbove, compare(b, "LT", x, bound)), x, b.constant(x.dtype, 0));
  const whole = b.convert(to.kind === "signed" ? "arith.fptosi" : "arith.fptoui", fitting, to);
  const raised = to.kind === "signed" ? select(b, compare(b, "LE", x, Number(min)), min, whole) : whole;
  return select(b, compare(b, "LE", bound, x), max, raised);
}

/** A value in another type, as CAST defines it, or to or from `index`. */
export function cast(b: Builder, x: Value, to: DType): Value {
  const from = x.dtype;
  if (to.kind !== "bool" && typeOf(from) === typeOf(to)) return { name: x.name, dtype: to };
  if (to.kind === "bool") return from === to ? x : compare(b, "NE", x, 0);
  if (from.kind === "index" || to.kind === "index") return b.convert("arith.index_cast", x, to);
  const single = vectorOf(dtypes.float32, to.lanes);
  const hasHalf = from.element === dtypes.float16 || to.element === dtypes.float16;
  if (hasHalf && from !== single && to !== single) return cast(b, cast(b, x, single), to);
  const sign = from.kind === "signed" ? "si" : "ui";
  const widens = widthOf(to) > widthOf(from);
  if (from.kind === "float") {
    return to.kind === "float" ? b.convert(widens ? "arith.extf" : "arith.truncf", x, to) : saturate(b, x, to);
  }
  return b.convert(to.kind === "float" ? `arith.${sign}tofp` : widens ? `arith.ext${sign}` : "arith.trunci", x, to);
}

function bitcast(b: Builder, x: Value, to: DType): Value {
  if ((x.dtype.kind === "float") === (to.kind === "float")) return cast(b, x, to);
  // Which NaN an operation gives is not specified, and weft gives them all the same bits.
  const canonical = x.dtype.kind === "float" ? select(b, compare(b, "NE", x, x), Number.NaN, x) : x;
  return b.convert("arith.bitcast", canonical, to);
}

/** Writes an arithmetic node, given the values of its sources. */
export function arithmetic(b: Builder, op: AluOp, { dtype, src }: UOp, [x, y, z]: readonly Value[]): Value {
  const known = src[1]?.value;
  switch (op) {
    case "NEG":
      return negate(b, x);
    case "ABS":
      return dtype.kind === "unsigned" ? x : plain(b, "MAX", x, negate(b, x));
    case "NOT":
      return plain(b, "XOR", x, -1);
    case "IDIV":
    case "MOD":
      return plain(b, op, x, known !== undefined && (known > 0 || known < -1) ? y : safeDivisor(b, x, y));
    case "SHL":
    case "SHR": {
      const mask = dtype.bits - 1;
      return plain(b, op, x, known === undefined ? plain(b, "AND", y, mask) : BigInt(known) & BigInt(mask));
    }
    case "LT":
    case "LE":
    case "EQ":
    case "NE":
      return compare(b, op, x, y);
    case "WHERE":
      return select(b, x, y, z);
    case "MUL_ADD": {
      if (dtype.kind !== "float") return plain(b, "ADD", plain(b, "MUL", x, y), z);
      const fusible = (name: string, ...operands: Value[]): Value =>
        b.op(dtype, `${name} ${listed(operands)} fastmath<contract> : ${typeOf(dtype)}`);
      return fusible("arith.addf", fusible("arith.mulf", x, y), z);
    }
    case "CAST":
      return cast(b, x, dtype);
    case "BITCAST":
      return bitcast(b, x, dtype);
    default:
      return y ? plain(b, op, x, y) : plain(b, op, x);
  }
}
