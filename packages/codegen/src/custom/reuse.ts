// A definition runs again for every new shape, even if the shape reaches it only as parameters, and tracing a long
// kernel takes tens of milliseconds. A trusted one can name its body, which is then traced once.
import type { Target } from "../backend.js";
import type { KernelBuilder } from "./builder.js";
import type { ReadyKernel } from "./compile.js";

const BODIES_KEPT = 256;

/** The body that each definition has left to be traced, and its name. */
export const namedBodies = /* @__PURE__ */ new WeakMap<KernelBuilder, { form: string; body: () => void }>();

const traced = /* @__PURE__ */ new WeakMap<Target, Map<string, ReadyKernel>>();

/**
 * Gives a kernel's statements, for a definition that has declared its outputs, its parameters, and its grid with its
 * `work`. `form` must differ whenever they would, and no term of an index may be negative for any parameters.
 */
export function reusableBody(k: KernelBuilder, form: string, body: () => void): void {
  namedBodies.set(k, { form, body });
}

/** The kernel that was traced for a key, or else what `trace` gives. */
export function tracedOnce(target: Target, key: string, trace: () => ReadyKernel): ReadyKernel {
  const known = traced.get(target) ?? new Map<string, ReadyKernel>();
  const kernel = known.get(key) ?? trace();
  known.delete(key);
  if (known.size >= BODIES_KEPT) known.delete([...known.keys()][0]);
  traced.set(target, known.set(key, kernel));
  return kernel;
}
