// WebGPU reports errors later than the call that made them, and meanwhile goes on with zeros. So every buffer carries
// the outcome of the work that its contents came from, and a read waits for it.
import { DeviceError, OutOfMemoryError } from "@weft/runtime";

/** Whether some work went wrong, which may not be known yet. */
export class Outcome {
  /** Set once the work is known to have failed. */
  error: DeviceError | undefined;
  /** Set while the answer is unknown. It never rejects. */
  pending: Promise<DeviceError | undefined> | undefined;

  constructor(answer?: DeviceError | Promise<DeviceError | undefined>) {
    if (answer instanceof DeviceError) this.error = answer;
    else {
      this.pending = answer?.then((error) => {
        this.pending = undefined;
        this.error = error;
        return error;
      });
    }
  }

  /** The first failure among several pieces of work. */
  static of(outcomes: Iterable<Outcome>): Outcome {
    const open = [...new Set(outcomes)].filter(({ error, pending }) => error ?? pending);
    if (open.length <= 1) return open[0] ?? new Outcome();
    return new Outcome(Promise.all(open.map((outcome) => outcome.answer())).then((errors) => errors.find(Boolean)));
  }

  /** Resolves to the error, or to nothing if all went well. */
  async answer(): Promise<DeviceError | undefined> {
    return this.pending ?? this.error;
  }
}

/** Makes WebGPU calls, and catches what they throw or report. `doing` completes "while ...". */
export function attempt(device: GPUDevice, doing: string, calls: () => void): Outcome {
  const refused = (cause: unknown, message: string): DeviceError =>
    new DeviceError(
      `webgpu: WebGPU refused a call while ${doing}; check that each GPUBuffer given to weft is of this device, ` +
        `unmapped and not destroyed, and otherwise report this as a bug. ${message.trim()}`,
      { cause },
    );
  let thrown: DeviceError | undefined;
  device.pushErrorScope("out-of-memory");
  device.pushErrorScope("validation");
  try {
    calls();
  } catch (cause) {
    thrown = refused(cause, String(cause));
  }
  const reports = Promise.all([device.popErrorScope(), device.popErrorScope()]);
  return new Outcome(
    reports.then(
      ([invalid, exhausted]) => {
        if (!exhausted) return thrown ?? (invalid ? refused(invalid, invalid.message) : undefined);
        const message = `webgpu: out of memory while ${doing}; dispose of tensors or use smaller ones, and compute again`;
        return new OutOfMemoryError(message, { cause: exhausted });
      },
      (cause) => refused(cause, String(cause)),
    ),
  );
}
