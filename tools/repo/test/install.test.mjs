import { expect, test } from "vitest";
import { checkEachAlone } from "../src/install.mjs";
import { folder, manifestOf, tarballOf } from "./fixture.mjs";

function packed(name, fields, code, types = code) {
  const manifest = manifestOf(name, fields);
  return { manifest, tarball: tarballOf(manifest, { "dist/index.js": code, "dist/index.d.ts": types }) };
}

test("a package installed alone gets what it declares, and no more", () => {
  const reexport = 'export * from "@weft/dtype";';
  const packages = [
    packed("dtype", {}, "export const a = 1;"),
    packed("uop", { dependencies: { "@weft/dtype": "1.0.0" } }, reexport),
    packed("symbolic", { devDependencies: { "@weft/dtype": "1.0.0" } }, reexport),
    packed("codegen", {}, "export {};", reexport),
  ];
  expect(checkEachAlone(packages, folder())).toEqual([
    expect.stringMatching(/^@weft\/symbolic alone.*Cannot find package '@weft\/dtype'/s),
    expect.stringMatching(/^@weft\/codegen alone.*Cannot find module '@weft\/dtype'/s),
  ]);
});
