// The way from a kernel to a program: two lists of passes, of which each target takes those that apply to it.

import { traceSection, traceStage, type UOp } from "@weft/uop";
import { interning } from "@weft/uop/internal";
import type { Renderer, Target } from "./backend.js";
import { withCollectives } from "./collectives/lower.js";
import { decompose, decomposeIndices, lowerToWords } from "./decompose/index.js";
import { CompileError } from "./errors.js";
import { expand } from "./expand/expand.js";
import { laneByLane } from "./expand/lane-by-lane.js";
import { assignThreads } from "./expand/threads.js";
import { type Kernel, kernelsIn, type Nest } from "./kernel.js";
import { withLastRules } from "./last-rules.js";
import { groupIndexSums, indexTypeOf } from "./linearize/indices.js";
import { type Lowered, linearize } from "./linearize/linearize.js";
import { joinNest } from "./nest.js";
import { planLoops } from "./planners/plan.js";
import { planSerially } from "./planners/serial.js";
import { simplifierFor } from "./simplifier.js";
import { inTexels } from "./texels/grid.js";
import { applyTransform, type Transform } from "./transforms/transform.js";

/** Chooses the loop transforms for a kernel that has only what the target has. */
export type Planner = (root: UOp, target: Target, packed?: readonly UOp[]) => readonly Transform[];

/** What the passes on one kernel share. */
interface Context {
  readonly planner: Planner;
  readonly simplify: (node: UOp) => UOp;
}

interface Pass<Subject, Shared = void> {
  readonly name: string;
  /** Left out, the pass is for every target. */
  readonly isFor?: (target: Target) => boolean;
  /** Set if the pass itself shows a trace its steps. */
  readonly tracesItself?: boolean;
  run(subject: Subject, target: Target, context: Shared): Subject;
}

const hasWorkgroups = ({ workgroups }: Target): boolean => workgroups !== undefined;
const simplifying: Pass<UOp, Context> = { name: "simplify", run: (root, _, { simplify }) => simplify(root) };

/** The passes on a kernel's graph, in order. A trace shows what each leaves, under its name. */
const kernelPasses: readonly Pass<UOp, Context>[] = [
  simplifying,
  { name: "decompose", run: (root, target, { simplify }) => simplify(decompose(root, target)) },
  { name: "transform", run: transformLoops, tracesItself: true },
  simplifying,
  { name: "expand", run: expand },
  { name: "threads", run: assignThreads, isFor: hasWorkgroups },
  { name: "texels", run: inTexels, isFor: ({ texels }) => texels !== undefined },
  simplifying,
  { name: "final", run: legalize },
];

/** The passes on a program's statements, in order. Custom kernels go through these too. */
const programPasses: readonly Pass<Lowered>[] = [
  { name: "collectives", run: withCollectives, isFor: hasWorkgroups },
  { name: "words", run: lowerToWords },
  { name: "back end's rules", run: withLastRules, isFor: ({ lowering }) => Boolean(lowering?.rules.length) },
];

const passesFor = <Subject, Shared>(
  target: Target,
  passes: readonly Pass<Subject, Shared>[],
): Pass<Subject, Shared>[] => passes.filter(({ isFor }) => isFor?.(target) ?? true);

function transformLoops(root: UOp, target: Target, { planner }: Context): UOp {
  let kernel = root;
  for (const transform of planner(root, target)) {
    kernel = traceStage(transform.kind, applyTransform(kernel, transform), { ...transform, kind: undefined });
  }
  return kernel;
}

/** Leaves only what the target has. Expanding, simplifying and grouping sums each bring in operations of their own. */
function legalize(root: UOp, target: Target): UOp {
  const grouped = groupIndexSums(laneByLane(decomposeIndices(root, target), target));
  const hasDifferences = target.ops.includes("SUB") && target.ops.includes("NEG");
  return hasDifferences ? grouped : decomposeIndices(grouped, target);
}

/** A program after the passes on statements. Call it inside `interning`. */
export const finishProgram = (lowered: Lowered, target: Target): Lowered =>
  passesFor(target, programPasses).reduce((program, { run }) => run(program, target), lowered);

function lowerGraph(root: UOp, target: Target, context: Context): UOp {
  let kernel = traceStage("kernel", root);
  for (const pass of passesFor(target, kernelPasses)) {
    kernel = pass.run(kernel, target, context);
    if (!pass.tracesItself) traceStage(pass.name, kernel);
  }
  return kernel;
}

function lowerNest(name: string, nest: Nest, target: Target): Lowered {
  const context = { planner: planSerially, simplify: simplifierFor(target) };
  // The nest's own locals may take half of the room, and its kernels share the rest.
  const share = { ...target, maxLocalBytes: Math.floor(target.maxLocalBytes / 2 / kernelsIn(nest).length) };
  return joinNest(name, nest, target, {
    kernel: (root) => lowerGraph(root, share, context),
    count: (size) => legalize(context.simplify(size), target),
  });
}

/** The program that computes a kernel on a target. */
export function lower({ name, root, ready, nest }: Kernel, target: Target, planner: Planner = planLoops): Lowered {
  if (ready) return ready;
  return interning(() => {
    traceSection(name);
    if (nest) return finishProgram(lowerNest(name, nest, target), target);
    const kernel = lowerGraph(root, target, { planner, simplify: simplifierFor(target) });
    return finishProgram(linearize(name, kernel, target, indexTypeOf(kernel)), target);
  });
}

/** `lower` for a renderer, which any `CompileError` then names. */
export function lowerFor({ name, target }: Renderer, kernel: Kernel, planner?: Planner): Lowered {
  try {
    return lower(kernel, target, planner);
  } catch (error) {
    throw error instanceof CompileError ? new CompileError(`${name}: ${error.message}`) : error;
  }
}
