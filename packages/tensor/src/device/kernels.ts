// Compiles each kernel once for a device.
import type { Device } from "@weft/codegen";
import { type Kernel, type Lowered, lowerFor } from "@weft/codegen/internal";
import { traceStage, type UOp } from "@weft/uop";
import { isTracing } from "@weft/uop/internal";
import { countersOf, perDevice } from "./devices.js";
import { inOrder } from "./queue.js";
import { RecentMap } from "./recent.js";

/** A kernel that a device can launch. */
export interface CompiledKernel {
  readonly root: UOp;
  readonly lowered: Lowered;
  /** The runtime's own handle. */
  readonly handle: unknown;
}

const KERNELS_KEPT = 2048;
const cacheOf = /* @__PURE__ */ perDevice(() => new RecentMap<number, CompiledKernel>(KERNELS_KEPT));

// A plan may still hold a kernel that the cache has let go, so only the collector knows when it can be released.
const unused = /* @__PURE__ */ new FinalizationRegistry<{ device: WeakRef<Device>; handle: unknown }>(
  ({ device, handle }) => {
    const living = device.deref();
    if (living) inOrder(living, (runtime) => runtime.release?.(handle));
  },
);

/** Whether the device has a compiled kernel of the same structure. */
export const isCompiled = (device: Device, { root }: Kernel): boolean =>
  cacheOf(device).get(root.hash)?.root.equals(root) ?? false;

/** The kernel compiled for a device, from the cache if one of the same structure is there. */
export function compileKernel(device: Device, kernel: Kernel): CompiledKernel {
  const cache = cacheOf(device);
  const known = cache.get(kernel.root.hash);
  const isKnown = known?.root.equals(kernel.root);
  // A trace shows the way to the source even for a kernel that needs no compiling.
  if (known && isKnown && !isTracing()) return known;

  const lowered = lowerFor(device.renderer, kernel);
  const code = lowered.code ?? device.renderer.render(lowered.program);
  if (isTracing()) traceStage("source", code.source ?? lowered);
  if (known && isKnown) return known;
  const handle = device.runtime.compile(code, lowered.program);
  const compiled = { root: kernel.root, lowered, handle };
  countersOf(device).kernelsCompiled++;
  cache.set(kernel.root.hash, compiled);
  unused.register(compiled, { device: new WeakRef(device), handle });
  return compiled;
}
