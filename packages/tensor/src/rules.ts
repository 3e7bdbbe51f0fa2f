// A user's rewrite rules, on a device of their own.
import type { Device } from "@weft/codegen";
import { PatternMatcher, type Rule } from "@weft/uop";
import { show } from "./ops/arguments.js";
import { rendererOf } from "./renderer.js";

/** The rules that `withRules` adds, by the stage at which they run. They are tried before weft's own of that stage. */
export interface DeviceRules {
  /** Rules on the tensor graph, before it is divided into kernels. Each must keep a node's shape. */
  readonly tensor?: readonly (Rule | PatternMatcher)[] | PatternMatcher;
  /** Rules on the scalars and indices of kernels. */
  readonly kernel?: readonly (Rule | PatternMatcher)[] | PatternMatcher;
}

const STAGES = ["tensor", "kernel"];

function assertByStage(rules: DeviceRules): void {
  if (typeof rules !== "object" || rules === null || Array.isArray(rules) || rules instanceof PatternMatcher) {
    throw new TypeError(`withRules: expected rules by stage, such as { kernel: [myRule] }, but got ${show(rules)}`);
  }
  const unknown = Object.keys(rules).find((stage) => !STAGES.includes(stage));
  if (unknown) throw new TypeError(`withRules: there is no stage "${unknown}"; the stages are: ${STAGES.join(", ")}`);
}

/** The rules for a stage ahead of those that a device has for it, or nothing if there are none at all. */
function joined(
  rules: DeviceRules,
  stage: keyof DeviceRules,
  earlier: PatternMatcher | undefined,
): PatternMatcher | undefined {
  const given = rules[stage] ?? [];
  if (!(given instanceof PatternMatcher) && !Array.isArray(given)) {
    throw new TypeError(`withRules: ${stage} must be an array of rules or a PatternMatcher, but is ${show(given)}`);
  }
  const matcher = new PatternMatcher([...[given].flat(), ...(earlier?.rules ?? [])]);
  return matcher.rules.length > 0 ? matcher : undefined;
}

/**
 * A new device with the same runtime, whose graphs and kernels are also rewritten by your rules. They are tried before any that
 * `device` has already. It has tensors, compiled kernels and `stats` of its own, and `device` is not changed. Rules see
 * a program's own constants, so on the new device a constant that changes costs a compilation each time, and
 * with tensor rules so does a size.
 */
export function withRules<Given extends Device>(device: Given, rules: DeviceRules): Given {
  const renderer = rendererOf(device, "withRules");
  assertByStage(rules);
  const tensorRules = joined(rules, "tensor", renderer.target.tensorRules);
  const kernelRules = joined(rules, "kernel", renderer.target.kernelRules);
  const target = { ...renderer.target, ...(tensorRules && { tensorRules }), ...(kernelRules && { kernelRules }) };
  // A device may be an instance of a class, whose getters a spread leaves behind.
  const { name, runtime } = device;
  return { ...device, name, runtime, renderer: { ...renderer, target } };
}
