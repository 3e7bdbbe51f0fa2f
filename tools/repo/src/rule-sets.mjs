// Every set of rules in the repository. The tests fuzz each, `pnpm prove` proves each, and a test fails if a package
// makes a rule that is in none of them.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT } from "./workspace.mjs";

/** Imports a module of a built package, whether or not the package exports it. */
export const built = (name, file = "index.js") =>
  import(pathToFileURL(join(ROOT, "packages", name, "dist", file)).href);

/** The sets, as `{ name, rules }`. The rules of one set are also run together, so they must come to an end. */
export async function ruleSets() {
  const { dtypes } = await built("dtype");
  const { isAlu } = await built("uop", "internal.js");
  const { Ops } = await built("uop");
  const { lateRules, symbolic } = await built("symbolic");
  const { roundTrips } = await built("symbolic", "internal.js");
  const decomposition = (file) => built("codegen", `decompose/${file}.js`);
  const { arithmeticRules } = await decomposition("arithmetic");
  const { flooringRules } = await decomposition("flooring");
  const { transcendentalRules } = await decomposition("transcendental");
  const { halfRules } = await decomposition("half");
  const { narrowRules } = await decomposition("narrow");
  const { wideRules } = await decomposition("wide");

  const { bfloat16, float16, int8, int16, int64, uint8, uint16, uint64 } = dtypes;
  const everything = { dtypes: Object.values(dtypes), ops: Object.values(Ops).filter(isAlu), fusesFloats: true };
  return [
    { name: "symbolic", rules: symbolic.rules },
    { name: "round-trips", rules: roundTrips.rules },
    { name: "late", rules: lateRules(everything).rules },
    { name: "arithmetic", rules: arithmeticRules() },
    { name: "flooring", rules: flooringRules() },
    { name: "transcendental", rules: transcendentalRules() },
    { name: "half", rules: [float16, bfloat16].flatMap(halfRules) },
    { name: "narrow", rules: [int8, int16, uint8, uint16].flatMap(narrowRules) },
    { name: "wide", rules: [int64, uint64].flatMap(wideRules) },
  ];
}
