// The types that WGSL lacks, or has only with a feature.
import { wgslRenderer } from "@weft/codegen/wgsl";
import { convert, dtypes } from "@weft/dtype";
import { evaluate, UOp } from "@weft/uop";
import { describe, expect, test } from "vitest";
import { edgesOf, mistakes, runArithmetic, runCasts } from "../../../packages/schedule/test/support/dtype-table.ts";
import * as g from "../../../packages/schedule/test/support/graph.ts";
import { compile } from "../../../packages/schedule/test/support/run.ts";
import { deviceForFile } from "../support/device.ts";
import { agreesOnGpu } from "../support/tolerance.ts";

const { bfloat16, bool, float16, float32, float64, int16, int32, int64, uint8 } = dtypes;
const device = await deviceForFile();
const hasFloat16 = device.gpuDevice.features.has("shader-f16");
const withoutFloat16 = { ...device, renderer: wgslRenderer() };

async function table(on, dtype) {
  const values = edgesOf(dtype, true);
  return [...(await runArithmetic(on, dtype, values)), ...(await runCasts(on, dtype, values))];
}

async function expectOracle(output, bindings, on = device) {
  const [result] = await compile(g.graphOf(output), on)(bindings);
  expect(result).toEqual([evaluate(output, bindings)].flat());
}

describe("float16", () => {
  test("gives the same results when it is made of words", async () => {
    const [own, fallback] = [await table(device, float16), await table(withoutFloat16, float16)];
    expect(mistakes(fallback, agreesOnGpu)).toEqual([]);
    const compared = own.map((row, i) => ({ ...row, expected: fallback[i].actual }));
    expect(mistakes(compared, agreesOnGpu)).toEqual([]);
  });

  test(`is ${hasFloat16 ? "native, since the adapter has" : "made of words, since the adapter lacks"} shader-f16`, async () => {
    // Only a sum that reaches the shader as one of float16 becomes a difference.
    const subtract = (node) => {
      const src = node.src.map(subtract);
      return node.op === "ADD" && node.dtype.element === float16 ? src[0].sub(src[1]) : node.withSources(src);
    };
    const mark = ({ body, value, ...rest }) => ({
      ...rest,
      ...(body && { body: body.map(mark) }),
      ...(value && { value: subtract(value) }),
    });
    const sum = async ({ renderer }) => {
      const marking = { ...renderer, render: (program) => renderer.render(mark(program)) };
      const output = g
        .input("a", [2], float16)
        .add(g.input("b", [2], float16))
        .abs();
      return (await compile(g.graphOf(output), { ...device, renderer: marking })({ a: [5, 2.5], b: [3, 1] }))[0];
    };
    expect(await sum(device)).toEqual(hasFloat16 ? [2, 1.5] : [8, 3.5]);
    expect(await sum(withoutFloat16)).toEqual([8, 3.5]);
  });
});

test.each([float16, bfloat16])("-Infinity survives in $name as a mask and as the start of a maximum", async (dtype) => {
  const x = g.input("x", [2, 3], dtype);
  const output = x.lt(0).where(x, -Infinity).reduce("max", [1]);
  for (const on of [device, withoutFloat16]) await expectOracle(output, { x: [1, 2, 3, -7, 4, -Infinity] }, on);
});

test.each([bool, uint8, int16])("threads that share words of $name lose no store", (dtype) => {
  const x = Array.from({ length: 251 * 253 }, (_, i) => convert(dtype, ((i * i) % 1009) & (dtype === bool ? 1 : -1)));
  return expectOracle(g.input("x", [251, 253], dtype).permute([1, 0]), { x });
});

test.each([uint8, int64])("$name is scattered, scanned and reduced", async (dtype) => {
  const x = g.input("x", [1500], dtype);
  const bindings = {
    x: Array.from({ length: 1500 }, (_, i) => convert(dtype, BigInt(i) ** 7n)),
    at: Array.from({ length: 1500 }, (_, i) => (i * i) % 7),
  };
  await expectOracle(
    UOp.of("SCATTER", dtype, [x, g.input("at", [1500], int32), x], { axis: 0, mode: "add" }),
    bindings,
  );
  await expectOracle(UOp.of("SCAN", dtype, [x], { reducer: "sum", axis: 0 }), bindings);
  for (const reducer of ["sum", "argmax"]) await expectOracle(x.reduce(reducer, [0]), bindings);
});

test("a 64-bit scalar, and a loop whose length could pass 2^31", () => {
  const iota = UOp.of("IOTA", int64, [], { size: UOp.variable("n", 0, 2 ** 40) });
  const output = iota.xor(UOp.variable("s", -(2n ** 62n), 0n, int64)).reduce("sum", [0]);
  return expectOracle(output, { n: 777, s: -0x123456789abcn });
});

test("float64 is refused by name", () => {
  const output = g.input("x", [4]).cast(float64).mul(0.1).cast(float32);
  expect(() => compile(g.graphOf(output), device)).toThrow("the target lacks float64");
});
