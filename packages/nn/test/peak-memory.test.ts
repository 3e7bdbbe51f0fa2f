import { Adam, Conv2d, F, Linear, SGD } from "@weft/nn";
import { wasm } from "@weft/runtime-wasm";
import { jit, randn, stats } from "@weft/tensor";
import { expect, test } from "vitest";

/** The most bytes that the launches need at once: a buffer from its first use to its last or, if kept, to the end. */
function leastPeak(launches, before, after) {
  const bytesOf = ({ dtype, length }) => (length * dtype.bits) / 8;
  // A buffer that a kernel writes holds a new value from then on.
  const [values, current] = [[], new Map()];
  launches.forEach(({ buffers, written }, step) => {
    buffers.forEach((buffer, i) => {
      if (before.has(buffer)) return;
      if (written[i]) current.set(buffer, values[values.push({ bytes: bytesOf(buffer), from: step }) - 1]);
      current.get(buffer).to = after.has(buffer) ? Infinity : step;
    });
  });
  const liveAt = (step) => values.reduce((sum, { bytes, from, to }) => sum + (from <= step && step <= to) * bytes, 0);
  return Math.max(...launches.map((_, step) => liveAt(step)));
}

/** A device whose runtime's calls are written down. */
async function watched() {
  const { runtime, ...rest } = await wasm({ threads: 1 });
  const [live, launches, writes] = [new Set(), [], new Map()];
  const calls = {
    maxBufferBytes: runtime.maxBufferBytes,
    write: (...args) => runtime.write(...args),
    read: (buffer) => runtime.read(buffer),
    alloc: (...args) => [...live.add(runtime.alloc(...args))].at(-1),
    free: (buffer) => live.delete(buffer) && runtime.free(buffer),
    compile(code, program) {
      const kernel = runtime.compile(code, program);
      writes.set(
        kernel,
        program.buffers.map(({ written }) => written),
      );
      return kernel;
    },
    run(batch) {
      launches.push(...batch.map(({ kernel, buffers }) => ({ buffers, written: writes.get(kernel) })));
      runtime.run(batch);
    },
  };
  return { device: { ...rest, runtime: calls }, live, launches };
}

const models = {
  "a narrowing CNN": [
    SGD,
    [16, 3, 32, 32],
    () => [new Conv2d(3, 8, 3, { padding: 1 }), new Conv2d(8, 12, 3, { padding: 1 })],
    ([a, b], x) => F.maxPool2d(b.forward(F.maxPool2d(a.forward(x).relu(), 2)).relu(), 2),
  ],
  "an MLP of uneven widths": [
    Adam,
    [256, 20],
    () => [new Linear(20, 300), new Linear(300, 17), new Linear(17, 90), new Linear(90, 5)],
    (layers, x) => layers.reduce((h, layer) => layer.forward(h).tanh(), x),
  ],
};

test.each(Object.keys(models))("a jitted step of %s takes the least memory that its kernels need", async (name) => {
  const [Optimizer, shape, make, forward] = models[name];
  const { device, live, launches } = await watched();
  const layers = make().map((layer) => layer.to(device));
  const optimizer = new Optimizer(
    layers.flatMap((layer) => [...layer.parameters()]),
    { lr: 0.01 },
  );
  const step = jit((x) => {
    optimizer.zeroGrad();
    const loss = forward(layers, x).square().mean();
    loss.backward();
    optimizer.step();
    return loss;
  });
  const x = await randn(shape).to(device).realize();
  const [before, { liveBytes }] = [new Set(live), stats(device)];
  launches.length = 0;
  await step(x).item();
  const least = leastPeak(launches, before, live);
  expect(least).toBeGreaterThan(100_000);
  expect(stats(device).peakBytes - liveBytes).toBeLessThan(1.05 * least);
});
