// A rule must be right on any device, and a device need not give what `evaluate` does.
import { convert, dtypes } from "@weft/dtype";
import { arbitraryValue, fuzzRules } from "@weft/fuzz";
import { intrinsic, rule, UOp, UPat } from "@weft/uop";
import fc from "fast-check";
import { expect, test } from "vitest";
import { fusedMultiplyAdd } from "../dist/fused.js";

const { float16, float32, float64, int32 } = dtypes;
const [f, d, i] = [float32, float64, int32].map((dtype) => UPat.var("x", dtype));
const [y, z] = [UPat.var("y"), UPat.var("z")];
const fuse = ({ x, y, z }) => x.mulAdd(y, z);
const square = ({ x }) => x.alu("POW", 2);
const root = (ulps) => intrinsic("root", [float32], (x) => x.sqrt(), { ulps });
const byRoot =
  (ulps) =>
  ({ x }) =>
    root(ulps)(x);
const bitsOf = (x) => UOp.of("BITCAST", x.bitcast(int32).dtype, [x], "any-nan");

// biome-ignore format: what is wrong or undefined, a name, a pattern, a rewrite and a declared error
test.each([
  [/MUL_ADD rounds once/, "fusing", f.mul(y).add(z), fuse],
  [/MUL_ADD rounds once/, "fusing doubles", d.mul(y).add(z), fuse],
  [/MUL_ADD rounds once/, "fusing halves", UPat.var("x", float16).mul(y).add(z), fuse],
  [/MUL_ADD rounds once/, "fusing, to within ULPs that cancelling passes", f.mul(y).add(z), fuse, { ulps: 4 }],
  [undefined, "fusing, with a tolerance", f.mul(y).add(z), fuse, { tolerance: 1e-5 }],
  [undefined, "fusing integers", i.mul(y).add(z), fuse],
  [undefined, "fusing an exact product", f.add(y), ({ x, y }) => x.mulAdd(1, y)],
  [undefined, "unfusing", f.mulAdd(y, z), ({ x, y, z }) => x.mul(y).add(z)],
  [undefined, "moving a sign within one", f.neg().mulAdd(y, z), ({ x, y, z }) => x.mulAdd(y.neg(), z)],
  [/MUL_ADD rounds once/, "taking it for the unfused", f.mulAdd(y, z).named("m").maximum(f.mul(y).add(z)), ({ m }) => m],
  [/POW is as far off/, "a square as a power", f.mul(f), square],
  [undefined, "a square as a power, with its error", f.mul(f), square, { ulps: 64 }],
  [/EXP is as far off/, "a rough exponential", f.exp().named("e"), ({ e }) => e.replace({ arg: "rough" }), { ulps: 8 }],
  [/root is as far off/, "an intrinsic that approximates", f.sqrt(), byRoot(2), { ulps: 1 }],
  [undefined, "an intrinsic, with its error", f.sqrt(), byRoot(2), { ulps: 2 }],
  [undefined, "an exact intrinsic", f.sqrt(), byRoot(0)],
  [/DOT_U7 gets a byte/, "a dot product of small bytes", i.alu("DOT_U8", y), ({ x, y }) => x.alu("DOT_U7", y)],
  [undefined, "one whose bytes are small", i.and(0x7f7f7f7f).named("w").alu("DOT_U8", y), ({ w, y }) => w.alu("DOT_U7", y)],
  [/another payload/, "a bitcast that keeps any NaN", f.bitcast(int32), ({ x }) => bitsOf(x)],
])("%s: %s", async (wrong, name, pattern, rewrite, declared) => {
  const runs = wrong ? 400 : 20;
  const [{ fired, counterexample }] = (await fuzzRules([rule(name, pattern, rewrite, declared)], { runs, termination: false })).rules;
  expect(fired).toBeGreaterThan(0);
  expect(counterexample?.message).toEqual(wrong && expect.stringMatching(wrong));
});

test.each([
  [float64, 1 + 2 ** -52, 1 - 2 ** -52, -1, -(2 ** -104)],
  [float64, Number.MAX_VALUE, 2, -Number.MAX_VALUE, Number.MAX_VALUE],
  [float64, 2 ** -537, 1.5 * 2 ** -537, 0, 2 ** -1073],
  [float64, -(2 ** -600), 2 ** -600, 0, -0],
  [float64, 1e200, 1e200, -Infinity, -Infinity],
  // By way of a double this would be a tie, and round down.
  [float32, 1 + 2 ** -12, 1 + 2 ** -12, 2 ** -60, 1 + 2 ** -11 + 2 ** -23],
  [float32, 1 + 2 ** -12, 1 + 2 ** -12, 0, 1 + 2 ** -11],
])("a fused multiply-add of %s rounds once: %d * %d + %d", (dtype, a, b, c, result) =>
  expect(fusedMultiplyAdd(dtype, a, b, c)).toBe(result),
);

test.each([float32, float64])("in %s it is a product alone, or a sum alone, where the other is exact", (dtype) => {
  for (const [a, b] of fc.sample(fc.tuple(arbitraryValue(dtype), arbitraryValue(dtype)), { seed: 1, numRuns: 500 })) {
    expect(fusedMultiplyAdd(dtype, a, b, -0)).toBe(convert(dtype, a * b));
    expect(fusedMultiplyAdd(dtype, a, 1, b)).toBe(convert(dtype, a + b));
  }
});
