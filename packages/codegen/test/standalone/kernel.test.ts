import {
  CompileError,
  decompositions,
  lowerKernel,
  printProgram,
  reference,
  runKernel,
  standardLowering,
} from "@weft/codegen";
import { wasmRenderer } from "@weft/codegen/wasm";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { dtypes } from "@weft/dtype";
import { lateRules } from "@weft/symbolic";
import { buffer, evaluate, fold, graphRewrite, load, loop, range, rule, store, UOp, UPat } from "@weft/uop";
import { execute } from "@weft/uop/internal";
import { describe, expect, test } from "vitest";
import { minimal } from "../decompose/targets.js";

const { float16, float32, float64, int32 } = dtypes;
const [x, out, other] = ["x", "out", "other"].map((name) => buffer(name, float32));
const n = UOp.variable("n", 0, 37);
const [i, j, k] = [range("i", 37), range("j", 9), range("k", 9)];
const sum = (ranges, term) => fold(ranges, ["sum"], [term])[0];
const at = (row, column) => load(x, row.mul(9).add(column));
const ordered = range("t", 37, "ordered");
const after = UOp.of("AFTER", out.dtype, [out, ordered]);

const ownElements = {
  "a map": loop([i], [store(out, i, load(x, i).mul(2))]),
  "a variable extent": loop([range("i", n)], [store(out, range("i", n), load(x, range("i", n)))]),
  "row sums": loop([i], [store(out, i, sum([k], at(i, k)))]),
  "a product": loop([i, j], [store(out, i.mul(9).add(j), sum([k], at(i, k).mul(at(k, j))))]),
  "one range in two folds": loop([i], [store(out, i, sum([k], at(i, k).sub(sum([k], at(i, k)))))]),
  "an extent that uses a range": loop([j], [store(out, j, sum([range("k", j)], at(j, range("k", j))))]),
  "no range": loop([], [store(out, UOp.const(dtypes.index, 0), sum([i, k], at(i, k)))]),
  "names that transforms would choose": loop(
    [range("i1", 37, "grid"), range("i1o", 9, "lane")],
    [
      store(
        out,
        range("i1", 37, "grid")
          .mul(9)
          .add(range("i1o", 9, "lane")),
        load(x, range("i1o", 9, "lane")),
      ),
    ],
  ),
};
const anywhere = {
  ...ownElements,
  "a gate and a mask": loop([i], [store(out, i.mul(2), load(x, i.sub(3), i.lt(3).not()), i.floorMod(3).ne(0))]),
  "a transpose": loop([i, j], [store(out, j.mul(37).add(i), at(i, j))]),
  "a scatter": loop([j], [store(out, j.mul(8).add(load(x, j).cast(dtypes.index).add(3)), load(x, j))]),
  "an inner loop and two outputs": loop(
    [i],
    [store(other, i, sum([k], at(i, k))), loop([j], [store(out, i.mul(9).add(j), at(i, j).sub(sum([k], at(i, k))))])],
  ),
  "a store that uses only some ranges": loop(
    [i, j],
    [store(out, i.mul(9).add(j), at(i, j)), store(other, j, at(j, j))],
  ),
  "two loops in a row": loop([], [loop([i], [store(out, i, load(x, i))]), loop([i], [store(other, i, at(i, 1))])]),
  "a product in an inner loop": loop([i], [loop([j], [store(out, i.mul(9).add(j), sum([k], at(i, k).mul(at(k, j))))])]),
  "a running sum": loop([ordered], [store(out, ordered.add(1), load(after, ordered).add(load(x, ordered)))]),
};

const bindings = () => ({
  x: Array.from({ length: 333 }, (_, e) => ((e * e) % 7) - 3),
  out: Array(333).fill(5),
  other: Array(37).fill(6),
  n: 21,
});

describe.each([
  ["the full target", reference(), anywhere],
  ["Wasm's", reference({ renderer: wasmRenderer() }), anywhere],
  ["WebGPU's", reference({ renderer: wgslRenderer() }), anywhere],
  ["the least", reference({ target: minimal }), anywhere],
  ["one that writes its own element", reference({ target: { writes: "own-element", maxLocalBytes: 0 } }), ownElements],
])("on %s", (_, device, kernels) => {
  test.each(Object.entries(kernels))("%s", async (_, kernel) => {
    const wanted = bindings();
    execute(kernel, wanted);
    const results = await runKernel(kernel, device, bindings());
    expect(Object.keys(results)).toContain("out");
    for (const [name, values] of Object.entries(results)) expect([...values]).toEqual(wanted[name]);
  });
});

const mapping = (formula, dtype = float32) =>
  loop([k], [store(buffer("out", dtype), k, formula(load(buffer("x", dtype), k)))]);
const data = { x: [1, 4, 9, 16, 25, 36, 49, 64, 81], out: Array(9).fill(0) };

test("values of a type that the target lacks go in and come out as values", async () => {
  const { out } = await runKernel(
    mapping((v) => v.sqrt(), float16),
    reference({ renderer: wgslRenderer() }),
    data,
  );
  expect([...out]).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9]);
});

