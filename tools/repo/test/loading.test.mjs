import { createRequire } from "node:module";
import { dtypes } from "@weft/dtype";
import { expect, test } from "vitest";
import { dtypes as byPath } from "../../../packages/dtype/dist/index.js";

test("tests get the one copy of a built module that Node loads, by name or by path", async () => {
  const native = await createRequire(import.meta.url)("./native-import.cjs")("@weft/dtype");
  expect(dtypes).toBe(native.dtypes);
  expect(byPath).toBe(native.dtypes);
});
