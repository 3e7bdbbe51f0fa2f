// Inputs made from those on which a rule fired, at the corners of what its guard allows.
import type { Scalar } from "@weft/dtype";
import type { UOp, UPat } from "@weft/uop";
import { combinationsOf, confinedIn, type Fires, narrowest, widest } from "./generate/guards.js";
import { partsOf, variantsOf } from "./generate/parts.js";

/** The captures with which a rule fires on an input, if it does. */
export type Probe = (input: UOp) => Readonly<Record<string, UOp>> | undefined;

/** Some inputs that differ in their constants, each with its limits as wide as the guard allows. */
export interface Corners {
  readonly inputs: readonly UOp[];
  /** The constants that take every value in them, in words. */
  readonly everyValue: readonly string[];
}

/** Fewer operations, and then more variables and more distinct constants, leave the most to the rule. */
function plainness(input: UOp): number[] {
  const nodes = input.toposort();
  const variables = nodes.filter(({ op }) => op === "VARIABLE").length;
  return [Number(variables === 0), nodes.reduce((edges, { src }) => edges + src.length, 0), -variables, -nodes.length];
}

/** The plainest input for each type and each choice of the pattern's operations. */
export function plainestOf(inputs: readonly UOp[], pattern: UPat): UOp[] {
  const ops = [
    ...new Set(
      variantsOf(pattern)
        .flatMap(partsOf)
        .flatMap((part) => part.ops ?? []),
    ),
  ];
  const ranked = inputs
    .map((input) => ({ input, rank: plainness(input) }))
    .sort((a, b) => a.rank.map((key, i) => key - b.rank[i]).find((order) => order !== 0) ?? 0);
  const byKind = new Map<string, UOp>();
  for (const { input } of ranked) {
    const nodes = input.toposort();
    const used = ops.filter((op) => op !== "CONST" && nodes.some((node) => node.op === op));
    const kind = `${input.op} ${input.dtype.element} ${input.src.at(-1)?.dtype.element} ${used}`;
    if (!byKind.has(kind)) byKind.set(kind, input);
  }
  return [...byKind.values()];
}

function inWords(name: string, values: readonly bigint[]): string {
  const [first, last] = [values[0], values[values.length - 1]];
  const isUnbroken = last - first + 1n === BigInt(values.length);
  return `${name} at ${isUnbroken ? "every value" : `${values.length} values`} from ${first} to ${last}`;
}

/** The corners around one input. A captured constant that the guard confines to at most `most` values takes them all. */
export function cornersOf(input: UOp, probe: Probe, hints: readonly Scalar[], most: number): Corners {
  const fires: Fires = (each) => probe(each) !== undefined;
  const narrow = narrowest(input, fires);
  const named = Object.entries(probe(narrow) ?? {}).filter(
    ([, { op, dtype }]) => op === "CONST" && dtype.kind !== "bool",
  );
  const names = new Map(named.map(([name, constant]) => [constant, name]));
  const confined = confinedIn(narrow, [...names.keys()], fires, hints, most).filter(({ values }) => values.length > 1);
  const varied = confined.length > 0 ? combinationsOf(narrow, confined, most).filter(fires) : [];
  return {
    inputs: [...varied, input].map((each) => widest(each, fires)),
    everyValue: confined.map(({ constant, values }) => inWords(names.get(constant) ?? "", values)),
  };
}
