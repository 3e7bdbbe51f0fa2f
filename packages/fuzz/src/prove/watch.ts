// A rule is JavaScript, so the way to learn what it does with every constant is to give it one that has no value, and
// to see whether it asks for one.
import { UOp } from "@weft/uop";

/** All that is the same in every node that a hole can stand for. */
const OPEN_IN_HOLES = ["dtype", "shape"];
/** What a node takes from the holes below it. */
const DERIVED = ["hash", "ranges"];

/** What came of some work, or the first thing that it asked of a hole. */
export type Watched<T> = { readonly result: T } | { readonly looked: string };

/**
 * Runs `work`, which may build on the holes of a graph and ask for their types. Anything else that it reads of one,
 * itself or through `bounds`, `equals` or any other function, is a look. `work` must not be asynchronous.
 */
export function watching<T>(root: UOp, holes: readonly UOp[], work: () => T): Watched<T> {
  const watched = new Set<UOp>();
  const undo: (() => void)[] = [];
  let looked: string | undefined;
  let isBuilding = false;

  function watch(node: UOp, keys: readonly string[]): void {
    watched.add(node);
    for (const key of keys) {
      const original = Object.getOwnPropertyDescriptor(node, key);
      if (!original) throw new TypeError(`proveRules: a node has no ${key} to watch`);
      undo.push(() => Object.defineProperty(node, key, original));
      Object.defineProperty(node, key, {
        get() {
          if (!isBuilding) looked ??= key;
          return original.value;
        },
      });
    }
  }

  function watchIfDerived(node: UOp): void {
    if (!watched.has(node) && node.src.some((source) => watched.has(source))) watch(node, DERIVED);
  }

  const nodes = root.toposort();
  for (const hole of holes)
    watch(
      hole,
      Object.keys(hole).filter((key) => !OPEN_IN_HOLES.includes(key)),
    );
  for (const node of nodes) watchIfDerived(node);

  // Building a node reads its sources' hashes, and nothing else tells that from a rule's comparing them. So for the
  // length of the work the one constructor is wrapped.
  const build = UOp.of;
  UOp.of = (...parts) => {
    const wasBuilding = isBuilding;
    isBuilding = true;
    try {
      const node = build.apply(UOp, parts);
      watchIfDerived(node);
      // A cast, since `apply` forgets which operation it was given.
      return node as never;
    } finally {
      isBuilding = wasBuilding;
    }
  };
  try {
    const result = work();
    return looked ? { looked } : { result };
  } catch (error) {
    if (looked) return { looked };
    throw error;
  } finally {
    UOp.of = build;
    for (const step of undo) step();
  }
}
