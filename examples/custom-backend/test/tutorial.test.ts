// docs/backends.md quotes this example, and its commands run in this folder.
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { followTutorial } from "../../../tools/repo/src/tutorial.mjs";
import { linkFolder, ROOT } from "../../../tools/repo/src/workspace.mjs";
import { folder } from "../../../tools/repo/test/fixture.mjs";
import { isMissing } from "./python.ts";

const example = join(ROOT, "examples/custom-backend");
const page = readFileSync(join(ROOT, "docs/backends.md"), "utf8");
const QUOTE = /^```\w+ from=.*?^```$/gms;

test.skipIf(isMissing)("the tutorial prints what it says", () => {
  const dir = folder();
  for (const name of ["dist", "src", "package.json", "train.js"]) {
    cpSync(join(example, name), join(dir, name), { recursive: true });
  }
  linkFolder(join(example, "node_modules"), join(dir, "node_modules"));
  const steps = followTutorial(ROOT, page.replace(QUOTE, ""), dir);
  for (const { command, expected, printed } of steps) expect(printed, command).toBe(expected);
  expect(steps.map(({ status }) => status)).toEqual([0, 0, 0, 0, 0, 0, 0, 0]);
});
