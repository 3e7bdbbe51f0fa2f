// Cuts the devices' graphs into stages, between which they exchange values. Everything runs as late as it can, so that
// all the gradients of a step travel in one exchange, and so that as much as possible fuses.
import { type TensorFunction, UOp } from "@weft/uop";
import { elementsOf, isView, postorder } from "@weft/uop/internal";
import type { Donation } from "../lazy/routine.js";
import { sizesOf } from "./layout.js";
import { baseOf, deviceOf, isSent, lookUp } from "./pieces.js";

/** What one device does in one stage. Outside its function, a node only names memory. */
export interface Task {
  readonly device: number;
  /** Copies that it takes in first. */
  readonly receives: readonly { readonly value: UOp; readonly from: UOp }[];
  readonly fn: TensorFunction;
  /** What the function's inputs and outputs are, in the graphs of the whole mesh. */
  readonly inputs: readonly UOp[];
  readonly results: readonly UOp[];
  /** The inputs that a scatter could update in place, since nothing needs them afterwards. */
  readonly donations: readonly Donation[];
  /** What other devices take in at the next stage. */
  readonly sends: readonly UOp[];
  /** What is not needed after this. */
  readonly ends: readonly UOp[];
}

/** When a value is needed, counted in exchanges before the end. */
interface Need {
  first: number;
  last: number;
  isKept: boolean;
}

/** The nodes that have nothing but repeated elements to work on, such as the product inside a matmul. */
function inflatedAmong(nodes: readonly UOp[]): Set<UOp> {
  const inflated = new Set<UOp>();
  for (const node of nodes) {
    const tensors = node.src.filter(({ shape }) => shape.length > 0);
    const isInflated =
      node.op === "EXPAND" || node.op === "WINDOW"
        ? elementsOf(sizesOf(node)) > elementsOf(sizesOf(node.src[0]))
        : node.op !== "REDUCE" &&
          node.op !== "COMBINE" &&
          tensors.length > 0 &&
          tensors.every((source) => inflated.has(source));
    if (isInflated && !isSent(node)) inflated.add(node);
  }
  return inflated;
}

function needsOf(nodes: readonly UOp[], results: readonly UOp[]): Map<UOp, Need> {
  const inflated = inflatedAmong(nodes);
  // A later stage states the others again. A call has no value of its own.
  const isWorthStoring = (node: UOp): boolean =>
    node.src.length > 0 && !isView(node.op) && !inflated.has(node) && node.dtype.kind !== "void";
  const needs = new Map<UOp, Need>();
  const need = (node: UOp, first: number, last: number, isKept: boolean): void => {
    const known = needs.get(node) ?? { first, last, isKept };
    needs.set(node, {
      first: Math.max(known.first, first),
      last: Math.min(known.last, last),
      isKept: known.isKept || isKept,
    });
  };
  for (const result of results) need(result, 0, -1, true);
  for (const node of nodes.toReversed()) {
    const own = needs.get(node);
    if (!own) continue;
    own.isKept ||= own.last < own.first && isWorthStoring(node);
    if (isSent(node)) need(baseOf(node.src[0]), own.first + 1, own.first + 1, true);
    else for (const source of node.src) need(source, own.first, own.isKept ? own.first : own.last, false);
  }
  return needs;
}

/** The function of one device that computes `results` from what it has in memory, and which of that it needs. */
function cut(results: readonly UOp[], isInMemory: (node: UOp) => boolean): Pick<Task, "fn" | "inputs"> {
  const nodes = postorder(results, (node) => (isInMemory(node) ? [] : node.src));
  const inputs = nodes.filter(isInMemory);
  const copies = new Map<UOp, UOp>(inputs.map((input, i) => [input, UOp.input(`input${i}`, input.shape, input.dtype)]));
  const copyOf = (node: UOp): UOp => lookUp(copies, node);
  for (const node of nodes) {
    if (!copies.has(node)) copies.set(node, UOp.of(node.op, node.dtype, node.src.map(copyOf), node.arg));
  }
  return { fn: { inputs: inputs.map(copyOf), outputs: results.map(copyOf) }, inputs };
}

/** For each output that is a chain of scatters on an input, the donation that would let it run in place. */
function possibleDonations({ inputs, outputs }: TensorFunction): Donation[] {
  return outputs.flatMap((node, output) => {
    let base = node;
    while (base.op === "SCATTER") base = baseOf(base.src[0]);
    const input = base === node ? -1 : inputs.indexOf(base);
    return input < 0 ? [] : { input, output };
  });
}

/** The stages that compute `outputs`, none of which is a reshape, on so many devices. */
export function stagesFor(outputs: readonly UOp[], count: number): Task[][] {
  const nodes = postorder(outputs, ({ src }) => src);
  const needs = needsOf(nodes, outputs);
  const inMemory = new Set(nodes.filter((node) => node.op === "INPUT" || isSent(node)));
  const cells: { made: UOp[]; arriving: UOp[]; sends: Set<UOp>; ends: UOp[] }[][] = [];
  const cellAt = (stage: number, node: UOp): (typeof cells)[0][0] => {
    while (cells.length <= stage)
      cells.push(Array.from({ length: count }, () => ({ made: [], arriving: [], sends: new Set(), ends: [] })));
    return cells[stage][deviceOf(node)];
  };
  for (const node of nodes) {
    const need = needs.get(node);
    if (!need || !(need.isKept || inMemory.has(node))) continue;
    if (need.last >= 0) cellAt(need.last, node).ends.push(node);
    if (!inMemory.has(node)) cellAt(need.first, node).made.push(node);
    if (!isSent(node)) continue;
    const base = baseOf(node.src[0]);
    cellAt(need.first, node).arriving.push(node);
    cellAt(need.first + 1, base).sends.add(base);
  }

  return cells.toReversed().map((stage) =>
    stage.map(({ made: results, arriving, sends, ends }, device) => {
      const { fn, inputs } = cut(results, (node) => inMemory.has(node));
      const donations = possibleDonations(fn).filter(
        ({ input }) => ends.includes(inputs[input]) && !sends.has(inputs[input]),
      );
      for (const result of results) inMemory.add(result);
      const receives = arriving.map((value) => ({ value, from: baseOf(value.src[0]) }));
      return { device, receives, fn, inputs, results, donations, sends: [...sends], ends };
    }),
  );
}
