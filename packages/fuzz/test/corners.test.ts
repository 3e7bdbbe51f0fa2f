// Rules that are right on nearly every random input: wrong for one constant, at one limit, on vectors or on empty folds.
import { dtypes, vectorOf } from "@weft/dtype";
import { fuzzRules } from "@weft/fuzz";
import { each, loop, rule, UOp, UPat } from "@weft/uop";
import { describe, expect, test } from "vitest";

const { float32, int32, int64, uint16, uint32, uint64, uint8 } = dtypes;
const [y, a, b] = [UPat.var("y"), UPat.cvar("a"), UPat.cvar("b")];
const i = UPat.var("x", int32);
const only = async (one, options = {}) =>
  (await fuzzRules([one], { runs: 40, termination: false, ...options })).rules[0];
const within = (x, min, max) => x.is("VARIABLE") && x.arg.min >= min && x.arg.max <= max;

/** Division by a product and a shift, for the divisors and up to the limit that are given. */
const byProduct = (dtype, shift, allows, limit) =>
  rule("r", UPat.var("x", dtype).idiv(a), ({ x, a }) =>
    allows(Number(a.value)) && within(x, 0, limit(Number(a.value)))
      ? x
          .cast(uint64)
          .mul(BigInt(Math.ceil(2 ** shift / Number(a.value))))
          .shr(shift)
          .cast(dtype)
      : undefined,
  );

describe("a constant that the guard confines is tried at every value, with the widest limits", () => {
  const small = (c) => c > 1 && c < 20;

  test.each([
    [2 ** 29 - 1, /^idiv\(x, (14|17|19)\)$/, expect.any(String)],
    [2 ** 28, /^idiv\(x, 17\)$/, String(2 ** 28)],
  ])("a reciprocal that is too short for numbers up to %i", async (limit, before, x) => {
    const { counterexample } = await only(byProduct(uint32, 32, small, () => limit));
    expect(counterexample).toMatchObject({ before: expect.stringMatching(before), values: { x } });
  });

  test("and the report says so of one that is long enough", async () => {
    const report = await only(byProduct(uint32, 32, small, () => 2 ** 27));
    expect(report).toEqual({ name: "r", fired: expect.any(Number), everyValue: ["a at every value from 2 to 19"] });
  });

  const shifts =
    (isWrong) =>
    ({ x, a, b }) =>
      a.value >= 0 && b.value >= 0 && a.value + b.value < 12
        ? x.shl(a.value + b.value + Number(isWrong(a.value, b.value)))
        : undefined;
  const spoiled =
    (allows, isWrong) =>
    ({ x, a }) =>
      allows(Number(a.value)) ? x.add(a.neg()).add(Number(isWrong(Number(a.value)))) : undefined;

  // biome-ignore format: a row for each case
  test.each([
    ["one of over a hundred", rule("r", i.sub(a), spoiled((c) => c > -30 && c < 125, (c) => c * 3 === 327))],
    ["one of the odd numbers", rule("r", i.sub(a), spoiled((c) => c % 2 === 1 && c < 200, (c) => c * 3 === 393))],
    ["one power of two", rule("r", UPat.var("x", int64).sub(a), spoiled((c) => c < 2 ** 50 && c === 2 ** Math.round(Math.log2(c)), (c) => Math.log2(c) * 2 === 6 * 13))],
    ["one whole float", rule("r", UPat.var("x", float32).sub(a), ({ x, a }) =>
      a.value > 0 && a.value < 90 ? x.add(a.value * 3 === 177 ? 0 : -a.value) : undefined)],
    ["one pair", rule("r", i.shl(a).shl(b), shifts((a, b) => a === 9 && b === 1))],
    ["a limit that depends on the constant", byProduct(uint16, 16, small, (c) => Math.floor(2 ** 16 / (c - 2)))],
    ["a byte with a guard on its limits", rule("r", UPat.var("x", uint8).add(a).lt(y), ({ x, a, y }) =>
      within(x, 0, 9) && a.value * 3 > 600 ? (a.value * 3 === 699 ? y.eq(y) : y.le(x.add(a)).not()) : undefined)],
  ])("%s", async (_, wrong) => expect((await only(wrong)).counterexample?.message).toMatch(/which gives/));

  test("a guard that lets most constants through confines none", async () => {
    expect(
      (
        await only(
          rule(
            "r",
            i.sub(a),
            spoiled(
              (c) => c > 0,
              () => false,
            ),
          ),
        )
      ).everyValue,
    ).toBeUndefined();
  });
});

