// Every set of rules in the repository. The tests fuzz each, `pnpm prove` proves each, and a test fails if a package
// makes a rule that is in none of them.
import { attentions, smallBlocks, writtenAttentions } from "./attention-inputs.mjs";
import { built } from "./built.mjs";
import { batchNorms, convolutions, formulas, surroundings } from "./rule-inputs.mjs";

/**
 * The sets, as `{ name, rules }` and any options for the fuzzer. The rules of one set are also run together, so they must come to an end.
 * Those on tensors are only fuzzed.
 */
export async function ruleSets() {
  const { dtypes } = await built("dtype");
  const { isAlu } = await built("uop", "internal.js");
  const { Ops } = await built("uop");
  const { lateRules, symbolic } = await built("symbolic");
  const { roundTrips } = await built("symbolic", "internal.js");
  const { decompositions } = await built("codegen");
  const { algorithmRules, blockRules, processorRules, recognitionRules, tensorRules } = await built(
    "schedule",
    "internal.js",
  );

  const everything = { dtypes: Object.values(dtypes), ops: Object.values(Ops).filter(isAlu), fusesFloats: true };
  return [
    { name: "symbolic", rules: symbolic.rules },
    { name: "round-trips", rules: roundTrips.rules },
    { name: "late", rules: lateRules(everything).rules },
    ...Object.entries(decompositions()).map(([name, { rules }]) => ({ name, rules })),
    { name: "tensor", rules: tensorRules.rules, tensors: true },
    { name: "recognition", rules: recognitionRules.rules, tensors: true, context: surroundings, inputs: formulas() },
    {
      name: "algorithms",
      rules: algorithmRules.rules,
      tensors: true,
      context: surroundings,
      inputs: [...batchNorms(), ...writtenAttentions()],
    },
    { name: "processor", rules: processorRules.rules, tensors: true, context: () => true, inputs: convolutions() },
    { name: "blocks", rules: blockRules.rules, tensors: true, context: smallBlocks, inputs: attentions() },
  ];
}
