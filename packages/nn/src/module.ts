import { resolveDType } from "@weft/dtype/internal";
import { type CreationOptions, DTypeError, Tensor } from "@weft/tensor";
import { assertFits, flag, guarded, isLeaf, readOptions, resolveDevice } from "@weft/tensor/internal";
import { announceMove, type IncompatibleKeys, refill, restore, type StateDict, snapshot } from "./state.js";

// A parameter that is frozen is still a parameter, so that it can be found and thawed again.
const knownParameters = /* @__PURE__ */ new WeakSet<Tensor>();

/** Makes a tensor a parameter of whichever module holds it. */
export function parameter(tensor: Tensor): Tensor {
  knownParameters.add(tensor.requiresGrad_());
  return tensor;
}

/** The values in an object's own enumerable fields and in the arrays there, by their paths. */
function fieldsOf(holder: object, prefix: string, enclosing: readonly object[] = []): [string, unknown][] {
  return Object.entries(holder).flatMap(([key, value]): [string, unknown][] => {
    if (!Array.isArray(value)) return [[prefix + key, value]];
    return enclosing.includes(value) ? [] : fieldsOf(value, `${prefix}${key}.`, [...enclosing, value]);
  });
}

/** Keeps the first entry for each value. */
function distinct<Value>(entries: readonly [string, Value][]): [string, Value][] {
  const seen = new Set<Value>();
  return entries.filter(([, value]) => !seen.has(value) && seen.add(value));
}

function isParameter(tensor: Tensor): boolean {
  if (tensor.requiresGrad) knownParameters.add(tensor);
  return knownParameters.has(tensor);
}

/** A module and those inside it, each with the prefix of its keys. A field that leads back up is skipped. */
function modulesOf(module: Module, prefix = "", enclosing: readonly Module[] = []): [string, Module][] {
  const path = [...enclosing, module];
  const inner = fieldsOf(module, prefix).flatMap(([key, value]) =>
    value instanceof Module && !path.includes(value) ? modulesOf(value, `${key}.`, path) : [],
  );
  return [[prefix, module], ...inner];
}

/** The parameters and buffers. A result that a module merely keeps, with its graph, is neither. */
function tensorsOf(root: Module, caller: string): [string, Tensor][] {
  return modulesOf(root)
    .flatMap(([prefix, module]) => fieldsOf(module, prefix))
    .flatMap(([key, value]): [string, Tensor][] =>
      value instanceof Tensor && isLeaf(value, caller) ? [[key, value]] : [],
    );
}

/**
 * A part of a network; a subclass adds `forward`. Its own enumerable fields, and the arrays in them, hold its children
 * and its tensors. A tensor that requires a gradient is a parameter, and any other is a buffer.
 */
export abstract class Module {
  #training = true;

  /** Whether it is in training mode. A jitted function that reads this is traced again when it changes. */
  get training(): boolean {
    return guarded(() => this.#training);
  }

  /** Puts it and every module inside it in training mode, or takes them out. */
  train(mode = true): this {
    flag("train", "the mode", mode);
    for (const [, module] of modulesOf(this)) module.#training = mode;
    return this;
  }

  /** Takes it and every module inside it out of training mode. */
  eval(): this {
    return this.train(false);
  }

  /** Each parameter once, with its path. */
  namedParameters(): [string, Tensor][] {
    return distinct(tensorsOf(this, "parameters")).filter(([, tensor]) => isParameter(tensor));
  }

  /** Each parameter once. */
  parameters(): Tensor[] {
    return this.namedParameters().map(([, tensor]) => tensor);
  }

  /** Each buffer once, with its path. */
  namedBuffers(): [string, Tensor][] {
    return distinct(tensorsOf(this, "buffers")).filter(([, tensor]) => !isParameter(tensor));
  }

  /** Each buffer once. */
  buffers(): Tensor[] {
    return this.namedBuffers().map(([, tensor]) => tensor);
  }

  /** It and each module inside it once, with its path. */
  namedModules(): [string, Module][] {
    return distinct(modulesOf(this)).map(([prefix, module]) => [prefix.slice(0, -1), module]);
  }

  /** It and each module inside it once. */
  modules(): Module[] {
    return this.namedModules().map(([, module]) => module);
  }

  /** Thaws every parameter, or freezes it. */
  requiresGrad_(required = true): this {
    for (const tensor of this.parameters()) tensor.requiresGrad_(required);
    return this;
  }

  /** Sets the gradient of every parameter to null. */
  zeroGrad(): void {
    for (const tensor of this.parameters()) tensor.grad = null;
  }

  /**
   * Moves the parameters and buffers to a device, or casts the float ones to a float dtype. It does so in place, and
   * their gradients and the state of their optimizers follow.
   */
  to(target: NonNullable<CreationOptions["dtype"] | CreationOptions["device"]>): this {
    const isDevice = typeof target === "object" && target !== null && !("lanes" in target);
    const device = isDevice ? resolveDevice(target, "to") : undefined;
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
    for (const move of moves) assertFits(move.device, move.dtype, move.tensor.numel(), "to");
    for (const move of moves) {
      for (const tensor of [move.tensor, move.tensor.grad]) if (tensor) refill("to", tensor, tensor, move);
    }
    announceMove(moves.map(({ tensor }) => tensor));
    return this;
  }

  /** A snapshot of the parameters and buffers, which later training does not change. */
  stateDict(): StateDict {
    return snapshot(tensorsOf(this, "stateDict"));
  }

  /**
   * Copies a state of any dtype and device into the parameters and buffers, in place. It throws, with every mismatch
   * and having changed nothing, if a shape differs; and also if the keys do, unless `strict` is false.
   */
  loadStateDict(state: Readonly<StateDict>, options?: { readonly strict?: boolean }): IncompatibleKeys {
    const { strict = true } = readOptions("loadStateDict", options, ["strict"]);
    return restore(tensorsOf(this, "loadStateDict"), state, flag("loadStateDict", "strict", strict));
  }
}
