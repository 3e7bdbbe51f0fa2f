// The transcendental functions on each device, whose compiler may regroup the arithmetic that keeps them accurate.
import { tensor } from "@weft/tensor";
import { expect, test } from "vitest";
import { deviceForFile, isGpu } from "../support/device.ts";

const device = await deviceForFile();
const steps = (f) => Float32Array.from({ length: 1001 }, (_, i) => f(i / 1000) * (i % 2 ? 1 : -1));
const sizes = (least, most) => steps((t) => 2 ** (least + (most - least) * t));
const angles = Float32Array.of(
  ...sizes(-60, 127),
  ...steps((t) => 4000 * t + 1),
  ...steps((t) => 500 * t * Math.PI + Math.PI),
);
const positive = (values) => values.map(Math.abs);

test.each([
  ["sin", Math.sin, angles],
  ["cos", Math.cos, angles],
  ["exp2", (x) => 2 ** x, steps((t) => 125 * t)],
  ["log2", Math.log2, Float32Array.of(...positive(sizes(-125, 127)), ...sizes(-22, -1).map((x) => 1 + x))],
  ["log1p", Math.log1p, sizes(-60, -0.1)],
  ["expm1", Math.expm1, sizes(-60, 2)],
  ["asinh", Math.asinh, sizes(-60, 120)],
  ["atan", Math.atan, sizes(-60, 60)],
  ["asin", Math.asin, sizes(-60, 0)],
  ["pow", Math.pow, positive(sizes(-16, 16)), 7.25],
  ["fmod", (a, b) => a % b, sizes(-3, 100), 1.75],
])("%s keeps a small relative error", async (name, exact, inputs, other) => {
  const results = await tensor(inputs, { device })[name](other).data();
  const tolerance = (isGpu ? 16 : 1) * 2 ** -20;
  const isWrong = (x, i) => !(Math.abs(results[i] - exact(x, other)) <= tolerance * Math.abs(exact(x, other)));
  expect([...inputs].filter(isWrong).slice(0, 5)).toEqual([]);
});
