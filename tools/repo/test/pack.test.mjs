import { expect, test } from "vitest";
import { checkTarball } from "../src/pack.mjs";
import { manifestOf, tarballOf } from "./fixture.mjs";

const code = { "dist/index.js": "export const a = 1;" };
const licence = { LICENSE: "MIT" };
const check = (files) => checkTarball(tarballOf(manifestOf("uop"), files));

test("a sound tarball passes", async () => expect(await check({ ...code, ...licence })).toEqual([]));

test.each([
  ["an export with no file", licence, "./dist/index.js"],
  ["CommonJS in an ES module", { ...licence, "dist/index.js": "module.exports = 1;" }, "CJS"],
  ["no licence", code, "no LICENSE"],
])("%s is refused", async (_, files, text) => {
  expect(await check(files)).toEqual([expect.stringContaining(text)]);
});
