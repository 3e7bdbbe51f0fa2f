// Turns a recipe's DEPEND and FALLBACK lines into ordinary operations on the flags of what can fail. So a device leaves
// a tensor as it was when its update fails, and goes on to the next step without waiting for the host.
import { type DType, dtypes } from "@weft/dtype";
import { postorder } from "@weft/uop/internal";
import { causesOf, OpenCauses } from "./causes.js";
import { flagSteps } from "./faults.js";
import { type Line, type Recipe, recipeOf } from "./recipe.js";
import type { Origin } from "./value.js";

/** A line that has no number yet. */
interface Node extends Omit<Line, "sources"> {
  sources: readonly Node[];
}

/** For each input of a recipe, the number of the flag that says whether it has failed, or nothing if it cannot have. */
export type Suspects = readonly (number | undefined)[];

const nodeOf = (origin: Origin | undefined, dtype: DType, shape: readonly number[], ...sources: Node[]): Node => ({
  origin,
  dtype,
  shape,
  sources,
  madeBy: undefined,
});

const logical = (op: "AND" | "OR", a: Node, b: Node): Node => nodeOf({ op, arg: undefined }, dtypes.bool, [], a, b);

const select = (flag: Node, ifTrue: Node, ifFalse: Node): Node =>
  nodeOf({ op: "WHERE", arg: undefined }, ifFalse.dtype, ifFalse.shape, flag, ifTrue, ifFalse);

function baseOf(node: Node): Node {
  let base = node;
  while (base.origin?.op === "RESHAPE") [base] = base.sources;
  return base;
}

/** The scatters and reshapes that lead from `earlier` to `update`, last first, if nothing else does. */
function scattersBetween(earlier: Node, update: Node): Node[] | undefined {
  const [base, path] = [baseOf(earlier), [] as Node[]];
  for (let node = update; node !== base; [node] = node.sources) {
    if (node.origin?.op !== "SCATTER" && node.origin?.op !== "RESHAPE") return undefined;
    path.push(node);
  }
  return path;
}

/** `update`, or `earlier` if the flag is set. `isSpoiled` says that whatever else reads `update` fails then anyway. */
function guarded(update: Node, earlier: Node, flag: Node, isSpoiled: boolean): Node {
  const path = scattersBetween(earlier, update);
  if (!path) return select(flag, earlier, update);
  // A scatter drops an index of -1, and so can still run in place, where a select would copy the whole tensor.
  const nowhere = nodeOf({ op: "CONST", arg: -1 }, dtypes.int32, []);
  const last = path.findIndex(({ origin }) => origin?.op === "SCATTER");
  return path.reduceRight((below, node, position) => {
    const [, indices, ...rest] = node.sources;
    const sources = indices ? [below, select(flag, nowhere, indices), ...rest] : [below];
    return isSpoiled && position <= last ? Object.assign(node, { sources }) : { ...node, sources };
  }, baseOf(earlier));
}

/** Makes the OR of some flags, and shares what it can with those that it made before. */
function disjunction(): (flags: readonly Node[]) => Node {
  const made = new Map<Node, Map<Node, Node>>();
  return (flags) =>
    flags.reduce((a, b) => {
      const withA = made.get(a) ?? new Map<Node, Node>();
      const node = withA.get(b) ?? logical("OR", a, b);
      made.set(a, withA.set(b, node));
      return node;
    });
}

/** Whether a recipe has lines that no plan can be made for. */
export const hasGuards = ({ lines }: Recipe): boolean =>
  lines.some(({ origin }) => origin?.op === "DEPEND" || origin?.op === "FALLBACK");

/** A recipe with the same outputs and checks, and no guards. Its inputs are followed by the suspects' flags. */
export function withoutGuards(recipe: Recipe, suspects: Suspects = []): Recipe {
  if (!hasGuards(recipe)) return recipe;
  const { lines, outputs, checks } = recipe;
  // The sources are filled in below.
  const nodes = lines.map((line): Node => ({ ...line, sources: [] }));
  const inputs = nodes.filter(({ origin }) => !origin);
  const given = [...new Set(suspects)].flatMap((flag) =>
    flag === undefined ? [] : nodeOf(undefined, dtypes.bool, []),
  );
  // A report is known only when its check is reached, so each flag starts from a stand-in for it.
  const reports = new Map<number, Node>();
  const own = checks.map((line) => {
    const { origin, sources } = lines[line];
    if (origin?.op !== "CHECK" || origin.isLog) return undefined;
    const { dtype, shape } = lines[sources[1]];
    const report = nodeOf({ op: "TRUST", arg: undefined }, dtype, shape);
    reports.set(line, report);
    return flagSteps(dtype, shape).reduce((source, step) => nodeOf(...step, source), report);
  });
  const causes = causesOf(recipe);
  const flags = [...inputs.map((_, i) => given[suspects[i] ?? -1]), ...own];
  const open = new OpenCauses(causes, flags, { any: disjunction(), both: (a, b) => logical("AND", a, b) });

  for (const [line, { origin, sources }] of lines.entries()) {
    const from = sources.map((source) => nodes[source]);
    nodes[line].sources = from;
    const report = reports.get(line);
    if (report) report.sources = [from[1]];
    if (origin?.op === "DEPEND") nodes[line] = from[0];
    if (origin?.op !== "FALLBACK") continue;
    const [update, earlier, verdict] = sources.map((source) => causes.sets[source]);
    // An earlier value that has failed too is not worth keeping.
    const flag = open.implies(verdict, earlier) ? undefined : open.flagOf(verdict);
    nodes[line] = flag ? guarded(from[0], from[1], flag, open.implies(verdict, update)) : from[0];
  }

  const [results, tests] = [outputs.map((line) => baseOf(nodes[line])), checks.map((line) => nodes[line])];
  const order = postorder([...inputs, ...given, ...results, ...tests], ({ sources }) => sources);
  const numbers = new Map(order.map((node, number) => [node, number]));
  const numberOf = (node: Node): number => numbers.get(node) ?? -1;
  const plain = order.map((node): Line => ({ ...node, sources: node.sources.map(numberOf) }));
  return recipeOf(plain, results.map(numberOf), tests.map(numberOf));
}
