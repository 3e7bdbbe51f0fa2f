// Backward passes that would be quadratic without their primitives, counted in loop iterations.
import { reference } from "@weft/codegen";
import { F } from "@weft/nn";
import { wasm } from "@weft/runtime-wasm";
import { tensor } from "@weft/tensor";
import { describe, expect, test } from "vitest";

/** How often the innermost bodies of a block run. */
function iterationsOf(statements) {
  const counts = statements.map(({ kind, extent, body }) => {
    if (kind !== "for") return body ? iterationsOf(body) : 0;
    expect(extent.op, "a loop's extent").toBe("CONST");
    return Number(extent.arg) * Math.max(iterationsOf(body), 1);
  });
  return counts.reduce((a, b) => a + b, 0);
}

/** The iterations that the gradient of the first input takes, on a device that launches nothing. */
async function backwardIterations(makeDevice, shapes, f) {
  const device = await makeDevice();
  let total = 0;
  Object.assign(device.runtime, {
    compile: (_, program) => program,
    release() {},
    run(launches) {
      for (const { kernel, grid } of launches)
        total += grid.reduce((a, b) => a * b, Math.max(iterationsOf(kernel.body), 1));
    },
  });
  const stored = (shape) => tensor(new Float32Array(shape.reduce((a, b) => a * b)), { shape, device });
  const inputs = shapes.map(stored);
  inputs[0].requiresGrad_();
  const output = await f(...inputs).realize();
  total = 0;
  output.backward(stored(output.shape));
  await inputs[0].grad.realize();
  expect(total).toBeGreaterThan(0);
  return total;
}

describe.each([
  ["wasm", () => wasm({ threads: 1 })],
  ["a scalar target", () => reference()],
])("on %s", (_, makeDevice) => {
  test.each([
    [2048, 5000, 64],
    [4096, 65, 33],
    [1, 1000, 16],
  ])("embedding backward, for %i tokens and %i rows of %i", async (tokens, rows, width) => {
    const lookUp = (table) => F.embedding(tensor(new Int32Array(tokens), { device: table.device }), table);
    expect(await backwardIterations(makeDevice, [[rows, width]], lookUp)).toBeLessThanOrEqual(
      2 * (tokens + rows) * width,
    );
  });

  test.each([
    [16, 32, 3, 2],
    [1, 1, 3, 2],
    [2, 1, 5, 2],
    [3, 16, 7, 2],
    [8, 8, 4, 4],
    [8, 8, 5, 3],
    [16, 16, 1, 2],
  ])(
    "each gradient of a convolution from %i channels to %i, of size %i and stride %i",
    async (inputs, outputs, size, stride) => {
      const padding = Math.floor((size - 1) / 2);
      const shapes = [
        [4, inputs, 32, 32],
        [outputs, inputs, size, size],
      ];
      const multiplyAdds = 4 * inputs * outputs * (size * Math.floor((32 + 2 * padding - size) / stride + 1)) ** 2;
      const convolve = (x, weight) => F.conv2d(x, weight, { stride, padding });
      const ofInput = await backwardIterations(makeDevice, shapes, convolve);
      const ofWeight = await backwardIterations(makeDevice, shapes.toReversed(), (weight, x) => convolve(x, weight));
      expect(Math.max(ofInput, ofWeight)).toBeLessThanOrEqual(2 * multiplyAdds);
    },
  );
});
