// Chooses how each node of a function is computed on a mesh. A pass forward gives each the layout that its sources lead
// to. A pass back takes the layouts that are wanted of it down through views, so that what travels is a matmul's
// factor, and never that factor repeated to the size of the product.
import type { UOp } from "@weft/uop";
import { elementsOf, isView } from "@weft/uop/internal";
import { allReduceRules } from "./all-reduce.js";
import { axisAfter, columnsOf, evenSplit, keyOf, type Layout, type Split, sizesOf } from "./layout.js";
import { lookUp } from "./pieces.js";
import { isAt, localRules, type ShardingRule, type Site, type Way } from "./rules.js";

let rules: readonly ShardingRule[] | undefined;

/** Every rule, in the order in which they are tried. */
export function shardingRules(): readonly ShardingRule[] {
  rules ??= [...localRules(), ...allReduceRules()];
  return rules;
}

/** How one node is computed. */
export interface Choice {
  /** The layout that it has as an output. */
  readonly natural: Layout;
  /** The layouts that its users need, by key. */
  readonly wanted: Map<string, Layout>;
  /** None for an input, and for a node that is empty or not needed. Only a view has more than one. */
  ways: readonly Way[];
}

const wholly = ({ sources }: Site): Way => ({ sources: sources.map(() => "whole"), result: "whole" });

function wayTo(site: Site, layout: Layout): Way | undefined {
  if (layout === "whole") return undefined;
  return shardingRules().reduce<Way | undefined>((way, rule) => way ?? rule.to?.(site, layout), undefined);
}

/** Whether it costs nothing to compute again in each layout. A slice does cost, as it may be of something far larger. */
const isFree = ({ operation: { op } }: Site): boolean => op === "COMPOSITE" || (isView(op) && op !== "SHRINK");

/** How a result that had to be computed whole is split again, so that the work after it is still shared. */
function splitAgain(site: Site, lost: Split): Layout {
  if (!isAt(site, "RESHAPE", "FLIP", "WINDOW", "UNWINDOW", "SCAN", "CONCAT")) return "whole";
  const axis = isAt(site, "RESHAPE") ? axisAfter(site.shape, columnsOf(site.sources[0], lost).rows) : lost.axis;
  return site.shape[axis] > 1 ? evenSplit(site.shape, axis, lost.sizes.length) : "whole";
}

/** The way that sends the fewest elements, if the sources lie so and sending each would cost so much. */
function cheapest(site: Site, layouts: readonly Layout[], costs: readonly number[]): Way {
  const offered = layouts.flatMap((layout, position) =>
    layout === "whole" ? [] : shardingRules().flatMap((rule) => rule.from(site, position, layout) ?? []),
  );
  const costOf = (way: Way): number =>
    layouts.reduce(
      (sum, layout, i) => (layout === "whole" || keyOf(layout) === keyOf(way.sources[i]) ? sum : sum + costs[i]),
      way.combine ? elementsOf(site.shape) : 0,
    );
  return [...offered, wholly(site)].reduce((best, way) => (costOf(way) < costOf(best) ? way : best));
}

function siteOf(node: UOp): Site | undefined {
  const shape = sizesOf(node);
  if (node.op === "INPUT" || shape.includes(0)) return undefined;
  return { operation: node.cases, shape, sources: node.src.map(sizesOf) };
}

/** The layout that a node's way leads to. `layouts` are its sources'. */
function naturalLayout(site: Site, way: Way, layouts: readonly Layout[]): Layout {
  if (isAt(site, "COMPOSITE") && site.operation.arg.kind === "place") return site.operation.arg.layout;
  const lost = way.result === "whole" && layouts.find((layout) => layout !== "whole");
  return lost ? splitAgain(site, lost) : way.result;
}

/** Chooses for each of the nodes, which come after their sources. `given` has the layout of each input. */
export function chooseWays(
  nodes: readonly UOp[],
  given: ReadonlyMap<UOp, Layout>,
  outputs: readonly UOp[],
): (node: UOp) => Choice {
  const choices = new Map<UOp, Choice & { readonly site: Site | undefined; readonly footprint: number }>();
  const choiceOf = (node: UOp) => lookUp(choices, node);

  for (const node of nodes) {
    const site = siteOf(node);
    // How many elements lie beneath its views.
    const footprint = site && isFree(site) ? choiceOf(node.src[0]).footprint : elementsOf(sizesOf(node));
    const layouts = node.src.map((source) => choiceOf(source).natural);
    const costs = node.src.map((source) => choiceOf(source).footprint);
    const ways = site ? [cheapest(site, layouts, costs)] : [];
    const natural = site ? naturalLayout(site, ways[0], layouts) : (given.get(node) ?? "whole");
    choices.set(node, { site, footprint, natural, wanted: new Map(), ways });
  }

  const want = (node: UOp, layout: Layout): unknown => choiceOf(node).wanted.set(keyOf(layout), layout);
  for (const output of outputs) want(output, choiceOf(output).natural);
  for (const node of nodes.toReversed()) {
    const choice = choiceOf(node);
    const { site } = choice;
    if (!site) continue;
    const wanted = [...choice.wanted.values()];
    const [way] = choice.ways;
    if (isFree(site) || wanted.length === 0) {
      const ways = wanted.map((layout) => wayTo(site, layout) ?? wholly(site));
      choice.ways = [...new Map(ways.map((each) => [keyOf(each.result), each])).values()];
    } else if (wanted.length === 1 && way.result === "whole" && !way.combine) {
      // No device computes more of it than it will use: a dropout mask, say, or an optimizer's zeros.
      choice.ways = [wayTo(site, wanted[0]) ?? way];
    }
    for (const { sources } of choice.ways) for (const [k, layout] of sources.entries()) want(node.src[k], layout);
  }
  return choiceOf;
}
