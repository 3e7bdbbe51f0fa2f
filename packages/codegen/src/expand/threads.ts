// Gives thread ranges to the threads of a workgroup. Every binder that has some takes its coordinates from one flat
// range, so the same threads fill a stage, share a fold and compute the outputs, each in an arrangement of its own.
import { dtypes, vectorOf } from "@weft/dtype";
import { type Range, type Reducer, range, store, UOp } from "@weft/uop";
import { elementsOf, mapGraph, type PlainReducer } from "@weft/uop/internal";
import type { Target } from "../backend.js";
import { CompileError } from "../errors.js";
import { bodyOf, extentOf, foldOver, mapBinders, rebind, substituteRanges } from "../kernel.js";
import { groupsOf, identities } from "../reducers.js";

const THREAD = "thread";
const isThread = ({ arg }: Range): boolean => arg.kind === "thread" && arg.name !== THREAD;
const countOf = (ranges: readonly Range[]): number => Number(elementsOf(ranges.map(extentOf)));

/** The thread ranges that a binder can have the whole workgroup for: none, if each thread has a binder of its own. */
const sharedBy = (binder: UOp): Range[] => (binder.ranges.some(isThread) ? [] : binder.bound.filter(isThread));

function inEachLane(condition: UOp, { dtype: { lanes } }: UOp): UOp {
  const repeated = Array.from({ length: lanes }, () => condition);
  return lanes === 1 ? condition : UOp.of("VECTOR", vectorOf(dtypes.bool, lanes), repeated);
}

function coordinatesOf(ranges: readonly Range[], thread: Range): Map<string, UOp> {
  const strideOf = (i: number): number => countOf(ranges.slice(i + 1));
  return new Map(ranges.map((each, i) => [each.arg.name, thread.floorDiv(strideOf(i)).floorMod(extentOf(each))]));
}

/** A LOOP or STAGE in which each store is made by just one thread. `active` are thread ranges of the loops around it. */
function shareStatements(binder: UOp, thread: Range, active: readonly Range[]): UOp {
  const own = active.length > 0 ? [] : sharedBy(binder);
  const running = [...active, ...own];
  const body = bodyOf(binder).map((statement) => {
    if (statement.op === "LOOP") return shareStatements(statement, thread, running);
    const [memory, index, value, gate] = statement.src;
    const idle = running.filter((each) => !statement.dependsOn(each));
    const isWriter = idle.reduce((all, each) => all.and(each.eq(0)), thread.lt(countOf(running)));
    return store(memory, index, value, gate?.and(inEachLane(isWriter, gate)) ?? isWriter);
  });
  const others = binder.bound.filter((each) => !own.includes(each));
  const src = substituteRanges([...others, ...body], coordinatesOf(own, thread));
  return rebind(binder, src.splice(0, others.length), src)[0];
}

function overWorkgroup(reducer: PlainReducer, value: UOp): UOp {
  const { dtype } = value;
  if (dtype.lanes === 1) return UOp.of("WORKGROUP_REDUCE", dtype, [value], reducer);
  const lanes = Array.from({ length: dtype.lanes }, (_, lane) => UOp.of("LANE", dtype.element, [value], lane));
  return UOp.of(
    "VECTOR",
    dtype,
    lanes.map((lane) => overWorkgroup(reducer, lane)),
  );
}

function combineThreads(reducer: Reducer, [value, position]: readonly UOp[], [, nowhere]: readonly UOp[]): UOp[] {
  if (reducer !== "argmax" && reducer !== "argmin") return [overWorkgroup(reducer, value)];
  const best = overWorkgroup(reducer === "argmax" ? "max" : "min", value);
  return [best, overWorkgroup("min", value.eq(best).or(value.ne(value)).where(position, nowhere))];
}

/** A fold's results, where each thread folds its own share and the workgroup then combines them. */
function shareFold(binder: UOp<"FOLD">, thread: Range): UOp[] {
  const { reducers } = binder.arg;
  const own = sharedBy(binder);
  const others = binder.bound.filter((each) => !own.includes(each));
  const folded = foldOver(others, reducers, bodyOf(binder));
  if (own.length === 0) return folded;
  const idle = identities(reducers, folded);
  const isActive = thread.lt(countOf(own));
  const shares = substituteRanges(folded, coordinatesOf(own, thread)).map((share, i) =>
    inEachLane(isActive, share).where(share, idle[i]),
  );
  return groupsOf(reducers).flatMap(({ reducer, start, end }) =>
    combineThreads(reducer, shares.slice(start, end), idle.slice(start, end)),
  );
}

/**
 * The kernel with at most one thread range, in its outermost loop. Thread ranges that cannot have the workgroup to
 * themselves, and all of them on a target without workgroups, become plain loops.
 */
export function assignThreads(root: UOp, { workgroups }: Target): UOp {
  const nodes = root.toposort();
  if (!nodes.some((node) => node.is("RANGE") && isThread(node))) return root;
  const threads = workgroups ? Math.max(...nodes.map((node) => countOf(sharedBy(node)))) : 1;
  if (workgroups && threads > workgroups.maxThreads) {
    throw new CompileError(`a workgroup of ${threads} threads is past the target's limit of ${workgroups.maxThreads}`);
  }
  let kernel = root;
  if (threads > 1) {
    if (nodes.some((node) => node.op === "STAGE" && node.ranges.some(isThread))) {
      throw new CompileError("a stage is shared by a workgroup, so it cannot differ by thread");
    }
    // A renderer's own reduction needs a power of two. The threads that this adds are idle.
    const whole = 2 ** Math.ceil(Math.log2(threads));
    const isReduced = workgroups?.reduces && nodes.some((node) => node.op === "FOLD" && sharedBy(node).length > 0);
    const thread = range(THREAD, isReduced && whole <= workgroups.maxThreads ? whole : threads, "thread");
    kernel = mapBinders(kernel, isThread, (binder) => (binder.is("FOLD") ? shareFold(binder, thread) : [binder]));
    kernel = mapGraph<UOp>(kernel, (node, src) => {
      if (node.op !== "STAGE" || node.bound.some(({ arg }) => arg.kind === "matrix")) return node.withSources(src);
      return shareStatements(node.withSources(src), thread, []);
    });
    kernel = shareStatements(kernel, thread, []);
    [kernel] = rebind(kernel, [thread, ...kernel.bound], bodyOf(kernel));
  }
  return mapGraph<UOp>(kernel, (node, src) =>
    node.is("RANGE") && isThread(node) ? range(node.arg.name, src[0]) : node.withSources(src),
  );
}
