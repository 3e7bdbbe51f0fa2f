// Random programs against the oracle, and the first of PyTorch's recorded calls for each op.
import { F } from "@weft/nn";
import * as weft from "@weft/tensor";
import { test } from "vitest";
import { checkRandomPrograms } from "../../../packages/schedule/test/support/check.ts";
import { randomPlanner } from "../../../packages/schedule/test/support/random-programs.ts";
import { describeCases } from "../../../packages/tensor/test/torch-cases/runner.ts";
import { simulator } from "../support/simulator.ts";

const device = simulator();
const [seed, numRuns] = [Number(process.env.WEFT_SEED ?? 1), Number(process.env.WEFT_RUNS ?? 40)];

test("random programs equal the oracle with the planners' transforms", () =>
  checkRandomPrograms(device, () => undefined, { seed, numRuns }));

test("and with random transforms", () =>
  checkRandomPrograms(device, (choices) => randomPlanner(choices, {}), { seed: seed + 1, numRuns }));

describeCases(
  "MLIR",
  () => device,
  { method: weft.Tensor.prototype, function: weft, functional: F },
  { isSample: true },
);
