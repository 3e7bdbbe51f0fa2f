import { dim, inspect, jit, tensor } from "@weft/tensor";
import { expect, test } from "vitest";

const whole = (i) => (Math.imul(i + 1, 0x9e3779b1) >>> 29) - 3;
const filled = (shape) =>
  tensor(
    Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => whole(i)),
    { shape },
  );
const scores = (few, many) => few.matmul(many.transpose(1, 2));

test.each([
  [2, 64],
  [3, 20],
  [7, 128],
])("%i rows of %i meet any number of others", async (rows, depth) => {
  const product = jit(scores, { dynamic: [null, { 1: dim("count", { max: 4096 }) }] });
  for (const count of [1, 5, 131]) {
    const wanted = Array.from({ length: 2 * rows * count }, (_, i) => {
      const row = Math.floor(i / count);
      const other = Math.floor(row / rows) * count + (i % count);
      let sum = 0;
      for (let k = 0; k < depth; k++) sum += whole(row * depth + k) * whole(other * depth + k);
      return sum;
    });
    const found = await product(filled([2, rows, depth]), filled([2, count, depth])).data();
    expect(Array.from(found, (value) => value + 0)).toEqual(wanted);
  }
});

test("a factor is transposed for many rows, and not for a few", () => {
  const isCopied = (rows) =>
    JSON.stringify(inspect(scores(filled([2, rows, 64]), filled([2, 96, 64])))).includes("panel");
  expect([isCopied(3), isCopied(48)]).toEqual([false, true]);
});
