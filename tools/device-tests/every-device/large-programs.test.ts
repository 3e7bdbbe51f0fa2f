import { test } from "vitest";
import { checkRuns, forEachProgram } from "../../../packages/schedule/test/support/check.ts";
import { cores, largeProgram } from "../../../packages/schedule/test/support/large-programs.ts";
import { compile } from "../../../packages/schedule/test/support/run.ts";
import { workgroupCores } from "../../../packages/schedule/test/support/workgroup-cores.ts";
import { deviceForFile, seed } from "../support/device.ts";

const device = await deviceForFile();
const all = { ...cores, ...(device.renderer.target.workgroups && workgroupCores) };

test.each(Object.entries(all))("large random programs equal the oracle: %s", (_, core) =>
  forEachProgram(
    (choices) => {
      const program = largeProgram(choices, core);
      return checkRuns(program, compile(program.graph, device));
    },
    { seed, numRuns: 3 },
  ),
);
