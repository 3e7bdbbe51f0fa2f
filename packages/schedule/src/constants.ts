// Constant folding for a function that runs many times: splits off the work that depends only on inputs which seldom
// change, so that it can be done once. What is kept is never much larger than the inputs that it comes from.
import { dtypes } from "@weft/dtype";
import { type TensorFunction, UOp } from "@weft/uop";
import { isAlu, isView, mapGraph, mapOutputs, postorder } from "@weft/uop/internal";
import { findDecoding } from "./decoding.js";
import { ownCost } from "./fusion/traits.js";
import { estimateElements } from "./sizes.js";

/** A function in parts. The inputs of the `rest` are those of the whole, and then the outputs of each fold in turn. */
export interface Split<Fn extends TensorFunction> {
  /** Each has its largest input first. They share no work. */
  readonly folds: readonly TensorFunction[];
  readonly rest: Fn;
}

/** What is known of a node that is the same in every call. */
interface Constant {
  /** About how many of its bytes come from inputs. A mask or a table of positions has none. */
  readonly bulk: number;
  /** The instructions that one element takes. Infinite if it comes from a kernel of its own. */
  readonly cost: number;
}

// A padded weight is a little larger than its source. A widened or dequantised one is at least twice as large.
const MOST_GROWTH = 1.5;
// Up to this size, such as that of a vector with an element for each channel, growth does not matter.
const SMALL_BYTES = 8192;
// Work that is done once for each element hides behind its loads, up to about so many instructions.
const CHEAP = 8;

const NEEDS_A_KERNEL = ["REDUCE", "COMBINE", "SCAN", "GATHER", "SCATTER", "CONCAT", "UNWINDOW"];

const bytesOf = ({ shape, dtype }: UOp): number => (estimateElements(shape) * dtype.bits) / 8;
const isFixed = (sizes: readonly unknown[]): boolean => sizes.every((size) => typeof size === "number");
const repeats = (node: UOp): boolean => isView(node.op) && bytesOf(node) > bytesOf(node.src[0]);
const widens = (node: UOp): boolean => node.op === "CAST" && node.dtype.bits > node.src[0].dtype.bits;

/** Whether a kernel that needs one element of the node needs just one of each source. */
const isElementwise = ({ op }: UOp): boolean => isAlu(op) || isView(op) || op === "PAD";

/** Whether a node is a pure function of its sources alone. A call may print, and a size may vary. */
function isFoldable(node: UOp): boolean {
  if (!isFixed(node.shape) || (node.is("SHRINK") && !isFixed(node.arg.starts))) return false;
  return isElementwise(node) || node.op === "CONST" || node.op === "IOTA" || NEEDS_A_KERNEL.includes(node.op);
}

function constantsAmong(nodes: readonly UOp[], inputs: ReadonlySet<UOp>): Map<UOp, Constant> {
  const known = new Map<UOp, Constant>();
  for (const node of nodes) {
    if (inputs.has(node) && isFixed(node.shape)) known.set(node, { bulk: bytesOf(node), cost: 0 });
    if (!node.src.every((source) => known.has(source)) || !isFoldable(node)) continue;
    const sources = [...new Set(node.src)].flatMap((source) => known.get(source) ?? []);
    const bulk = sources.reduce((all, { bulk }) => (node.op === "CONCAT" ? all + bulk : Math.max(all, bulk)), 0);
    const own = NEEDS_A_KERNEL.includes(node.op) ? Infinity : widens(node) ? 0 : ownCost(node);
    // What is repeated is weighed by itself, beneath the view.
    const cost = repeats(node) ? 0 : sources.reduce((sum, source) => sum + source.cost, own);
    known.set(node, { bulk: Math.min(bulk, bytesOf(node)), cost });
  }
  return known;
}

/**
 * The constants that are worth keeping. It looks down from where the other work reads one, so a result that is itself
 * constant is still computed by each call.
 */
