// Kernels for the tests. Plain JavaScript, since child processes and pages load it too.
import { wasmRenderer } from "@weft/codegen/wasm";
import { dtypes, limits } from "@weft/dtype";
import { createWasmRuntime } from "@weft/runtime-wasm/internal";
import { buffer, load, UOp } from "@weft/uop";

const { int32 } = dtypes;
const int = (value) => UOp.const(int32, value);
const named = (name) => UOp.of("VARIABLE", int32, [], { name, ...limits(int32) });
const read = (name, index) => load(buffer(name, int32), index);
const write = (name, index, value) => ({ kind: "store", buffer: name, index, value });
const repeat = (name, extent, ...body) => ({ kind: "for", name, extent, body });
const [i, n] = [named("i"), named("n")];

/** Compiles a kernel of one int32 buffer `out`, one scalar `n`, one local `tile` and one grid axis `i`. */
function compile({ renderer, runtime }, name, body) {
  const [out, ...rest] = ["out", "n", "tile", "i"].map((name) => ({ name, dtype: int32 }));
  const [scalars, locals, grid] = rest.map((declaration) => [declaration]);
  const program = { name, buffers: [{ ...out, written: true }], scalars, locals, grid, body };
  return runtime.compile(renderer.render(program), program);
}

/** Runs such a kernel on zeros, as a launch that is worth threads unless `work` says otherwise. */
export async function launch({ runtime }, kernel, { points, n, length = points, tile = 0, work = 1e9 }) {
  const out = runtime.alloc(int32, length);
  try {
    runtime.write(out, new Int32Array(length));
    runtime.run([{ kernel, buffers: [out], scalars: [n], locals: [tile], grid: [points], work }]);
    return [...(await runtime.read(out))];
  } finally {
    runtime.free(out);
  }
}

/** Adds `n * (i + 1)` to each element by way of a local, so a point that runs twice or shares its local goes wrong. */
export const scale = (device) =>
  compile(device, "scale", [
    repeat("j", n, write("tile", named("j"), i.add(1))),
    repeat("k", n, write("out", i, read("out", i).add(read("tile", named("k"))))),
  ]);

/** Each point counts to `n` in its own element. */
export const counter = (device) => compile(device, "count", [repeat("j", n, write("out", i, read("out", i).add(1)))]);

/** Point 0 counts to `n`, and point 1 runs `body` if it finds the count under way, which takes two threads. */
function overlap(device, body) {
  const count = read("out", int(0));
  return compile(device, "overlap", [
    { kind: "if", condition: i.eq(0), body: [repeat("j", n, write("out", int(0), count.add(1)))] },
    { kind: "if", condition: i.eq(1).and(count.ne(n)), body },
  ]);
}

/** Sets `out[1]` if two threads run it at once. */
export const witness = (device) => overlap(device, [write("out", int(1), int(1))]);

/** Traps in point 1 if two threads run it at once. */
export const trapper = (device) => overlap(device, [write("out", int(2 ** 29), int(1))]);

/** Whether a worker joins in within so many launches of a witness. Workers start in their own time. */
export async function meets(device, kernel, attempts = 2000) {
  for (let attempt = 0; attempt < attempts; attempt++) {
    const [, met] = await launch(device, kernel, { points: 2, n: 2e6 });
    if (met) return true;
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
  return false;
}

/** Whether a large launch gives the right answer. */
export async function isRight(device) {
  const out = await launch(device, scale(device), { points: 1001, n: 500, tile: 500 });
  return out.every((value, point) => value === 500 * (point + 1));
}

/** `x * x + x` for 1 to 4, by the vector multiply-add that the device's renderer picks. */
export async function mulAdd(device) {
  const x = load(buffer("tile", int32), int(0), undefined, 4).cast(dtypes.float32);
  const body = [
    repeat("j", n, write("tile", named("j"), named("j").add(1))),
    write("out", i, x.mulAdd(x, x).cast(int32)),
  ];
  return launch(device, compile(device, "mul_add", body), { points: 1, n: 4, tile: 4, length: 4 });
}

/** Whether the calling thread ever sees all the devices in the middle of a count, each started by `onOwnThread`. */
export async function overlapsCaller(devices, onOwnThread, attempts = 200) {
  const n = 2e7;
  const counters = devices.map((device) => ({
    ...device,
    kernel: witness(device),
    out: device.runtime.alloc(int32, 2),
  }));
  const start = ({ runtime, kernel, out }) =>
    onOwnThread(runtime, async () => {
      runtime.write(out, new Int32Array(2));
      runtime.run([{ kernel, buffers: [out], scalars: [n], locals: [0], grid: [1], work: n }]);
    });
  for (let attempt = 0; attempt < attempts; attempt++) {
    await Promise.all(counters.map(start));
    const views = counters.map(({ runtime, out }) => new Int32Array(runtime.memory.buffer, out.block.address, 1));
    for (let counts = [0]; !counts.includes(n); counts = views.map((view) => Atomics.load(view, 0))) {
      if (counts.every((count) => count > 0)) return true;
      await new Promise((resolve) => setTimeout(resolve));
    }
  }
  return false;
}

/** A device that starts its workers only when it has work for them, as the default device does. */
export const createWasmDevice = ({ threads, renderer = wasmRenderer() } = {}) => ({
  name: "wasm",
  renderer,
  runtime: createWasmRuntime(threads),
});
