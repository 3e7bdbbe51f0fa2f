// What modules and optimizers share: their state as named tensors, which can be copied out, copied in and moved.
import { noGrad, ShapeError, type Tensor } from "@weft/tensor";
import { composite, convertInPlace, currentTrace, isOptions, sameArg, shapeOf, show } from "@weft/tensor/internal";

/** Tensors by name, such as "layers.0.weight". */
export type StateDict = Record<string, Tensor>;

/** The keys that a module has and a state does not, and those that the state has and the module does not. */
export interface IncompatibleKeys {
  readonly missingKeys: string[];
  readonly unexpectedKeys: string[];
}

type Named = readonly (readonly [string, Tensor])[];

/** The tensors as they are now, which later updates do not change. */
export const snapshot = (tensors: Named): StateDict =>
  noGrad(() => Object.fromEntries(tensors.map(([key, tensor]) => [key, tensor.clone()])));

/** Makes `target` hold the elements of `source`, in the given dtype and on the given device. */
export function refill(
  name: string,
  target: Tensor,
  source: Tensor,
  { dtype, device }: Pick<Tensor, "dtype" | "device">,
): void {
  // The narrower form is the one that travels, since only one of the devices may have float64.
  const convert = (x: Tensor): Tensor => (dtype.bits < x.dtype.bits ? x.to(dtype).to(device) : x.to(device).to(dtype));
  noGrad(() => {
    const converted = composite(() => convert(source.clone()));
    // Only `copy_` replays, but it refuses a view, which a buffer may well be.
    if (currentTrace() && dtype === target.dtype && device === target.device) target.copy_(converted);
    else convertInPlace(name, target, converted);
    converted.dispose();
  });
}

/** Copies a state into the tensors of the same names. If anything does not fit, it lists all that and changes nothing. */
export function restore(tensors: Named, state: Readonly<StateDict>, isStrict: boolean): IncompatibleKeys {
  const name = "loadStateDict";
  if (!isOptions(state)) throw new TypeError(`${name}: expected an object of tensors, but got ${show(state)}`);
  const own = new Set(tensors.map(([key]) => key));
  const missingKeys = [...own].filter((key) => !Object.hasOwn(state, key));
  const unexpectedKeys = Object.keys(state).filter((key) => !own.has(key));
  const shared = tensors.filter(([key]) => Object.hasOwn(state, key));
  const problems = shared.flatMap(([key, tensor]) => {
    const [shape, wanted] = [state[key], tensor].map((each) => shapeOf(`${name}: ${key}`, each));
    return sameArg(shape, wanted) ? [] : [`${key} has shape ${show(shape)}, not ${show(wanted)}`];
  });
  const strays = [
    ...missingKeys.map((key) => `${key} is missing`),
    ...unexpectedKeys.map((key) => `${key} is unexpected`),
  ];
  const mismatches = isStrict ? [...problems, ...strays] : problems;
  if (mismatches.length > 0) throw new ShapeError(`${name}: ${mismatches.join("; ")}`);
  // The state may hold the very tensors that it fills, under other names.
  const sources = snapshot(shared.map(([key]) => [key, state[key]]));
  for (const [key, tensor] of shared) {
    refill(name, tensor, sources[key], tensor);
    sources[key].dispose();
  }
  return { missingKeys, unexpectedKeys };
}

// Weak both ways: a parameter keeps no dropped optimizer alive.
const followers = /* @__PURE__ */ new WeakMap<Tensor, WeakRef<() => void>[]>();

/** Has `follow` called after any of the parameters changes its dtype or device, for as long as the caller holds it. */
export function whenMoved(parameters: readonly Tensor[], follow: () => void): void {
  const reference = new WeakRef(follow);
  for (const parameter of parameters) {
    followers.set(parameter, [...(followers.get(parameter) ?? []).filter((other) => other.deref()), reference]);
  }
}

/** Tells those who follow the tensors that they have moved. */
export function announceMove(tensors: readonly Tensor[]): void {
  for (const reference of new Set(tensors.flatMap((tensor) => followers.get(tensor) ?? []))) reference.deref()?.();
}
