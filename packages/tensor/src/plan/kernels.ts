// Lowers and renders each kernel once.
import type { Device, Renderer } from "@weft/codegen";
import { type Kernel, type KernelFamily, launchFormulasOf, lowerFor } from "@weft/codegen/internal";
import type { CompiledKernel } from "@weft/run/internal";
import { traceStage, type UOp } from "@weft/uop";
import { isTracing } from "@weft/uop/internal";
import { perDevice } from "../device/devices.js";
import { load } from "../device/kernels.js";
import { RecentMap } from "../device/recent.js";
import { packageKernel } from "./packaging.js";

const KERNELS_KEPT = 2048;

/** The kernels that one renderer has made most recently, by their structure. */
export class KernelCache {
  readonly #known = new RecentMap<number, { readonly root: UOp; readonly compiled: CompiledKernel }>(KERNELS_KEPT);

  /** Kernels that differ only in offsets and constants, by what they have in common. */
  readonly families = new RecentMap<number, KernelFamily>(KERNELS_KEPT);

  /**
   * A cache that `isForShow` keeps each kernel as it is, for a person to read. Nor does it take two custom kernels for
   * one, since its renderer may not be that of their device. `onCompiled` is told of each new kernel.
   */
  constructor(
    readonly renderer: Renderer,
    readonly isForShow = false,
    private readonly onCompiled?: (kernel: CompiledKernel) => void,
  ) {}

  /** Whether it has a kernel of the same structure. */
  has({ root }: Kernel): boolean {
    return this.#known.get(root.hash)?.root.equals(root) ?? false;
  }

  compile(kernel: Kernel): CompiledKernel {
    const { root, ready } = kernel;
    const found = ready && this.isForShow ? undefined : this.#known.get(root.hash);
    const known = found?.root.equals(root) ? found.compiled : undefined;
    // A trace shows the way to the source even for a kernel that needs no compiling.
    if (known && !isTracing()) return known;

    const lowered = lowerFor(this.renderer, kernel);
    const code = lowered.code ?? this.renderer.render(lowered.program);
    if (isTracing()) traceStage("source", code.source ?? lowered);
    if (known) return known;
    const compiled = packageKernel(code, lowered.program, launchFormulasOf(lowered));
    this.#known.set(root.hash, { root, compiled });
    this.onCompiled?.(compiled);
    return compiled;
  }
}

/**
 * The kernels of a device's own renderer. Its runtime gets each at once, so that a GPU's driver compiles the first while
 * later ones are lowered.
 */
export const kernelsOf: (device: Device) => KernelCache = /* @__PURE__ */ perDevice(
  (device) => new KernelCache(device.renderer, false, (kernel) => load(device, kernel)),
);
