import { readFileSync, rmSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { rootFields } from "../src/manifests.mjs";
import { runNode } from "../src/run.mjs";
import { buildTree } from "../src/tree.mjs";
import { linkFolder, ROOT, readPackages, writeFiles } from "../src/workspace.mjs";
import { folder, packageFiles, uses } from "./fixture.mjs";

const scripts = { build: "tsc" };
const tsconfig = { extends: "../../tsconfig.base.json", compilerOptions: { types: ["node"] } };
const exports = { ".": "./dist/index.js", "./internal": "./dist/deep/internal.js" };
const imports = { "#threads": { node: "./dist/threads/node.js", default: "./dist/threads/web.js" } };

const workspace = {
  "tsconfig.base.json": readFileSync(join(ROOT, "tsconfig.base.json"), "utf8"),
  "packages/uop/tsconfig.json": tsconfig,
  "packages/runtime-wasm/tsconfig.json": tsconfig,
  ...packageFiles(
    "uop",
    { scripts, exports },
    {
      "index.ts": "export class Node { id = 0; } export const make = () => new Node();",
      "deep/internal.ts": "export const answer = 42;",
    },
  ),
  ...packageFiles(
    "runtime-wasm",
    { scripts, imports, dependencies: uses("uop") },
    {
      "index.ts": `import { make } from "@weft/uop";
      export { start } from "#threads";
      export const node = make();
      export const text = 'import "@weft/uop"';`,
      "threads/web.ts": 'export const start = () => "no threads here";',
      "threads/node.ts": `import { Worker } from "node:worker_threads";
      export const start = (): void => void new Worker(new URL("./worker.js", import.meta.url));`,
      "threads/worker.ts": 'import { answer } from "@weft/uop/internal"; console.log("worker:", String(answer));',
    },
  ),
};

test("the tree stands alone, with its conditions, workers and types", () => {
  const root = folder(workspace);
  linkFolder(join(ROOT, "node_modules"), join(root, "node_modules"));
  const script = 'import { start, text } from "weft/runtime-wasm"; console.log(text); start();';
  writeFiles(root, {
    "package.json": { name: "weft", type: "module", ...rootFields(readPackages(root)) },
    "a.js": script,
  });
  buildTree(root);
  unlinkSync(join(root, "node_modules"));
  rmSync(join(root, "packages"), { recursive: true });

  expect(runNode(root, "a.js")).toBe('import "@weft/uop"\nworker: 42\n');
  expect(readFileSync(join(root, "dist/runtime-wasm/index.d.ts"), "utf8")).toContain('import("../uop/index.js").Node');
  const page = buildSync({ entryPoints: [join(root, "a.js")], bundle: true, write: false });
  expect(page.outputFiles[0].text).toContain("no threads here");
});
