// The operations on packed words, for a target that lacks them: each field is taken out by shifts.
import { dtypes } from "@weft/dtype";
import { type Rule, rule, type UOp, UPat } from "@weft/uop";
import { type DotOp, packingOf } from "@weft/uop/internal";

/** The integer that takes `bits` bits of a word, from bit `start` up. */
function field(word: UOp, start: number, bits: number, isSigned: boolean): UOp {
  return isSigned ? word.shl(32 - bits - start).shr(32 - bits) : word.shr(start).and(2 ** bits - 1);
}

function byFields(op: DotOp, x: UOp, y: UOp): UOp {
  const { bits, isSigned } = packingOf(op);
  const starts = Array.from({ length: 32 / bits }, (_, position) => position * bits);
  const products = starts.map((start) => field(x, start, bits, isSigned).mul(field(y, start, bits, true)));
  return products.reduce((sum, product) => sum.add(product));
}

/** The dot products as sums of plain products. */
export function dotRules(): Rule[] {
  const x = UPat.var("x", dtypes.int32);
  const y = UPat.var("y");
  const ops: DotOp[] = ["DOT_I16", "DOT_I8", "DOT_U8", "DOT_U7"];
  return ops.map((op) =>
    rule(`${op.toLowerCase().replace("_", "-")}-by-fields`, x.alu(op, y), ({ x, y }) => byFields(op, x, y)),
  );
}
