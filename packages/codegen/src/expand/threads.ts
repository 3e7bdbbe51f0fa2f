import { buffer, type Combiner, fold, load, type Range, type Reducer, range, store, UOp } from "@weft/uop";
import { elementsOf, identities, isPlainReducer, mapGraph, type PlainReducer, reductionsOf } from "@weft/uop/internal";
import type { Target } from "../backend.js";
import { CompileError } from "../errors.js";
import { bodyOf, extentOf, flatIndex, foldOver, mapBinders, rebind, substituteRanges } from "../kernel.js";

const THREAD = "thread";
const isThread = ({ arg }: Range): boolean => arg.kind === "thread" && arg.name !== THREAD;
const countOf = (ranges: readonly Range[]): number => Number(elementsOf(ranges.map(extentOf)));

/** The thread ranges that a binder can have the whole workgroup for: none, if each thread has a binder of its own. */
const sharedBy = (binder: UOp): Range[] => (binder.ranges.some(isThread) ? [] : binder.bound.filter(isThread));

function inEachLane(condition: UOp, { dtype: { lanes } }: UOp): UOp {
  const repeated = Array.from({ length: lanes }, () => condition);
  return UOp.vector(repeated);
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
  const lanes = Array.from({ length: dtype.lanes }, (_, lane) => value.lane(lane));
  return UOp.vector(lanes.map((lane) => overWorkgroup(reducer, lane)));
}

/** How many threads combine the shares of `count`, before every thread combines their results. */
const middleOf = (count: number): number => 2 ** Math.floor(Math.log2(count) / 2);

/** The elements of workgroup memory that each accumulator takes, when `count` threads share a fold that is not plain. */
export const exchangeLength = (count: number): number => count + middleOf(count);

/**
 * Combines the shares of some threads through workgroup memory, in two rounds. All the threads do the second alike, so
 * they agree on the result to the last bit. `stem` begins the names of the stages.
 */
function throughMemory(
  reducer: Reducer | Combiner,
  shares: readonly UOp[],
  own: readonly Range[],
  stem: string,
): UOp[] {
  const exchanged = (name: string, threads: readonly Range[], values: readonly UOp[]): ((at: UOp) => UOp[]) => {
    const stages = values.map((value, i) => {
      const { element, lanes } = value.dtype;
      const local = buffer(`${name}${i}`, element);
      const fill = store(local, flatIndex(threads, threads.map(extentOf)).mul(lanes), value);
      const arg = { ranges: threads.length, name: local.arg.name, length: countOf(threads) * lanes };
      return UOp.of("STAGE", local.dtype, [...threads, fill], arg);
    });
    return (at) => values.map(({ dtype: { lanes } }, i) => load(stages[i], at.mul(lanes), undefined, lanes));
  };
  const count = countOf(own);
  const middle = middleOf(count);
  const helper = range(`${stem}_thread`, middle, "thread");
  const step = range(`${stem}_step`, Math.ceil(count / middle));
  const place = step.mul(middle).add(helper);
  const idle = identities([reducer], shares);
  const terms = exchanged(
    `${stem}_share`,
    own,
    shares,
  )(place.minimum(count - 1)).map((term, i) => inEachLane(place.lt(count), term).where(term, idle[i]));
  const part = range(`${stem}_part`, middle);
  return fold([part], [reducer], exchanged(`${stem}_total`, [helper], fold([step], [reducer], terms))(part));
}

/** A fold's results, where each thread folds its own share and the workgroup then combines them. */
function shareFold(binder: UOp<"FOLD">, thread: Range): UOp[] {
  const { reducers } = binder.arg;
  const own = sharedBy(binder);
  const others = binder.bound.filter((each) => !own.includes(each));
  const folded = foldOver(others, reducers, bodyOf(binder));
  if (own.length === 0) return folded;
  return reductionsOf(reducers, folded).flatMap(({ reducer, from, to }) => {
    const shares = folded.slice(from, to);
    if (!isPlainReducer(reducer)) return throughMemory(reducer, shares, own, `${own[0].arg.name}_${from}`);
    const [share] = substituteRanges(shares, coordinatesOf(own, thread));
    const [idle] = identities([reducer], shares);
    return [overWorkgroup(reducer, inEachLane(thread.lt(countOf(own)), share).where(share, idle))];
  });
}

/**
 * The kernel with at most one thread range, in its outermost loop. Thread ranges that cannot have the workgroup to
 * themselves, and all of them on a target without workgroups, become plain loops. So do those of folds, unless it
 * `sharesFolds`, which may take workgroup memory.
 */
export function assignThreads(root: UOp, { workgroups }: Target, sharesFolds = true): UOp {
  const nodes = root.toposort();
  if (!nodes.some((node) => node.is("RANGE") && isThread(node))) return root;
  const binders = nodes.filter(({ op, bound }) => bound.length > 0 && (sharesFolds || op !== "FOLD"));
  const threads = workgroups ? binders.reduce((most, node) => Math.max(most, countOf(sharedBy(node))), 1) : 1;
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
    const isReduced = workgroups?.reduces && binders.some((node) => node.op === "FOLD" && sharedBy(node).length > 0);
    const thread = range(THREAD, isReduced && whole <= workgroups.maxThreads ? whole : threads, "thread");
    if (sharesFolds) {
      kernel = mapBinders(kernel, isThread, (binder) => (binder.is("FOLD") ? shareFold(binder, thread) : [binder]));
    }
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
