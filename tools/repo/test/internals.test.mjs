import { expect, test } from "vitest";
import { checkInternals } from "../src/internals.mjs";
import { folder, packageFiles } from "./fixture.mjs";

/** Checks twenty files of libraries, of which the first have this code. A lower package may do as it likes. */
function check(...codes) {
  const files = (first, count) =>
    Object.fromEntries(
      Array.from({ length: count }, (_, i) => [`${i}.ts`, codes[first + i] ?? 'import "@weft/tensor/extend";']),
    );
  return checkInternals(
    folder({
      ...packageFiles("nn", {}, files(0, 1)),
      ...packageFiles("sparse", {}, files(1, 1)),
      ...packageFiles("onnx", {}, files(2, 18)),
      ...packageFiles("tensor", {}, { "a.ts": 'export * from "@weft/uop/internal";' }),
    }),
  );
}

const tenth = ['import { a } from "@weft/tensor/internal";', 'export const b = 1;\nimport "@weft/uop/internal";'];

test("a tenth of the files may import an /internal", () => expect(check(...tenth)).toEqual([]));

test("one more may not, even for a type, and all are named", () => {
  expect(check(...tenth, 'import type { A } from "@weft/nn/internal";')).toEqual([
    expect.stringMatching(/^3 of 20 files .*nn.src.0\.ts.*onnx.src.0\.ts.*sparse.src.0\.ts/s),
  ]);
});

test.each(['export * from "@weft/tensor/internal";', 'import "a";\nexport {\n  a,\n} from "@weft/tensor/internal";'])(
  "no file may say %j",
  (code) => expect(check(code)).toEqual([expect.stringContaining("it exports from an /internal")]),
);
