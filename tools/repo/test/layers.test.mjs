import { expect, test } from "vitest";
import { checkLayers } from "../src/layers.mjs";
import { folder, packageFiles, uses } from "./fixture.mjs";

const check = (...args) => checkLayers(folder(packageFiles(...args)));
const index = (code) => ({ "index.ts": code });
const one = (text) => [expect.stringContaining(text)];

const codegen = {
  exports: { ".": "./dist/index.js", "./internal": "./dist/internal.js", "./wgsl": "./dist/wgsl/index.js" },
  dependencies: uses("uop"),
};
const renderer = (code) => ({ "index.ts": 'export { open } from "./lower.js";', "wgsl/emit.ts": code });

test("a package may use the layers above it, their internals too", () => {
  const fields = { dependencies: uses("uop"), devDependencies: uses("fuzz") };
  expect(check("symbolic", fields, index('import { a } from "@weft/uop/internal";'))).toEqual([]);
});

test("comments and strings are not imports", () => {
  expect(check("uop", {}, index(`// import "@weft/nn";\nexport const text = 'import "@weft/nn"';`))).toEqual([]);
});

test.each([
  'import { a } from "@weft/tensor";',
  'import type { A } from "@weft/tensor";',
  'import "@weft/tensor";',
  'export * from "@weft/tensor";',
  'export type { A } from "@weft/tensor/internal";',
  "export const load = () => import(`@weft/tensor`);",
  'export type A = import("@weft/tensor").A;',
])("uop may not say %s", (code) => {
  expect(check("uop", {}, index(code))).toEqual(one("tensor is not in a layer above uop"));
});

test("a problem names its file and line", () => {
  expect(check("uop", {}, index('\nimport "@weft/nn";'))).toEqual(one("packages/uop/src/index.ts:2: @weft/nn"));
});

test.each([
  ["a dependency on a later layer", "uop", { dependencies: uses("nn") }, {}, "not in a layer above"],
  ["a development one", "uop", { devDependencies: uses("fuzz") }, {}, "not in a layer above"],
  ["one on the same row", "runtime-webgl", { dependencies: uses("runtime-wasm") }, {}, "not in a layer above"],
  ["another runtime in tensor", "tensor", { dependencies: uses("runtime-webgpu") }, {}, "only runtime-wasm"],
  ["a package with no row", "extra", {}, {}, "give extra a row"],
  ["a path into another package", "uop", {}, index('import "../../nn/src/index.js";'), "leaves the package"],
  ["a computed import", "uop", {}, index("export const load = (name: string) => import(name);"), "computed"],
  [
    "an alias of a later layer",
    "uop",
    { imports: { "#a": "@weft/nn" } },
    index('import "#a";'),
    "not in a layer above",
  ],
  [
    "a development dependency in source",
    "symbolic",
    { devDependencies: uses("fuzz") },
    index('import "@weft/fuzz";'),
    "not among",
  ],
  [
    "internals in a runtime",
    "runtime-wasm",
    { dependencies: uses("uop") },
    index('import "@weft/uop/internal";'),
    "only public",
  ],
  ["internals in a renderer", "codegen", codegen, renderer('import "@weft/uop/internal";'), "only public"],
  [
    "codegen's own internals in one",
    "codegen",
    codegen,
    renderer('import { a } from "../internal.js";'),
    "only public",
  ],
  ["a private name in one", "codegen", codegen, renderer('import { open, shut } from "../lower.js";'), "export shut"],
])("%s is refused", (_, name, fields, sources, text) => {
  expect(check(name, fields, sources)).toEqual(one(text));
});

test("a renderer may use its own files and what the index exports", () => {
  const code = 'import { open } from "../lower.js"; import { a } from "./a.js"; import "@weft/uop";';
  expect(check("codegen", codegen, renderer(code))).toEqual([]);
});
