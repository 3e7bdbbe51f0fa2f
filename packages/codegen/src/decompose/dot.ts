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

function pickedByShifts(indices: UOp, low: UOp, high: UOp): UOp {
  const picked = [0, 8, 16, 24].map((start) => {
    const index = field(indices, start, 8, false);
    const entry = index.lt(4).where(low, high).shr(index.and(3).shl(3)).and(255);
    return index.lt(8).where(entry, 0).shl(start);
  });
  return picked.reduce((word, entry) => word.or(entry));
}

/** The dot products as sums of plain products, and PICK_BYTES as shifts. */
export function dotRules(): Rule[] {
  const x = UPat.var("x", dtypes.int32);
  const y = UPat.var("y");
  const ops: DotOp[] = ["DOT_I16", "DOT_I8", "DOT_U8", "DOT_U7"];
  const dots = ops.map((op) =>
    rule(`${op.toLowerCase().replace("_", "-")}-by-fields`, x.alu(op, y), ({ x, y }) => byFields(op, x, y)),
  );
  const pick = x.alu("PICK_BYTES", y, UPat.var("z"));
  return [...dots, rule("pick-bytes-by-shifts", pick, ({ x, y, z }) => pickedByShifts(x, y, z))];
}
