import { dtypes, vectorOf } from "@weft/dtype";
import { RuleError } from "@weft/fuzz";
import { assertProofs, type ProofReport, proveRules } from "@weft/fuzz/prove";
import { intrinsic, load, rule, UOp, UPat } from "@weft/uop";
import { beforeAll, expect, test } from "vitest";

const { bool, float32, index, int32, uint32 } = dtypes;
const [f, i, n, u] = [float32, int32, index, uint32].map((dtype) => UPat.var("x", dtype));
const [y, z, a, b] = [UPat.var("y"), UPat.var("z"), UPat.cvar("a"), UPat.cvar("b")];
const no = ({ x }) => UOp.const(vectorOf(bool, x.dtype.lanes), false);
const RARE = 0x1234567;

const masked = UPat.op("LOAD", { name: "node", dtype: int32, src: [UPat.var("from"), y, UPat.var("mask")] });
const again = ({ node, from, y, mask }) => load(from, y, mask, node.dtype.lanes);
const gated = UPat.op("STORE", { name: "node", src: [UPat.var("to"), y, i, UPat.var("gate")] });
const sum = UPat.op("RESULT", {
  src: [UPat.op("FOLD", { name: "all", src: [UPat.op("RANGE", { name: "r", src: [a] }), i] })],
});
const ofInvariant =
  (spoil) =>
  ({ all, r, a, x }) =>
    all.arg.reducers[0] === "sum" && !x.dependsOn(r) && x.dtype.lanes === 1
      ? spoil(x, x.mul(a.maximum(0).cast(int32)))
      : undefined;

/** A rule that is right except where `isRare` holds of its constant, which no sample will find. */
const spoiled = (isRare) => (captures) => (isRare(captures) ? captures.x : captures.x.add(captures.a.neg()));
const plusSize = intrinsic("plus_size", [int32, int32], (p, q) => p.add(q.abs()));
/** Takes a vector apart and puts it together, with each lane from the one that `from` picks. */
const shuffled =
  (from) =>
  ({ x }) =>
    UOp.vector(Array.from({ length: x.dtype.lanes }, (_, lane) => x.lane(from(lane, x.dtype.lanes))));
const rare = UOp.const(int32, RARE);

// biome-ignore format: an outcome, a name, a pattern and a rewrite
const table = [
  ["proved", "wrapping sums regroup", i.add(a).add(b), ({ x, a, b }) => x.add(a.add(b))],
  ["proved", "on every type", UPat.var("x").lt(UPat.var("x")), no],
  ["proved", "a guard on the type", UPat.var("x").le(y).not(), ({ x, y }) => (x.dtype.kind === "float" ? undefined : y.lt(x))],
  ["proved", "indices do not wrap", n.add(1).lt(n), no],
  ["proved", "both values of a bool", UPat.cvar("p", bool).where(i, y), ({ p, x, y }) => (p.value ? x : y)],
  ["proved", "IEEE floats", f.sub(0), ({ x }) => x],
  ["proved", "a function that the solver does not know", f.neg().neg().exp(), ({ x }) => x.exp()],
  ["proved", "division by a magic number", u.idiv(3), ({ x }) => x.cast(dtypes.uint64).mul(0xaaaaaaabn).shr(33).cast(uint32)],
  ["proved", "a load", masked, (c) => c.mask.where(again(c), 0)],
  ["proved", "a store", gated, ({ node, gate }) => node.withSources([...node.src.slice(0, 3), gate.or(false)])],
  ["sampled", "a look at a value", i.sub(a), spoiled(({ a }) => a.value === RARE)],
  ["sampled", "a look at the argument", i.sub(a), spoiled(({ a }) => a.arg === RARE)],
  ["sampled", "a look through equals", i.sub(a), spoiled(({ a }) => rare.equals(a))],
  ["sampled", "a look at what was built", i.sub(a), spoiled(({ a }) => a.neg().hash === rare.neg().hash)],
  ["sampled", "a look that is caught", i.sub(a), spoiled(({ a }) => { try { return a.src[0].op === "MUL"; } catch (error) { return !(error instanceof Error); } })],
  ["sampled", "a fold", sum, ofInvariant((_, product) => product)],
  ["refuted", "one value in 2^32", u.mul(0x9e3779b1).eq(12345), no],
  ["refuted", "one constant in 2^32", i.sub(a), ({ x, a }) => a.mul(3).eq(RARE).where(x, x.add(a.neg()))],
  ["refuted", "one float", f.mul(2).eq(1234.5), no],
  ["refuted", "one value, when two captures are one node", i.sub(y), ({ x, y }) => (x === y ? x.mul(3).eq(RARE).cast(int32) : x.add(y.neg()))],
  ["refuted", "one value of a sample", i.sub(a), ({ x, a }) => x.mul(3).eq(RARE).where(0, x.add(-a.value))],
  ["refuted", "one value in memory", masked, (c) => again(c).mul(3).eq(RARE).where(0, again(c))],
  ["refuted", "one value that is not stored", gated, ({ node, x, gate }) => node.withSources([...node.src.slice(0, 3), gate.dtype.lanes === x.dtype.lanes ? gate.and(x.mul(3).ne(RARE)) : gate])],
  ["refuted", "one value in a fold", sum, ofInvariant((x, product) => x.mul(3).eq(RARE).where(0, product))],
  ["proved", "lanes in their order", i.add(0), shuffled((lane) => lane)],
  ["refuted", "over 16 lanes", i.add(0), shuffled((lane) => lane % 16)],
  ["refuted", "lanes that are no power of two", i.add(0), shuffled((lane, lanes) => (lanes > 4 ? lane & (lanes - 1) : lane))],
  ["refuted", "one value, on vectors", i.sub(y), ({ x, y }) => (x.dtype.lanes === 8 ? x.not().eq(RARE).where(0, x.add(y.neg())) : x.add(y.neg()))],
  ["refuted", "one constant, on vectors", i.sub(a), ({ x, a }) => a.mul(x.dtype.lanes > 1 ? 3 : 0).eq(RARE).where(x, x.add(a.neg()))],
  ["refuted", "one value at one of many constants", i.sub(a), ({ x, a }) => (a.value > 0 && a.value < 40 ? x.mul(a.value * 3 === 111 ? 3 : 0).eq(RARE).where(0, x.add(-a.value)) : undefined)],
  ["refuted", "a product and a sum as MUL_ADD", f.mul(y).add(z), ({ x, y, z }) => x.mulAdd(y, z)],
  ["refuted", "the same, at one value", f.mul(1.1).add(-1), ({ x }) => x.eq(0.90909).where(x.mulAdd(1.1, -1), x.mul(1.1).add(-1))],
  ["refuted", "one word with a large byte", i.alu("DOT_U8", y), ({ x, y }) => x.mul(3).eq(RARE + 512).where(x.alu("DOT_U7", y), x.alu("DOT_U8", y))],
  ["proved", "MUL_ADD as a product and a sum", f.mulAdd(y, z), ({ x, y, z }) => x.mul(y).add(z)],
  ["proved", "MUL_ADD with its factors exchanged", f.mulAdd(y, z), ({ x, y, z }) => y.mulAdd(x, z)],
  ["proved", "an exact intrinsic", i.abs().add(y), ({ x, y }) => plusSize(y, x)],
  ["sampled", "a confined constant", i.sub(a), ({ x, a }) => (a.value > 0 && a.value < 13 ? x.add(-a.value) : undefined)],
  ["unknown", "a fact of a transcendental", UPat.const(2).lt(f.tanh()), no],
  ["unknown", "a rule that never fires", i.add(1), () => undefined],
];
const rules = table.map(([, name, pattern, rewrite]) => rule(name, pattern, rewrite));
const nudged = (ulps) =>
  rule(
    `${ulps} ulps`,
    f.abs(),
    ({ x }) =>
      x
        .mul(2)
        .eq(1234.5)
        .where(617.25 + 2 ** -13, x.lt(0).where(x.neg(), x.add(0))),
    { ulps },
  );