test("a launch's numbers follow the variables, within their limits", async () => {
  const kernel = ownElements["a variable extent"];
  const { program, geometry } = lowerKernel(kernel, wgslRenderer(), { name: "copy" });
  expect(wgslRenderer().render(program).source).toContain("fn copy(");
  expect(geometry({ n: 5 }).scalars).toEqual([5]);
  expect(() => geometry({ n: 38 })).toThrow("n is 38, but must be from 0 to 37");
  expect(await runKernel(kernel, reference(), { x: [], out: [], n: 0 })).toEqual({ out: new Float32Array(0) });
});

test.each([
  [load(x, i), {}, "a kernel is a loop(ranges, stores), but this is a LOAD"],
  [loop([j], [store(out, i, load(x, j))]), {}, /\bi\b/],
  [loop([i], [store(out, i, load(out, i).add(1))]), {}, "out is both loaded and stored"],
  [loop([i], [store(out, i, load(buffer("out", int32), i).cast(float32))]), {}, "stands for both"],
  [loop([i], [store(buffer("a; b", float32), i, load(x, i))]), {}, '"a; b" is not a plain identifier'],
  [anywhere["a transpose"], { writes: "own-element" }, "row-major position"],
])("a kernel that cannot be lowered is refused: %#", (kernel, target, message) => {
  expect(() => lowerKernel(kernel, reference({ target }).renderer)).toThrow(message);
});

test.each([
  [{ out: undefined }, "the buffer out needs an array"],
  [{ n: undefined }, "the variable n needs a number"],
  [{ x: [1] }, /x.*\b1\b/],
])("so are bindings that do not fit: %#", async (changes, message) => {
  await expect(runKernel(ownElements["a variable extent"], reference(), { ...bindings(), ...changes })).rejects.toThrow(
    message,
  );
});

const rendererWith = (changes) => ({ ...wgslRenderer(), name: "mine", target: { ...minimal, ...changes } });
const withoutRoot = minimal.ops.filter((op) => op !== "SQRT");

test("what cannot be decomposed is named with its type and its target", () => {
  const attempt = (renderer, dtype) => () =>
    lowerKernel(
      mapping((v) => v.sqrt(), dtype),
      renderer,
    );
  expect(attempt(wgslRenderer(), float64)).toThrow(CompileError);
  expect(attempt(wgslRenderer(), float64)).toThrow("wgsl: cannot compile SQRT of float64");
});

test("a target that names no lowering has what it lacks made up for", async () => {
  const kernel = mapping((v) => v.neg().abs().floor());
  const device = reference({ renderer: rendererWith({ lowering: undefined }) });
  expect(await runKernel(kernel, device, data)).toEqual(await runKernel(kernel, reference(), data));
});

test("a kernel gets all of the simplifier's rules", async () => {
  const kernel = loop([j], [store(out, j, sum([k], k.eq(j).where(at(j, k), 0)))]);
  const { program } = lowerKernel(kernel, reference().renderer);
  expect(printProgram(program)).not.toContain("acc");
  expect((await runKernel(kernel, reference(), bindings())).out[2]).toBe(bindings().x[20]);
});

describe("a back end's own rules", () => {
  const v = UPat.var("v");
  const listing = (kernel, changes) => printProgram(lowerKernel(kernel, rendererWith(changes)).program);

  test("supply an operation that it lacks, from others that it lacks", async () => {
    const lowering = standardLowering.withRules([rule("root", v.sqrt(), ({ v }) => v.log().mul(0.5).exp())]);
    const device = reference({ renderer: rendererWith({ ops: withoutRoot, lowering }) });
    const results = await runKernel(
      mapping((v) => v.sqrt()),
      device,
      data,
    );
    for (const [e, value] of results.out.entries()) expect(value).toBeCloseTo(e + 1, 5);
  });

  test("go before weft's decomposition", () => {
    const lowering = standardLowering.withRules([rule("mine", v.exp(), ({ v }) => v.add(123))]);
    expect(
      listing(
        mapping((v) => v.exp()),
        { lowering },
      ),
    ).toMatch(/= x\[\w+\] \+ 123/);
  });

  test("run last, on addresses too, and are not simplified back", async () => {
    const lowering = standardLowering.withRules(lateRules(minimal));
    const kernel = loop([k], [store(out, k, load(x, k.mul(8)))]);
    expect(listing(kernel, {})).toContain("* 8");
    expect(listing(kernel, { lowering })).toMatch(/<< 3|shl\(/);
    const results = await runKernel(kernel, reference({ renderer: rendererWith({ lowering }) }), bindings());
    expect(results).toEqual(await runKernel(kernel, reference(), bindings()));
  });

  test("may not leave what the target lacks", () => {
    const lowering = standardLowering.withRules([rule("bad", v.sqrt(), ({ v }) => v.tanh())]);
    expect(() =>
      listing(
        mapping((v) => v.sqrt()),
        { lowering },
      ),
    ).toThrow(/mine: .*no TANH on float32/);
  });
});

test("a decomposition runs by itself", () => {
  const node = UOp.variable("v", -9, 9, float32).exp();
  const polynomial = graphRewrite(node, decompositions().transcendental);
  expect(polynomial.toposort().map(({ op }) => op)).not.toContain("EXP");
  expect(evaluate(polynomial, { v: 1 })).toBeCloseTo(Math.E, 6);
});
