// The solver has no loops, so a short fold is written out turn by turn.
import { dtypes } from "@weft/dtype";
import { type Range, UOp } from "@weft/uop";
import { combine, identities, inlineIntrinsic, mapGraph, reductionsOf } from "@weft/uop/internal";
import { Unsupported } from "./theory.js";

const MAX_TURNS = 64;

function turnsOf({ src: [extent] }: Range): number {
  const most = extent.is("VARIABLE") ? extent.arg.max : extent.value;
  if (most === undefined || most > MAX_TURNS) throw new Unsupported("a fold that may be long");
  return Math.max(Number(most), 0);
}

function unrolled(fold: UOp<"FOLD">, position: number): UOp {
  const all = fold.src.slice(fold.arg.ranges);
  const [{ reducer, from, to }] = reductionsOf(fold.arg.reducers, all).filter((each) => position < each.to);
  const terms = all.slice(from, to);
  // A fold of floats may be summed in any order, and so has no one value to prove anything of.
  if (terms.some(({ dtype }) => dtype.kind === "float")) throw new Unsupported("a fold of floats");
  const results = fold.bound.reduceRight((body, range) => {
    const nodes = body.flatMap((term) => term.toposort());
    const namesakes = nodes.filter((node) => node.is("RANGE") && node.arg.name === range.arg.name);
    let totals = identities([reducer], terms);
    for (let turn = 0; turn < turnsOf(range); turn++) {
      const at = UOp.const(dtypes.index, turn);
      const values = body.map((term) => term.substitute(new Map(namesakes.map((node) => [node, at]))));
      const next = combine([reducer], totals, values);
      totals = totals.map((total, i) => at.lt(range.src[0]).where(next[i], total));
    }
    return totals;
  }, terms);
  return results[position - from];
}

/** The graph with arithmetic in the place of each fold and each intrinsic. */
export const asArithmetic = (root: UOp): UOp =>
  mapGraph<UOp>(root, (node, src) => {
    if (node.is("INTRINSIC")) return inlineIntrinsic(node.withSources(src));
    return node.is("RESULT") && src[0].is("FOLD") ? unrolled(src[0], node.arg) : node.withSources(src);
  });
