import { expect, test } from "vitest";
import { checkCycles } from "../src/cycles.mjs";
import { folder, packageFiles } from "./fixture.mjs";

const imports = { "#a": { node: "./dist/a.js", default: "./dist/other.js" } };
const check = (sources) => checkCycles(folder(packageFiles("uop", { imports }, sources)));
const closedBy = (code) => ({ "a.ts": 'import "./b.js";', "b.ts": 'import "./deep/c.js";', "deep/c.ts": code });

test.each([
  'import { a } from "../a.js";',
  'import { type A } from "../a.js";',
  'export * from "../a.js";',
  'export const load = () => import("../a.js");',
  'import "#a";',
])("%s closes a cycle, which is spelled out", (code) => {
  expect(check(closedBy(code))).toEqual([
    "packages/uop: src/a.ts imports src/b.ts imports src/deep/c.ts imports src/a.ts",
  ]);
});

test.each([
  'import type { A } from "../a.js";',
  'export type { A } from "../a.js";',
  'export type A = import("../a.js").A;',
  'export const worker = new URL("../a.js", import.meta.url);',
])("%s does not", (code) => expect(check(closedBy(code))).toEqual([]));

test("two ways to one file are no cycle", () => {
  expect(check({ "a.ts": 'import "./b.js"; import "./c.js";', "b.ts": 'import "./c.js";', "c.ts": "" })).toEqual([]);
});
