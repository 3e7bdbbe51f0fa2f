// 64-bit integers on a target that lacks them. Rules move arithmetic to the two uint32 words of each value, and keep
// each node's type. They leave what works on whole words, which `lowerToWords` does on pairs: AND, OR, XOR, WHERE,
// shifts by 32, and CAST to and from uint32. They also leave IDIV of uint64, which is too long for an expression.
import { type DType, dtypes, limits } from "@weft/dtype";
import { type Rule, rule, UOp, UPat } from "@weft/uop";
import type { Statement } from "../program.js";
import { arithmeticRules } from "./arithmetic.js";
import { doubleOfWords, wordsOfDouble } from "./double.js";
import { flooringRules } from "./flooring.js";

const low = (x: UOp): UOp => x.cast(dtypes.uint32);
const high = (x: UOp): UOp => low(x.shr(32));
const join = (dtype: DType, lower: UOp, upper: UOp): UOp => lower.cast(dtype).or(upper.cast(dtype).shl(32));

/** A uint32 shifted right, with its sign if it is the high word of a signed type. */
const shiftDown = (word: UOp, count: UOp | number, { kind }: DType): UOp =>
  kind === "signed"
    ? low(word.cast(dtypes.int32).shr(typeof count === "number" ? count : count.cast(dtypes.int32)))
    : word.shr(count);

/** The word above this one, were the type longer. */
export const extension = (word: UOp, dtype: DType): UOp =>
  dtype.kind === "signed" ? shiftDown(word, 31, dtype) : UOp.const(word.dtype, 0);

const isNegative = (x: UOp): UOp => high(x).cast(dtypes.int32).lt(0);
const magnitude = (x: UOp): UOp => isNegative(x).where(x.neg(), x).cast(dtypes.uint64);

function add(x: UOp, y: UOp): UOp {
  const sum = low(x).add(low(y));
  const carry = low(sum.lt(low(x)));
  return join(x.dtype, sum, high(x).add(high(y)).add(carry));
}

function subtract(x: UOp, y: UOp): UOp {
  const borrow = low(low(x).lt(low(y)));
  return join(x.dtype, low(x).sub(low(y)), high(x).sub(high(y)).sub(borrow));
}

function multiply(x: UOp, y: UOp): UOp {
  const [a, b] = [low(x), low(y)];
  // The high word of `a * b`, from products of 16-bit halves. No sum here passes 2^32.
  const [a0, a1, b0, b1] = [a.and(0xffff), a.shr(16), b.and(0xffff), b.shr(16)];
  const first = a1.mul(b0).add(a0.mul(b0).shr(16));
  const second = a0.mul(b1).add(first.and(0xffff));
  const carried = a1.mul(b1).add(first.shr(16)).add(second.shr(16));
  return join(x.dtype, a.mul(b), carried.add(a.mul(high(y))).add(high(x).mul(b)));
}

function less(x: UOp, y: UOp): UOp {
  const word = x.dtype.kind === "signed" ? dtypes.int32 : dtypes.uint32;
  const [a, b] = [high(x).cast(word), high(y).cast(word)];
  return a.lt(b).or(a.eq(b).and(low(x).lt(low(y))));
}

// The bits that cross between the words move by 1 and then by 31 - count, since a shift by 32 would be one by 0.
function shift({ op, dtype, src: [x, y] }: UOp): UOp | undefined {
  if (Number(y.value) === 32) return undefined;
  const [count, isShort] = [low(y).and(31), low(y).and(32).eq(0)];
  if (op === "SHL") {
    const [lower, crossing] = [low(x).shl(count), low(x).shr(1).shr(count.xor(31))];
    return join(dtype, isShort.where(lower, 0), isShort.where(high(x).shl(count).or(crossing), lower));
  }
  const [upper, crossing] = [shiftDown(high(x), count, dtype), high(x).shl(1).shl(count.xor(31))];
  const lower = isShort.where(low(x).shr(count).or(crossing), upper);
  return join(dtype, lower, isShort.where(upper, extension(high(x), dtype)));
}

/** The sum of two exact floats, so that it rounds once. */
function toFloat(x: UOp, float: DType): UOp {
  if (x.dtype.kind === "signed") {
    const size = toFloat(magnitude(x), float);
    return isNegative(x).where(size.neg(), size);
  }
  const sum = (upper: UOp, lower: UOp, scale: number): UOp => upper.cast(float).mul(scale).add(lower.cast(float));
  if (float.bits === 64) return sum(high(x), low(x), 2 ** 32);
  // Two float32 hold 48 bits. Of a longer number, the last 16 matter only in whether any is set.
  const isShort = high(x).lt(2 ** 16);
  const kept = isShort.where(x, x.shr(16).or(low(x).and(0xffff).ne(0).cast(x.dtype)));
  const rounded = sum(low(kept.shr(24)), low(kept).and(0xffffff), 2 ** 24);
  return isShort.where(rounded, rounded.mul(2 ** 16));
}

