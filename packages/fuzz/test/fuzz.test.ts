import { dtypes } from "@weft/dtype";
import { assertRules, fuzzRules, RuleError } from "@weft/fuzz";
import { each, fold, loop, PatternMatcher, rule, UOp, UPat } from "@weft/uop";
import { describe, expect, test } from "vitest";
import { right, wrong } from "./twins.js";

const { float32, int32 } = dtypes;
const [f, i] = [UPat.var("x", float32), UPat.var("x", int32)];
const only = async (one, options = {}) => (await fuzzRules([one], { seed: 1, ...options })).rules[0];

describe("a wrong rule is caught on ten seeds", () => {
  test.each(wrong.map((each) => [each.name, each]))("%s", async (_, each) => {
    for (let seed = 0; seed < 10; seed++) {
      const { ok, rules } = await fuzzRules([each], { seed, vectors: false });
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
    await assertRules([each], { vectors: false });
  });
});

describe("numbers that chance would hardly bring are tried", () => {
  const { float64, int64 } = dtypes;
  const times = (rewrite) => rule("r", i.mul(UPat.cvar("c")), rewrite);

  test.each([
    ["int64 rounded twice", rule("r", UPat.var("x", int64).cast(float64).cast(float32), ({ x }) => x.cast(float32))],
    [
      "a round trip that is one too wide",
      rule("r", i.cast(float32).cast(int32), ({ x }) =>
        x.is("VARIABLE") && x.arg.min >= 0 && x.arg.max <= 2 ** 24 + 1 ? x : undefined,
      ),
    ],
    ["one constant", times(({ x, c }) => (c.value === 1000 ? x.shl(10) : c.value === 1 ? x : undefined))],
    [
      "a limit that is one too high",
      rule("r", i.idiv(10), ({ x }) =>
        x.is("VARIABLE") && x.arg.min >= 0 && x.arg.max <= 1029 ? x.mul(205).shr(11) : undefined,
      ),
    ],
  ])("%s", async (_, each) => {
    for (let seed = 0; seed < 3; seed++) expect((await only(each, { seed })).counterexample).toBeDefined();
  });

  test("a sound rule for one constant fires", async () => {
    await assertRules([times(({ x, c }) => (c.value === 1000 ? x.shl(10).sub(x.mul(24)) : undefined))]);
  });
});

test("a counterexample is small, and is plain data", async () => {
  const { counterexample } = await only(rule("plus-zero", f.add(0), ({ x }) => x));
  expect(counterexample).toEqual({
    message: "float32 x + 0.0 becomes x, which gives -0 and not 0, with x: float32 in [-Infinity, Infinity], x = -0",
    before: "x + 0.0",
    after: "x",
    values: { x: "-0" },
    seed: 1,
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
  ["always declines", rule("r", i.add(1), () => undefined), /declined them all/],
  ["gives back its own node", rule("r", i, ({ x }) => x), /the input itself/],
  ["has a pattern that no well-formed node fits", rule("r", f.shl(1), ({ x }) => x), /no well-formed input/],
])("a rule that %s fails, as it never fires", async (_, each, why) => {
  expect(await fuzzRules([each])).toEqual({
    ok: false,
    rules: [{ name: "r", fired: 0, whyIdle: expect.stringMatching(why) }],
  });
});

test.each([
  ["throws", ({ x }) => x.src[5].neg(), /"r" threw on/],
  ["changes the dtype", ({ x }) => x.cast(dtypes.int64), /from int32 to int64/],
  ["gives a malformed node", ({ x }) => UOp.of("SQRT", int32, [x]), /malformed: SQRT: it is not defined on int32/],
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

test("vectors can be left out, except for a rule that needs them", async () => {
  const scalarOnly = rule("r", i.sub(i), () => UOp.const(int32, 0));
  expect((await only(scalarOnly, { runs: 20, vectors: false })).counterexample).toBeUndefined();
  expect((await only(scalarOnly)).counterexample.message).toMatch(/from int32x\d to int32/);
  const vectorOnly = rule("r", i.add(i), ({ x }) => (x.dtype.lanes > 1 ? x.mul(2) : undefined));
  expect(await only(vectorOnly, { runs: 20, vectors: false })).toEqual({ name: "r", fired: 20 });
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
      ofInvariant((extent) => extent.maximum(0)),
      ofInvariant((extent) => extent),
      rule("twice", body, ({ r, body }) => loop([r], [loop([], [body])])),
      rule("empty", body, ({ r }) => loop([r], [])),
      rule("negated", result, ({ r, x }) => fold([r], ["sum"], [x.neg()])[0]),
    ],
    { runs: 100, termination: false, vectors: false },
  );
  expect(rules.every(({ fired }) => fired > 0)).toBe(true);
  expect(rules.map(({ counterexample }) => counterexample !== undefined)).toEqual([false, true, false, true, true]);
});

test("the seed of a counterexample replays it", async () => {
  const each = wrong.find(({ name }) => name === "divide twice");
  const { counterexample } = await only(each, { seed: 12345 });
  expect((await only(each, { seed: counterexample.seed })).counterexample).toEqual(counterexample);
});

describe("every value of an 8-bit type is tried", () => {
  const { int8, uint8 } = dtypes;
  const [x, y, c] = [UPat.var("x", uint8), UPat.var("y"), UPat.cvar("c")];

  test("in two variables together", async () => {
    const needle = rule("r", x.add(y), ({ x, y }) => x.eq(173).and(y.eq(94)).where(0, x.sub(y.neg())));
    expect(Object.values((await only(needle, { runs: 1 })).counterexample.values).sort()).toEqual(["173", "94"]);
  });

  test("in a constant and a variable together", async () => {
    const needle = rule("r", UPat.var("x", int8).sub(c), ({ x, c }) =>
      c.value === -77 ? x.eq(-103).where(0, x.add(77)) : x.add(c.neg()),
    );
    expect((await only(needle, { runs: 1 })).counterexample).toMatchObject({
      before: "x - -77",
      values: { x: "-103" },
    });
  });

  test("beside wider ones", async () => {
    const needle = rule("r", x.cast(int32).sub(y), ({ x, y }) => x.eq(173).where(0, x.cast(int32).add(y.neg())));
    expect((await only(needle, { runs: 20 })).counterexample).toBeDefined();
  });
});

describe("a whole set must come to an end", () => {
  const double = rule("double", i.add(i), ({ x }) => x.mul(2));
  const undouble = rule("undouble", i.mul(2), ({ x }) => x.add(x));

  test("rules that undo each other", async () => {
    const { ok, rules, divergence } = await fuzzRules([double, undouble], { seed: 3, runs: 20 });
    expect([ok, rules.some(({ counterexample }) => counterexample)]).toEqual([false, false]);
    expect(divergence).toMatchObject({ rules: ["double", "undouble"], input: "x + x", seed: 3 });
    expect((await fuzzRules([double, undouble], { runs: 20, termination: false })).ok).toBe(true);
  });

  test("a rule that grows without end", async () => {
    const grow = rule("grow", i.sub(UPat.var("y")), ({ x, y }) => x.add(1).sub(y.add(1)));
    expect((await fuzzRules([double, grow], { runs: 20 })).divergence.rules).toContain("grow");
  });
});

describe("inputs are built for", () => {
  const y = UPat.var("y");
  const verdicts = async (pattern, ...rewrites) => {
    const rules = rewrites.map((rewrite) => rule("r", pattern, rewrite));
    const report = await fuzzRules(rules, { runs: 60, termination: false });
    return report.rules.map(({ fired, counterexample }) => (counterexample ? "wrong" : fired > 0 && "right"));
  };

  test("each alternative", async () => {
    const same = ({ x }) => x;
    expect(await verdicts(UPat.any(i.add(0), i.mul(1)).neg().neg(), same)).toEqual(["right"]);
    expect(await verdicts(UPat.any(i.add(0), i.mul(1), i.shl(1)), same)).toEqual(["wrong"]);
  });

  test("any number of sources", async () => {
    const constants = UPat.op("VECTOR", { name: "all", rest: each(UPat.cvar("c")) });
    const first = ({ all }) => UOp.const(all.dtype, all.src[0].value);
    const ifPair = ({ all }) => (Object.is(all.src[0].value, all.src[1].value) ? first({ all }) : undefined);
    const repeated = UPat.op("VECTOR", { name: "all", src: [UPat.cvar("c")], rest: each(UPat.cvar("c")) });
    expect(await verdicts(constants, first, ifPair)).toEqual(["wrong", "wrong"]);
    expect(await verdicts(repeated, first)).toEqual(["right"]);
  });

  test("an argument, some fields of one, and a tag", async () => {
    const lane = UPat.op("LANE", { arg: 3, src: [UPat.op("VECTOR", { name: "v" })] });
    const [third, second] = [3, 2].map(
      (position) =>
        ({ v }) =>
          v.src[position],
    );
    expect(await verdicts(lane, third, second)).toEqual(["right", "wrong"]);
    const small = UPat.op("VARIABLE", { name: "x", dtype: int32, arg: { min: 0, max: 9 } });
    expect(await verdicts(small.idiv(10), () => UOp.const(int32, 0))).toEqual(["right"]);
    const marked = UPat.op("SUB", { tag: "mine", src: [i, y] });
    expect(await verdicts(marked, ({ x, y }) => x.add(y.neg()))).toEqual(["right"]);
  });
});

test("progress is reported, and assertRules names each failure", async () => {
  const names = [];
  const rules = [right[0], wrong[0], rule("idle", i, () => undefined)];
  const error = await assertRules(rules, { seed: 7, onRule: ({ name }) => names.push(name) }).catch((thrown) => thrown);
  expect(names).toEqual(["times zero", "times zero", "idle"]);
  expect(error).toBeInstanceOf(RuleError);
  expect(error.message).toMatch(/^"times zero": float32 .*\(seed 7\)\n"idle": it never fired/);
});

test("bad input is refused", async () => {
  await expect(fuzzRules(wrong[0])).rejects.toThrow(/expected a PatternMatcher/);
  await expect(fuzzRules([{}])).rejects.toThrow(/item 0 is not a rule/);
  await expect(fuzzRules([], { seed: 0.5 })).rejects.toThrow(/seed/);
  await expect(fuzzRules([], { runs: 0 })).rejects.toThrow(/runs/);
});
