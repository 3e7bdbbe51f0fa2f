// Turns a recipe on a mesh into a graph for each of its devices, joined by copies.
import type { Device } from "@weft/codegen";
import { dtypes } from "@weft/dtype";
import type { Line } from "../lazy/recipe.js";
import { isOperation, type Origin, Value } from "../lazy/value.js";
import { type Columns, holds, keyOf, type Layout, localShape, splitOf } from "./layout.js";
import { converted, inShape, nothing, type Pieces, partOf, redistribute, sent } from "./pieces.js";
import type { Way } from "./rules.js";
import { chooseWays } from "./ways.js";

/** The graphs of all the devices. */
export interface Partition {
  /** Placeholders for each of the recipe's inputs. */
  readonly inputs: readonly Pieces[];
  readonly outputs: readonly Pieces[];
}

/** The device that a mesh answers for. If any lacks float64 it is such a one, so that what it cannot do is refused early. */
export const leaderOf = (devices: readonly Device[]): Device =>
  devices.find(({ renderer }) => !renderer.target.dtypes.includes(dtypes.float64)) ?? devices[0];

/** The origin of a part: the same, but for the shape that some operations are told. */
function withShape(origin: Origin, shape: readonly number[]): Origin {
  switch (origin.op) {
    case "RESHAPE":
    case "EXPAND":
      return { op: origin.op, arg: { shape } };
    case "SHRINK":
      return { op: origin.op, arg: { ...origin.arg, shape } };
    case "UNWINDOW":
      return { op: origin.op, arg: { ...origin.arg, shape } };
    default:
      return origin;
  }
}

/** Placeholders for an input's memory, and the input as its shape sees them. */
function inputFor(line: Line, columns: Columns | undefined, devices: readonly Device[]): [Pieces, Pieces] {
  const placeholders = (shape: readonly number[], layout: Layout): Pieces => ({
    layout,
    values: devices.map((device, i) =>
      holds(layout, i)
        ? Value.placeholder({ device, dtype: line.dtype, shape: localShape(shape, layout, i) })
        : undefined,
    ),
  });
  const layout = columns ? splitOf(line.shape, columns) : "whole";
  if (layout || !columns) {
    const pieces = placeholders(line.shape, layout ?? "whole");
    return [pieces, pieces];
  }
  // A jitted function may be given a reshape that cuts across the parts.
  const { rows, widths } = columns;
  const pieces = placeholders([rows, widths.reduce((a, b) => a + b)], { axis: 1, sizes: widths });
  const { values } = redistribute(pieces, "whole", devices);
  return [pieces, { layout: "whole", values: values.map((value) => value && inShape(value, line.shape)) }];
}

/** Computes a line in one way. `wanted` is where an all-reduce is to leave its result. */
function follow(
  way: Way,
  line: Line & { readonly origin: Origin },
  sources: readonly Pieces[],
  wanted: Layout,
  devices: readonly Device[],
): Pieces {
  const { origin, dtype, shape, madeBy } = line;
  const shares = devices.map((device, i) => {
    if (!(way.combine ? way.sources : [way.result]).every((layout) => holds(layout, i))) return undefined;
    const own = sources.flatMap(({ values }) => values[i] ?? []);
    // Checks are read for the mesh as a whole, so no device needs to know of them.
    if (!isOperation(origin)) return [own[0]];
    const share = way.share?.(own, i) ?? [
      Value.lazy(device, dtype, withShape(origin, localShape(shape, way.result, i)), own),
    ];
    share[0].madeBy = madeBy;
    return share;
  });
  const { combine } = way;
  if (origin.op === "OUTPUT") {
    // A ready-made program was made for one target, so only the leader runs it.
    const output = shares[devices.indexOf(leaderOf(devices))]?.[0];
    return { layout: "whole", values: devices.map((device) => output && sent(output, device)) };
  }
  if (!combine) return { layout: way.result, values: shares.map((share) => share?.[0]) };
  const combined = (device: Device, i: number): Value => {
    const bring = (value: Value): Value => sent(partOf(value, wanted, i) ?? value, device);
    return converted(combine(shares.flatMap((share) => (share ? [share.map(bring)] : []))), dtype);
  };
  return { layout: wanted, values: devices.map((device, i) => (holds(wanted, i) ? combined(device, i) : undefined)) };
}

/** Partitions the given lines of a recipe. `columns` says how each input lies, and has nothing for a whole one. */
export function partition(
  lines: readonly Line[],
  outputs: readonly number[],
  columns: readonly (Columns | undefined)[],
  devices: readonly Device[],
): Partition {
  const inputs: Pieces[] = [];
  const made = lines.map((line): Pieces[] => {
    if (line.origin) return [];
    const [placeholders, pieces] = inputFor(line, columns[inputs.length], devices);
    inputs.push(placeholders);
    // An empty tensor has no memory to stand for.
    return line.shape.includes(0) ? [] : [pieces];
  });
  const given = new Map(made.flatMap((each, i) => each.map(({ layout }) => [i, layout] as const)));
  const choices = chooseWays(lines, given, outputs);

  function piecesOf(line: number, layout: Layout): Pieces {
    const find = (key: string): Pieces | undefined => made[line].find((pieces) => keyOf(pieces.layout) === key);
    const known = find(keyOf(layout));
    if (known) return known;
    const { dtype, shape } = lines[line];
    const pieces = shape.includes(0)
      ? { layout, values: devices.map((device, i) => nothing(device, dtype, localShape(shape, layout, i))) }
      : redistribute(find("whole") ?? made[line][0], layout, devices);
    made[line].push(pieces);
    return pieces;
  }

  for (const [i, { origin, ...line }] of lines.entries()) {
    const wanted = [...choices[i].wanted.values()];
    for (const way of choices[i].ways) {
      const sources = way.sources.map((layout, k) => piecesOf(line.sources[k], layout));
      if (origin)
        made[i].push(follow(way, { ...line, origin }, sources, wanted.length > 1 ? "whole" : wanted[0], devices));
    }
  }
  return { inputs, outputs: outputs.map((line) => piecesOf(line, choices[line].natural)) };
}
