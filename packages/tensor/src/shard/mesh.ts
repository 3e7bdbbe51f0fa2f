// A mesh is a list of devices that acts as one. Tensors on it have their full shapes, so ops, autograd, optimizers and
// `jit` treat it as any other device; only when a graph is to run is it partitioned.
import { type Device, DeviceError } from "@weft/codegen";
import { resolveDevice, type Twin } from "../device/devices.js";
import { RecentMap } from "../device/recent.js";
import type { Recipe } from "../lazy/recipe.js";
import { type Donation, donationKey, type SelfPlanning } from "../lazy/routine.js";
import { show } from "../ops/arguments.js";
import { leaderOf, MeshRuntime } from "./buffers.js";
import { Job } from "./job.js";

const JOBS_KEPT = 256;

// A device's own queue may be waiting for data from the mesh, so the mesh's work cannot wait in that queue too.
const twins = /* @__PURE__ */ new WeakMap<Device, Twin>();

function twinOf(device: Device): Twin {
  const twin = twins.get(device) ?? {
    name: device.name,
    renderer: device.renderer,
    runtime: device.runtime,
    original: device,
  };
  twins.set(device, twin);
  return twin;
}

class Mesh implements SelfPlanning {
  readonly name: string;
  readonly renderer: Device["renderer"];
  readonly runtime: MeshRuntime;
  readonly #jobs = new RecentMap<string, Job>(JOBS_KEPT);

  constructor(devices: readonly Device[]) {
    this.name = `mesh(${devices.map(({ name }) => name).join(", ")})`;
    this.renderer = leaderOf(devices).renderer;
    this.runtime = new MeshRuntime(devices.map(twinOf));
  }

  /** A job is for one set of sizes and constants. It is each device's plans that make those parameters. */
  plan(recipe: Recipe, donations: readonly Donation[]): Job {
    const key = `${recipe.key}\n${donationKey(donations)}\n${recipe.knobs.map((knob) => (Object.is(knob, -0) ? "-0" : knob))}`;
    const job = this.#jobs.get(key) ?? new Job(this, recipe, donations);
    this.#jobs.set(key, job);
    return job;
  }
}

/** Whether a device stands for several. */
export const isMesh = (device: Device): boolean => device instanceof Mesh;

/** The meshes whose lists begin alike. */
interface Branch {
  mesh?: Mesh;
  readonly longer: WeakMap<Device, Branch>;
}

const meshes: Branch = { longer: /* @__PURE__ */ new WeakMap() };

/** The one mesh of these devices in this order. Throws, naming `caller`, unless they can make one. */
export function meshOf(caller: string, devices: readonly Device[]): Device {
  if (!Array.isArray(devices) || devices.length === 0) {
    throw new TypeError(`${caller}: expected an array of at least one device, but got ${show(devices)}`);
  }
  let branch = meshes;
  for (const [i, given] of devices.entries()) {
    // Elsewhere, no device means the default one.
    if (given === undefined) throw new DeviceError(`${caller}: device ${i} is undefined`);
    const device = resolveDevice(given, caller);
    if (device instanceof Mesh) throw new DeviceError(`${caller}: device ${i} is a mesh; list its devices instead`);
    if (devices.indexOf(device) < i) {
      throw new DeviceError(
        `${caller}: devices ${devices.indexOf(device)} and ${i} are the same ${device.name} device`,
      );
    }
    const next = branch.longer.get(device) ?? { longer: new WeakMap() };
    branch.longer.set(device, next);
    branch = next;
  }
  branch.mesh ??= new Mesh(devices);
  return branch.mesh;
}
