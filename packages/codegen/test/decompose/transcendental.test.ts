import { dtypes } from "@weft/dtype";
import { evaluate, execAlu, UOp } from "@weft/uop";
import { describe, expect, test } from "vitest";
import { decompose } from "../../dist/decompose/index.js";
import { transcendentalRules } from "../../dist/decompose/transcendental.js";
import { minimal } from "./targets.js";

const { float32, float64, int32, int64 } = dtypes;

function approximate(op, dtype, values) {
  const x = UOp.of("INPUT", dtype, [], { name: "x", shape: [values.length] });
  return [...evaluate(decompose(x.alu(op), minimal), { x: values })];
}

describe.each([float32, float64])("$name", (dtype) => {
  const [leastExponent, mostExponent, expLimit] = dtype === float32 ? [-149, 128, 105] : [-1074, 1024, 746];
  const steps = (from, to) => Array.from({ length: 2001 }, (_, i) => from + ((to - from) * i) / 2001);
  const sizes = [...steps(leastExponent, mostExponent).map((e) => 2 ** e), ...steps(0, 7), ...steps(7, expLimit)];
  const bitsOf = (value) => BigInt(execAlu("BITCAST", dtype === float32 ? int32 : int64, [value], dtype));

  test.each(["EXP", "LOG", "TANH", "ERF"])("%s is within its declared error over the whole range", (op) => {
    const { ulps } = transcendentalRules().find(({ name }) => name === `${op.toLowerCase()}-${dtype}`);
    const inputs = op === "LOG" ? sizes : sizes.flatMap((size) => [size, -size]);
    const results = approximate(op, dtype, inputs);
    const errors = inputs.map((x, i) => Math.abs(Number(bitsOf(results[i]) - bitsOf(execAlu(op, dtype, [x])))));
    expect(Math.max(...errors)).toBeLessThanOrEqual(ulps);
    if (op === "TANH" || op === "ERF") expect(Math.max(...results.map(Math.abs))).toBe(1);
  });

  test.each([
    ["EXP", [1, 1, Infinity, 0, NaN, Infinity, 0]],
    ["LOG", [-Infinity, -Infinity, Infinity, NaN, NaN, execAlu("LOG", dtype, [1024]), NaN]],
    ["TANH", [0, -0, 1, -1, NaN, 1, -1]],
    ["ERF", [0, -0, 1, -1, NaN, 1, -1]],
  ])("%s is exact on special values", (op, results) => {
    expect(approximate(op, dtype, [0, -0, Infinity, -Infinity, NaN, 1024, -1024])).toEqual(results);
  });
});

test.each([
  ["TANH", 1e-8, 1e-8],
  ["EXP", 88.5, 2.7231e38],
  ["EXP", -100, 3.7835e-44],
  ["LOG", 1e-40, -92.103],
])("%s of %d", (op, x, result) => expect(approximate(op, float32, [x])[0] / result).toBeCloseTo(1, 4));

test.each(["EXP", "LOG", "TANH", "ERF"])("%s in float32 uses only what SIMD does quickly", (op) => {
  const target = { ...minimal, ops: [...minimal.ops, "SUB", "MAX", "MIN", "MUL_ADD"] };
  const nodes = decompose(UOp.variable("x", -9, 9, float32).alu(op), target).toposort();
  const isSlow = ({ op, dtype }) =>
    /^(MAX|MIN|MUL_ADD)$/.test(op) || dtype.bits > 32 || (op === "CAST" && dtype === int32);
  expect(nodes.filter(isSlow)).toEqual([]);
});
