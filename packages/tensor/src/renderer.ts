// A device with a change to its renderer, and with all else as it was.
import { type Device, DeviceError, type Renderer, type Target, verifyTarget } from "@weft/codegen";
import { resolveDevice } from "./device/devices.js";
import { readOptions, show } from "./ops/arguments.js";
import { isMesh } from "./shard/mesh.js";

type Workgroups = NonNullable<Target["workgroups"]>;
type Subgroups = NonNullable<Workgroups["subgroups"]>;

/** Some fields of a target. Each list replaces the old one whole, and `undefined` removes a field. */
export interface TargetChanges extends Partial<Omit<Target, "vectors" | "workgroups">> {
  /** The fields left out stay as they are, here and in `workgroups` and its `subgroups`. */
  readonly vectors?: Partial<NonNullable<Target["vectors"]>>;
  readonly workgroups?: Partial<Omit<Workgroups, "subgroups">> & {
    readonly subgroups?: Partial<Subgroups>;
  };
}

/** What `withRenderer` changes. */
export interface RendererChanges<Own extends Renderer = Renderer> {
  readonly target?: TargetChanges;
  /** Takes the place of the renderer's own, and must give code of the same kind. A printer's `render` does. */
  readonly render?: Own["render"];
}

/** Every field of a type, with `true` for one that is replaced whole, and the fields of one that is merged. */
type FieldsOf<Group> = Record<keyof NonNullable<Group>, true | object>;

// biome-ignore format: a table
const TARGET: FieldsOf<Target> = {
  dtypes: true, boolInMemory: true, ops: true, intrinsics: true, maxBuffers: true, maxLocalBytes: true, writes: true,
  texels: true, inexactFloats: true, whileLoops: true, prints: true, sparseProducts: true, language: true,
  lowering: true, kernelRules: true, tensorRules: true,
  vectors: { lanes: true, dtypes: true, ops: true, widens: true, registers: true } satisfies FieldsOf<Target["vectors"]>,
  workgroups: {
    maxThreads: true, globalIds: true, reduces: true, floatAtomics: true, launchSizedLocals: true,
    subgroups: { minSize: true, maxSize: true, dtypes: true, numbered: true, matrices: true } satisfies FieldsOf<Subgroups>,
  } satisfies FieldsOf<Workgroups>,
};

function merged<Fields extends object>(old: Fields | undefined, changes: object, name: string, known: object): Fields {
  if (typeof changes !== "object" || changes === null || Array.isArray(changes)) {
    throw new TypeError(`withRenderer: ${name} must be an object of fields to change, but is ${show(changes)}`);
  }
  const fields = new Map(Object.entries(known));
  const result: Record<string, unknown> = { ...old };
  for (const [key, value] of Object.entries(changes)) {
    const inner = fields.get(key);
    // A back end's target may have fields of its own.
    if (!inner && !Object.hasOwn(result, key)) {
      throw new TypeError(
        `withRenderer: ${name} has no field "${key}"; its fields are ${[...fields.keys()].join(", ")}`,
      );
    }
    const isGroup = typeof inner === "object" && value !== undefined;
    result[key] = isGroup ? merged(Object(result[key]), value, key, inner) : value;
  }
  // A cast, since each field is either the old one or a change to it.
  return result as Fields;
}

/** The renderer of a device that can be given another. `caller` names the function in the error. */
export function rendererOf(device: Device, caller: string): Renderer {
  if (device === undefined) throw new DeviceError(`${caller}: expected a device, such as \`await wasm()\``);
  const { name, renderer } = resolveDevice(device, caller);
  if (isMesh(device)) throw new DeviceError(`${caller}: ${name} is a mesh; call this on each of its devices`);
  // A renderer may be an instance of a class, whose methods and getters a spread leaves behind.
  return { ...renderer, name: renderer.name, target: renderer.target, render: renderer.render.bind(renderer) };
}

/**
 * A new device like `device`, with changes to its renderer. All else stays, such as the limits and features that were
 * found on the machine. It has tensors, compiled kernels and `stats` of its own, and `device` is not changed.
 */
export function withRenderer<Given extends Device>(device: Given, changes: RendererChanges<Given["renderer"]>): Given {
  const own = rendererOf(device, "withRenderer");
  const { target: fields = {}, render = own.render } = readOptions("withRenderer", changes, ["target", "render"]);
  if (typeof render !== "function") throw new TypeError(`withRenderer: render must be a function, not ${show(render)}`);
  const target = merged(own.target, fields, "target", TARGET);
  verifyTarget(target, "withRenderer");
  const { name, runtime } = device;
  return { ...device, name, runtime: runtime.forTarget?.(target) ?? runtime, renderer: { ...own, target, render } };
}
