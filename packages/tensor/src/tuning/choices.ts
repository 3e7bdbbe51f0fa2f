// The transforms that each device has in place of the planner's, and how they get into plans. A plan is built again
// on its first run after the choices change, so they reach cached plans and traced functions alike.
import { CompileError, type Device } from "@weft/codegen";
import {
  admit,
  isPlain,
  type Kernel,
  type Lowered,
  lowerFor,
  type Pack,
  type Planner,
  packConstants,
  type Transform,
} from "@weft/codegen/internal";
import type { Step } from "@weft/schedule";
import { originalOf, perDevice } from "../device/devices.js";
import { Executable } from "../device/executable.js";
import { compileScheduled, provenanceOf } from "../plan/compile.js";
import { kernelsOf } from "../plan/kernels.js";

type Constants = ReadonlyMap<string, number> | undefined;

/** How to run one kernel's loops. */
export interface Choice {
  /** The kernel's name, for people to read. */
  readonly name: string;
  readonly transforms: readonly Transform[];
  /** For a choice from a file, who is to hear if it turns out not to apply. */
  readonly report?: (problem: string) => void;
}

interface Tuned {
  readonly choices: Map<string, Choice>;
  /** What runs in place of each executable, and of each kernel, until the choices next change. */
  executables: WeakMap<Executable, Executable>;
  readonly kernels: WeakMap<Choice, Kernel>;
}

const tunedOf = /* @__PURE__ */ perDevice(
  (): Tuned => ({ choices: new Map(), executables: new WeakMap(), kernels: new WeakMap() }),
);

/** A hash as a file has it. */
export const hex = (hash: number): string => (hash >>> 0).toString(16).padStart(8, "0");

/** What a choice is for: a kernel's structure, which is the same in every process, and the buffers that it may pack. */
export const keyOf = ({ root }: Kernel, constants: Constants): string =>
  [hex(root.hash), ...(constants?.keys() ?? [])].join(" ");

/** A device's choices, by key. */
export const choicesOf = (device: Device): ReadonlyMap<string, Choice> => tunedOf(device).choices;

/** The program that a planner makes of a kernel, and the packed copies that it reads. */
export function lowerWith(
  { renderer }: Device,
  kernel: Kernel,
  constants: Constants,
  planner: Planner,
): { lowered: Lowered; packs: readonly Pack[] } {
  const packed = constants && packConstants({ ...kernel, planner }, renderer.target, constants);
  if (packed) return { lowered: lowerFor(renderer, packed.kernel), packs: packed.packs };
  return { lowered: lowerFor(renderer, kernel, planner), packs: [] };
}

function kernelFor(device: Device, kernel: Kernel, constants: Constants, choice: Choice): Kernel {
  const planner: Planner = (root, target) => admit(root, target, choice.transforms);
  const { lowered } = lowerWith(device, kernel, constants, planner);
  if (constants) return { ...kernel, planner };
  // The tag keeps it apart from the planner's own in the cache of compiled kernels.
  return { name: kernel.name, root: kernel.root.replace({ tag: JSON.stringify(choice.transforms) }), ready: lowered };
}

function tunedStep(device: Device, step: Step, constants: Constants): Step {
  const { choices, kernels } = tunedOf(device);
  const key = keyOf(step.kernel, constants);
  const choice = choices.get(key);
  if (!choice || !isPlain(step.kernel)) return step;
  try {
    const known = kernels.get(choice);
    // Two kernels can have one hash.
    const isKnown = known?.root.src.every((part, i) => step.kernel.root.src[i]?.equals(part));
    const kernel = known && isKnown ? known : kernelFor(device, step.kernel, constants, choice);
    kernels.set(choice, kernel);
    return { ...step, kernel };
  } catch (error) {
    choices.delete(key);
    // A file may hold anything, and whoever loaded it hears the reason.
    if (!(error instanceof CompileError) && !choice.report) throw error;
    choice.report?.(`the choice for ${step.kernel.name} does not apply (${String(error)})`);
    return step;
  }
}

/** What is to run in an executable's place: itself, unless its device has choices for its kernels. */
export function tuned(executable: Executable): Executable {
  const device = originalOf(executable.device);
  const { choices, executables } = tunedOf(device);
  if (choices.size === 0) return executable;
  let chosen = executables.get(executable);
  if (!chosen) {
    const { final, ...from } = provenanceOf(executable.plan);
    const steps = from.scheduled.steps.map((step, i) => tunedStep(device, step, final.steps[i].kernel.constants));
    const isChanged = steps.some((step, i) => step !== from.scheduled.steps[i]);
    const plan = isChanged && compileScheduled(from, { ...from.scheduled, steps }, kernelsOf(executable.device));
    chosen = plan ? new Executable(executable.device, plan) : executable;
    executables.set(executable, chosen);
  }
  return chosen;
}

/** Has a device use a choice from now on or, with none, the planner's own. */
export function choose(device: Device, key: string, choice: Choice | undefined): void {
  const own = tunedOf(device);
  if (choice) own.choices.set(key, choice);
  else if (!own.choices.delete(key)) return;
  own.executables = new WeakMap();
}
