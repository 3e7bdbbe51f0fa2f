import { dtypes } from "@weft/dtype";
import { fuzzRules } from "@weft/fuzz";
import { proveRules } from "@weft/fuzz/prove";
import { each, rule, UOp, UPat } from "@weft/uop";
import { expect, test } from "vitest";

const [x, y] = [UPat.var("x"), UPat.var("y")];
const on = (op, src, options) => UPat.op(op, { src, ...options });
const reportOn = async (pattern, rewrite, options) =>
  (await fuzzRules([rule("r", pattern, rewrite)], { runs: 100, ...options })).rules[0];

const sum = (source) => on("REDUCE", [source], { name: "total", arg: { reducer: "sum" } });

// biome-ignore format: a rule a line
test.each([
  ["a double flip, on any axes", on("FLIP", [on("FLIP", [x])]), ({ x }) => x],
  ["a double permute", on("PERMUTE", [on("PERMUTE", [x])]), ({ x }) => x],
  ["permutes composed in the wrong order", on("PERMUTE", [on("PERMUTE", [x], { name: "a" })], { name: "b" }),
    ({ x, a, b }) => UOp.of("PERMUTE", x.dtype, [x], { order: a.arg.order.map((axis) => b.arg.order[axis]) })],
  ["a permute taken for a reshape", on("PERMUTE", [x], { name: "p" }), ({ x, p }) => UOp.of("RESHAPE", x.dtype, [x], { shape: p.shape })],
  ["a negation moved past a fill", on("PAD", [x.neg(), y], { name: "p" }), ({ x, y, p }) => p.withSources([x, y]).neg()],
  ["a negation moved out of any reduction", on("REDUCE", [UPat.var("x", dtypes.int32).neg()], { name: "r" }), ({ x, r }) => r.withSources([x]).neg()],
  ["a scan of a flip", on("SCAN", [on("FLIP", [x], { name: "f" })], { name: "s" }), ({ x, f, s }) => f.withSources([s.withSources([x])])],
  ["a scatter that is forgotten", on("SCATTER", [x, y, UPat.var("z")]), ({ x }) => x],
  ["a gather of a flip", on("GATHER", [on("FLIP", [x]), y], { name: "g" }), ({ x, y, g }) => g.withSources([x, y])],
  ["parts that are swapped", on("CONCAT", [x, y], { name: "c" }), ({ x, y, c }) => c.withSources([y, x])],
  ["a softmax of a flip", on("COMPOSITE", [on("FLIP", [x])], { name: "c", arg: { kind: "softmax" } }), ({ x, c }) => c.withSources([x])],
  ["a convolution of a negation, as that of the input", on("COMPOSITE", [x.neg(), y], { name: "c", arg: { kind: "convolution" } }), ({ x, y, c }) => c.withSources([x, y])],
  ["windows that are put back", on("UNWINDOW", [on("WINDOW", [x])], { name: "u" }), ({ x, u }) => (String(x.shape) === String(u.shape) ? x : undefined)],
])("%s is caught", async (_, pattern, rewrite) => {
  expect((await reportOn(pattern, rewrite)).counterexample).toBeDefined();
});

// biome-ignore format: a rule a line
test.each([
  ["a sum of a flip", sum(on("FLIP", [UPat.var("x", dtypes.int32)], { name: "f" })),
    ({ x, f, total }) => (f.arg.axes.every((axis) => total.arg.axes.includes(axis)) ? total.withSources([x]) : undefined)],
  ["a negation moved into a view", on(["WINDOW", "SHRINK", "EXPAND"], [x], { name: "v" }).neg(), ({ x, v }) => v.withSources([x.neg()])],
  ["a tensor less its own sum", UPat.var("x", dtypes.int32).sub(on("EXPAND", [sum(x)], { name: "e" })), ({ x, e }) => e.neg().add(x)],
])("%s passes", async (_, pattern, rewrite) => {
  const { fired, counterexample } = await reportOn(pattern, rewrite);
  expect([fired >= 100, counterexample]).toEqual([true, undefined]);
});

