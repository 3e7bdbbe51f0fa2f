import { printProgram } from "@weft/codegen";
import { dtypes, vectorOf } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { expect, test } from "vitest";
import { assign, declare, int, lane, named, program, read, repeat, splat, write } from "./programs.js";

test("a program prints as an indented listing", () => {
  const { bool, int32, float32 } = dtypes;
  const wide = vectorOf(float32, 4);
  const [row, k, sum] = [named("row"), named("k"), named("sum", wide)];
  const product = splat(read("a", float32, k)).mul(read("a", wide, row.add(k).mul(4), k.lt(3)));
  const body = [
    declare("sum", UOp.const(wide, 0), true),
    repeat("k", named("n"), assign("sum", sum.add(product))),
    declare("keep", row.ne(0)),
    { kind: "if", condition: named("keep", bool), body: [write("tile", int(0), lane(sum, 2))] } as const,
    write("out", row.mul(4), sum, named("keep", bool)),
  ];
  const code = program({ out: float32, a: float32 }, body, {
    scalars: [{ name: "n", dtype: int32 }],
    locals: [{ name: "tile", dtype: float32 }],
    grid: [{ name: "row", dtype: int32, extent: 8 }],
  });
  expect(printProgram(code).split("\n")).toEqual([
    "kernel test(out out: float32[], a: float32[], n: int32) {",
    "  grid row: int32 < 8",
    "  local tile: float32[]",
    "  var sum: float32x4 = float32x4(0.0)",
    "  for k < n {",
    "    sum = sum + float32x4(a[k]) * a[(row + k) * 4 :4 if k < 3]",
    "  }",
    "  let keep: bool = row != 0",
    "  if keep {",
    "    tile[0] = sum.2",
    "  }",
    "  out[row * 4 :4 if keep] = sum",
    "}",
  ]);
});
