// 8-bit and 16-bit integers on a target that lacks them. Rules move all arithmetic to int32, and keep each node's type,
// with CAST to and from int32 as the boundary. `lowerToWords` then holds each such value in an int32.
import { type DType, dtypes, limits } from "@weft/dtype";
import { type AluOp, type Rule, rule, type UOp, UPat } from "@weft/uop";
import { floatOfBits, roundToBits } from "./half.js";

function inInt32({ node: { op, dtype, src } }: { readonly node: UOp<AluOp> }): UOp {
  const [first, ...others] = src.map((source) => source.cast(dtypes.int32));
  const isShift = op === "SHL" || op === "SHR";
  return first.alu(op, ...(isShift ? [others[0].and(dtype.bits - 1)] : others)).cast(dtype);
}

function narrowed(x: UOp, dtype: DType): UOp {
  const [word, { min, max }] = [x.cast(dtypes.int32), limits(dtype)];
  return (x.dtype.kind === "float" ? word.maximum(min).minimum(max) : word).cast(dtype);
}

// A target may have a 16-bit float and yet no integer of that width, so its bits are worked out from its value.
function reinterpreted(x: UOp, dtype: DType): UOp {
  if (x.dtype.kind === "float") return roundToBits(x.cast(dtypes.float32), x.dtype).cast(dtype);
  return (dtype.kind === "float" ? floatOfBits(x.cast(dtypes.int32), dtype) : x).cast(dtype);
}

/** Exact rules that leave nothing of one narrow integer type but moves, and casts to and from int32. */
export function narrowRules(dtype: DType): Rule[] {
  const x = UPat.var("x", dtype);
  const [y, z] = [UPat.var("y"), UPat.var("z")];
  const isWord = (node: UOp): boolean => node.dtype.element === dtypes.int32;
  // biome-ignore format: one list
  const binary: AluOp[] = [
    "ADD", "SUB", "MUL", "IDIV", "MOD", "FLOOR_DIV", "FLOOR_MOD", "MAX", "MIN", "AND", "OR", "XOR", "SHL", "SHR",
    "LT", "LE", "EQ", "NE",
  ];
  return [
    rule(`${dtype}-unary`, UPat.op<AluOp, "node", [UPat]>(["NEG", "ABS", "NOT"], { name: "node", src: [x] }), inInt32),
    rule(`${dtype}-binary`, UPat.op(binary, { name: "node", src: [x, y] }), inInt32),
    rule(`${dtype}-multiply-add`, x.mulAdd(y, z), ({ x, y, z }) => x.mul(y).add(z)),
    rule(`${dtype}-widen`, x.cast().named("node"), ({ node, x }) =>
      isWord(node) ? undefined : x.cast(dtypes.int32).cast(node.dtype),
    ),
    rule(`${dtype}-narrow`, y.cast(dtype), ({ y }) => (isWord(y) ? undefined : narrowed(y, dtype))),
    rule(`${dtype}-as-bits`, x.bitcast().named("node"), ({ node, x }) => reinterpreted(x, node.dtype)),
    rule(`${dtype}-from-bits`, y.bitcast(dtype), ({ y }) => reinterpreted(y, dtype)),
  ];
}
