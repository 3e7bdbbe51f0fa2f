// Turns a function on a mesh into a graph for each of its devices, joined by copies. That is a function too, whose
// inputs and outputs are the parts of the first one's.
import type { Op, TensorFunction, UOp } from "@weft/uop";
import { inlineComposites, interning, mapOutputs, postorder } from "@weft/uop/internal";
import { type Columns, holds, keyOf, type Layout, localShape, sizesOf, splitOf } from "./layout.js";
import { converted, inShape, lookUp, nodeOn, nothing, type Pieces, partOf, redistribute, sent } from "./pieces.js";
import type { Way } from "./rules.js";
import { chooseWays } from "./ways.js";

/** The graphs of all the devices. */
export interface Partition {
  /** The INPUT nodes for the parts of each input. */
  readonly inputs: readonly Pieces[];
  readonly outputs: readonly Pieces[];
}

/** The argument of a part: the same, but for the shape that some operations are told. */
function argumentFor(node: UOp, shape: readonly number[]): UOp["arg"] {
  const { op, arg } = node.cases;
  return op === "RESHAPE" || op === "EXPAND" || op === "SHRINK" || op === "UNWINDOW" ? { ...arg, shape } : arg;
}

/** The nodes for an input's memory, and the input as its shape sees them. */
function inputFor(
  input: UOp,
  name: string,
  columns: Columns | undefined,
  devices: readonly number[],
): [Pieces, Pieces] {
  const parts = (whole: readonly number[], layout: Layout): Pieces => ({
    layout,
    values: devices.map((device) => {
      const arg = { name: `${name}_${device}`, shape: localShape(whole, layout, device) };
      return holds(layout, device) ? nodeOn(device, "INPUT", input.dtype, [], arg) : undefined;
    }),
  });
  const shape = sizesOf(input);
  const layout = columns ? splitOf(shape, columns) : "whole";
  if (layout || !columns) {
    const pieces = parts(shape, layout ?? "whole");
    return [pieces, pieces];
  }
  // A jitted function may be given a reshape that cuts across the parts.
  const { rows, widths } = columns;
  const pieces = parts([rows, widths.reduce((a, b) => a + b)], { axis: 1, sizes: widths });
  const { values } = redistribute(pieces, "whole");
  return [pieces, { layout: "whole", values: values.map((value) => value && inShape(value, shape)) }];
}

/** What each device computes of a node in one way. */
function sharesOf(
  way: Way,
  node: UOp,
  sources: readonly Pieces[],
  devices: readonly number[],
): (readonly UOp[] | undefined)[] {
  return devices.map((device): readonly UOp[] | undefined => {
    if (!(way.combine ? way.sources : [way.result]).every((layout) => holds(layout, device))) return undefined;
    const own = sources.flatMap(({ values }) => values[device] ?? []);
    // The only composite that is left asks for a layout, which its source now has.
    if (node.op === "COMPOSITE") return own;
    const arg = argumentFor(node, localShape(sizesOf(node), way.result, device));
    return way.share?.(own, device) ?? [nodeOn<Op>(device, node.op, node.dtype, own, arg)];
  });
}

/** Computes a node in one way. `wanted` is where an all-reduce is to leave its result. */
function follow(way: Way, node: UOp, sources: readonly Pieces[], wanted: Layout, devices: readonly number[]): Pieces {
  const shares = sharesOf(way, node, sources, devices);
  const { combine } = way;
  if (!combine) return { layout: way.result, values: shares.map((share) => share?.[0]) };
  const combined = (device: number): UOp => {
    const bring = (value: UOp): UOp => sent(partOf(value, wanted, device) ?? value, device);
    return converted(combine(shares.flatMap((share) => (share ? [share.map(bring)] : []))), node.dtype);
  };
  return { layout: wanted, values: devices.map((device) => (holds(wanted, device) ? combined(device) : undefined)) };
}

/** A ready-made program was made for one target, so only the leader runs it. */
function fromLeader({ values }: Pieces, leader: number): Pieces {
  const output = values[leader];
  return { layout: "whole", values: values.map((_, device) => output && sent(output, device)) };
}

/**
 * Partitions a function for so many devices. `columns` says how each input lies, and has nothing for a whole one.
 * The `leader` is the device that runs custom kernels.
 */
export function partition(
  fn: TensorFunction,
  columns: readonly (Columns | undefined)[],
  count: number,
  leader: number,
): Partition {
  const devices = Array.from({ length: count }, (_, device) => device);
  const { outputs } = interning(() => mapOutputs(fn, (sink) => inlineComposites(sink, "place")));
  const nodes = postorder([...fn.inputs, ...outputs], ({ src }) => src);
  const made = new Map(nodes.map((node): [UOp, Pieces[]] => [node, []]));
  const given = new Map<UOp, Layout>();
  const inputs = fn.inputs.map((input, i) => {
    const [parts, pieces] = inputFor(input, `input${i}`, columns[i], devices);
    // An empty tensor has no memory to stand for.
    if (input.shape.includes(0)) return parts;
    made.set(input, [pieces]);
    given.set(input, pieces.layout);
    return parts;
  });
  const choiceOf = chooseWays(nodes, given, outputs);

  function piecesOf(node: UOp, layout: Layout): Pieces {
    const known = lookUp(made, node);
    const find = (key: string): Pieces | undefined => known.find((pieces) => keyOf(pieces.layout) === key);
    const found = find(keyOf(layout));
    if (found) return found;
    const shape = sizesOf(node);
    const pieces = shape.includes(0)
      ? { layout, values: devices.map((device) => nothing(device, node.dtype, localShape(shape, layout, device))) }
      : redistribute(find("whole") ?? known[0], layout);
    known.push(pieces);
    return pieces;
  }

  for (const node of nodes) {
    const { wanted, ways } = choiceOf(node);
    const [only] = wanted.values();
    for (const way of ways) {
      const sources = way.sources.map((layout, k) => piecesOf(node.src[k], layout));
      const pieces = follow(way, node, sources, wanted.size > 1 ? "whole" : only, devices);
      lookUp(made, node).push(node.op === "OUTPUT" ? fromLeader(pieces, leader) : pieces);
    }
  }
  return { inputs, outputs: outputs.map((output) => piecesOf(output, choiceOf(output).natural)) };
}
