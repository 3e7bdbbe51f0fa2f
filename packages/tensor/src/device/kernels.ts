// Hands each compiled kernel to a device's runtime once.
import type { Device } from "@weft/codegen";
import type { CompiledKernel } from "@weft/run/internal";
import { unpackKernel } from "../plan/packaging.js";
import { countersOf, perDevice } from "./devices.js";
import { inOrder } from "./queue.js";

const handlesOn = /* @__PURE__ */ perDevice(() => new WeakMap<CompiledKernel, unknown>());

// A plan may still hold a kernel that the cache has let go, so only the collector knows when it can be released.
const unused = /* @__PURE__ */ new FinalizationRegistry<{ device: WeakRef<Device>; handle: unknown }>(
  ({ device, handle }) => {
    const living = device.deref();
    if (living) inOrder(living, (runtime) => runtime.release?.(handle));
  },
);

/** The runtime's own handle for a kernel, which lasts as long as the kernel does. */
export function load(device: Device, kernel: CompiledKernel): unknown {
  const handles = handlesOn(device);
  if (!handles.has(kernel)) {
    const { code, program } = unpackKernel(kernel);
    const handle = device.runtime.compile(code, program);
    countersOf(device).kernelsCompiled++;
    handles.set(kernel, handle);
    unused.register(kernel, { device: new WeakRef(device), handle });
  }
  return handles.get(kernel);
}