describe("vectors", () => {
  const lane = (x, position) => UOp.of("LANE", x.dtype.element, [x], position);
  const firstFour = (x) =>
    UOp.of(
      "VECTOR",
      x.dtype,
      Array.from({ length: x.dtype.lanes }, (_, position) => lane(x, position % 4)),
    );

  // biome-ignore format: a row for each case
  test.each([
    ["a scalar in the place of a vector", ({ x }) => (x.dtype.lanes > 1 ? UOp.const(int32, 0) : x.mul(2))],
    ["one length", ({ x }) => x.mul(x.dtype === vectorOf(int32, 3) ? 3 : 2)],
    ["long vectors", ({ x }) => (x.dtype.lanes > 1 ? firstFour(x) : x).mul(2)],
  ])("are tried by default: %s", async (_, rewrite) => {
    expect((await only(rule("r", i.add(i), rewrite), { runs: 8 })).counterexample).toBeDefined();
  });

  test("in a pattern with any number of sources too", async () => {
    const pattern = UPat.op("VECTOR", { name: "all", dtype: int32, rest: each(UPat.var("x")) });
    expect((await only(rule("r", pattern, ({ all }) => firstFour(all)))).counterexample).toBeDefined();
  });

  test("and for a rule with a tolerance", async () => {
    const f = UPat.var("x", float32);
    const wrong = rule("r", f.add(f), ({ x }) => x.mul(x.dtype.lanes > 1 ? 3 : 2), { tolerance: 0.01 });
    expect((await only(wrong, { runs: 8 })).counterexample).toBeDefined();
  });
});

describe("loops may be empty", () => {
  const ranges = [
    UPat.var("r"),
    UPat.op("RANGE", { name: "r" }),
    UPat.op("RANGE", { name: "r", src: [UPat.var("n")] }),
  ];
  const ofInvariant = (range, reducer, least) =>
    rule(
      "r",
      UPat.op("RESULT", { src: [UPat.op("FOLD", { arg: { reducers: [reducer] }, src: [range, i] })] }),
      ({ r, x }) => (!x.dependsOn(r) && (r.src[0].value ?? r.src[0].arg?.min) >= least ? x : undefined),
    );

  test.each(ranges.flatMap((range, form) => ["max", "min"].map((reducer) => [reducer, form, range])))(
    "the %s of a term that ignores its range, in form %i",
    async (reducer, _, range) => {
      expect((await only(ofInvariant(range, reducer, 0))).counterexample?.message).toMatch(/x < 0|= 0|< 0/);
      expect((await only(ofInvariant(range, reducer, 1))).counterexample).toBeUndefined();
    },
  );

  test("a store that ignores its loop", async () => {
    const pattern = UPat.op("LOOP", { src: [UPat.var("r"), UPat.op("STORE", { name: "body" })] });
    const hoist = rule("r", pattern, ({ r, body }) => (body.dependsOn(r) ? undefined : loop([], [body])));
    expect((await only(hoist)).counterexample).toBeDefined();
  });
});

test("a report says what was left unchecked", async () => {
  const f = UPat.var("x", float32);
  const unchecked = async (one, options?) => (await only(one, options)).unchecked;
  const double = rule("r", i.add(i), ({ x }) => x.mul(2));
  const sum = UPat.op("RESULT", { name: "node", dtype: int32 });
  expect(await unchecked(double)).toBeUndefined();
  expect(await unchecked(double, { vectors: false, context: 1 })).toEqual(["vectors", "any other context"]);
  expect(
    await unchecked(
      rule("r", UPat.var("x", [int32, float32]).neg().neg(), ({ x }) => (x.dtype.kind === "float" ? undefined : x)),
    ),
  ).toEqual(["float32, on which it declined every input"]);
  expect(await unchecked({ ...rule("r", f.add(f), ({ x }) => x.mul(2)), tolerance: 0.1 })).toContain(
    "floats that are not of size 1/4 to 2",
  );
  expect(await unchecked(rule("r", sum, ({ node }) => node.add(0)))).toContain("loops of over 256 iterations");
  expect(await unchecked(rule("r", f.exp(), ({ x }) => x.mul(Math.LOG2E).alu("EXP2"), { ulps: 300 }))).toEqual([
    "a device's own error in EXP2",
  ]);
});
