// A device that fails when it is told to.
import { CompileError, DeviceError } from "@weft/codegen";

/** The device, with a runtime that refuses buffers of over `state.mostElements`, and kernels while `state.compiles` is off. */
export function failing(device) {
  const state = { mostElements: Infinity, compiles: true, runs: true };
  const overrides = {
    alloc(dtype, length) {
      if (length > state.mostElements) throw new DeviceError("no room");
      return device.runtime.alloc(dtype, length);
    },
    compile(...args) {
      if (!state.compiles) throw new CompileError("no compiler");
      return device.runtime.compile(...args);
    },
    run(launches) {
      if (!state.runs) throw new DeviceError("no launch");
      device.runtime.run(launches);
    },
  };
  const runtime = new Proxy(device.runtime, {
    get(target, key) {
      const value = overrides[key] ?? target[key];
      return typeof value === "function" ? value.bind(target) : value;
    },
  });
  return { device: { name: device.name, renderer: device.renderer, runtime }, state };
}
