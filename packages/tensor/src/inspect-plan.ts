// The whole plan for some tensors as data, from which a renderer can write a program that runs without weft.

import { CompileError, type LaunchPlan, type Renderer } from "@weft/codegen";
import { extentOf, type Kernel } from "@weft/codegen/internal";
import { dtypes, type Scalar } from "@weft/dtype";
import type { CompiledPlan } from "@weft/run/internal";
import { geometryOfStep, swap, type Walker, walk } from "@weft/run/internal";
import { sizesFor } from "@weft/runtime/internal";
import { elementsOf, postorder } from "@weft/uop/internal";
import { heldBy, wrap } from "./cell.js";
import { graphOf } from "./lazy/graph.js";
import { withoutGuards } from "./lazy/guards.js";
import { isInput, upstream, writeRecipe } from "./lazy/recipe.js";
import { Value } from "./lazy/value.js";
import { assertNoExtra, readOptions } from "./ops/arguments.js";
import { failureOf } from "./ops/checks.js";
import { compile, provenanceOf } from "./plan/compile.js";
import { KernelCache } from "./plan/kernels.js";
import { unpackKernel } from "./plan/packaging.js";
import type { Tensor } from "./tensor.js";

/** Options for `inspectPlan`. */
export interface InspectPlanOptions {
  /** The renderer to plan for. By default that of the first tensor's device. */
  readonly renderer?: Renderer;
  /** The tensors that are to be the plan's first inputs, in order, whether or not they have been computed. */
  readonly inputs?: readonly Tensor[];
}

/** A plan, with what its inputs and outputs stand for. */
export interface InspectedPlan extends LaunchPlan {
  /** The tensor for each input: those that were listed, and then any other data that the results need, such as weights. */
  readonly tensors: readonly Tensor[];
  /** A message for each output after the results. Such an output is one bool, which is set if its check failed. */
  readonly checks: readonly string[];
}

/** A copy of the graph that ends in placeholders, and the value for which each stands. The first stand for `given`. */
function cut(results: readonly Value[], given: readonly Value[]): { outputs: Value[]; inputs: Map<Value, Value> } {
  const copies = new Map(given.map((value) => [value, Value.placeholder(value)]));
  const inputs = new Map([...copies].map(([value, copy]) => [copy, value]));
  const copyOf = (value: Value): Value => copies.get(value) ?? value;
  for (const value of postorder(results, (each) => (copies.has(each) || isInput(each) ? [] : each.sources))) {
    if (copies.has(value)) continue;
    const { device, dtype, origin, sources } = value;
    if (!origin || isInput(value)) {
      copies.set(value, Value.placeholder(value));
      inputs.set(copyOf(value), value);
      continue;
    }
    const [first, report] = sources.map(copyOf);
    if (origin.op !== "CHECK") {
      copies.set(value, Value.lazy(device, dtype, origin, sources.map(copyOf)));
      continue;
    }
    // A check with no message is how weft prints for a kernel, and has no place in a program without weft.
    const message = failureOf(origin.arg)?.message;
    const flag = (): Value =>
      report.dtype === dtypes.bool ? report : Value.lazy(device, dtypes.bool, { op: "CAST", arg: undefined }, [report]);
    copies.set(value, message ? Value.lazy(device, dtype, { op: "CHECK", arg: message }, [first, flag()]) : first);
  }
  return { outputs: results.map(copyOf), inputs };
}

/** The constant that a kernel gives to each of so many elements of one buffer, if that is all that it does. */
function fillOf({ root }: Kernel, length: number): Scalar | undefined {
  const [range, store] = root.src;
  if (root.src.length !== 2 || !range.is("RANGE") || store.op !== "STORE" || store.src.length !== 3) return undefined;
  return extentOf(range) === length && store.src[1].equals(range) ? store.src[2].value : undefined;
}

/** A plan's launches, with its loops written out. `buffers` are its inputs and then its own. */
function launchesOf(plan: CompiledPlan, buffers: LaunchPlan["buffers"]): LaunchPlan["launches"] {
  const { scheduled } = provenanceOf(plan);
  const table = [...buffers.keys()];
  const launches: LaunchPlan["launches"][number][] = [];
  const walker: Walker = {
    variables: {},
    step(position) {
      const step = plan.steps[position];
      const geometry = geometryOfStep(step, walker.variables);
      if (geometry.grid.includes(0)) return;
      const slots = step.slots.map((slot) => table[slot]);
      const fills = slots.length === 1 ? fillOf(scheduled.steps[position].kernel, buffers[slots[0]].length) : undefined;
      const { program } = unpackKernel(step.kernel);
      launches.push({ kernel: program, buffers: slots, ...geometry, ...(fills !== undefined && { fills }) });
    },
    endIteration: (loop) => swap(table, buffers.length - plan.buffers.length, loop),
  };
  if (walk({ first: 0, end: plan.steps.length, loops: plan.loops }, walker).next().done) return launches;
  throw new CompileError("inspectPlan: the launches of a whileLoop depend on its data, so no list can hold them");
}

/**
 * The memory, programs and launches that would compute one tensor or several, without running them. The sizes are those
 * that the tensors have now. `mlirRenderer().renderPlan` writes the result as a host function.
 */
export function inspectPlan(tensors: Tensor | readonly Tensor[], options: InspectPlanOptions = {}): InspectedPlan {
  assertNoExtra("inspectPlan", arguments, 2);
  readOptions("inspectPlan", options, ["renderer", "inputs"]);
  const valuesOf = (list: Tensor | readonly Tensor[]): Value[] => [list].flat().map((t) => heldBy(t, "inspectPlan"));
  const [results, given] = [valuesOf(tensors), valuesOf(options.inputs ?? [])];
  if (results.length === 0) throw new TypeError("inspectPlan: expected at least one tensor");
  if (new Set(given).size < given.length) throw new TypeError("inspectPlan: a tensor is listed twice among the inputs");
  const { renderer = results[0].device.renderer } = options;
  if (!renderer?.target) throw new TypeError("inspectPlan: expected a renderer, such as mlirRenderer()");
  const { outputs, inputs } = cut(results, given);
  const { recipe, inputs: used } = writeRecipe([...new Set([...inputs.keys(), ...upstream(outputs)])], outputs);
  const plan = compile(graphOf(withoutGuards(recipe)).graph, new KernelCache(renderer, true));
  const sizeOf = sizesFor(plan.formulas, {});
  const buffers = [
    ...used.map(({ dtype, shape }) => ({ dtype, length: elementsOf(shape) })),
    ...plan.buffers.map(({ dtype, length }) => ({ dtype: dtypes[dtype], length: sizeOf(length) })),
  ];
  const launches = launchesOf(plan, buffers);
  const touched = new Set(launches.flatMap((launch) => launch.buffers));
  const needed = [...inputs.values()]
    .map((value, slot) => ({ value, slot }))
    .filter(({ slot }) => slot < given.length || touched.has(slot));
  return {
    buffers,
    inputs: needed.map(({ slot }) => slot),
    outputs: Array.from({ length: plan.outputs }, (_, i) => used.length + i),
    launches,
    tensors: needed.map(({ value }) => wrap(value)),
    checks: recipe.checks.map((line) => String(recipe.lines[line].origin?.arg)),
  };
}