let report: ProofReport;
const proofOf = (name) => report.rules.find((proof) => proof.name === name);
beforeAll(async () => {
  report = await proveRules([...rules, nudged(1), nudged(2)], { runs: 40, samples: 6 });
});

test.each(table)("%s: %s", (outcome, name) => expect(proofOf(name)).toMatchObject({ outcome }));

test("a refutation has its values and its constants", () => {
  expect(report.ok).toBe(false);
  expect(Math.imul(Number(proofOf("one value in 2^32").counterexample.values.x), 0x9e3779b1)).toBe(12345);
  const [constant] = proofOf("one constant in 2^32").counterexample.before.match(/-?\d+/);
  expect(Math.imul(Number(constant), 3)).toBe(RARE);
  expect(proofOf("one float").counterexample.values).toEqual({ x: "617.25" });
});

test("a declared error is proved to the ulp", () => {
  expect([proofOf("1 ulps").outcome, proofOf("2 ulps").outcome]).toEqual(["refuted", "proved"]);
});

test("a proof says how much it covers, and why no more", () => {
  expect(proofOf("on every type")).toMatchObject({ cases: 14, undecided: 0, onIntegers: true });
  expect(proofOf("a look at a value")).toMatchObject({
    cases: 6 + 2,
    reason: "it looks into what it captures",
    unchecked: ["other constants, limits and operands, which were only fuzzed"],
  });
  expect(proofOf("a confined constant")).toMatchObject({
    cases: 6 + 2 + 12,
    everyValue: ["a at every value from 1 to 12"],
  });
  expect(proofOf("on every type").unchecked).toBeUndefined();
  expect(proofOf("lanes in their order").unchecked).toEqual([
    "vectors whose number of lanes is none of 2, 3, 4, 5, 6, 8, 16, 32",
  ]);
  expect(proofOf("a fact of a transcendental")).toMatchObject({
    onIntegers: false,
    reason: "the solver does not know TANH",
  });
});

test("a question that is too hard is unknown, and fails assertProofs", async () => {
  const hard = rule("hard", f.mul(y), ({ x, y }) => x.neg().mul(y.neg()));
  const error = await assertProofs([rules[0], hard], { runs: 10, effort: 100_000 }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(RuleError);
  expect(error.message).toMatch(/^"hard" is unknown: the solver gave up on float32 x \* y$/);
});

test("bad input is refused", async () => {
  await expect(proveRules(rules[0])).rejects.toThrow(/proveRules: expected a PatternMatcher/);
  await expect(proveRules([], { samples: 0 })).rejects.toThrow(/samples/);
  await expect(proveRules([], { effort: 0.5 })).rejects.toThrow(/effort/);
});
