// Builds and runs examples/custom-backend outside the repository, where it can reach only what the tarballs export.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { projectWith } from "./install.mjs";
import { run, runNode } from "./run.mjs";
import { ROOT, readManifest, writeFiles } from "./workspace.mjs";

const EXAMPLE = join(ROOT, "examples/custom-backend");

/** Lists what goes wrong when the example checks its back end and trains on it. Throws if either fails outright. */
export function checkCustomBackend(packed, scratch) {
  const dir = projectWith(packed, Object.keys(readManifest(EXAMPLE).dependencies), scratch);
  for (const name of ["src", "check.js", "train.js"]) cpSync(join(EXAMPLE, name), join(dir, name), { recursive: true });
  const types = { types: ["node"], typeRoots: [join(ROOT, "node_modules/@types")] };
  writeFiles(dir, { "tsconfig.json": { extends: join(ROOT, "tsconfig.base.json"), compilerOptions: types } });
  run(dir, join(ROOT, "node_modules/.bin/tsc"), []);
  const printed = runNode(dir, "check.js") + runNode(dir, "train.js");
  return /^python conforms.*\b6[2-4] of 64 points/s.test(printed) ? [] : [`the example printed:\n${printed}`];
}
