import { resolveDType } from "@weft/dtype/internal";
import { type CreationOptions, DTypeError, GradientError, Tensor } from "@weft/tensor";
import { assertFits, assertNoExtra, deviceArgument, flag, isInsideJit, readOptions } from "@weft/tensor/extend";
import { collectsGradient, comesOnlyFrom, isLeaf, surveying, watchAlways, watched } from "@weft/tensor/internal";
import { distinct, keyed, type Member, membersOf } from "./members.js";
import { announceMove, type IncompatibleKeys, refill, restore, type StateDict, snapshot } from "./state.js";

// A parameter that is frozen is still a parameter, so that it can be found and thawed again.
const knownParameters = /* @__PURE__ */ new WeakSet<Tensor>();

/** Makes a tensor a parameter of whichever module holds it. */
export function parameter(tensor: Tensor): Tensor {
  knownParameters.add(tensor.requiresGrad_());
  return tensor;
}

// A buffer is still a buffer after an update in place has given it a graph, as a running mean may get.
const knownLeaves = /* @__PURE__ */ new WeakSet<Tensor>();

function isState(tensor: Tensor, caller: string): boolean {
  if (!isLeaf(tensor, caller)) return knownLeaves.has(tensor);
  // In a trace, a result that was computed outside only looks like a leaf.
  if (!isInsideJit()) knownLeaves.add(tensor);
  return true;
}

function isParameter(tensor: Tensor): boolean {
  if (tensor.requiresGrad && isLeaf(tensor, "parameters")) knownParameters.add(tensor);
  return knownParameters.has(tensor);
}

const isModule = (value: unknown): value is Module => value instanceof Module;

const membersIn = (root: Module): Member[] => surveying(() => membersOf(root, isModule));

/** A module and those inside it. */
const modulesOf = (root: Module): Member<Module>[] =>
  membersIn(root).filter((member): member is Member<Module> => isModule(member.value) && !member.isForeign);

/**
 * The parameters and buffers, under every key. A result that a module merely keeps, with its graph, is neither. Throws,
 * naming `caller`, if anything that can be trained would be left out.
 */
function tensorsOf(root: Module, caller: string): Member<Tensor>[] {
  const tensors = membersIn(root).filter(
    (member): member is Member<Tensor> =>
      // What another class holds is its own affair, but for a parameter, which nothing would train or save.
      member.value instanceof Tensor && (!member.isForeign || collectsGradient(member.value)),
  );
  const leaves = keyed(
    caller,
    tensors.filter(({ value }) => isState(value, caller)),
  );
  const held = leaves.map(({ value }) => value);
  const stray = tensors.find(({ value }) => !isState(value, caller) && !comesOnlyFrom(value, held, caller));
  if (!stray) return leaves;
  throw new GradientError(
    `${caller}: ${stray.key} was computed from a tensor that requires a gradient and that the module does not hold, ` +
      "so it would be neither trained nor saved. For a parameter, ask for the gradient last, as in " +
      "randn(shape).mul(0.02).requiresGrad_(); for a buffer, detach() it; keep any other result in a #private field",
  );
}

const entriesOf = (members: readonly Member<Tensor>[]): [string, Tensor][] =>
  members.map(({ key, value }) => [key, value]);

/**
 * A part of a network; a subclass adds `forward`. Its own enumerable fields, and the arrays, plain objects and maps in
 * them, hold its children and its tensors. A tensor that requires a gradient is a parameter, and any other is a buffer.
 */
export abstract class Module {
  readonly #mode = { training: true };

  constructor() {
    watchAlways(this);
  }

