// What one element of each operation is, in terms of elements of its sources.
import type { Target } from "@weft/codegen";
import { flatIndex, foldOver } from "@weft/codegen/internal";
import { dtypes } from "@weft/dtype";
import { type Op, type Range, type Shape, UOp } from "@weft/uop";
import { isPlainReducer, isView } from "@weft/uop/internal";
import {
  type Coordinates,
  type Provenance,
  positionFrom,
  tapsOf,
  throughPad,
  throughUnwindow,
  throughView,
} from "../views.js";
import type { Formula, Group, Use } from "./group.js";
import { viewed } from "./traits.js";

/** How a formula asks for the elements that it needs. */
export interface Demands {
  readonly target: Target;
  simplify(node: UOp): UOp;
  isProduct(node: UOp): boolean;
  /** The nodes that are results of the same fold as this one, which is among them. */
  resultsOf(node: UOp): readonly UOp[];
  /** Asks for an element, which the group will compute or load. */
  use(node: UOp, group: Group, coordinates: Coordinates, isGuarded: boolean): Use;
  /** Asks for a node to be in memory, since its coordinates will be data. */
  memory(node: UOp, group: Group): void;
  /** Starts a kernel that runs before all those started so far. */
  group(shape: Shape, orderedAxis?: number): Group;
}

const rangesIn = (coordinates: Coordinates): Range[] => coordinates.filter((coordinate) => coordinate.is("RANGE"));

/** The formula for a use of a node that its group computes. */
export function formulaFor(use: Use, demands: Demands): Formula {
  const { node: untyped, group, coordinates, isGuarded } = use;
  const node = untyped.cases;
  const [source] = node.src;
  const at = (from: UOp, where: Coordinates): Use => demands.use(from, group, where, isGuarded);
  const masked = (provenance: Provenance): [Use, UOp] => {
    const valid = demands.simplify(provenance.valid);
    return [demands.use(source, group, provenance.coordinates, isGuarded || valid.value !== 1), valid];
  };

  switch (node.op) {
    case "CONST":
    case "VARIABLE":
      return () => node;
    case "IOTA":
      return () => coordinates[0].cast(node.dtype.bits < 32 ? dtypes.int32 : node.dtype).cast(node.dtype);
    case "PAD": {
      const [[inside, valid], fill] = [masked(throughPad(node, coordinates)), at(node.src[1], [])];
      return ({ scalarOf }) => valid.where(scalarOf(inside), scalarOf(fill));
    }
    case "UNWINDOW": {
      const taps = group.openFold(use, tapsOf(node));
      const [tap, valid] = masked(throughUnwindow(node, coordinates, taps));
      return ({ scalarOf }) => foldOver(rangesIn(taps), ["sum"], [valid.where(scalarOf(tap), 0)])[0];
    }
    case "REDUCE":
    case "COMBINE": {
      const axes = node.arg.axes.toSorted((a, b) => a - b);
      const sizes = axes.map((axis) => source.shape[axis]);
      const folded = group.openFold(use, sizes, demands.resultsOf(node)[0]);
      const within = coordinates.map((coordinate, axis) => folded[axes.indexOf(axis)] ?? coordinate);
      const terms = node.src.map((term) => at(term, term.shape.length === 0 ? [] : within));
      if (node.op === "COMBINE") {
        const { combiner, result } = node.arg;
        return ({ scalarOf }) => foldOver(rangesIn(folded), [combiner], terms.map(scalarOf))[result];
      }
      const { reducer } = node.arg;
      const position = isPlainReducer(reducer) ? [] : [flatIndex(folded, sizes).cast(dtypes.int32)];
      return ({ scalarOf }) =>
        foldOver(rangesIn(folded), [reducer], [...terms.map(scalarOf), ...position])[position.length];
    }
    case "GATHER": {
      const index = at(node.src[1], coordinates);
      demands.memory(viewed(source), group);
      return ({ scalarOf, read }) => {
        const { position, valid } = positionFrom(scalarOf(index), source.shape[node.arg.axis]);
        let view = source;
        let where: Coordinates = coordinates.with(node.arg.axis, position);
        for (; isView(view.op); view = view.src[0]) where = throughView(view, where);
        return valid.where(read(view, where, isGuarded), 0);
      };
    }
    default: {
      if (isView(node.op)) {
        const inner = at(source, throughView(node, coordinates));
        inner.isFactor ||= use.isFactor;
        return ({ scalarOf }) => scalarOf(inner);
      }
      const operands = node.src.map((operand) => at(operand, operand.shape.length === 0 ? [] : coordinates));
      for (const operand of operands)
        operand.isFactor ||= demands.isProduct(node) || (use.isFactor && node.op === "CAST");
      return ({ scalarOf }) => UOp.of<Op>(node.op, node.dtype, operands.map(scalarOf), node.arg);
    }
  }
}
