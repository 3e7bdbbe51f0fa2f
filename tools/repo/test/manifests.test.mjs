import { expect, test } from "vitest";
import { checkManifests } from "../src/manifests.mjs";
import { folder, packageFiles, uses } from "./fixture.mjs";

const exports = { ".": "./dist/index.js", "./internal": "./dist/internal.js", "./wasm": "./dist/wasm/index.js" };
const root = {
  version: "1.0.0",
  exports: {
    "./codegen": "./dist/codegen/index.js",
    "./codegen/wasm": "./dist/codegen/wasm/index.js",
    "./uop": "./dist/uop/index.js",
  },
  dependencies: { library: "^1" },
};
const workspace = {
  "package.json": root,
  "pnpm-lock.yaml": "resolution: {integrity: sha512-a}",
  ...packageFiles("uop", { dependencies: root.dependencies }),
  ...packageFiles("codegen", { exports, dependencies: uses("uop") }),
};

test("the root has each public subpath and each outside dependency", () => {
  expect(checkManifests(folder(workspace))).toEqual([]);
});

test.each([
  ["a package that the root does not export", packageFiles("nn", { dependencies: uses("uop") }), '"exports"'],
  ["a dependency that the root lacks", { "package.json": { ...root, dependencies: {} } }, '"dependencies"'],
  [
    "a side effect that the root lacks",
    packageFiles("uop", { dependencies: root.dependencies, sideEffects: ["./dist/a.js"] }),
    '"sideEffects"',
  ],
  ["a second version", packageFiles("codegen", { exports, dependencies: uses("uop"), version: "2.0.0" }), "at 1.0.0"],
  ["a download address", { "pnpm-lock.yaml": "resolution: {tarball: https://example.com/a.tgz}" }, "download address"],
])("%s is refused", (_, changed, text) => {
  expect(checkManifests(folder({ ...workspace, ...changed }))).toEqual([expect.stringContaining(text)]);
});
