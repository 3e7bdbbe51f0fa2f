import { printListing, printTree } from "@weft/uop";
import { expect, test } from "vitest";
import { diamond, input, repeat, tensorOp, x } from "./graphs.js";

const square = x.add(1).mul(x.add(1)).maximum(x);

test("a tree shows a shared node once, even if it was built twice", () => {
  expect(printTree(square).split("\n")).toEqual([
    "MAX index",
    "├─ MUL index",
    "│  ├─ $0 = ADD index",
    "│  │  ├─ $1 = VARIABLE index name: x, min: 0, max: 7",
    "│  │  └─ CONST index 1",
    "│  └─ $0",
    "└─ $1",
  ]);
});

test("a listing has a line for each node", () => {
  expect(printListing(square.replace({ tag: "done" })).split("\n")).toEqual([
    "$0: index = VARIABLE name: x, min: 0, max: 7",
    "$1: index = CONST 1",
    "$2: index = ADD ($0, $1)",
    "$3: index = MUL ($2, $2)",
    "$4: index = MAX ($3, $0) #done",
  ]);
  expect(printListing(tensorOp("FLIP", { axes: [0] }, input("a", [2, 3])))).toContain(
    "$1: float32[2, 3] = FLIP ($0) axes: [0]",
  );
});

test.each([
  ["a chain", repeat(x, 30_000, (node) => node.neg()), /NEG/g, 30_000],
  ["a diamond", diamond(), /MAX/g, 60],
])("the tree of %s has each node once, on short lines", (_, root, op, count) => {
  const tree = printTree(root);
  expect(tree.match(op)).toHaveLength(count);
  expect(tree.split("\n").filter((line) => line.length > 130)).toEqual([]);
  expect(new Set(tree.match(/\$\d+/g)).size).toBe(tree.match(/\$\d+ =/g).length);
});
