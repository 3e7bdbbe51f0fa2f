// The reference device: slow, strict, and able to stand in for any target.
import { dtypes } from "@weft/dtype";
import { aluOps } from "@weft/uop/internal";
import type { Device, Renderer, Runtime, Target } from "../backend.js";
import { standardLowering } from "../lowering.js";
import { printProgram } from "../print-program.js";
import { verifyTarget } from "../verify-target.js";
import { ReferenceRuntime } from "./runtime.js";

/** Options for `reference`. */
export interface ReferenceOptions {
  /**
   * Changes to the target. That is the renderer's if there is one, and otherwise has every type and operation, no
   * vectors or workgroups, 256 buffers and 4 MiB of locals a kernel, and writes anywhere.
   */
  readonly target?: Partial<Target>;
  /** Renders each program in place of `printProgram`. What runs is still the program, not the rendered code. */
  readonly renderer?: Renderer;
  /** How many lanes a subgroup has: a power of two within the target's limits, and by default the least. */
  readonly subgroupSize?: number;
}

const fullTarget = (): Target => ({
  dtypes: Object.values(dtypes).filter(({ bits }) => bits > 0),
  ops: aluOps,
  maxBuffers: 256,
  maxLocalBytes: 4 * 2 ** 20,
  writes: "anywhere",
  whileLoops: true,
});

function ownWorkgroups(): Target["workgroups"] {
  const subgroups = { minSize: 32, maxSize: 32, dtypes: [dtypes.int32, dtypes.uint32, dtypes.float32], numbered: true };
  return { maxThreads: 1024, launchSizedLocals: true, floatAtomics: true, subgroups };
}

function runtimeFor(target: Target, options: ReferenceOptions): Runtime {
  const { minSize = 1, maxSize = 1 } = target.workgroups?.subgroups ?? {};
  const size = options.subgroupSize ?? minSize;
  if (!(size >= minSize && size <= maxSize && Number.isInteger(Math.log2(size)))) {
    throw new RangeError(
      `reference: the size of a subgroup is a power of two from ${minSize} to ${maxSize}, not ${size}`,
    );
  }
  // Custom kernels keep their threads, so that a race shows, unless a renderer without workgroups is to see them.
  const keepsThreads = !target.workgroups && !options.renderer && target.writes === "anywhere";
  const checkedTarget = keepsThreads ? { ...target, workgroups: ownWorkgroups() } : target;
  const forTarget = (changed: Target): Runtime => runtimeFor(changed, options);
  return Object.assign(new ReferenceRuntime(target, checkedTarget, size), { forTarget });
}

/**
 * A device that verifies each program against its target and interprets it with `execAlu`'s arithmetic. It throws a
 * `DeviceError` on an access out of range, a read of memory that was never written, a write that the target forbids,
 * a barrier or a collective that not all threads reach, or two threads that race on a local or a custom kernel's output.
 */
export function reference({ target: changes, renderer, subgroupSize }: ReferenceOptions = {}): Device {
  const target = { lowering: standardLowering, ...(renderer?.target ?? fullTarget()), ...changes };
  verifyTarget(target, "reference");
  return {
    name: "reference",
    renderer: {
      name: renderer?.name ?? "reference",
      target,
      render: (program) =>
        renderer?.render(program) ?? {
          get source(): string {
            return printProgram(program);
          },
        },
    },
    runtime: runtimeFor(target, { renderer, subgroupSize }),
  };
}
