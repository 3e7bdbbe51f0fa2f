import { join } from "node:path";
import { expect, test } from "vitest";
import { runNode } from "../../repo/src/run.mjs";
import { ROOT } from "../../repo/src/workspace.mjs";

test("the example's renderer uses WGSL's own logarithm and inverse root", () => {
  const printed = runNode(join(ROOT, "examples/custom-wgsl"), "dist/main.js");
  expect(printed).toMatch(/= log\(in0\[.*\[ 0, 2\.3025\d+, 4\.6051\d+ \]/s);
  expect(printed).toMatch(/= inverseSqrt\(in0\[.*\[ 1, 0\.3162\d+, 0\.(1|0999)\d+ \]/s);
  expect(printed).toMatch(/passed: operations: float32; .*vector operations: float32/);
  expect(printed).toMatch(/passed: .*intrinsics/);
});
