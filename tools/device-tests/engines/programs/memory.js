// Programs that leave memory to the garbage collector, and that never yield of their own accord.
import { wasm } from "@weft/runtime-wasm";
import { OutOfMemoryError, stats, tensor } from "@weft/tensor";

const MEBIBYTE = 2 ** 18;

/** Computes results of 1 MiB, and drops each once it has outlived `window` others. */
export async function dropResults(count, window = 0) {
  const device = await wasm({ threads: 1 });
  const x = tensor(new Float32Array(MEBIBYTE).fill(1), { device });
  const recent = [];
  let last;
  for (let i = 1; i <= count; i++) {
    last = await x.mul(i).realize();
    if (recent.push(last) > window) recent.shift();
  }
  return { last: await last.amax().item(), peakBytes: stats(device).peakBytes };
}

/** Fills a device that has room for so many MiB, drops every tensor, and at once makes another. Gives its greatest element. */
export async function fillAndDrop(mebibytes) {
  const device = await wasm({ threads: 1 });
  const { runtime } = device;
  const alloc = runtime.alloc.bind(runtime);
  runtime.alloc = (dtype, length) => {
    if (stats(device).liveBytes + 4 * length > mebibytes * 2 ** 20) throw new OutOfMemoryError("no room");
    return alloc(dtype, length);
  };
  const data = new Float32Array(4 * MEBIBYTE);
  const kept = [];
  try {
    for (;;) kept.push(tensor(data, { device }));
  } catch (error) {
    if (!(error instanceof OutOfMemoryError)) throw error;
  }
  const made = kept.splice(0).length;
  const again = tensor(data.fill(7), { device });
  // The bound only ends a wait for a collection that never comes.
  for (let turn = 0; turn < 20_000 && stats(device).liveBytes > data.byteLength; turn++)
    await new Promise((resolve) => setTimeout(resolve));
  return { made, most: await again.amax().item() };
}

/** Awaits small steps until a timer has fired so many times and, in a page, as many frames were painted. */
export async function stepBesideTimers(turns) {
  const x = tensor([0]);
  const counts = { timer: 0, frame: globalThis.requestAnimationFrame ? 0 : turns };
  const repeat = (name, schedule) => schedule?.(() => ++counts[name] < turns && repeat(name, schedule));
  await x.add_(1).realize();
  repeat("timer", (task) => setTimeout(task, 1));
  repeat("frame", globalThis.requestAnimationFrame);
  // The bound only ends a loop that starves them.
  for (let step = 0; step < 2 ** 21 && Math.min(counts.timer, counts.frame) < turns; step++) await x.add_(1).realize();
  return counts;
}
