import { reference } from "@weft/codegen";
import { wasm } from "@weft/runtime-wasm";
import { shardingRules } from "@weft/tensor/internal";
import { expect, test, vi } from "vitest";
import { checkShardedPrograms } from "./random-programs.ts";

const seed = Number(process.env.WEFT_SEED ?? 2);
const numRuns = Number(process.env.WEFT_RUNS ?? 80);

test("random programs on three devices equal the oracle, and meet every rule", { timeout: 600_000 }, async () => {
  const spies = shardingRules().map((rule) => [rule.name, vi.spyOn(rule, "from"), rule.to && vi.spyOn(rule, "to")]);
  await checkShardedPrograms([await wasm({ threads: 1 }), await wasm({ threads: 1 }), await reference()], {
    seed,
    numRuns,
  });
  const fired = (spy) => spy?.mock.results.some(({ value }) => value);
  expect(spies.filter(([, ...both]) => !both.some(fired)).map(([name]) => name)).toEqual([]);
});
