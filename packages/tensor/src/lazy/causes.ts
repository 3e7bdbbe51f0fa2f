// Which failures spoil each line of a recipe. A set of causes has a bit for each input, then for each check, and then
// for each of the recipe's conjunctions.
import type { Recipe } from "./recipe.js";

/** A cause that arises when one from each of two sets does: an update failed, and so had the value that it left. */
export interface Conjunction {
  readonly earlier: bigint;
  readonly update: bigint;
}

/** The ways in which a recipe can fail. */
export interface Causes {
  /** The set for each line. */
  readonly sets: readonly bigint[];
  readonly conjunctions: readonly Conjunction[];
}

const known = /* @__PURE__ */ new WeakMap<Recipe, Causes>();

function trace({ lines, checks }: Recipe): Causes {
  const inputs = lines.flatMap(({ origin }, line) => (origin ? [] : line));
  const bits = new Map([...inputs, ...checks].map((line, position) => [line, 1n << BigInt(position)]));
  const sets: bigint[] = [];
  const conjunctions: Conjunction[] = [];

  function setOfFallback(earlier: bigint, update: bigint): bigint {
    // Most updates are computed from the earlier value, and so fail whenever that has.
    if ((earlier & update) === earlier) return earlier;
    return 1n << BigInt(bits.size + conjunctions.push({ earlier, update }) - 1);
  }

  for (const [line, { origin, sources }] of lines.entries()) {
    if (origin?.op === "TRUST") sets.push(0n);
    else if (origin?.op === "FALLBACK") sets.push(setOfFallback(sets[sources[1]], sets[sources[2]]));
    else sets.push(sources.reduce((set, source) => set | sets[source], bits.get(line) ?? 0n));
  }
  return { sets, conjunctions };
}

/** The causes of a recipe. */
export function causesOf(recipe: Recipe): Causes {
  const causes = known.get(recipe) ?? trace(recipe);
  known.set(recipe, causes);
  return causes;
}

/** How to stand for the failure of a set of causes. */
export interface Logic<Flag> {
  /** One that fails when any of several does. */
  any(flags: readonly Flag[]): Flag;
  /** One that fails, as the first does, when both do. */
  both(first: Flag, second: Flag): Flag;
}

/** The causes that can arise in one run, each with a flag that stands for it. */
export class OpenCauses<Flag> {
  readonly #open: { readonly bit: bigint; readonly flag: Flag }[] = [];
  #bits = 0n;
  // The weights of a model all depend on the same checks, and so share one flag.
  readonly #unions = new Map<bigint, Flag>();

  /** `flags` has an entry for each input and then for each check, which is undefined if that cannot fail. */
  constructor(
    { conjunctions }: Causes,
    flags: readonly (Flag | undefined)[],
    private readonly logic: Logic<Flag>,
  ) {
    for (const [position, flag] of flags.entries()) this.#add(position, flag);
    for (const [position, { earlier, update }] of conjunctions.entries()) {
      const first = update & this.#bits ? this.flagOf(earlier) : undefined;
      const second = first && this.flagOf(update);
      this.#add(flags.length + position, first && second && logic.both(first, second));
    }
  }

  /** The flag that fails when any cause in the set does, or nothing if none can. */
  flagOf(set: bigint): Flag | undefined {
    const open = set & this.#bits;
    if (open === 0n) return undefined;
    if (!this.#unions.has(open)) {
      const members = [...this.#membersOf(open)];
      this.#unions.set(open, members.length > 1 ? this.logic.any(members) : members[0]);
    }
    return this.#unions.get(open);
  }

  /** Whether the second set fails whenever the first does. */
  implies(set: bigint, other: bigint): boolean {
    const members = this.#membersOf(other);
    return [...this.#membersOf(set)].every((flag) => members.has(flag));
  }

  #membersOf(set: bigint): Set<Flag> {
    return new Set(this.#open.flatMap(({ bit, flag }) => (set & bit ? [flag] : [])));
  }

  #add(position: number, flag: Flag | undefined): void {
    if (!flag) return;
    const bit = 1n << BigInt(position);
    this.#open.push({ bit, flag });
    this.#bits |= bit;
  }
}