  /** Whether it is in training mode. A jitted function that reads this is traced again when it changes. */
  get training(): boolean {
    return watched(this.#mode).training;
  }

  /** Puts it and every module inside it in training mode, or takes them out. */
  train(mode = true): this {
    assertNoExtra("train", arguments, 1);
    flag("train", "the mode", mode);
    for (const { value } of modulesOf(this)) watched(value.#mode).training = mode;
    return this;
  }

  /** Takes it and every module inside it out of training mode. */
  eval(): this {
    assertNoExtra("eval", arguments, 0);
    return this.train(false);
  }

  /** Each parameter once, with its path. */
  namedParameters(): [string, Tensor][] {
    assertNoExtra("namedParameters", arguments, 0);
    return distinct(tensorsOf(this, "parameters")).filter(([, tensor]) => isParameter(tensor));
  }

  /** Each parameter once. */
  parameters(): Tensor[] {
    assertNoExtra("parameters", arguments, 0);
    return this.namedParameters().map(([, tensor]) => tensor);
  }

  /** Each buffer once, with its path. */
  namedBuffers(): [string, Tensor][] {
    assertNoExtra("namedBuffers", arguments, 0);
    return distinct(tensorsOf(this, "buffers")).filter(([, tensor]) => !isParameter(tensor));
  }

  /** Each buffer once. */
  buffers(): Tensor[] {
    assertNoExtra("buffers", arguments, 0);
    return this.namedBuffers().map(([, tensor]) => tensor);
  }

  /** It and each module inside it once, with its path. */
  namedModules(): [string, Module][] {
    assertNoExtra("namedModules", arguments, 0);
    return distinct(keyed("modules", modulesOf(this)));
  }

  /** It and each module inside it once. */
  modules(): Module[] {
    assertNoExtra("modules", arguments, 0);
    return this.namedModules().map(([, module]) => module);
  }

  /** Thaws every parameter, or freezes it. */
  requiresGrad_(required = true): this {
    assertNoExtra("requiresGrad_", arguments, 1);
    for (const tensor of this.parameters()) tensor.requiresGrad_(required);
    return this;
  }

  /** Sets the gradient of every parameter to null. */
  zeroGrad(): void {
    assertNoExtra("zeroGrad", arguments, 0);
    for (const tensor of this.parameters()) tensor.grad = null;
  }

  /**
   * Moves the parameters and buffers to a device, or casts the float ones to a float dtype. It does so in place, and
   * their gradients and the state of their optimizers follow.
   */
  to(target: NonNullable<CreationOptions["dtype"] | CreationOptions["device"]>): this {
    assertNoExtra("to", arguments, 1);
    const isDevice = typeof target === "object" && target !== null && !("lanes" in target);
    const device = isDevice ? deviceArgument("to", target) : undefined;
    const dtype = isDevice ? undefined : resolveDType(target, "to");
    if (dtype && dtype.kind !== "float") throw new DTypeError(`to: a module's dtype must be float, but is ${dtype}`);
    const tensors = distinct(tensorsOf(this, "to")).map(([, tensor]) => tensor);
    const moves = tensors
      .map((tensor) => ({
        tensor,
        device: device ?? tensor.device,
        dtype: dtype && tensor.dtype.kind === "float" ? dtype : tensor.dtype,
      }))
      .filter((move) => move.device !== move.tensor.device || move.dtype !== move.tensor.dtype);
    // A device that cannot hold one of them refuses before any has moved.
    for (const move of moves) assertFits("to", move.device, move.dtype, move.tensor.numel());
    for (const move of moves) {
      for (const tensor of [move.tensor, move.tensor.grad]) if (tensor) refill("to", tensor, tensor, move);
    }
    announceMove(moves.map(({ tensor }) => tensor));
    return this;
  }

  /** A snapshot of the parameters and buffers, which later training does not change. */
  stateDict(): StateDict {
    assertNoExtra("stateDict", arguments, 0);
    return snapshot(entriesOf(tensorsOf(this, "stateDict")));
  }

  /**
   * Copies a state of any dtype and device into the parameters and buffers, in place. It throws, with every mismatch
   * and having changed nothing, if a shape differs; and also if the keys do, unless `strict` is false. A tensor that has
   * several keys, as tied weights do, needs only one of them.
   */
  loadStateDict(state: Readonly<StateDict>, options?: { readonly strict?: boolean }): IncompatibleKeys {
    assertNoExtra("loadStateDict", arguments, 2);
    const { strict = true } = readOptions("loadStateDict", options, ["strict"]);
    return restore(entriesOf(tensorsOf(this, "loadStateDict")), state, flag("loadStateDict", "strict", strict));
  }
}
