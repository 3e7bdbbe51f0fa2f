// 16-bit floats on a target that lacks them. Rules move all arithmetic to float32, and keep each node's type, with
// BITCAST as the boundary. What is then left of the type only moves bits about, and `storeAsBits` retypes it.
import { type DType, dtypes, pointerTo, vectorOf } from "@weft/dtype";
import { type AluOp, type Op, type Rule, rule, UOp, UPat } from "@weft/uop";
import { aluFunction, mapGraph } from "@weft/uop/internal";

const SIGNLESS = 0x7fffffff;
const INFINITY = 0x7f800000;
/** The difference between the exponent biases of float32 and float16, where float32 keeps its exponent. */
const REBIAS = 112 << 23;
/** The bits of the least normal float16, as a float32. */
const LEAST_NORMAL = 113 << 23;

const bitsOf = (x: UOp): UOp => x.bitcast(dtypes.uint16).cast(dtypes.int32);
const fromBits = (bits: UOp, dtype: DType): UOp => bits.cast(dtypes.uint16).bitcast(dtype);

/** Drops the low bits, rounding to nearest and a tie to even. A carry runs on into the exponent, as it should. */
const roundOff = (bits: UOp, count: number): UOp =>
  bits
    .add(2 ** (count - 1) - 1)
    .add(bits.shr(count).and(1))
    .shr(count);

/** The float32 for the 16-bit float whose bits are the low ones of an int32. */
export function floatOfBits(bits: UOp, dtype: DType): UOp {
  if (dtype.element === dtypes.bfloat16) return bits.shl(16).bitcast(dtypes.float32);
  // With ones above it, the exponent of an infinity or a NaN is float32's own. The ones also cover the sign.
  const raised = bits.and(0xffff).shl(13).or(0x70000000);
  const normal = raised.bitcast(dtypes.float32).mul(2 ** -112);
  // A denormal has been read as if it had a leading 1, which is taken off. No float32 denormal is needed on the way.
  const denormal = normal.add(normal).sub(2 ** -14);
  const size = denormal.lt(normal).where(denormal, normal);
  return UOp.of("BITCAST", bits.dtype, [size], "any-nan").or(bits.and(0x8000).shl(16)).bitcast(dtypes.float32);
}

/** WIDEN_HALF, which alone has to keep a NaN's payload. */
export const widenHalfRule = (): Rule =>
  rule("widen-half-by-bits", UPat.var("x", dtypes.int32).alu("WIDEN_HALF"), ({ x }) => {
    const quietNaN = x.and(0x3ff).shl(13).or(0x7fc00000).or(x.and(0x8000).shl(16));
    return x.and(0x7fff).le(0x7c00).where(floatOfBits(x, dtypes.float16).bitcast(x.dtype), quietNaN);
  });

/** For a target that has WIDEN_HALF, the rule that comes before those for float16. */
export const widenByInstructionRule = (): Rule =>
  rule("float16-widen-by-instruction", UPat.var("x", dtypes.float16).cast().named("node"), ({ node, x }) =>
    bitsOf(x).alu("WIDEN_HALF").bitcast(dtypes.float32).cast(node.dtype),
  );

/** An int32 whose low bits are those of the 16-bit float nearest to a float32. */
export function roundToBits(x: UOp, dtype: DType): UOp {
  const bits = x.bitcast(dtypes.int32);
  const size = bits.and(SIGNLESS);
  const isNumber = size.lt(INFINITY + 1);
  if (dtype.element === dtypes.bfloat16) return isNumber.where(roundOff(bits, 16), 0x7fc0);
  // A float32 beside 0.5 has the spacing of float16's denormals, so the sum rounds to one and counts it in its low bits.
  const denormal = size.bitcast(dtypes.float32).add(0.5).bitcast(dtypes.int32).and(0x7ff);
  const finite = size.lt(LEAST_NORMAL).where(denormal, roundOff(size.sub(REBIAS), 13));
  const unsigned = size.lt(REBIAS + (31 << 23)).where(finite, isNumber.where(0x7c00, UOp.const(bits.dtype, 0x7e00)));
  return unsigned.or(bits.shr(16).and(0x8000));
}

/** Exact rules that leave no arithmetic on one 16-bit float type. Rounding to it goes by way of float32 anyway. */
export function halfRules(dtype: DType): Rule[] {
  const x = UPat.var("x", dtype);
  const [y, z] = [UPat.var("y"), UPat.var("z")];
  const inFloat32 = ({ node: { op, dtype: result, src } }: { readonly node: UOp<AluOp> }): UOp => {
    const [first, ...others] = src.map((source) => source.cast(dtypes.float32));
    return first.alu(op, ...others).cast(result);
  };
  // biome-ignore format: a table
  const unary: AluOp[] = [
    "NEG", "ABS", "SQRT", "EXP", "EXP2", "LOG", "LOG2", "LOG10", "LOG1P", "SIN", "COS", "TANH", "ERF", "FLOOR", "TRUNC", "ROUND",
  ];
  const binary: AluOp[] = ["ADD", "SUB", "MUL", "DIV", "POW", "MAX", "MIN", "LT", "LE", "EQ", "NE"];
  return [
    rule(`${dtype}-unary`, UPat.op(unary, { name: "node", src: [x] }), inFloat32),
    rule(`${dtype}-binary`, UPat.op(binary, { name: "node", src: [x, y] }), inFloat32),
    rule(`${dtype}-multiply-add`, x.mulAdd(y, z), ({ x, y, z }) => x.mul(y).add(z)),
    rule(`${dtype}-widen`, x.cast().named("node"), ({ node, x }) => floatOfBits(bitsOf(x), dtype).cast(node.dtype)),
    rule(`${dtype}-narrow`, y.cast(dtype), ({ y }) => fromBits(roundToBits(y.cast(dtypes.float32), dtype), dtype)),
  ];
}

const MOVES: readonly Op[] = ["BUFFER", "STAGE", "AFTER", "LOAD", "WHERE", "VECTOR", "LANE", "BITCAST"];

/** The graph with uint16 in the place of the given types, in memory and wherever their values are only moved. */
export function storeAsBits(root: UOp, types: readonly DType[]): UOp {
  return mapGraph<UOp>(root, (node, src) => {
    const { op, dtype, arg, value } = node;
    if (!types.includes(dtype.element))
      return op === "BITCAST" && src[0].dtype === dtype ? src[0] : node.withSources(src);
    const bits = dtype.kind === "pointer" ? pointerTo(dtypes.uint16) : vectorOf(dtypes.uint16, dtype.lanes);
    if (value !== undefined) return UOp.const(bits, aluFunction("BITCAST", bits, dtype)(value));
    if (op === "BITCAST") return src[0].bitcast(bits);
    // Anything else that has the type is left for the caller to report.
    return MOVES.includes(op) ? UOp.of<Op>(op, bits, src, arg) : node.withSources(src);
  });
}
