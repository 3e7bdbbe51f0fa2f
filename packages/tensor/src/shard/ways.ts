// Chooses how each line of a recipe is computed on a mesh. A pass forward gives each the layout that its sources lead
// to. A pass back takes the layouts that are wanted of it down through views, so that what travels is a matmul's
// factor, and never that factor repeated to the size of the product.
import { elementsOf, isView } from "@weft/uop/internal";
import type { Line } from "../lazy/recipe.js";
import { isOperation } from "../lazy/value.js";
import { allReduceRules } from "./all-reduce.js";
import { axisAfter, columnsOf, evenSplit, keyOf, type Layout, type Split } from "./layout.js";
import { isAt, localRules, type ShardingRule, type Site, type Way } from "./rules.js";

let rules: readonly ShardingRule[] | undefined;

/** Every rule, in the order in which they are tried. */
export function shardingRules(): readonly ShardingRule[] {
  rules ??= [...localRules(), ...allReduceRules()];
  return rules;
}

/** How one line is computed. */
export interface Choice {
  /** The layout that it has as an output. */
  readonly natural: Layout;
  /** The layouts that its users need, by key. */
  readonly wanted: Map<string, Layout>;
  /** None for an input, and for a line that is empty or not needed. Only a view has more than one. */
  ways: readonly Way[];
}

const wholly = ({ sources }: Site): Way => ({ sources: sources.map(() => "whole"), result: "whole" });

function wayTo(site: Site, layout: Layout): Way | undefined {
  if (layout === "whole") return undefined;
  return shardingRules().reduce<Way | undefined>((way, rule) => way ?? rule.to?.(site, layout), undefined);
}

/** Whether it costs nothing to compute again in each layout. A slice does cost, as it may be of something far larger. */
const isFree = ({ origin }: Site): boolean => !isOperation(origin) || (isView(origin.op) && origin.op !== "SHRINK");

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

/** A choice for each line. `given` has the layout of each line that is an input. */
export function chooseWays(
  lines: readonly Line[],
  given: ReadonlyMap<number, Layout>,
  outputs: readonly number[],
): Choice[] {
  const choices: Choice[] = [];
  const sites = lines.map(({ origin, shape, sources }): Site | undefined =>
    origin && !shape.includes(0) ? { origin, shape, sources: sources.map((source) => lines[source].shape) } : undefined,
  );
  // How many elements lie beneath each line's views.
  const footprints: number[] = [];

  for (const [i, { shape, sources }] of lines.entries()) {
    const site = sites[i];
    footprints.push(site && isFree(site) ? footprints[sources[0]] : elementsOf(shape));
    if (!site) {
      choices.push({ natural: given.get(i) ?? "whole", wanted: new Map(), ways: [] });
      continue;
    }
    const layouts = sources.map((source) => choices[source].natural);
    const costs = sources.map((source) => footprints[source]);
    const way = cheapest(site, layouts, costs);
    const lost = way.result === "whole" && layouts.find((layout) => layout !== "whole");
    const natural = isAt(site, "PLACE") ? site.origin.arg : lost ? splitAgain(site, lost) : way.result;
    choices.push({ natural, wanted: new Map(), ways: [way] });
  }

  const want = (line: number, layout: Layout): unknown => choices[line].wanted.set(keyOf(layout), layout);
  for (const line of outputs) want(line, choices[line].natural);
  for (let i = lines.length - 1; i >= 0; i--) {
    const [site, choice] = [sites[i], choices[i]];
    const [wanted, [way]] = [[...choice.wanted.values()], choice.ways];
    if (!site) continue;
    if (isFree(site) || wanted.length === 0) {
      const ways = wanted.map((layout) => wayTo(site, layout) ?? wholly(site));
      choice.ways = [...new Map(ways.map((each) => [keyOf(each.result), each])).values()];
    } else if (wanted.length === 1 && way.result === "whole" && !way.combine) {
      // No device computes more of it than it will use: a dropout mask, say, or an optimizer's zeros.
      choice.ways = [wayTo(site, wanted[0]) ?? way];
    }
    for (const { sources } of choice.ways)
      for (const [k, layout] of sources.entries()) want(lines[i].sources[k], layout);
  }
  return choices;
}
