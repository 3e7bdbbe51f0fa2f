import * as weft from "@weft/tensor";
import { expect, test } from "vitest";
import { cpuDevices, describeCases, missingOps } from "../torch-cases/runner.js";

const namespaces = { method: weft.Tensor.prototype, function: weft };

for (const [name, makeDevice] of cpuDevices) describeCases(name, makeDevice, namespaces);

// An op that lost its export would otherwise lose its tests too.
test("only these ops have cases and do not exist", () => {
  const missing = `
    acos acosh asin asinh atan atan2 bitwiseAnd bitwiseLeftShift bitwiseNot bitwiseOr bitwiseRightShift
    bitwiseXor ceil copysign cos cosh countNonzero cumprod deg2rad diagonal einsum exp2 expm1 floor floorDivide
    fmod frac hypot isfinite isinf isnan ldexp lerp linspace log10 log1p log2 logaddexp logaddexp2 logicalXor
    logsumexp nanToNum norm outer positive pow rad2deg remainder repeat roll round sign sin sinc sinh tan
    trunc xlogy`;
  expect(missingOps(namespaces)).toEqual(missing.trim().split(/\s+/));
});
