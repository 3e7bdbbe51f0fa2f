// What one launch of a kernel has to do, whatever its loop transforms: the numerators of GFLOP/s and GB/s.

import type { Scalar } from "@weft/dtype";
import { bounds } from "@weft/symbolic";
import { execAlu, type Range, UOp } from "@weft/uop";
import { isAlu, mapGraph } from "@weft/uop/internal";
import { isAccess } from "./access.js";
import { geometryOf, valueOfSize } from "./geometry.js";
import { bodyOf, type Kernel, type NestedLoop, substituteRanges, typicalIterations } from "./kernel.js";
import type { Lowered } from "./linearize/linearize.js";
import { combiningSteps } from "./planners/survey.js";
import type { Statement } from "./program.js";

/** The least work that a launch takes. */
export interface Cost {
  /** Undefined where that depends on the data, or on code that weft cannot read. */
  readonly flops: number | undefined;
  readonly bytes: number;
}

/** The memory behind one of a kernel's buffers. */
type Memory = { readonly length: number; readonly dtype: { readonly bits: number } };
type Variables = Readonly<Record<string, Scalar>>;

// An extent that varies with another range is averaged over at most so many of that one's turns.
const SAMPLES = 256;

/** An exponential is one operation, like a sum. Choosing, comparing and converting are none. */
function flopsOf({ op, dtype }: UOp): number {
  if (!isAlu(op) || dtype.element.kind !== "float" || op === "WHERE" || op === "CAST" || op === "BITCAST") return 0;
  return dtype.lanes * (op === "MUL_ADD" ? 2 : 1);
}

/** How many turns a range makes on average: NaN if the data say. */
function meanExtent({ src: [extent] }: Range): number {
  if (extent.toposort().some(({ op }) => op === "LOAD")) return Number.NaN;
  const [outer] = extent.ranges;
  if (!outer) return Math.max(0, Number(bounds(extent).max));
  const turns = Number(bounds(outer.src[0]).max);
  const samples = Math.min(turns, SAMPLES);
  let sum = 0;
  for (let i = 0; i < samples; i++) {
    const turn = UOp.const(outer.dtype, Math.floor(((i + 0.5) * turns) / samples));
    sum += Math.max(0, Number(bounds(substituteRanges([extent], new Map([[outer.arg.name, turn]]))[0]).max));
  }
  return sum / Math.max(1, samples);
}

/** The operations in each iteration. A fold that only compares counts one for each float that it takes. */
function flopsOfFold(fold: UOp<"FOLD">): number {
  const floats = bodyOf(fold).filter(({ dtype }) => dtype.kind === "float").length;
  return Math.max(
    floats,
    combiningSteps(fold).reduce((sum, step) => sum + flopsOf(step), 0),
  );
}

function costOfGraph(graph: UOp, variables: Variables, memoryOf: (name: string) => Memory): Cost {
  const root = mapGraph<UOp>(graph, (node, src) =>
    node.is("VARIABLE") && node.dtype.kind === "index"
      ? UOp.const(node.dtype, variables[node.arg.name])
      : node.withSources(src),
  );
  const nodes = root.toposort();
  const extents = new Map(nodes.flatMap((node) => (node.is("RANGE") ? [[node.arg.name, meanExtent(node)]] : [])));
  const turnsOf = (ranges: readonly Range[]): number =>
    ranges.reduce((turns, { arg }) => turns * Number(extents.get(arg.name)), 1);

  let flops = 0;
  const touched = new Map<string, { memory: Memory; count: number; first: number; last: number }>();
  for (const node of nodes) {
    const own = node.is("FOLD") ? flopsOfFold(node) : flopsOf(node);
    if (own > 0) flops += own * turnsOf(node.ranges) * turnsOf(node.bound);
    if (!isAccess(node)) continue;
    const buffer = node.src[0].op === "AFTER" ? node.src[0].src[0] : node.src[0];
    if (!buffer.is("BUFFER")) continue;
    const key = `${node.op} ${buffer.arg.name}`;
    const use = touched.get(key) ?? { memory: memoryOf(buffer.arg.name), count: 0, first: Infinity, last: -Infinity };
    const { min, max } = bounds(node.src[1]);
    const turns = turnsOf(node.ranges);
    use.count += Number.isNaN(turns) ? Infinity : turns;
    use.first = Math.max(0, Math.min(use.first, Number(min)));
    use.last = Math.max(use.last, Number(max));
    touched.set(key, use);
  }
  // An element counts once if it is read and once if it is written, however often.
  let bytes = 0;
  for (const { memory, count, first, last } of touched.values()) {
    bytes += (Math.max(0, Math.min(memory.length, count, last - first + 1)) * memory.dtype.bits) / 8;
  }
  return { flops: Number.isNaN(flops) ? undefined : Math.round(flops), bytes: Math.round(bytes) };
}

