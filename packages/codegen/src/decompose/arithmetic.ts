// Exact formulas for the operations that a target may lack, down to a base of fifteen: ADD, MUL, DIV, SQRT, IDIV, AND,
// OR, XOR, SHL, SHR, LT, EQ, WHERE, CAST and BITCAST. No formula leads back to its own operation.
import { type DType, dtypes } from "@weft/dtype";
import { type Rule, rule, type UOp, UPat } from "@weft/uop";

/** A sum gives what no comparison can: NaN if either is NaN, and of two zeros the greater. */
function floatMaximum(x: UOp, y: UOp): UOp {
  const sum = x.add(y);
  return x.lt(y).where(y, y.lt(x).where(x, x.eq(y).where(x.eq(0).where(sum, x), sum)));
}

/** From this power of two up, every float of the type is whole, so adding it rounds a smaller one. */
const firstWhole = ({ element, bits }: DType): number =>
  2 ** (bits === 64 ? 52 : bits === 32 ? 23 : element === dtypes.float16 ? 10 : 7);

function round(x: UOp): UOp {
  const [size, whole] = [x.abs(), firstWhole(x.dtype)];
  const rounded = size.add(whole).sub(whole);
  return x.eq(0).where(x, size.lt(whole).where(x.lt(0).where(rounded.neg(), rounded), x));
}

/** The formulas, on every type that has the operation. */
export function arithmeticRules(): Rule[] {
  const ofKind = (...kinds: string[]) => Object.values(dtypes).filter(({ kind }) => kinds.includes(kind));
  const [x, y, z] = [UPat.var("x"), UPat.var("y"), UPat.var("z")];
  const float = UPat.var("x", ofKind("float"));
  const whole = UPat.var("x", ofKind("bool", "signed", "unsigned", "index"));
  return [
    rule("negate-by-product", x.neg(), ({ x }) => x.mul(-1)),
    rule("subtract-by-sum", x.sub(y), ({ x, y }) => x.add(y.neg())),
    rule("multiply-then-add", x.mulAdd(y, z), ({ x, y, z }) => x.mul(y).add(z)),
    // Adding 0 makes -0 into 0.
    rule("abs-by-select", x.abs(), ({ x }) => x.lt(0).where(x.neg(), x.dtype.kind === "float" ? x.add(0) : x)),
    rule("not-by-xor", x.not(), ({ x }) => x.xor(-1)),
    rule("at-most-by-less", x.le(y), ({ x, y }) => (x.dtype.kind === "float" ? x.lt(y).or(x.eq(y)) : y.lt(x).not())),
    rule("unequal-by-equal", x.ne(y), ({ x, y }) => x.eq(y).not()),
    rule("max-by-select", whole.maximum(y), ({ x, y }) => x.lt(y).where(y, x)),
    rule("min-by-select", whole.minimum(y), ({ x, y }) => y.lt(x).where(y, x)),
    rule("float-max-by-select", float.maximum(y), ({ x, y }) => floatMaximum(x, y)),
    rule("float-min-by-max", float.minimum(y), ({ x, y }) => x.neg().maximum(y.neg()).neg()),
    rule("round-by-sum", x.round(), ({ x }) => round(x)),
    rule("floor-by-round", x.floor(), ({ x }) => x.lt(x.round()).where(x.round().sub(1), x.round())),
    rule("trunc-by-floor", x.trunc(), ({ x }) => x.lt(0).where(x.neg().floor().neg(), x.floor())),
    rule("mod-by-idiv", x.mod(y), ({ x, y }) => y.eq(0).where(0, x.sub(x.idiv(y).mul(y)))),
  ];
}
