import { collect, consumerMap, countNodes, find, range, toposort } from "@weft/uop";
import { expect, test } from "vitest";
import { chain, diamond, x, y } from "./graphs.js";

const sum = x.add(y);
const root = sum.mul(sum).maximum(x.neg());
const texts = (nodes) => nodes.map(String);

test("toposort filters, reverses and stops at a gate", () => {
  expect(toposort(root)).toEqual(root.toposort());
  expect(texts(toposort(root, { filter: ({ src }) => src.length < 2 }))).toEqual(["x", "y", "-x"]);
  expect(toposort(sum, { reverse: true })).toEqual([sum, y, x]);
  expect(toposort(root, { enter: ({ op }) => op !== "MUL" }).map(({ op }) => op)).toEqual([
    "MUL",
    "VARIABLE",
    "NEG",
    "MAX",
  ]);
});

test("several roots share their nodes", () => expect(countNodes([sum, sum.neg(), x])).toBe(4));

test("a consumer is listed once, and a root has none", () => {
  const consumers = consumerMap(root);
  expect(texts(consumers.get(x))).toEqual(["x + y", "-x"]);
  expect(consumers.get(sum)).toEqual([root.src[0]]);
  expect(consumers.get(root)).toEqual([]);
});

test("find gives the match nearest the root, and looks no further", () => {
  const seen = [];
  expect(find(root, (node) => seen.push(node) && node.op === "MUL")).toBe(root.src[0]);
  expect(seen).toHaveLength(2);
  expect(find(y.neg().add(x), "VARIABLE")).toBe(x);
  expect(find(root, "SQRT")).toBeUndefined();
});

test("collect gives every match", () => {
  const i = range("i", 4);
  expect(collect(root.add(i), "RANGE")).toEqual([i]);
  expect(collect(root, ({ src }) => src.includes(x))).toEqual([sum, root.src[1]]);
});

test("depth and sharing are no trouble", () => {
  expect(countNodes(chain())).toBe(200_001);
  expect(find(chain(), "VARIABLE")).toBe(x);
  expect(find(diamond(), "SQRT")).toBeUndefined();
});

test.each([toposort, consumerMap, countNodes])("%o refuses what is not a node", (query) => {
  expect(() => query([x, 3])).toThrow(`${query.name}: expected a UOp, but got 3`);
});
