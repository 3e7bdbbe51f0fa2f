// Floored division from the truncating kind, which is what machines have.
import { bounds } from "@weft/symbolic";
import { type Rule, rule, UOp, UPat } from "@weft/uop";

/** Whether flooring takes the quotient one lower than truncating does: the remainder's sign is not the divisor's. */
function floorsLower(remainder: UOp, divisor: UOp): UOp {
  if (bounds(divisor).min >= 0) return remainder.lt(0);
  return divisor.lt(0).where(UOp.const(divisor.dtype, 0).lt(remainder), remainder.lt(0));
}

const areNatural = (x: UOp, y: UOp): boolean => bounds(x).min >= 0 && bounds(y).min >= 0;

function floorDiv(x: UOp, y: UOp): UOp {
  const quotient = x.idiv(y);
  return areNatural(x, y) ? quotient : floorsLower(x.mod(y), y).where(quotient.sub(1), quotient);
}

function floorMod(x: UOp, y: UOp): UOp {
  const remainder = x.mod(y);
  return areNatural(x, y) ? remainder : floorsLower(remainder, y).where(remainder.add(y), remainder);
}

/** The formulas, on every integer type. */
export function flooringRules(): Rule[] {
  const [x, y] = [UPat.var("x"), UPat.var("y")];
  return [
    rule("floor-div-by-idiv", x.floorDiv(y), ({ x, y }) => floorDiv(x, y)),
    rule("floor-mod-by-mod", x.floorMod(y), ({ x, y }) => floorMod(x, y)),
  ];
}
