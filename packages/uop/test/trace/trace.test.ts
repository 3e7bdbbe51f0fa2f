import { readFileSync } from "node:fs";
import { graphRewrite, PatternMatcher, RewriteError, rule, trace, traceSection, traceStage, UPat } from "@weft/uop";
import { isTracing } from "@weft/uop/internal";
import { afterEach, expect, test, vi } from "vitest";
import { x, y } from "../graphs.js";

const a = UPat.var("a");
const identity = (name, pattern) => rule(name, pattern, ({ a }) => a);
const rules = new PatternMatcher([
  rule("double", a.add(a), ({ a }) => a.mul(2)),
  identity("add-zero", a.add(0)),
  identity("times-one", a.mul(1)),
]);
const input = x.add(0).add(x).add(y.add(0));
const rewritesOf = ({ sections }) => sections.flatMap(({ stages }) => stages.flatMap(({ rewrites }) => rewrites));
const ruleOf = (traced, name) => traced.rules.find((each) => each.name === name);

afterEach(() => {
  vi.restoreAllMocks();
  expect(isTracing()).toBe(false);
});

test("each rewrite is recorded, and the result is the same", () => {
  const traced = trace(() => graphRewrite(input, rules));
  expect(traced.result.equals(graphRewrite(input, rules))).toBe(true);
  expect(rewritesOf(traced).map(({ rule, before, after }) => `${rule.name}: ${before} -> ${after}`)).toEqual([
    "add-zero: x + 0 -> x",
    "double: x + x -> x * 2",
    "add-zero: y + 0 -> y",
  ]);
  expect(rewritesOf(traced).every(({ root }) => root === input)).toBe(true);
  expect(traced.sections[0].stages[0].graphs).toEqual([traced.result]);
  expect(ruleOf(traced, "add-zero")).toMatchObject({ fired: 2, tried: 3 });
  expect(ruleOf(traced, "times-one")).toMatchObject({ fired: 0, tried: 1 });
});

test("a rule is traced to its own line, past a helper that made it", () => {
  const lines = readFileSync(new URL(import.meta.url), "utf8").split("\n");
  const traced = trace(() => graphRewrite(input, rules));
  expect(traced.rules).toHaveLength(3);
  for (const { name, definedAt } of traced.rules) {
    expect(lines[/trace\.test\.ts:(\d+):\d+$/.exec(definedAt)[1] - 1]).toContain(`("${name}", a.`);
  }
});

test("stages hold the rewrites since the last one", () => {
  const { sections } = trace(() => {
    traceSection("first");
    traceStage("tidy", graphRewrite(traceStage("given", input), rules), { level: 2, unset: undefined });
    traceStage("source", "int main() {}");
    traceSection("second");
    graphRewrite(x.mul(1), rules);
  });
  const outline = ({ name, detail, rewrites, graphs, text }) => [name, detail, rewrites.length, text ?? `${graphs}`];
  expect(sections.map(({ name, stages }) => [name, ...stages.map(outline)])).toEqual([
    [
      "first",
      ["given", undefined, 0, `${input}`],
      ["tidy", "level: 2", 3, "x * 2 + y"],
      ["source", undefined, 0, "int main() {}"],
    ],
    ["second", ["rewrites", undefined, 1, "x"]],
  ]);
});

test("a rule is not charged for the rules that it runs", () => {
  let now = 0;
  vi.spyOn(performance, "now").mockImplementation(() => now);
  const spend = (milliseconds, result) => {
    now += milliseconds;
    return result;
  };
  const inner = new PatternMatcher([rule("inner", a.abs(), ({ a }) => spend(5, a))]);
  const outer = new PatternMatcher([rule("outer", a.neg(), ({ a }) => spend(2, graphRewrite(a.abs(), inner)))]);
  const traced = trace(() => graphRewrite(x.neg(), outer));
  expect(traced.rules.map(({ name, milliseconds }) => `${name} ${milliseconds}`)).toEqual(["inner 5", "outer 2"]);
  expect(rewritesOf(traced).map(({ root, pass }) => `${pass}: ${root}`)).toEqual(["1: abs(x)", "0: -x"]);
});

test("with no trace on, the clock is never read", () => {
  const clock = vi.spyOn(performance, "now");
  expect(traceStage("tidy", graphRewrite(input, rules)).op).toBe("ADD");
  expect(clock).not.toHaveBeenCalled();
});

test("traces nest", () => {
  const outer = trace(() => [trace(() => graphRewrite(input, rules)), graphRewrite(x.mul(1), rules)]);
  expect([outer.result[0], outer].map((each) => rewritesOf(each).length)).toEqual([3, 4]);
});

test("rewrites past the limit are only counted", () => {
  const traced = trace(() => graphRewrite(input, rules), { maxRewrites: 1 });
  expect([rewritesOf(traced).length, traced.dropped, ruleOf(traced, "add-zero").fired]).toEqual([1, 2, 2]);
});

test("an error ends the trace, and one that is caught leaves the rewrites that led to it", () => {
  const looping = new PatternMatcher([rule("swap", a.sub(UPat.var("b")), ({ a, b }) => b.sub(a))]);
  const run = () => graphRewrite(x.sub(y), looping);
  expect(() => trace(run)).toThrow(RewriteError);
  expect(rewritesOf(trace(() => expect(run).toThrow())).map(({ after }) => `${after}`)).toContain("y - x");
});

test("bad input is refused", () => {
  expect(() => trace(3)).toThrow("expected a function");
  expect(() => trace(async () => {})).toThrow("must not be async");
  expect(() => trace(() => {}, { maxRewrites: -1 })).toThrow(RangeError);
  expect(() => trace(() => traceStage("count", 3))).toThrow("traceStage: expected a UOp");
});
