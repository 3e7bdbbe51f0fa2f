// What modules and optimizers share: their state as named tensors, which can be copied out, copied in and moved.
import { noGrad, ShapeError, type Tensor } from "@weft/tensor";
import { composite, isInsideJit, isOptions, rejectIf, shapeOf, show } from "@weft/tensor/extend";
import { convertInPlace, heldBy } from "@weft/tensor/internal";
import { sameShape } from "./shapes.js";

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

type Place = Pick<Tensor, "dtype" | "device">;

// The narrower form is the one that travels, since only one of the devices may have float64.
const placed = (x: Tensor, { dtype, device }: Place): Tensor =>
  dtype.bits < x.dtype.bits ? x.to(dtype).to(device) : x.to(device).to(dtype);

/** Makes `target` hold the elements of `source`, in the given dtype and on the given device. */
export function refill(name: string, target: Tensor, source: Tensor, { dtype, device }: Place): void {
  noGrad(() => {
    const converted = composite(() => placed(source.clone(), { dtype, device }));
    // Only `copy_` replays, but it refuses a view, which a buffer may well be.
    if (isInsideJit() && dtype === target.dtype && device === target.device) target.copy_(converted);
    else convertInPlace(name, target, converted);
    converted.dispose();
  });
}

/** A copy of what a state has under the keys of one tensor. If they turn out to differ, reading it rejects. */
function agreed(name: string, state: Readonly<StateDict>, [first, ...others]: readonly string[], place: Place): Tensor {
  function confirm(source: Tensor, key: string): Tensor {
    const [a, b] = [placed(source, place), placed(state[key], place)];
    const differs = a
      .ne(b)
      .logicalAnd(a.eq(a).logicalOr(b.eq(b)))
      .any()
      .to("bool");
    const message = `${name}: ${first} and ${key} are one tensor in the module, but differ in the state; delete one key, or untie them`;
    return rejectIf(a, differs, { type: RangeError, message });
  }
  const rivals = others.filter((key) => heldBy(state[key], name) !== heldBy(state[first], name));
  return noGrad(() => composite(() => rivals.reduce(confirm, state[first].clone())));
}

/** Copies a state into the tensors of the same names. If anything does not fit, it lists all that and changes nothing. */
export function restore(tensors: Named, state: Readonly<StateDict>, isStrict: boolean): IncompatibleKeys {
  const name = "loadStateDict";
  if (!isOptions(state)) throw new TypeError(`${name}: expected an object of tensors, but got ${show(state)}`);
  const own = new Set(tensors.map(([key]) => key));
  const shared = tensors.filter(([key]) => Object.hasOwn(state, key));
  const keysOf = new Map<Tensor, string[]>();
  for (const [key, tensor] of shared) keysOf.set(tensor, [...(keysOf.get(tensor) ?? []), key]);
  const missingKeys = tensors.filter(([, tensor]) => !keysOf.has(tensor)).map(([key]) => key);
  const unexpectedKeys = Object.keys(state).filter((key) => !own.has(key));
  const problems = shared.flatMap(([key, tensor]) => {
    const [shape, wanted] = [state[key], tensor].map((each) => shapeOf(`${name}: ${key}`, each));
    return sameShape(shape, wanted) ? [] : [`${key} has shape ${show(shape)}, not ${show(wanted)}`];
  });
  const strays = [
    ...missingKeys.map((key) => `${key} is missing`),
    ...unexpectedKeys.map((key) => `${key} is unexpected`),
  ];
  const mismatches = isStrict ? [...problems, ...strays] : problems;
  if (mismatches.length > 0) throw new ShapeError(`${name}: ${mismatches.join("; ")}`);
  // The state may hold the very tensors that it fills, under other names.
  const sources = Array.from(keysOf, ([tensor, keys]) => ({ tensor, source: agreed(name, state, keys, tensor) }));
  for (const { tensor, source } of sources) {
    refill(name, tensor, source, tensor);
    source.dispose();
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