const OPS = "INPUT IOTA RESHAPE PERMUTE EXPAND PAD SHRINK FLIP WINDOW UNWINDOW REDUCE SCAN GATHER SCATTER CONCAT".split(
  " ",
);

test.each(OPS)("%s gets inputs, alone and beneath any other operation", async (op) => {
  const tag = ({ node }) => (node.tag ? undefined : node.replace({ tag: "seen" }));
  const above = on(OPS.slice(2), [UPat.op(op)], { name: "node", rest: each(UPat.var("other")) });
  for (const pattern of [UPat.op(op, { name: "node" }), above]) {
    expect(await reportOn(pattern, tag, { runs: 40 })).toEqual({
      name: "r",
      fired: expect.any(Number),
      unchecked: expect.arrayContaining(["tensors with over four dimensions or a size over 4"]),
    });
  }
});

test.each(["softmax", "centre", "normalize", "gelu", "convolution", "dequantize"])("a %s gets inputs", async (kind) => {
  const tag = ({ node }) => node.replace({ tag: "seen" });
  const pattern = UPat.op("COMPOSITE", { name: "node", arg: { kind }, tag: null });
  expect((await reportOn(pattern, tag, { runs: 20 })).fired).toBeGreaterThanOrEqual(20);
});

test("a rule with a tolerance may regroup floats, and no more", async () => {
  const quotient = UPat.var("x", dtypes.float32).div(y);
  const reportWith = async (rewrite, options) =>
    (await fuzzRules([rule("r", quotient, rewrite, options)], { runs: 40, tensors: true, termination: false })).ok;
  const byReciprocal =
    (factor) =>
    ({ x, y }) =>
      x.mul(UOp.const(x.dtype, factor).div(y));
  expect(await reportWith(byReciprocal(1))).toBe(false);
  expect(await reportWith(byReciprocal(1), { tolerance: 1e-6 })).toBe(true);
  expect(await reportWith(byReciprocal(1.0001), { tolerance: 1e-6 })).toBe(false);
});

test("a counterexample shows the tensors", async () => {
  const { counterexample } = await reportOn(on("FLIP", [on("FLIP", [x])]), ({ x }) => x);
  expect(counterexample.message).toMatch(/which gives \[2, 1\] and not \[1, 2\]|which gives \[1, 2\] and not \[2, 1\]/);
  expect(counterexample.message).toContain("t0: int32[2]");
});

test("arithmetic is tried on tensors if that is asked for, where a result must keep its shape", async () => {
  const timesZero = [UPat.var("x", dtypes.int32).mul(0), ({ x }) => UOp.const(x.dtype, 0)];
  expect((await reportOn(...timesZero)).counterexample).toBeUndefined();
  expect((await reportOn(...timesZero, { tensors: true })).counterexample.message).toMatch(/shape/);
});

test("a rule that never fires says why, and can be given inputs", async () => {
  const wide = [on("FLIP", [x]), ({ x }) => (x.shape[0] === 77 || typeof x.shape[0] === "object" ? x : undefined)];
  expect((await reportOn(...wide)).whyIdle).toMatch(/matched \d+ inputs, and it declined them all/);
  expect((await reportOn(on("FLIP", [x, y]), ({ x }) => x)).whyIdle).toMatch(/no well-formed input/);
  for (const size of [77, UOp.variable("n", 2, 9)]) {
    const input = UOp.of("INPUT", dtypes.float32, [], { name: "row", shape: [size] });
    const inputs = [UOp.of("FLIP", dtypes.float32, [input], { axes: [0] }).neg()];
    expect((await reportOn(...wide, { inputs })).counterexample.message).toContain("row");
  }
  await expect(reportOn(...wide, { inputs: [3] })).rejects.toThrow("inputs must be an array of UOps");
});

test("a tensor rule is fuzzed, and not called proved", async () => {
  const { rules } = await proveRules([rule("r", on("CONCAT", [x]), ({ x }) => x)], { runs: 20 });
  expect(rules[0]).toMatchObject({ outcome: "unknown", reason: expect.stringContaining("only fuzzed") });
});
