// Plans that read packed copies of the tensors which a jitted function closes over and never writes. A copy belongs
// to the memory that it was made from, and so is made again after a write and freed with it.
import type { Device } from "@weft/codegen";
import { type Pack, packConstants } from "@weft/codegen/internal";
import type { Graph, Plan, Step } from "@weft/schedule";
import { elementsOf } from "@weft/uop/internal";
import { Executable, type Variables } from "../device/executable.js";
import { type Allocation, free } from "../device/storage.js";

// Other sizes of the other operand want other tiles, but few of them at a time.
const COPIES_KEPT = 2;
// Packing doubles the memory of weights, which a model near its device's limit cannot afford.
const MOST_SHARE = 1 / 4;

/** How to make one copy of one input. */
interface Packer {
  readonly input: number;
  readonly pack: Pack;
  readonly executable: Executable;
}

function packerFor(device: Device, input: number, pack: Pack): Packer {
  const step = { kernel: pack.kernel, buffers: { in0: 0, out0: 1 }, variables: {}, frees: [] };
  const plan = { buffers: [{ dtype: pack.dtype, length: pack.length }], outputs: 1, steps: [step] };
  return { input, pack, executable: new Executable(device, plan) };
}

/** A plan whose inputs are followed by packed copies of some. */
class PackedExecutable extends Executable {
  readonly #packers: readonly Packer[];

  constructor(device: Device, plan: Plan, packers: readonly Packer[]) {
    super(device, plan);
    this.#packers = packers;
  }

  override run(inputs: readonly Allocation[], variables: Variables): Allocation[] {
    // Before anything runs, so that a runtime can compile them all together.
    this.compile();
    for (const { executable } of this.#packers) executable.compile();
    const packed = this.#packers.map(({ input, pack: { kernel }, executable }) => {
      inputs[input].copies ??= [];
      const { copies } = inputs[input];
      const known = copies.find(
        ({ madeBy, allocation }) => !allocation.error && (madeBy === kernel.root || madeBy.equals(kernel.root)),
      );
      if (!known) copies.push({ madeBy: kernel.root, allocation: executable.run([inputs[input]], {})[0] });
      return (known ?? copies[copies.length - 1]).allocation;
    });
    const outputs = super.run([...inputs, ...packed], variables);
    for (const { input } of this.#packers) {
      const { copies = [] } = inputs[input];
      const oldest =
        copies.length > COPIES_KEPT ? copies.findIndex(({ allocation }) => !packed.includes(allocation)) : -1;
      if (oldest >= 0) free(copies.splice(oldest, 1)[0].allocation);
    }
    return outputs;
  }
}

/** The lengths of those inputs that may be packed, by position. */
function lengthsOf({ runtime }: Device, { inputs }: Graph, constants: readonly number[]): Map<number, number> {
  const sized = constants.flatMap((input): [number, number][] => {
    const length = elementsOf(inputs[input].shape);
    return typeof length === "number" ? [[input, length]] : [];
  });
  const bytes = sized.reduce((sum, [input, length]) => sum + (length * inputs[input].dtype.bits) / 8, 0);
  return new Map(bytes <= MOST_SHARE * runtime.maxBufferBytes ? sized : []);
}

/** The executable for a graph's plan, given the positions of the inputs that seldom change. */
export function packedExecutable(device: Device, graph: Graph, plan: Plan, constants: readonly number[]): Executable {
  const lengths = lengthsOf(device, graph, constants);
  const packers: Packer[] = [];
  // The layers of a model share their kernels.
  const known = new Map<string, [Step, ReturnType<typeof packConstants>]>();
  const steps = plan.steps.map((step) => {
    const own = Object.entries(step.buffers).flatMap(([name, slot]) => {
      const length = lengths.get(slot);
      return length === undefined ? [] : [[name, length] as const];
    });
    if (own.length === 0 || step.kernel.ready) return { step, copies: [] };
    const key = `${step.kernel.root.hash} ${own}`;
    const [earlier, found] = known.get(key) ?? [];
    const isKnown = earlier?.kernel.root.equals(step.kernel.root);
    const packed = isKnown ? found : packConstants(step.kernel, device.renderer.target, new Map(own));
    known.set(key, [step, packed]);
    const copies = (packed?.packs ?? []).map((pack) => {
      const position = packers.push(packerFor(device, step.buffers[pack.from], pack)) - 1;
      return [pack.name, graph.inputs.length + position] as const;
    });
    return { step: { ...step, kernel: packed?.kernel ?? step.kernel }, copies };
  });
  const moved = (slot: number): number => (slot < graph.inputs.length ? slot : slot + packers.length);
  const renumbered = steps.map(({ step, copies }) => {
    const own = Object.entries(step.buffers).map(([name, slot]) => [name, moved(slot)] as const);
    return { ...step, frees: step.frees.map(moved), buffers: Object.fromEntries([...own, ...copies]) };
  });
  return new PackedExecutable(device, { ...plan, steps: renumbered }, packers);
}
