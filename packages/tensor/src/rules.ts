// A user's rewrite rules, on a device of their own.
import { type Device, DeviceError } from "@weft/codegen";
import { PatternMatcher, type Rule } from "@weft/uop";
import { resolveDevice } from "./device/devices.js";
import { show } from "./ops/arguments.js";
import { isMesh } from "./shard/mesh.js";

/** The rules that `withRules` adds, by the stage at which they run. */
export interface DeviceRules {
  /** Rules on the scalars and indices of kernels. They run with the simplifier's own, and are tried first. */
  readonly kernel?: readonly (Rule | PatternMatcher)[] | PatternMatcher;
}

function kernelRulesIn(rules: DeviceRules): readonly Rule[] {
  if (typeof rules !== "object" || rules === null || Array.isArray(rules) || rules instanceof PatternMatcher) {
    throw new TypeError(`withRules: expected rules by stage, such as { kernel: [myRule] }, but got ${show(rules)}`);
  }
  const unknown = Object.keys(rules).find((stage) => stage !== "kernel");
  if (unknown) throw new TypeError(`withRules: there is no stage "${unknown}"; the stages are: kernel`);
  const { kernel = [] } = rules;
  if (kernel instanceof PatternMatcher) return kernel.rules;
  if (Array.isArray(kernel)) return new PatternMatcher(kernel).rules;
  throw new TypeError(`withRules: kernel must be an array of rules or a PatternMatcher, but is ${show(kernel)}`);
}

/**
 * A new device with the same runtime, whose kernels are also rewritten by your rules. They are tried before any that
 * `device` has already. It has tensors, compiled kernels and `stats` of its own, and `device` is not changed. Rules see
 * a program's own constants, so on the new device a constant that changes costs a compilation each time.
 */
export function withRules<Given extends Device>(device: Given, rules: DeviceRules): Given {
  if (device === undefined) throw new DeviceError("withRules: expected a device, such as `await wasm()`");
  const { name, renderer, runtime } = resolveDevice(device, "withRules");
  if (isMesh(device)) throw new DeviceError(`withRules: ${name} is a mesh; give the rules to each of its devices`);
  const all = [...kernelRulesIn(rules), ...(renderer.target.kernelRules?.rules ?? [])];
  const target = all.length > 0 ? { ...renderer.target, kernelRules: new PatternMatcher(all) } : renderer.target;
  // A device or a renderer may be an instance of a class, whose methods and getters a spread leaves behind.
  const render = renderer.render.bind(renderer);
  return { ...device, name, runtime, renderer: { ...renderer, name: renderer.name, target, render } };
}
