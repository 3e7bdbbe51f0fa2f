// Floored division of indices, which is how views, padding and tiles take an index apart.
import { dtypes } from "@weft/dtype";
import { type Rule, UPat } from "@weft/uop";
import {
  bounded,
  commonFactor,
  type Division,
  dividePlainly,
  divisionOfMod,
  divOfDiv,
  multiples,
  type Step,
} from "../division.js";
import { linearForm } from "../linear.js";
import { joinDigits, joinQuotient } from "../recombine.js";
import { exact } from "./exact.js";
import { index, y } from "./operands.js";

/** Quotients and remainders, and putting them together again. */
export function divisionRules(): Rule[] {
  const dividing = (name: string, op: Division, step: Step): Rule =>
    exact(name, index.alu(op, y), ({ x, y }) => step(op, linearForm(x), linearForm(y), dividePlainly));
  const sum = UPat.op(["ADD", "SUB"], { dtype: dtypes.index });
  return [
    dividing("div-bounded", "FLOOR_DIV", bounded),
    dividing("mod-bounded", "FLOOR_MOD", bounded),
    dividing("div-multiples", "FLOOR_DIV", multiples),
    dividing("mod-multiples", "FLOOR_MOD", multiples),
    dividing("div-common-factor", "FLOOR_DIV", commonFactor),
    dividing("mod-common-factor", "FLOOR_MOD", commonFactor),
    dividing("div-of-div", "FLOOR_DIV", divOfDiv),
    dividing("div-of-mod", "FLOOR_DIV", divisionOfMod),
    dividing("mod-of-mod", "FLOOR_MOD", divisionOfMod),
    exact("join-quotient", sum, ({ node }) => joinQuotient(linearForm(node))),
    exact("join-digits", sum, ({ node }) => joinDigits(linearForm(node))),
  ];
}
