// Floored division of indices, which is how views, padding and tiles take an index apart.
import { dtypes } from "@weft/dtype";
import { type Rule, type UOp, UPat } from "@weft/uop";
import { bounds } from "../bounds/bounds.js";
import {
  bounded,
  commonFactor,
  congruent,
  type Division,
  dividePlainly,
  divisionOfMod,
  divOfDiv,
  flipped,
  knownMultiples,
  multiples,
  roundedDown,
  type Step,
  smallerFactors,
} from "../division.js";
import { linearForm } from "../linear.js";
import { joinConsecutive } from "../quotients.js";
import { joinDigits, joinQuotient } from "../recombine.js";
import { exact } from "./exact.js";
import { a, divisions, index, y } from "./operands.js";

/** A division by a negative number as one by a positive, which is all that the other rules know. */
function byPositive({ op, src: [x, y] }: UOp<(typeof divisions)[number]>): UOp | undefined {
  if (bounds(y).max >= 0) return undefined;
  const result = (op === "IDIV" || op === "MOD" ? x : x.neg()).alu(op, y.neg());
  return op === "IDIV" || op === "FLOOR_MOD" ? result.neg() : result;
}

/** Quotients and remainders, and putting them together again. */
export function divisionRules(): Rule[] {
  const dividing = (name: string, op: Division, step: Step): Rule =>
    exact(name, index.alu(op, y), ({ x, y }) => step(op, linearForm(x), linearForm(y), dividePlainly));
  const sum = UPat.op(["ADD", "SUB"], { dtype: dtypes.index });
  // Each partial sum is a node, so the one that ends in the last of the quotients will do.
  const quotient = UPat.op("FLOOR_DIV");
  const plusQuotient = UPat.op(["ADD", "SUB"], { src: [index, UPat.any(quotient, quotient.mul(a))] });
  return [
    dividing("div-bounded", "FLOOR_DIV", bounded),
    dividing("mod-bounded", "FLOOR_MOD", bounded),
    dividing("div-congruent", "FLOOR_DIV", congruent),
    dividing("mod-congruent", "FLOOR_MOD", congruent),
    dividing("div-multiples", "FLOOR_DIV", multiples),
    dividing("mod-multiples", "FLOOR_MOD", multiples),
    dividing("div-common-factor", "FLOOR_DIV", commonFactor),
    dividing("mod-common-factor", "FLOOR_MOD", commonFactor),
    dividing("div-flipped", "FLOOR_DIV", flipped),
    dividing("mod-flipped", "FLOOR_MOD", flipped),
    dividing("div-of-div", "FLOOR_DIV", divOfDiv),
    dividing("div-of-mod", "FLOOR_DIV", divisionOfMod),
    dividing("mod-of-mod", "FLOOR_MOD", divisionOfMod),
    dividing("div-known-multiples", "FLOOR_DIV", knownMultiples),
    dividing("mod-known-multiples", "FLOOR_MOD", knownMultiples),
    dividing("div-rounded-down", "FLOOR_DIV", roundedDown),
    dividing("mod-rounded-down", "FLOOR_MOD", roundedDown),
    dividing("div-smaller-factors", "FLOOR_DIV", smallerFactors),
    dividing("mod-smaller-factors", "FLOOR_MOD", smallerFactors),
    exact("mod-by-known-quotient", index.floorMod(y), ({ x, y }) => {
      if (y.op === "CONST" || bounds(y).min < 1) return undefined;
      const { min, max } = bounds(x.floorDiv(y));
      return min === max && x.sub(y.mul(min));
    }),
    exact("negative-divisor", UPat.op(divisions, { src: [index, y] }), ({ node }) => byPositive(node)),
    exact("join-quotient", sum, ({ node }) => joinQuotient(linearForm(node))),
    exact("join-digits", sum, ({ node }) => joinDigits(linearForm(node))),
    exact("join-consecutive", plusQuotient, ({ node }) => joinConsecutive(linearForm(node))),
  ];
}
