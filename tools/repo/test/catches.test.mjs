import { expect, test } from "vitest";
import { bareCatches } from "../src/catches.mjs";
import { folder } from "./fixture.mjs";

test("a catch without a binding is found, and one in a string or a comment is not", () => {
  const files = {
    "bare.ts": "function f(): void {\n  try { g(); } catch { return; }\n}",
    "bound.mjs": 'try { g("catch {"); } catch (error) { h(error); } // catch {}',
  };
  expect(bareCatches(folder(files), Object.keys(files))).toEqual([expect.stringMatching(/^bare\.ts:2: /)]);
});
