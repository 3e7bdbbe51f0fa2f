import { annotate, graphRewrite, inheritMetadata, metadataOf, PatternMatcher, rule, UPat } from "@weft/uop";
import { expect, test } from "vitest";
import { x, y } from "./graphs.js";

const a = UPat.var("a");
const rules = new PatternMatcher([
  rule("double", a.add(a), ({ a }) => a.mul(2)),
  rule("negate-twice", a.neg().neg(), ({ a }) => a),
  rule("times-zero", a.mul(UPat.const(0).named("zero")), ({ zero }) => zero),
]);

test("metadata is no part of a node's structure", () => {
  const noted = annotate(x.add(y), { op: "add" });
  expect([metadataOf(noted), metadataOf(x.add(y))]).toEqual([{ op: ["add"] }, {}]);
  expect([noted.hash, noted.equals(x.add(y))]).toEqual([x.add(y).hash, true]);
});

test.each(["bottom-up", "top-down"])("it survives a %s rewrite of the node and of its sources", (direction) => {
  const inner = annotate(x.add(x), { op: "matmul" });
  const result = graphRewrite(annotate(inner.maximum(y), { op: "relu" }), rules, { direction });
  expect(`${result}`).toBe("max(x * 2, y)");
  expect([result, ...result.src].map(metadataOf)).toEqual([{ op: ["relu"] }, { op: ["matmul"] }, {}]);
});

test("nodes that become one pool their notes", () => {
  const [first, second] = [annotate(x.sub(y), { op: "sub" }), annotate(x.sub(y), { op: "rsub", line: "3" })];
  const { src } = graphRewrite(first.maximum(annotate(second.neg().neg(), { op: "neg" })), rules);
  expect(src[0]).toBe(src[1]);
  expect(metadataOf(src[0])).toEqual({ op: ["sub", "rsub", "neg"], line: ["3"] });
});

test("a constant inherits nothing", () => {
  expect(metadataOf(graphRewrite(annotate(x.mul(0), { op: "mul" }), rules))).toEqual({});
});

test("it survives every other way to change a node", () => {
  const noted = annotate(x.neg(), { op: "neg" });
  const changed = [
    noted.substitute(new Map([[x, y]])),
    noted.withSources([y]),
    noted.replace({ op: "ABS" }),
    inheritMetadata(noted, y.abs()),
  ];
  for (const node of changed) expect(metadataOf(node)).toEqual({ op: ["neg"] });
});

test.each(["matmul", null, { op: 3 }])("%o is not metadata", (metadata) => {
  expect(() => annotate(x.neg(), metadata)).toThrow("must be an object of strings");
});