function worthKeeping(nodes: readonly UOp[], known: ReadonlyMap<UOp, Constant>, mostBytes: number): UOp[] {
  const kept: UOp[] = [];
  /** For each node that a call would compute, whether it would store it, or compute an element of it many times. */
  const wanted = new Map<UOp, boolean>();
  const { decoders } = findDecoding(nodes);
  let room = mostBytes;
  for (const node of nodes.toReversed()) {
    const constant = known.get(node);
    const isReread = wanted.get(node);
    if (constant && isReread === undefined) continue;
    if (constant && (!isView(node.op) || node.op === "SHRINK")) {
      const { bulk, cost } = constant;
      const bytes = bytesOf(node);
      const isScalar = estimateElements(node.shape) === 1;
      const pays = cost === Infinity || (!isScalar && cost > (isReread ? 0 : CHEAP));
      const fits = bytes <= Math.min(room, Math.max(SMALL_BYTES, MOST_GROWTH * bulk));
      if (pays && fits && !decoders.has(node) && bulk > 0 && node.dtype !== dtypes.index) {
        kept.push(node);
        room -= bytes;
        continue;
      }
    }
    for (const source of node.src) {
      // To keep all of what a call reads a part of would cost far more than that call, whenever an input does change.
      if (node.op === "SHRINK" && known.get(source)?.cost !== Infinity) continue;
      const passesOn = isReread === true && (isView(node.op) || widens(node));
      const isStored = !isElementwise(node) && node.op !== "REDUCE" && node.op !== "COMBINE";
      if (known.has(source)) wanted.set(source, wanted.get(source) || passesOn || isStored || repeats(node));
    }
  }
  return kept.reverse();
}

/** The kept nodes in groups, so that any two which share work are in one. */
function grouped(kept: readonly UOp[], nodes: readonly UOp[], known: ReadonlyMap<UOp, Constant>): UOp[][] {
  const takesWork = new Set<UOp>();
  for (const node of nodes) {
    const { bulk = 0, cost = 0 } = known.get(node) ?? {};
    if (bulk > 0 && (cost > 0 || node.src.some((source) => takesWork.has(source)))) takesWork.add(node);
  }
  const sourcesOf = (node: UOp): UOp[] => node.src.filter((source) => takesWork.has(source));
  const neighbours = new Map(postorder(kept, sourcesOf).map((node) => [node, sourcesOf(node)]));
  for (const node of neighbours.keys()) for (const source of sourcesOf(node)) neighbours.get(source)?.push(node);
  const left = new Set(kept);
  const groups: UOp[][] = [];
  for (const first of left) {
    groups.push(postorder([first], (node) => neighbours.get(node) ?? []).filter((node) => left.delete(node)));
  }
  return groups;
}

function functionOf(outputs: readonly UOp[]): TensorFunction {
  const inputs = postorder(outputs, ({ src }) => src).filter(({ op }) => op === "INPUT");
  return { inputs: inputs.sort((a, b) => bytesOf(b) - bytesOf(a)), outputs };
}

/**
 * Splits off what depends only on the `constants` among a function's inputs, where that pays, up to `mostBytes` of
 * results. The function has no composites, and its equal nodes are one object.
 */
export function splitConstants<Fn extends TensorFunction>(
  fn: Fn,
  constants: ReadonlySet<UOp>,
  mostBytes: number,
): Split<Fn> {
  const nodes = postorder(fn.outputs, ({ src }) => src);
  const known = constantsAmong(nodes, constants);
  const kept = worthKeeping(nodes, known, mostBytes);
  if (kept.length === 0) return { folds: [], rest: fn };
  const groups = grouped(kept, nodes, known);
  const standIns = new Map(groups.flat().map((node, i) => [node, UOp.input(`folded${i}`, node.shape, node.dtype)]));
  const rest = mapOutputs(fn, (sink) =>
    mapGraph<UOp>(
      sink,
      (node, src) => standIns.get(node) ?? node.withSources(src),
      (node) => !standIns.has(node),
    ),
  );
  return { folds: groups.map(functionOf), rest: { ...rest, inputs: [...fn.inputs, ...standIns.values()] } };
}