function fromFloat(x: UOp, dtype: DType): UOp {
  const [isSigned, { min, max }] = [dtype.kind === "signed", limits(dtype)];
  const size = isSigned ? x.abs() : x;
  const upper = low(size.mul(2 ** -32));
  const whole = join(dtype, low(size.sub(upper.cast(x.dtype).mul(2 ** 32))), upper);
  const signed = isSigned ? x.lt(0).where(whole.neg(), whole) : whole;
  const end = UOp.const(x.dtype, isSigned ? 2 ** 63 : 2 ** 64);
  return end.le(size).where(x.lt(0).where(min, UOp.const(whole.dtype, max)), signed);
}

function converted(x: UOp, to: DType): UOp | undefined {
  const from = x.dtype.element;
  if ([from, to].some((type) => type === dtypes.uint32 || type.kind === "index")) return undefined;
  const floatFor = ({ bits }: DType): DType => (bits === 64 ? dtypes.float64 : dtypes.float32);
  if (from.kind === "float") return fromFloat(x.cast(floatFor(from)), to);
  if (to.kind === "float") return toFloat(x, floatFor(to)).cast(to);
  if (to.kind === "bool") return x.ne(0);
  return to.bits < 64 ? low(x).cast(to) : join(to, low(x), from.bits < 64 ? extension(low(x), from) : high(x));
}

/** Exact rules for one 64-bit integer type. */
export function wideRules(dtype: DType): Rule[] {
  const [x, y] = [UPat.var("x", dtype), UPat.var("y")];
  const integer = UPat.var("y", dtype === dtypes.int64 ? dtypes.uint64 : dtypes.int64);
  const double = UPat.var("y", dtypes.float64);
  const own = [
    rule(`${dtype}-add`, x.add(y), ({ x, y }) => add(x, y)),
    rule(`${dtype}-subtract`, x.sub(y), ({ x, y }) => subtract(x, y)),
    rule(`${dtype}-negate`, x.neg(), ({ x }) => subtract(UOp.const(x.dtype, 0), x)),
    rule(`${dtype}-multiply`, x.mul(y), ({ x, y }) => multiply(x, y)),
    rule(`${dtype}-less`, x.lt(y), ({ x, y }) => less(x, y)),
    rule(`${dtype}-equal`, x.eq(y), ({ x, y }) =>
      low(x.xor(y))
        .or(high(x.xor(y)))
        .eq(0),
    ),
    rule(`${dtype}-shift`, UPat.op(["SHL", "SHR"], { name: "node", dtype }), ({ node }) => shift(node)),
    rule(`${dtype}-cast-from`, x.cast().named("node"), ({ node, x }) => converted(x, node.dtype.element)),
    rule(`${dtype}-cast-to`, y.cast(dtype), ({ y }) => converted(y, dtype)),
    rule(`${dtype}-as-bits`, x.bitcast(integer.dtypes).named("node"), ({ node, x }) => x.cast(node.dtype)),
    rule(`${dtype}-from-bits`, integer.bitcast(dtype), ({ y }) => y.cast(dtype)),
    rule(`${dtype}-as-float64`, x.bitcast(dtypes.float64), ({ x }) => doubleOfWords(low(x), high(x))),
    rule(`${dtype}-from-float64`, double.bitcast(dtype), ({ y }) => join(dtype, ...wordsOfDouble(y))),
  ];
  const divide = rule(`${dtype}-divide`, x.idiv(y), ({ x, y }) => {
    const size = magnitude(x).idiv(magnitude(y)).cast(dtype);
    return isNegative(x.xor(y)).where(size.neg(), size);
  });
  return dtype.kind === "signed" ? [...own, divide] : own;
}

/** The usual formulas, for the operations on these types that `wideRules` has none for. */
export const wideFormulas = (types: readonly DType[]): Rule[] =>
  [...arithmeticRules(), ...flooringRules()]
    .filter(({ pattern }) => !pattern.ops?.some((op) => op === "NEG" || op === "SUB"))
    .map((formula) => ({
      ...formula,
      rewrite: (captures, context) =>
        types.includes(captures.x.dtype) ? formula.rewrite(captures, context) : undefined,
    }));

/**
 * Divides a mutable uint64 by another in place, a bit at a time, unless one division of words does it. `declare` adds
 * a `let` ahead of the statements that this returns.
 */
export function longDivision(
  quotient: UOp<"VARIABLE">,
  divisor: UOp,
  counter: string,
  declare: (value: UOp, mutable: boolean) => UOp<"VARIABLE">,
): Statement[] {
  const assign = ({ arg }: UOp<"VARIABLE">, value: UOp): Statement => ({ kind: "assign", name: arg.name, value });
  const isShort = declare(high(quotient.or(divisor)).eq(0), false);
  const extent = declare(isShort.or(divisor.eq(0)).where(0, UOp.const(dtypes.int32, 64)), false);
  const remainder = declare(UOp.const(dtypes.uint64, 0), true);
  // The dividend's bits leave at the top of `quotient` as the quotient's come in at the bottom.
  const step = [
    assign(remainder, remainder.shl(1).or(quotient.shr(63))),
    assign(quotient, quotient.shl(1).or(divisor.le(remainder).cast(dtypes.uint64))),
    assign(remainder, low(quotient).and(1).eq(0).where(remainder, remainder.sub(divisor))),
  ];
  return [
    assign(quotient, isShort.where(low(quotient).idiv(low(divisor)).cast(dtypes.uint64), quotient)),
    { kind: "for", name: counter, extent, body: step },
  ];
}
