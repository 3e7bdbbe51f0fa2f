import { dtypes } from "@weft/dtype";
import { fuzzRules } from "@weft/fuzz";
import { fold, loop, PatternMatcher, rule, UOp, UPat } from "@weft/uop";
import { describe, expect, test } from "vitest";
import { right, wrong } from "./twins.js";

const { float32, int32 } = dtypes;
const [f, i] = [UPat.var("x", float32), UPat.var("x", int32)];
const only = async (one, options = {}) => (await fuzzRules([one], { seed: 1, ...options })).rules[0];

describe("a wrong rule is caught on every seed", () => {
  test.each(wrong.map((each) => [each.name, each]))("%s", async (_, each) => {
    for (const seed of [1, 2, 3]) {
      const { ok, rules } = await fuzzRules([each], { seed });
      expect({ ok, seed, message: rules[0].counterexample?.message }).toEqual({
        ok: false,
        seed,
        message: expect.stringMatching(/which (gives|throws EvaluateError)/),
      });
    }
  });
});

describe("its twin passes", () => {
  test.each(right.map((each) => [each.name, each]))("%s", async (_, each) => {
    const { ok, rules } = await fuzzRules([each], { seed: 1 });
    expect(rules[0].counterexample).toBeUndefined();
    expect(ok).toBe(true);
  });
});

test("a counterexample is small, and is plain data", async () => {
  const { counterexample } = await only(rule("plus-zero", f.add(0), ({ x }) => x));
  expect(counterexample).toEqual({
    message: "float32 x + 0.0 becomes x, which gives -0 and not 0, with x: float32 in [-Infinity, Infinity], x = -0",
    before: "x + 0.0",
    after: "x",
    values: { x: "-0" },
  });
});

test("each rule is tried alone, and gets the same inputs beside any others", async () => {
  const hidden = rule("hidden", f.mul(0), () => UOp.const(float32, 0));
  const shield = rule("shield", f.mul(0), ({ x }) => x.neg().mul(-0));
  const { ok, rules } = await fuzzRules(new PatternMatcher([shield, hidden]), { seed: 1, runs: 50 });
  expect(ok).toBe(false);
  expect(rules).toEqual([{ name: "shield", fired: 50 }, await only(hidden)]);
});

test.each([
  ["always declines", rule("r", i.add(1), () => undefined)],
  ["gives back its own node", rule("r", i, ({ x }) => x)],
  ["has a pattern that no well-formed node fits", rule("r", f.shl(1), ({ x }) => x)],
])("a rule that %s fails, as it never fires", async (_, each) => {
  expect(await fuzzRules([each])).toEqual({ ok: false, rules: [{ name: "r", fired: 0 }] });
});

test.each([
  ["throws", ({ x }) => x.src[5].neg(), /"r" threw on/],
  ["changes the dtype", ({ x }) => x.cast(dtypes.int64), /from int32 to int64/],
  ["gives a malformed node", ({ x }) => x.sqrt(), /malformed: SQRT: it is not defined on int32/],
  ["invents a variable", () => UOp.variable("new", 0, 1, int32), /no value is bound to "new"/],
])("a rule that %s fails", async (_, rewrite, message) => {
  expect((await only(rule("r", i.mul(1), rewrite))).counterexample.message).toMatch(message);
});

test("a rule that approximates is held to the error that it declares", async () => {
  const third = (ulps) => rule("third", f.div(3), ({ x }) => x.mul(1 / 3), { ulps });
  const rough = rule("rough", f.div(3), ({ x }) => x.mul(0.33333), { ulps: 8 });
  const dropsNaN = rule("drops-nan", f.neg(), ({ x }) => x.eq(x).where(x.neg(), Infinity), { ulps: 2 ** 30 });
  const { rules } = await fuzzRules([third(1), third(0), rough, dropsNaN], { seed: 1 });
  expect(rules.map(({ counterexample }) => counterexample !== undefined)).toEqual([false, true, true, true]);
});

test("the context reaches the rule", async () => {
  const scale = rule("scale", i.add(i), ({ x }, { factor }) => x.mul(factor));
  expect((await only(scale, { context: { factor: 2 }, runs: 20 })).counterexample).toBeUndefined();
  expect((await only(scale, { context: { factor: 3 } })).counterexample).toBeDefined();
});

test("vectors are tried on request, and on a rule that needs them", async () => {
  const scalarOnly = rule("r", i.sub(i), () => UOp.const(int32, 0));
  expect((await only(scalarOnly, { runs: 20 })).counterexample).toBeUndefined();
  expect((await only(scalarOnly, { vectors: true })).counterexample.message).toMatch(/from int32x\d to int32/);
  const vectorOnly = rule("r", i.add(i), ({ x }) => (x.dtype.lanes > 1 ? x.mul(2) : undefined));
  expect(await only(vectorOnly, { runs: 20 })).toEqual({ name: "r", fired: 20 });
});

test("folds and loops are run", async () => {
  const result = UPat.op("RESULT", { dtype: int32, src: [UPat.op("FOLD", { name: "all", src: [UPat.var("r"), i] })] });
  const ofInvariant = (extent) =>
    rule("sum", result, ({ all, r, x }) => {
      if (all.arg.reducers[0] !== "sum" || x.dependsOn(r)) return undefined;
      return x.mul(extent(r.src[0]).cast(int32));
    });
  const body = UPat.op("LOOP", { src: [UPat.var("r"), UPat.var("body")] });
  const { rules } = await fuzzRules(
    [
      ofInvariant((extent) => extent),
      ofInvariant((extent) => extent.add(1)),
      rule("twice", body, ({ r, body }) => loop([r], [loop([], [body])])),
      rule("empty", body, ({ r }) => loop([r], [])),
      rule("negated", result, ({ r, x }) => fold([r], ["sum"], [x.neg()])[0]),
    ],
    { runs: 50 },
  );
  expect(rules.every(({ fired }) => fired > 0)).toBe(true);
  expect(rules.map(({ counterexample }) => counterexample !== undefined)).toEqual([false, true, false, true, true]);
});

test("bad input is refused", async () => {
  await expect(fuzzRules(wrong[0])).rejects.toThrow(/expected a PatternMatcher/);
  await expect(fuzzRules([{}])).rejects.toThrow(/item 0 is not a rule/);
  await expect(fuzzRules([], { seed: 0.5 })).rejects.toThrow(/seed/);
  await expect(fuzzRules([], { runs: 0 })).rejects.toThrow(/runs/);
});
