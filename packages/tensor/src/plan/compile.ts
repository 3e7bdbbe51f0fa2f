// The one way from a tensor graph to a compiled plan, for reads, `jit`, `inspect`, `inspectPlan` and export alike.
import type { Target } from "@weft/codegen";
import { FormulaWriter, isProcessor, sharingWork } from "@weft/codegen/internal";
import { nameOf } from "@weft/dtype/internal";
import type { CompiledLoop, CompiledPlan } from "@weft/run/internal";
import { type Graph, type Plan, type PlannedLoop, schedule } from "@weft/schedule";
import { type FoldedPlan, scheduleForReuse } from "@weft/schedule/internal";
import type { KernelCache } from "./kernels.js";
import { packable, readInLoops } from "./packing.js";
import { withPacks } from "./packs.js";
import { withSharedKernels } from "./sharing.js";

/** What is known of how a plan will be used. */
export interface CompileOptions {
  /** Set if it will run many times, so that folding, layouts and packing pay: the positions of the inputs that seldom change. */
  readonly constants?: readonly number[] | undefined;
  /** Nothing is folded or packed if those inputs take more bytes than this. */
  readonly mostPackedBytes?: number;
  /** May throw, once the buffers are known, before any kernel is lowered. */
  readonly admit?: (plan: Plan) => void;
}

/** What a compiled plan was made from, for the tools that look into one or make it again with other kernels. */
export interface Provenance {
  readonly graph: Graph;
  readonly options: CompileOptions;
  /** As the scheduler made it, before any packing or tuning. */
  readonly scheduled: FoldedPlan;
  /** As it was lowered. Both have a step for each of the compiled plan's, in the same order. */
  readonly final: Plan;
}

const provenances = /* @__PURE__ */ new WeakMap<CompiledPlan, Provenance>();

/** What a plan that this process compiled was made from. */
export function provenanceOf(plan: CompiledPlan): Provenance {
  const provenance = provenances.get(plan);
  if (!provenance) throw new Error("weft bug: a plan that was compiled elsewhere has no graph");
  return provenance;
}

/** Whether layouts and packing pay on a target. */
const choosesOrder = (target: Target): boolean => isProcessor(target) || target.workgroups !== undefined;

/** Divides a graph into kernels, and plans their memory. */
export function scheduleFor(graph: Graph, target: Target, options: CompileOptions): FoldedPlan {
  const { constants, mostPackedBytes = 0 } = options;
  if (!constants) return { ...schedule(graph, target), folds: [] };
  const mostBytes = packable(graph, constants, mostPackedBytes).size > 0 ? mostPackedBytes : 0;
  return scheduleForReuse(graph, target, { constants, mostBytes, choosesLayouts: choosesOrder(target) });
}

function compileLoop(loop: PlannedLoop): CompiledLoop {
  const writer = new FormulaWriter();
  const count = loop.count === undefined ? undefined : writer.add(loop.count);
  return { ...loop, loops: loop.loops.map(compileLoop), count, formulas: writer.formulas };
}

function render(plan: Plan, kernels: KernelCache): Omit<CompiledPlan, "packs"> {
  const writer = new FormulaWriter();
  const buffers = plan.buffers.map((buffer) => ({
    ...buffer,
    dtype: nameOf(buffer.dtype),
    length: writer.add(buffer.length),
  }));
  const shared = kernels.isForShow ? plan.steps : withSharedKernels(kernels, plan.steps);
  const steps = shared.map(({ kernel: own, buffers: slots, variables, frees }) => {
    const kernel = kernels.compile(own);
    return { kernel, slots: kernel.signature.buffers.map(({ name }) => slots[name]), variables, frees };
  });
  return { formulas: writer.formulas, buffers, outputs: plan.outputs, steps, loops: plan.loops.map(compileLoop) };
}

/** Compiles a plan with its packs. `lengths` has those of the inputs that may be packed, by position. */
function compileWithPacks(
  from: Omit<Provenance, "final">,
  revised: FoldedPlan,
  inputCount: number,
  lengths: ReadonlyMap<number, number>,
  kernels: KernelCache,
): CompiledPlan {
  const packed = withPacks(revised, inputCount, kernels.renderer.target, lengths);
  const main = render(packed.plan, kernels);
  const packs = packed.packs.map(({ inputs, plan: own }) => {
    // A fold packs its weights too, so that it is no slower than before if another of its inputs changes at each call.
    const inner = new Map(lengths.size > 0 ? inputs.map((input, i) => [i, Number(lengths.get(input))]) : []);
    const scheduled = { ...own, folds: [] };
    const origin = { graph: { inputs: [], outputs: [] }, options: {}, scheduled };
    return { inputs, plan: compileWithPacks(origin, scheduled, inputs.length, inner, kernels) };
  });
  const plan = { ...main, packs };
  provenances.set(plan, { ...from, final: packed.plan });
  return plan;
}

// Each takes some hundreds of nodes to lower, which would all be held at once.
const MOST_SHARING_KERNELS = 128;

/** Compiles a graph that has been scheduled. `revised` is that plan, perhaps with other kernels for the same work. */
export function compileScheduled(
  from: Omit<Provenance, "final">,
  revised: FoldedPlan,
  kernels: KernelCache,
): CompiledPlan {
  const { graph, options } = from;
  const { constants = [], mostPackedBytes = 0 } = options;
  const candidates = choosesOrder(kernels.renderer.target)
    ? [constants, readInLoops(revised, graph.inputs.length)]
    : [];
  const lengths = new Map(candidates.flatMap((inputs) => [...packable(graph, inputs, mostPackedBytes)]));
  const work = (): CompiledPlan => compileWithPacks(from, revised, graph.inputs.length, lengths, kernels);
  const roots = new Set(revised.steps.map(({ kernel }) => kernel.root));
  return roots.size <= MOST_SHARING_KERNELS ? sharingWork(work) : work();
}

/** The plan that computes a graph with the kernels of one renderer. */
export function compile(graph: Graph, kernels: KernelCache, options: CompileOptions = {}): CompiledPlan {
  const { admit, ...lasting } = options;
  const scheduled = scheduleFor(graph, kernels.renderer.target, options);
  admit?.(scheduled);
  return compileScheduled({ graph, options: lasting, scheduled }, scheduled, kernels);
}
