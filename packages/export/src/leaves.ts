// The tensors and plain values in nested arguments and results, with the keys that lead to each.
import { TraceError } from "@weft/tensor";
import { contents, show, withContents } from "@weft/tensor/extend";
import { isContainer, isPlainObject, sizesIn } from "@weft/tensor/internal";

/** The keys from the root of a tree to one item. */
export type Path = readonly string[];

const MAX_NESTING = 64;

/** A copy of a tree in which each leaf is replaced. */
export function mapLeaves(tree: unknown, replace: (leaf: unknown, path: Path) => unknown, path: Path = []): unknown {
  if (path.length > MAX_NESTING) {
    throw new TraceError(`exportProgram: arguments and results may nest ${MAX_NESTING} deep; does one contain itself?`);
  }
  const child = (item: unknown, key: string | number): unknown => mapLeaves(item, replace, [...path, String(key)]);
  if (isContainer(tree)) return tree[withContents](mapLeaves(tree[contents](), replace, path));
  if (Array.isArray(tree)) return sizesIn<unknown>(tree).map(child);
  if (!isPlainObject(tree)) return replace(tree, path);
  return Object.fromEntries(Object.entries(tree).map(([key, item]) => [key, child(item, key)]));
}

/** The leaves of a tree, in order. */
export function leavesOf(tree: unknown): { readonly leaf: unknown; readonly path: Path }[] {
  const leaves: { leaf: unknown; path: Path }[] = [];
  mapLeaves(tree, (leaf, path) => {
    leaves.push({ leaf, path });
    return leaf;
  });
  return leaves;
}

/** Names that differ, each its wish if that is free. */
export function distinctNames(wishes: readonly string[]): string[] {
  const taken = new Set<string>();
  return wishes.map((wish) => {
    let name = wish;
    for (let count = 2; taken.has(name); count++) name = `${wish}.${count}`;
    taken.add(name);
    return name;
  });
}

/** A name for each path: the `given` ones, or else its keys from the first field on, or else `kind` and its position. */
export function namesFor(kind: "input" | "output", paths: readonly Path[], given?: readonly string[]): string[] {
  if (given === undefined) {
    const wishes = paths.map((path, i) => {
      const field = path.findIndex((key) => !/^\d+$/.test(key));
      return field < 0 ? `${kind}${i}` : path.slice(field).join(".");
    });
    return distinctNames(wishes);
  }
  const areNames = Array.isArray(given) && given.every((name) => typeof name === "string");
  if (areNames && given.length === paths.length && new Set(given).size === given.length) return [...given];
  throw new TypeError(`exportProgram: ${kind}Names must be ${paths.length} different strings, but is ${show(given)}`);
}
