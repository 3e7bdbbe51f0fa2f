// The solver has no loops, so a short fold is written out turn by turn.
import { dtypes, limits, type Scalar } from "@weft/dtype";
import { type AluOp, type Range, UOp } from "@weft/uop";
import { mapGraph } from "@weft/uop/internal";
import { Unsupported } from "./theory.js";

const MAX_TURNS = 64;

function turnsOf({ src: [extent] }: Range): number {
  const most = extent.is("VARIABLE") ? extent.arg.max : extent.value;
  if (most === undefined || most > MAX_TURNS) throw new Unsupported("a fold that may be long");
  return Math.max(Number(most), 0);
}

function unrolled(fold: UOp<"FOLD">, position: number): UOp {
  const { ranges, reducers } = fold.arg;
  const term = fold.src[ranges + position];
  // A fold of floats may be summed in any order, and so has no one value to prove anything of.
  if (term.dtype.kind === "float") throw new Unsupported("a fold of floats");
  if (reducers.some((reducer) => reducer.startsWith("arg"))) throw new Unsupported("a fold that finds a position");
  const { min, max } = limits(term.dtype);
  const steps: Record<string, [AluOp, Scalar]> = {
    sum: ["ADD", 0],
    prod: ["MUL", 1],
    max: ["MAX", min],
    min: ["MIN", max],
  };
  const [op, identity] = steps[reducers[position]];
  return fold.bound.reduceRight((body, range) => {
    const namesakes = body.toposort().filter((node) => node.is("RANGE") && node.arg.name === range.arg.name);
    let total: UOp = UOp.const(term.dtype, identity);
    for (let turn = 0; turn < turnsOf(range); turn++) {
      const at = UOp.const(dtypes.index, turn);
      const value = body.substitute(new Map(namesakes.map((node) => [node, at])));
      total = at.lt(range.src[0]).where(total.alu(op, value), total);
    }
    return total;
  }, term);
}

/** The graph with arithmetic in the place of each fold. */
export const withoutFolds = (root: UOp): UOp =>
  mapGraph<UOp>(root, (node, src) =>
    node.is("RESULT") && src[0].is("FOLD") ? unrolled(src[0], node.arg) : node.withSources(src),
  );
