// A weight's gradient is a sum, over the iterations, of products of small tensors. Adding each to the total would pass
// over the whole weight every time. It is quicker to stack the factors, and have one contraction after the loop.
import type { Sizes } from "../dim/dim.js";
import { graphShape, mostElementsOf } from "../dim/shape.js";
import type { Value } from "../lazy/value.js";
import { inShape, made } from "./values.js";

const MOST_TERMS = 16;
// A row of the factors takes memory until the loop ends, so it must be this much smaller than the total.
const LEAST_SAVING = 2;

/** A term of a body whose sum over all iterations can be taken after the loop. */
export interface Deferred {
  readonly factors: readonly Value[];
  /** The sum, given each factor with a row for every iteration. */
  sum(stacked: readonly Value[]): Value;
}

/** A value's first source, if it is made by one of some operations. An input of the body is made by none. */
type Beneath = (value: Value, ...ops: readonly string[]) => Value | undefined;

const beneathIn =
  (inputs: ReadonlySet<Value>): Beneath =>
  (value, ...ops) =>
    !inputs.has(value) && ops.includes(value.origin?.op ?? "") ? value.sources[0] : undefined;

/** The views of some kinds that end in a value, outermost first, and what they are views of. */
function peeled(value: Value, beneath: Beneath, ...ops: readonly string[]): { views: Value[]; base: Value } {
  const views: Value[] = [];
  let base = value;
  for (let source = beneath(base, ...ops); source; source = beneath(base, ...ops)) {
    views.push(base);
    base = source;
  }
  return { views, base };
}

/** A view of each row of `stacked`. */
function forEachRow(stacked: Value, view: Value): Value {
  const sizes: Sizes = [stacked.sizes[0], ...view.sizes];
  if (view.isLazy("PERMUTE")) {
    return made({ op: "PERMUTE", arg: { order: [0, ...view.origin.arg.order.map((axis) => axis + 1)] } }, [stacked]);
  }
  return view.isLazy("EXPAND")
    ? made({ op: "EXPAND", arg: { shape: graphShape(sizes) } }, [stacked])
    : inShape(stacked, sizes);
}

function deferred(term: Value, beneath: Beneath): Deferred {
  const { views: after, base: total } = peeled(term, beneath, "RESHAPE", "PERMUTE");
  const reduction = beneath(total, "REDUCE") && total.isLazy("REDUCE") ? total.origin.arg : undefined;
  const [summand, axes] = reduction?.reducer === "sum" ? [total.sources[0], reduction.axes] : [total, []];
  const isProduct = beneath(summand, "MUL") && summand.sources.every(({ shape }) => shape.length > 0);
  const factors = (isProduct ? summand.sources : [summand]).map((factor) =>
    peeled(factor, beneath, "RESHAPE", "PERMUTE", "EXPAND"),
  );
  return {
    factors: factors.map(({ base }) => base),
    sum(stacked) {
      const lifted = factors.map(({ views }, i) => views.reduceRight(forEachRow, stacked[i]));
      const product = isProduct ? made({ op: "MUL", arg: undefined }, lifted) : lifted[0];
      const sum = made({ op: "REDUCE", arg: { reducer: "sum", axes: [0, ...axes.map((axis) => axis + 1)] } }, [
        product,
      ]);
      return after.reduceRight(
        (source, { origin }) => (origin ? made(origin, [source]) : source),
        inShape(sum, total.sizes),
      );
    },
  };
}

/**
 * Divides what a body adds to a total into the terms that are better summed after the loop, and the rest. `inputs` are
 * the body's. `stacked` are the values whose rows are kept anyway, and it gains those that the terms need.
 */
export function splitSum(
  addend: Value,
  inputs: ReadonlySet<Value>,
  stacked: Set<Value>,
): { later: Deferred[]; rest: Value[] } {
  const beneath = beneathIn(inputs);
  const later: Deferred[] = [];
  const rest: Value[] = [];
  const terms = [addend];
  for (const term of terms) {
    const isSum = beneath(term, "ADD") && term.sources.every(({ shape }) => shape.length === term.shape.length);
    // A sum that shares its terms could have very many.
    if (isSum && terms.length < MOST_TERMS && !stacked.has(term)) {
      terms.push(...term.sources);
      continue;
    }
    const candidate = deferred(term, beneath);
    const added = candidate.factors.filter((factor) => !stacked.has(factor));
    const elements = added.reduce((sum, { sizes }) => sum + mostElementsOf(sizes), 0);
    if (elements * LEAST_SAVING > mostElementsOf(term.sizes)) rest.push(term);
    else {
      for (const factor of added) stacked.add(factor);
      later.push(candidate);
    }
  }
  return { later, rest };
}

/**
 * `total + term`, in the total's dtype. A term that is scattered into zeros, as a lookup's gradient is, goes straight
 * into the total.
 */
export function addedTo(total: Value, term: Value, inputs: ReadonlySet<Value>): Value {
  const beneath = beneathIn(inputs);
  const widened = (value: Value): Value =>
    value.dtype === total.dtype ? value : made({ op: "CAST", arg: undefined }, [value], total.dtype);
  const { base: scatter } = peeled(term, beneath, "RESHAPE");
  if (beneath(scatter, "SCATTER") && scatter.isLazy("SCATTER") && scatter.origin.arg.mode === "add") {
    const [start, indices, updates] = scatter.sources;
    const { base: fill } = peeled(start, beneath, "RESHAPE", "EXPAND");
    if (fill.isLazy("CONST") && fill.origin.arg === 0) {
      return inShape(made(scatter.origin, [inShape(total, scatter.sizes), indices, widened(updates)]), total.sizes);
    }
  }
  return made({ op: "ADD", arg: undefined }, [total, widened(term)]);
}
