import { test } from "vitest";
import { checkRuns, forEachProgram } from "../../../packages/schedule/test/support/check.ts";
import { cores, largeProgram } from "../../../packages/schedule/test/support/large-programs.ts";
import { compile } from "../../../packages/schedule/test/support/run.ts";
import { deviceForFile, seed } from "../support/device.ts";

const device = await deviceForFile();

test.each(Object.entries(cores))("large random programs equal the oracle: %s", (_, core) =>
  forEachProgram(
    (choices) => {
      const program = largeProgram(choices, core);
      return checkRuns(program, compile(program.graph, device));
    },
    { seed, numRuns: 3 },
  ),
);
