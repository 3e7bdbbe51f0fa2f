// Patterns made plain: no alternatives, and a settled number of sources.
import type { UOp, UPat } from "@weft/uop";
import { LANE_COUNTS } from "./signatures.js";

/** A plain pattern. */
export interface Part extends Pick<UPat, "ops" | "dtypes" | "names" | "value"> {
  readonly src: readonly Part[] | undefined;
  /** The argument, or some of its fields. */
  readonly arg: unknown;
  readonly tag: string | undefined;
}

/** No generated node has more sources, except a VECTOR. */
const MAX_SOURCES = 4;

/** A part and all those below it. */
export const partsOf = (part: Part): Part[] => [part, ...(part.src ?? []).flatMap(partsOf)];

const product = (lists: readonly (readonly Part[])[]): Part[][] =>
  lists.reduce<Part[][]>((heads, list) => heads.flatMap((head) => list.map((part) => [...head, part])), [[]]);

const namesIn = ({ names, src = [] }: UPat): string[] => [...names, ...src.flatMap(namesIn)];

/** `outer` has the names of the enclosing patterns. Any other name in a `rest` is each source's own, and gets a suffix. */
function expand(pattern: UPat, outer: ReadonlyMap<string, string>, suffix: string): Part[] {
  return pattern.variants().flatMap((variant) => {
    const scope = new Map([...namesIn(variant).map((name) => [name, name + suffix] as const), ...outer]);
    const visit = ({ ops, dtypes, names, value, src, conditions }: UPat, path: string): Part[] => {
      const { arg, tag, rest } = conditions;
      const isValue = ops?.every((op) => op === "CONST") && (typeof arg === "number" || typeof arg === "bigint");
      const own = names.map((name) => scope.get(name) ?? name);
      const part = { ops, dtypes, names: own, value: isValue ? arg : value, arg, tag: tag ?? undefined };
      if (!src && !rest) return [{ ...part, src }];
      const sources = (src ?? []).map((source, i) => visit(source, `${path}_${i}`));
      const lists = product(sources);
      while (rest && sources.length < MAX_SOURCES) {
        sources.push(expand(rest.pattern, scope, `${path}_${sources.length}`));
        lists.push(...product(sources));
      }
      if (rest && ops?.includes("VECTOR")) {
        // Every choice for each of so many lanes would be too many, so the further ones take the choices in turn.
        for (const lanes of LANE_COUNTS.filter((count) => count > sources.length)) {
          const lane = (i: number): Part[] => sources[i] ?? expand(rest.pattern, scope, `${path}_${i}`);
          lists.push(Array.from({ length: lanes }, (_, i) => lane(i)[i % lane(i).length]));
        }
      }
      return lists.map((list) => ({ ...part, src: list }));
    };
    return visit(variant, suffix);
  });
}

/** The plain patterns that a pattern stands for, as far as vectors and nodes of up to four sources go. */
export const variantsOf = (pattern: UPat): Part[] => expand(pattern, new Map(), "");

/** The fields that a part asks of an argument that is an object. */
export const fieldsOf = ({ arg }: Part): object => (typeof arg === "object" && arg !== null ? arg : {});

/** The node with the tag that its part asks for. */
export const tagged = ({ tag }: Part, node: UOp): UOp => (tag === undefined ? node : node.replace({ tag }));

/** An arithmetic node with the argument that a part asks for. */
export const withArgument = ({ arg }: Part, node: UOp): UOp =>
  // A cast, since a pattern takes any argument and the verifier judges it.
  arg === undefined ? node : node.replace({ arg: arg as UOp["arg"] });
