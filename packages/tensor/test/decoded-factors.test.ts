import { wasm } from "@weft/runtime-wasm";
import { jit, stats, tensor } from "@weft/tensor";
import { expect, test } from "vitest";

const SIZE = 384;
const whole = (i, salt) => ((Math.imul(i + salt, 0x9e3779b1) >>> 16) % 15) - 7;
const filled = (shape, salt, options) =>
  tensor(
    Float32Array.from({ length: shape[0] * shape[1] }, (_, i) => whole(i, salt)),
    { shape, ...options },
  );

const widened = (weight) => weight.to("float32");
const byRow = (weight, scale) => widened(weight).mul(scale.narrow(1, 0, 1));
const byGroup = (weight, scale) => widened(weight).reshape([SIZE, -1, 32]).sub(3).mul(scale.unsqueeze(2)).flatten(1);

test.each([
  ["float16", "widened", widened, () => 1, 0],
  ["bfloat16", "widened", widened, () => 1, 0],
  ["int8", "scaled by row", byRow, (row) => whole(row * 12, 2), 0],
  ["int8", "scaled by group", byGroup, (row, column) => whole(row * 12 + (column >> 5), 2), 3],
])("a weight of %s that is %s is never stored as float32", async (dtype, _, decode, scaleAt, zero) => {
  const valueAt = (row, column) => (whole(row * SIZE + column, 1) - zero) * scaleAt(row, column);
  for (const [rows, isTurned] of [
    [1, true],
    [1, false],
    [3, true],
    [21, false],
  ]) {
    const device = await wasm({ threads: 1 });
    const weight = filled([SIZE, SIZE], 1, { dtype, device });
    const scale = filled([SIZE, 12], 2, { device });
    const product = jit((x) => x.matmul(isTurned ? decode(weight, scale).transpose(0, 1) : decode(weight, scale)));
    const x = filled([rows, SIZE], 3, { device });
    const wanted = Array.from({ length: rows * SIZE }, (_, i) => {
      const [row, j] = [Math.floor(i / SIZE), i % SIZE];
      let sum = 0;
      for (let k = 0; k < SIZE; k++) sum += whole(row * SIZE + k, 3) * (isTurned ? valueAt(j, k) : valueAt(k, j));
      return sum;
    });
    const before = stats(device).liveBytes;
    expect(Array.from(await product(x).data(), (value) => value + 0)).toEqual(wanted);
    // That leaves room for a packed copy, which is as narrow as the weight.
    expect(stats(device).peakBytes - before).toBeLessThan(3 * SIZE * SIZE);
  }
});
