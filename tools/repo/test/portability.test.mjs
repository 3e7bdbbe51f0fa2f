import { expect, test } from "vitest";
import { checkPortability } from "../src/portability.mjs";
import { folder, packageFiles } from "./fixture.mjs";

const imports = { "#threads": { node: "./dist/node.js", default: "./dist/web.js" } };
const sources = {
  "index.ts": 'export * from "#threads";',
  "web.ts": 'import type { A } from "./node.js";',
  "node.ts": 'import "node:os"; export const url = new URL("./worker.js", import.meta.url);',
  "worker.ts": "process.exit();",
};
const check = (changed) =>
  checkPortability(folder(packageFiles("runtime-wasm", { imports }, { ...sources, ...changed })));

test("Node's API is allowed behind a condition, and in the workers started there", () => {
  expect(check({})).toEqual([]);
});

test("a local name or a property is not Node's global", () => {
  expect(check({ "web.ts": "export const f = (process: number, a: A) => a.Buffer + process;" })).toEqual([]);
});

test.each([
  ['import "node:fs";', "web.ts: node:fs"],
  ['export const load = () => import("fs");', "web.ts: fs"],
  ["export const a = process.env.A;", "web.ts: process"],
  ["export const a = (globalThis as A).process?.env;", "web.ts: process"],
  ["export const a = Buffer.alloc(1);", "web.ts: Buffer"],
  ['export const url = new URL("./worker.js", import.meta.url);', "worker.ts: process"],
])("the default branch may not say %s", (code, text) => {
  expect(check({ "web.ts": code })).toEqual([expect.stringContaining(text)]);
});

test("an import that goes round the condition is refused", () => {
  expect(check({ "index.ts": 'import "./node.js";' })).toContainEqual(expect.stringContaining("node.ts: node:os"));
});
