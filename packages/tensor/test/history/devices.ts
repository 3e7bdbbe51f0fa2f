// A device that checks how its runtime is used, and that refuses some work as a real one might.
import { CompileError, DeviceError, printProgram } from "@weft/codegen";
import { arrayTypeOf } from "@weft/dtype";
import { ones, tensor } from "@weft/tensor";

const MOST_ELEMENTS = 2 ** 16;

/** Runs a chain of ops, and disposes of all its tensors but the last. */
function chain(first, ...ops) {
  return ops.reduce((x, op) => {
    const next = op(x);
    x.dispose();
    return next;
  }, first);
}

/** A tensor of no dimensions, on the way to which lies a buffer that a strict device has no room for. */
export const outOfMemory = (device) =>
  chain(
    ones([2 * MOST_ELEMENTS], { device }),
    (x) => x.cumsum(0),
    (x) => x.amax(),
  );

/** A tensor of no dimensions, whose kernel a strict device cannot compile. */
export const uncompilable = (device) => chain(tensor(4, { device }), (x) => x.sqrt());

/** Starts the updates that are pending on a device, by a read that nobody waits for. */
export function runPending(device) {
  const x = tensor(0, { device });
  x.realize();
  x.dispose();
}

/**
 * A new device on another's runtime, so weft has no plans or kernels for it yet. It has no room for a large buffer and
 * cannot compile a square root. `complain` hears of each misuse of a buffer, which weft could otherwise catch and hide.
 */
export function strictDevice({ name, renderer, runtime }, complain) {
  const buffers = new Set();
  const kernels = new Set();
  const live = (buffer, call) => {
    if (!buffers.has(buffer)) complain(`the runtime was asked to ${call} a buffer that had been freed`);
    return buffer;
  };

  const strict = {
    maxBufferBytes: runtime.maxBufferBytes,
    alloc(dtype, length) {
      if (length > MOST_ELEMENTS) throw new DeviceError(`${name}: no room for ${length} elements`);
      const buffer = runtime.alloc(dtype, length);
      buffers.add(buffer);
      // Left alone, it could hold the right answer from an earlier round.
      const junk = new (arrayTypeOf(dtype))(length);
      new Uint8Array(junk.buffer).fill(dtype.kind === "bool" ? 1 : 0x4a);
      runtime.write(buffer, junk);
      return buffer;
    },
    free(buffer) {
      runtime.free(live(buffer, "free"));
      buffers.delete(buffer);
    },
    write: (buffer, data) => runtime.write(live(buffer, "write"), data),
    read: (buffer) => runtime.read(live(buffer, "read")),
    compile(code, program) {
      if (/\bsqrt\(/.test(printProgram(program))) throw new CompileError(`${name}: cannot compile ${program.name}`);
      const kernel = runtime.compile(code, program);
      kernels.add(kernel);
      return kernel;
    },
    release(kernel) {
      if (kernels.delete(kernel)) runtime.release?.(kernel);
    },
    run(launches) {
      for (const launch of launches) for (const buffer of launch.buffers) live(buffer, "launch on");
      runtime.run(launches);
    },
    finish: runtime.finish?.bind(runtime),
    confirm: runtime.confirm?.bind(runtime),
  };

  return {
    device: { name, renderer, runtime: strict },
    releaseKernels: () => kernels.forEach(strict.release),
  };
}
