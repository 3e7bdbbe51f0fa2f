import { dtypes, pointerTo } from "@weft/dtype";
import { buffer, fold, load, loop, print, range, store, UOp } from "@weft/uop";
import { expect, test } from "vitest";
import { chain, diamond, input, tensorOp, x, y } from "../graphs.js";

const { float32 } = dtypes;

test.each([
  [x.add(1).mul(2), "(x + 1) * 2"],
  [x.mul(8).add(y).sub(x.sub(1)), "x * 8 + y - (x - 1)"],
  [x.floorDiv(2).floorMod(y.idiv(3)), "x // 2 % idiv(y, 3)"],
  [x.lt(3).and(y.ne(0).not()).and(true), "(x < 3) & !(y != 0) & true"],
  [x.neg().neg(), "-(-x)"],
  [x.lt(1).where(x.cast(float32), -0), "where(x < 1, float32(x), -0.0)"],
  [load(buffer("m", float32), x, x.lt(4), 4), "m[x :4 if x < 4]"],
])("expression %# is infix", (node, text) => expect([print(node), `${node}`]).toEqual([text, text]));

test("a long shared value is named once, whether or not its copies are one object", () => {
  const long = () => x.mul(1000).add(y.mul(100)).floorDiv(7).add(12345);
  expect(print(long().mul(long()))).toBe("$0 = (x * 1000 + y * 100) // 7 + 12345\n$0 * $0");
});

test("an exact expression declares its names, and tells apart those that are alike", () => {
  const other = UOp.variable("x", dtypes.int32);
  const node = UOp.variable("#0", 0, x).lt(x).where(UOp.const(dtypes.int8, 1), 0).cast(dtypes.int32).add(other);
  expect(print(node, { exact: true }).split("\n")).toEqual([
    "x: index = variable(0, 7)",
    '"#0": index = variable from 0 to x',
    "x'1: int32 = variable",
    `int32(where("#0" < x, 1, 0) as int8) + x'1`,
  ]);
});

test("a tensor graph has a line for each tensor", () => {
  const m = input("m", [x, 3]);
  expect(print(tensorOp("REDUCE", { reducer: "sum", axes: [1] }, m.mul(m))).split("\n")).toEqual([
    "x: index = variable(0, 7)",
    "m: float32[x, 3] = input",
    "$0: float32[x, 3] = m * m",
    "$1: float32[x, 1] = reduce($0, reducer: sum, axes: [1])",
  ]);
});

test("a kernel is indented loops, with each value in the loop that it varies with", () => {
  const [a, out, tile] = ["a", "out", "tile"].map((name) => buffer(name, float32));
  const [i, j, k] = [range("i", 2, "grid"), range("j", x), range("k", 3)];
  const copy = store(tile, k, load(a, i.mul(3).add(k)));
  const staged = UOp.of("STAGE", pointerTo(float32), [k, copy], { ranges: 1, name: "tile", length: 3 });
  const [total, most] = fold([k], ["sum", "max"], [load(staged, k), load(a, j.add(k))]);
  expect(print(loop([i, j], [store(out, i.add(j), total.div(most))])).split("\n")).toEqual([
    "x: index = variable(0, 7)",
    "out: float32[] = buffer",
    "a: float32[] = buffer",
    "for i < 2 (grid):",
    "  tile: float32[3] = stage:",
    "    for k < 3:",
    "      tile[k] = a[i * 3 + k]",
    "  for j < x:",
    "    $0 = fold:",
    "      for k < 3:",
    "        sum(tile[k])",
    "        max(a[j + k])",
    "    out[i + j] = $0.0 / $0.1",
  ]);
});

test("deep graphs print in linear space, and as one short line in a message", () => {
  for (const node of [chain(), diamond()]) {
    expect(print(node).length).toBeLessThan(20 * node.toposort().length);
    expect(`${node}`.length).toBeLessThanOrEqual(200);
  }
});
