// Differentiates the gradient of each op that has cases, and compares that with finite differences, in float64.
import { reference } from "@weft/codegen";
import { grad, tensor } from "@weft/tensor";
import { expect, test } from "vitest";
import { call, casesFor, isRecorded } from "./runner.js";

const STEP = 1e-6;
const CASES_AN_OP = 2;
const ROUGH = ["kink", "tie", "nonfinite", "special", "empty", "tiny", "large", "shifted", "promotion"];

const wave = (i) => Math.sin(1 + 1.7 * i * i + i);

/** An argument in float64, moved by `shift` along a fixed direction if it requires a gradient. */
function moved(value, shift) {
  if (Array.isArray(value)) return value.map((item) => moved(item, shift));
  if (!isRecorded(value) || !value.dtype.includes("float")) return value;
  const data = value.data.map((element, i) => Number(element) + (value.requiresGrad ? shift * wave(i) : 0));
  return { ...value, dtype: "float64", data };
}

function waveLike({ shape, device }) {
  const length = shape.reduce((a, b) => a * b, 1);
  return tensor(
    Float64Array.from({ length }, (_, i) => wave(i)),
    { shape, device },
  );
}

/** The slope of a tensor of no dimensions along the fixed direction. */
const slopeOf = (loss, leaves, createGraph) =>
  grad(loss, leaves, { createGraph, materializeGrads: true })
    .map((part) => part.mul(waveLike(part)).sum())
    .reduce((a, b) => a.add(b));

function firstSlope(testCase, namespaces, device, shift) {
  const options = Object.fromEntries(
    Object.entries(testCase.options).map(([key, value]) => [key, moved(value, shift)]),
  );
  const { outputs, leaves } = call({ ...testCase, args: moved(testCase.args, shift), options }, namespaces, device);
  // Through the square, the gradient that reaches the op depends on the inputs too, so even a linear op is tested.
  const loss = outputs[0].add(waveLike(outputs[0])).square().sum();
  return { slope: slopeOf(loss, leaves, true), leaves };
}

/** Declares a test for a few smooth cases of each op, with different options where there are any. */
export function testSecondDerivatives(namespaces) {
  const device = reference();
  const seen = new Map();
  for (const testCase of casesFor(namespaces)) {
    const { op, grads, tags, options } = testCase;
    if (!grads?.some(Boolean) || tags.some((tag) => ROUGH.includes(tag) || tag.startsWith("dtype:"))) continue;
    const forms = seen.get(op) ?? new Set();
    const form = Object.keys(options).join();
    if (forms.has(form) || forms.size >= CASES_AN_OP) continue;
    seen.set(op, forms.add(form));
    test(`the second derivative of ${testCase.id}`, async () => {
      const { slope, leaves } = firstSlope(testCase, namespaces, device, 0);
      const curvature = slope.requiresGrad ? await slopeOf(slope, leaves, false).item() : 0;
      const [ahead, behind] = await Promise.all(
        [STEP, -STEP].map((shift) => firstSlope(testCase, namespaces, device, shift).slope.item()),
      );
      const measured = (ahead - behind) / (2 * STEP);
      expect(Math.abs(curvature - measured), `${curvature} against ${measured}`).toBeLessThanOrEqual(
        1e-5 + 1e-3 * Math.abs(measured),
      );
    });
  }
}
