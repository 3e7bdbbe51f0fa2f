import { noGrad, ShapeError, Tensor } from "@weft/tensor";
import { deviceOf, flag, guarded, isLeaf, isOptions, readOptions, sameArg, show } from "@weft/tensor/internal";

/** Tensors by their paths in a module, such as "layers.0.weight". */
export type StateDict = Record<string, Tensor>;

/** The keys that a module has and a state does not, and those that the state has and the module does not. */
export interface IncompatibleKeys {
  readonly missingKeys: string[];
  readonly unexpectedKeys: string[];
}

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
    const seen = new Set<Tensor>();
    return tensorsOf(this, "parameters").filter(([, tensor]) => {
      if (tensor.requiresGrad) knownParameters.add(tensor);
      return knownParameters.has(tensor) && !seen.has(tensor) && seen.add(tensor);
    });
  }

  /** Each parameter once. */
  parameters(): Tensor[] {
    return this.namedParameters().map(([, tensor]) => tensor);
  }

  /** Sets the gradient of every parameter to null. */
  zeroGrad(): void {
    for (const tensor of this.parameters()) tensor.grad = null;
  }

  /** A snapshot of the parameters and buffers, which later training does not change. */
  stateDict(): StateDict {
    return noGrad(() => Object.fromEntries(tensorsOf(this, "stateDict").map(([key, tensor]) => [key, tensor.clone()])));
  }

  /**
   * Copies a state into the parameters and buffers, in place. It throws, with every mismatch and having changed
   * nothing, if a shape differs; and also if the keys do, unless `strict` is false.
   */
  loadStateDict(state: Readonly<StateDict>, options?: { readonly strict?: boolean }): IncompatibleKeys {
    const name = "loadStateDict";
    const strict = flag(name, "strict", readOptions(name, options, ["strict"]).strict ?? true);
    if (!isOptions(state)) throw new TypeError(`${name}: expected an object of tensors, but got ${show(state)}`);
    const own = new Map(tensorsOf(this, name));
    const missingKeys = [...own.keys()].filter((key) => !Object.hasOwn(state, key));
    const unexpectedKeys = Object.keys(state).filter((key) => !own.has(key));
    const shared = [...own].filter(([key]) => Object.hasOwn(state, key));
    const problems = shared.flatMap(([key, tensor]) => {
      deviceOf(`${name}: ${key}`, [tensor, state[key]]);
      const { shape } = state[key];
      return sameArg(shape, tensor.shape) ? [] : [`${key} has shape ${show(shape)}, not ${show(tensor.shape)}`];
    });
    if (strict)
      problems.push(
        ...missingKeys.map((key) => `${key} is missing`),
        ...unexpectedKeys.map((key) => `${key} is unexpected`),
      );
    if (problems.length > 0) throw new ShapeError(`${name}: ${problems.join("; ")}`);
    noGrad(() => {
      for (const [key, tensor] of shared) tensor.copy_(state[key]);
    });
    return { missingKeys, unexpectedKeys };
  }
}
