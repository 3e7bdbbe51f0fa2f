// Constants that a jitted function folds, and keeps between its calls.
import { F } from "@weft/nn";
import { jit, stats, tensor } from "@weft/tensor";
import { expect, test } from "vitest";
import { deviceForFile } from "../support/device.ts";

const device = await deviceForFile();
const wave = (shape, phase) =>
  tensor(
    Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => Math.sin(i * 0.7 + phase) + 1.25),
    { shape, device },
  );

test("a merged weight and its batch norm take one launch, and follow each write", async () => {
  const [x, w, b, a] = [
    [3, 6],
    [5, 6],
    [5, 2],
    [2, 6],
  ].map(wave);
  const [mean, variance, weight, bias] = [4, 5, 6, 7].map((phase) => wave([5], phase));
  const plain = (x) => F.batchNorm(F.linear(x, w.sub(b.matmul(a))), mean, variance, { weight, bias });
  const jitted = jit(plain);
  for (const changed of [undefined, a, variance]) {
    changed?.add_(0.5);
    const expected = [...(await plain(x).data())].map((value) => expect.closeTo(value, 3));
    expect([...(await jitted(x).data())]).toEqual(expected);
    const before = stats(device).kernelsLaunched;
    expect([...(await jitted(x).data())]).toEqual(expected);
    expect(stats(device).kernelsLaunched - before).toBe(1);
  }
});
