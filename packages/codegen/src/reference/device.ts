// The reference device: slow, strict, and able to stand in for any target.
import { dtypes } from "@weft/dtype";
import { Ops } from "@weft/uop";
import { isAlu } from "@weft/uop/internal";
import type { Device, Renderer, Target } from "../backend.js";
import { printProgram } from "../print-program.js";
import { ReferenceRuntime } from "./runtime.js";

/** Options for `reference`. */
export interface ReferenceOptions {
  /**
   * Changes to the target. That is the renderer's if there is one, and otherwise has every type and operation, no
   * vectors, 256 buffers and 4 MiB of locals a kernel, and writes anywhere.
   */
  readonly target?: Partial<Target>;
  /** Renders each program in place of `printProgram`. What runs is still the program, not the rendered code. */
  readonly renderer?: Renderer;
}

const fullTarget = (): Target => ({
  dtypes: Object.values(dtypes).filter(({ bits }) => bits > 0),
  ops: Object.values(Ops).filter(isAlu),
  maxBuffers: 256,
  maxLocalBytes: 4 * 2 ** 20,
  writes: "anywhere",
});

/**
 * A device that verifies each program against its target and interprets it with `execAlu`'s arithmetic. It throws a
 * `DeviceError` on an access out of range, a read of memory that was never written, or a write that the target forbids.
 */
export function reference({ target: changes, renderer }: ReferenceOptions = {}): Device {
  const target = { ...(renderer?.target ?? fullTarget()), ...changes };
  if (!(target.maxBuffers >= 4)) {
    throw new RangeError(`reference: a target needs at least 4 buffers a kernel, but has ${target.maxBuffers}`);
  }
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
    runtime: new ReferenceRuntime(target),
  };
}
