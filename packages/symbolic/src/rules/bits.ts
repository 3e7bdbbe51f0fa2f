// Shifts and masks. A shift's count is taken modulo the width.
import { convert } from "@weft/dtype";
import { type Rule, UOp, UPat } from "@weft/uop";
import { neverWraps } from "../wrapping.js";
import { regrouped } from "./constant.js";
import { exact } from "./exact.js";
import { keepsAllAbove } from "./multiples.js";
import { a, b, bits, integer, y } from "./operands.js";

const countOf = ({ value, dtype }: UOp<"CONST">): number => Number(BigInt(value) & BigInt(dtype.bits - 1));
const isAllOnes = ({ value, dtype }: UOp<"CONST">): boolean => value === convert(dtype, -1);
const zero = ({ dtype }: UOp): UOp => UOp.const(dtype, 0);
const ones = ({ dtype }: UOp): UOp => UOp.const(dtype, -1);

/** Identities of SHL, SHR, AND, OR and XOR on machine integers. */
export const bitRules = (): Rule[] => [
  exact("shift-count-wraps", UPat.op(["SHL", "SHR"], { src: [integer, a] }), ({ node, x, a }) =>
    x.alu(node.op, countOf(a)),
  ),
  exact("shl-of-shl", integer.shl(a).shl(b), ({ x, a, b }) => {
    const count = countOf(a) + countOf(b);
    return count < x.dtype.bits ? x.shl(count) : zero(x);
  }),
  exact("shr-of-shr", integer.shr(a).shr(b), ({ x, a, b }) => {
    const [count, last] = [countOf(a) + countOf(b), x.dtype.bits - 1];
    return count > last && x.dtype.kind === "unsigned" ? zero(x) : x.shr(Math.min(count, last));
  }),
  exact("shl-of-shr", integer.shr(a).shl(a), ({ x, a }) => x.and(ones(x).shl(a))),
  exact("shr-of-shl", integer.shl(a).named("inner").shr(a), ({ inner, x, a }) => {
    if (neverWraps(inner)) return x;
    return x.dtype.kind === "unsigned" && x.and(ones(x).shr(a));
  }),
  exact("or-sets-all", integer.or(a), ({ x, a }) => keepsAllAbove(a, 0n, x) && a),
  exact("xor-with-ones", bits.xor(a), ({ x, a }) => isAllOnes(a) && x.not()),
  exact("join-masks", UPat.any(integer.and(a).and(b), integer.or(a).or(b), integer.xor(a).xor(b)), regrouped),
  exact("xor-twice", bits.xor(y).xor(y), ({ x }) => x),
  exact("absorb", UPat.any(bits.or(y).and(bits), bits.and(y).or(bits)), ({ x }) => x),
  exact("and-with-complement", integer.and(integer.not()), ({ x }) => zero(x)),
  exact("or-with-complement", UPat.op(["OR", "XOR"], { src: [integer, integer.not()] }), ({ x }) => ones(x)),
];
