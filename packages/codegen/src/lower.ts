// The way from a kernel to a program: two lists of passes, of which each target takes those that apply to it.

import { bounds } from "@weft/symbolic";
import { traceSection, traceStage, type UOp } from "@weft/uop";
import { interning, sizeNode } from "@weft/uop/internal";
import type { Renderer, Target } from "./backend.js";
import { withCollectives } from "./collectives/lower.js";
import { decompose, decomposeIndices, lowerToWords, needsWords } from "./decompose/index.js";
import { CompileError } from "./errors.js";
import { expand } from "./expand/expand.js";
import { laneByLane } from "./expand/lane-by-lane.js";
import { assignThreads } from "./expand/threads.js";
import { transposeInRegisters } from "./expand/transposes.js";
import { type Kernel, kernelsIn } from "./kernel.js";
import { withLastRules } from "./last-rules.js";
import { groupIndexSums, indexTypeOf } from "./linearize/indices.js";
import { type Lowered, linearize } from "./linearize/linearize.js";
import { joinNest } from "./nest.js";
import { planLoops } from "./planners/plan.js";
import { planSerially } from "./planners/serial.js";
import { isProcessor } from "./processor.js";
import { simplifierFor } from "./simplifier.js";
import { inTexels } from "./texels/grid.js";
import { applyTransform, type Transform } from "./transforms/transform.js";
import { verifyProgram } from "./verify-program.js";
import { verifyTarget } from "./verify-target.js";

/** Chooses the loop transforms for a kernel that has only what the target has. */
export type Planner = (root: UOp, target: Target, packed?: readonly UOp[]) => readonly Transform[];

/** What the passes on one kernel share. */
interface Context {
  readonly planner: Planner;
  readonly simplify: (node: UOp) => UOp;
  /** Whether threads may share a fold, which may take local memory. */
  readonly sharesFolds: boolean;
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
  {
    name: "threads",
    run: (root, target, { sharesFolds }) => assignThreads(root, target, sharesFolds),
    isFor: hasWorkgroups,
  },
  { name: "texels", run: inTexels, isFor: ({ texels }) => texels !== undefined },
  simplifying,
  { name: "transposes", run: (root, _, { simplify }) => transposeInRegisters(root, simplify), isFor: isProcessor },
  { name: "final", run: legalize },
];

/** The passes on a program's statements, in order. Custom kernels go through these too. */
const programPasses: readonly Pass<Lowered>[] = [
  { name: "collectives", run: withCollectives, isFor: hasWorkgroups },
  { name: "lanes", run: laneByLane },
  { name: "words", run: lowerToWords, isFor: needsWords },
  { name: "lanes", run: laneByLane, isFor: needsWords },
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
  const grouped = groupIndexSums(decomposeIndices(root, target));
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

/** A planner that takes the target to have only so many bytes of local memory. */
const within =
  (bytes: number, planner: Planner): Planner =>
  (root, target) =>
    planner(root, bytes === target.maxLocalBytes ? target : { ...target, maxLocalBytes: Math.floor(bytes) });

/** A kernel's statements, before the passes on them. The planners may use a share of the target's local memory. */
export function linearizeWith({ name, root, nest }: Kernel, target: Target, planner: Planner, share = 1): Lowered {
  const bytes = share > 0 ? share * target.maxLocalBytes : 0;
  const context = { planner: within(bytes, planner), simplify: simplifierFor(target), sharesFolds: share > 0 };
  if (!nest) {
    const kernel = lowerGraph(root, target, context);
    return linearize(name, kernel, target, indexTypeOf(kernel));
  }
  // The nest's own locals may take half of the room, and its kernels share the rest.
  const serial = { ...context, planner: within(bytes / 2 / kernelsIn(nest).length, planSerially) };
  return joinNest(name, nest, target, {
    kernel: (step) => lowerGraph(step, target, serial),
    count: (size) => legalize(context.simplify(size), target),
  });
}

/** The most bytes that a program's locals can take in any launch. */
const localBytesOf = ({ program, locals }: Lowered): number =>
  program.locals.reduce((sum, { dtype }, i) => sum + (Number(bounds(sizeNode(locals[i])).max) * dtype.bits) / 8, 0);

/**
 * The planners only estimate what their locals take, since collectives and emulated types add to that later. So a kernel
 * that turns out too large is planned again, with less.
 */
const LOCAL_SHARES = [1, 1 / 4, 0];

/** The program that computes a kernel on a target. It is verified, so no renderer meets what its target lacks. */
export function lower(kernel: Kernel, target: Target, planner: Planner = planLoops): Lowered {
  const { name, ready } = kernel;
  if (ready) return ready;
  return interning(() => {
    traceSection(name);
    for (const share of LOCAL_SHARES) {
      const lowered = finishProgram(linearizeWith(kernel, target, planner, share), target);
      if (localBytesOf(lowered) > target.maxLocalBytes) continue;
      verifyProgram(lowered.program, target);
      return lowered;
    }
    throw new CompileError(`the locals of ${name} are past the target's limit of ${target.maxLocalBytes} bytes`);
  });
}

/** `lower` for a renderer, which any `CompileError` then names. */
export function lowerFor({ name, target }: Renderer, kernel: Kernel, planner?: Planner): Lowered {
  verifyTarget(target, name);
  try {
    return lower(kernel, target, planner);
  } catch (error) {
    throw error instanceof CompileError ? new CompileError(`${name}: ${error.message}`) : error;
  }
}
