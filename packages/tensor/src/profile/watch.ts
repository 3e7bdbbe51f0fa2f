// Runs a function while something looks on at each launch that it causes. Profiling and tuning both begin so.
import type { Device, Launch } from "@weft/codegen";
import type { Kernel } from "@weft/codegen/internal";
import type { Scalar } from "@weft/dtype";
import { resolveDevice } from "../device/devices.js";
import type { Executable, Observer } from "../device/executable.js";
import { askInOrder } from "../device/queue.js";
import type { Allocation } from "../device/storage.js";
import { TraceError } from "../errors.js";
import { currentTrace } from "../jit/current.js";
import { mapTensors } from "../jit/tree.js";
import { realize } from "../lazy/realize.js";
import { show } from "../ops/arguments.js";
import { provenanceOf } from "../plan/compile.js";
import { observing } from "./observer.js";

type Form = Pick<Allocation, "dtype" | "length">;

/** A launch that is about to start. */
export interface Watched {
  readonly launch: Launch;
  readonly executable: Executable;
  /** Its step's place in the executable's plan. */
  readonly position: number;
  /** The kernel as the scheduler made it, before any packing or tuning. */
  readonly kernel: Kernel;
  /** The lengths of the buffers that it may read from packed copies, by name, if it reads any so. */
  readonly constants: ReadonlyMap<string, number> | undefined;
  /** The kernel's buffers and variables, by its own names. A folded constant that is kept only packed has just a form. */
  readonly buffers: Readonly<Record<string, Allocation | Form>>;
  readonly variables: Readonly<Record<string, Scalar>>;
}

const mapValues = <From, To>(record: Readonly<Record<string, From>>, map: (from: From) => To): Record<string, To> =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value)]));

/** The form of each buffer that a kernel may read from a packed copy. */
function formsOf({ root }: Kernel, lengths: Watched["constants"]): Record<string, Form> {
  const forms: Record<string, Form> = {};
  for (const node of lengths ? root.toposort() : []) {
    if (!node.is("BUFFER")) continue;
    const length = lengths?.get(node.arg.name);
    if (length !== undefined) forms[node.arg.name] = { dtype: node.dtype.element, length };
  }
  return forms;
}

/**
 * Calls `fn`, computes the tensors that it returns and the updates that it leaves pending, and waits for the devices.
 * Meanwhile `start` must start every launch, in order. `caller` names the function in errors.
 */
export async function watch<Result>(
  caller: string,
  fn: () => Result | PromiseLike<Result>,
  start: (device: Device, launches: readonly Watched[]) => void,
): Promise<Result> {
  if (typeof fn !== "function") throw new TypeError(`${caller}: expected a function, but got ${show(fn)}`);
  if (currentTrace()) throw new TraceError(`${caller}: call it around a jitted function, and not within one`);
  const devices = new Set([resolveDevice(undefined, caller)]);
  const observer: Observer = (executable) => {
    const { device, plan } = executable;
    const { scheduled, final } = provenanceOf(plan);
    devices.add(device);
    return (launches, first, slots, values) => {
      const describe = (launch: Launch, i: number): Watched => {
        const position = first + i;
        const step = final.steps[position];
        const { kernel } = scheduled.steps[position];
        const buffers = {
          ...formsOf(kernel, step.kernel.constants),
          ...mapValues(step.buffers, (slot) => slots[slot]),
        };
        const variables = mapValues(step.variables, (inPlan) => values[inPlan] ?? inPlan);
        return { launch, executable, position, kernel, constants: step.kernel.constants, buffers, variables };
      };
      const watched = launches.map(describe).filter(({ launch }) => !launch.grid.includes(0));
      if (watched.length > 0) start(device, watched);
    };
  };
  return observing(caller, observer, async () => {
    const result = await fn();
    const waits: Promise<unknown>[] = [];
    mapTensors(result, (tensor) => {
      waits.push(tensor.realize());
      return tensor;
    });
    await Promise.all(waits);
    for (const device of devices) realize(device, []);
    for (const device of devices) await askInOrder(device, (runtime) => runtime.finish?.());
    return result;
  });
}
