// Spreads a module over several devices, for data-parallel and tensor-parallel training.
import { noGrad, shard, type Tensor } from "@weft/tensor";
import { isOptions, readOptions, show } from "@weft/tensor/extend";
import { layoutFor, meshOf } from "@weft/tensor/internal";
import { Module } from "./module.js";
import { refill } from "./state.js";

/** The options of `shardModule`. */
export interface ShardModuleOptions {
  /** The dimension to split for some parameters or buffers, by their paths, such as `{ "0.weight": 0 }`. */
  readonly dims?: Readonly<Record<string, number>>;
}

/**
 * Copies a module's parameters and buffers to each of the devices, but splits those that `dims` names. It does so in
 * place, as `to` does, and returns the module.
 */
export function shardModule<M extends Module>(
  module: M,
  devices: readonly Tensor["device"][],
  options?: ShardModuleOptions,
): M {
  const name = "shardModule";
  if (!(module instanceof Module)) throw new TypeError(`${name}: expected a module, but got ${show(module)}`);
  const { dims = {} } = readOptions(name, options, ["dims"]);
  if (!isOptions(dims)) throw new TypeError(`${name}: dims must be an object of dims by path, but is ${show(dims)}`);
  const mesh = meshOf(name, devices);
  const tensors = new Map([...module.namedParameters(), ...module.namedBuffers()]);
  const unknown = Object.keys(dims).find((path) => !tensors.has(path));
  if (unknown !== undefined) throw new RangeError(`${name}: the module has no parameter or buffer at "${unknown}"`);
  // Whatever is refused is refused before anything has moved.
  for (const [path, tensor] of tensors) layoutFor(`${name}: ${path}`, tensor, devices, dims[path]);
  module.to(mesh);
  for (const [path, tensor] of tensors) {
    const placed = noGrad(() => shard(tensor, devices, { dim: dims[path] }));
    refill(name, tensor, placed, tensor);
    placed.dispose();
  }
  return module;
}