/** A ready-made program's operations, as its middle thread does them in its middle turns with every branch taken. */
function flopsOfProgram(lowered: Lowered, variables: Variables): number {
  const { program } = lowered;
  const { scalars, grid } = geometryOf(lowered, variables);
  const known = new Map<string, Scalar | undefined>(program.scalars.map(({ name }, i) => [name, scalars[i]]));
  for (const [axis, { name }] of program.grid.entries()) known.set(name, Math.floor(grid[axis] / 2));
  const threads = program.threads ?? 1;

  const estimate = (expression: UOp): Scalar | undefined =>
    mapGraph<Scalar | undefined>(expression, (node, sources) => {
      if (node.is("VARIABLE")) return known.get(node.arg.name);
      if (node.is("ID")) return node.arg === "thread" ? Math.floor(threads / 2) : undefined;
      const values = sources.filter((each) => each !== undefined);
      const isKnown = isAlu(node.op) && node.dtype.lanes === 1 && node.dtype.bits < 64;
      if (!isKnown || values.length < sources.length) return node.value;
      return execAlu(node.op, node.dtype, values, node.src[0].dtype);
    });
  const within = (expression: UOp): number => expression.toposort().reduce((sum, node) => sum + flopsOf(node), 0);
  const total = (body: readonly Statement[]): number => body.reduce((sum, statement) => sum + count(statement), 0);

  function count(statement: Statement): number {
    switch (statement.kind) {
      case "let":
        known.set(statement.name, statement.mutable ? undefined : estimate(statement.value));
        return within(statement.value);
      case "assign":
      case "store":
        return within(statement.value);
      case "for": {
        const turns = Math.max(0, Number(estimate(statement.extent)));
        known.set(statement.name, Number.isNaN(turns) ? undefined : Math.floor(turns / 2));
        const each = total(statement.body);
        return each === 0 ? 0 : turns * each;
      }
      case "if":
        return total(statement.body);
      case "while":
        return total(statement.body) === 0 ? 0 : Number.NaN;
      case "matrix":
        return Number.NaN;
      default:
        return 0;
    }
  }
  return grid.reduce((points, extent) => points * extent, threads) * total(program.body);
}

/** About how many operations a nest takes. */
function flopsOfNest({ counter, count, body }: NestedLoop, variables: Variables): number {
  const anyMemory = (): Memory => ({ length: 0, dtype: { bits: 0 } });
  const [early, late] = typicalIterations(count).map((iteration) => {
    const inside = { ...variables, [counter]: valueOfSize(iteration, variables) };
    const flopsOfPart = (part: UOp | NestedLoop): number =>
      part instanceof UOp ? Number(costOfGraph(part, inside, anyMemory).flops) : flopsOfNest(part, inside);
    return body.reduce((sum, part) => sum + flopsOfPart(part), 0);
  });
  return Math.round((valueOfSize(count, variables) * (early + late)) / 2);
}

/** The cost of one launch of a kernel whose loops are not planned yet, or that is ready-made. */
export function costOf(kernel: Kernel, variables: Variables, memoryOf: (name: string) => Memory): Cost {
  const { root, ready, nest } = kernel;
  const whole = (flops: number, names: readonly string[]): Cost => ({
    flops: Number.isNaN(flops) ? undefined : flops,
    bytes: names.map(memoryOf).reduce((sum, { length, dtype }) => sum + (length * dtype.bits) / 8, 0),
  });
  if (ready) {
    const names = ready.program.buffers.map(({ name }) => name);
    return whole(ready.code ? Number.NaN : flopsOfProgram(ready, variables), names);
  }
  if (!nest) return costOfGraph(root, variables, memoryOf);
  const names = new Set(root.toposort().flatMap((node) => (node.is("BUFFER") ? node.arg.name : [])));
  for (const { name } of nest.locals) names.delete(name);
  return whole(flopsOfNest(nest, variables), [...names]);
}
