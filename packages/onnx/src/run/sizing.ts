// Chooses which sizes of a model's inputs are Dims. A file's names for them are not to be trusted: one name can be on
// sizes that differ, and two names on sizes that must agree. So the choice follows from the calls themselves.
import { type Dim, dim, type SizeLike, type Tensor } from "@weft/tensor";
import type { Declaration } from "../graph.js";

/** Tensors by name. */
export type Feeds = readonly (readonly [string, Tensor])[];

/** For each input of a call, its name and its sizes, some of which are Dims. */
export type Pattern = readonly (readonly [string, readonly SizeLike[]])[];

// A Dim's limits are wide, so that few traces cover all sizes, but still tell a planner small from large.
const SMALL = 4096;
const SPREAD = 8;
const GREATEST = 2 ** 31 - 1;

/** Whether the feeds have the sizes of a pattern, for some value of each Dim. */
export function fits(feeds: Feeds, pattern: Pattern): boolean {
  const values = new Map<Dim, number>();
  function admits(wanted: SizeLike, size: number): boolean {
    if (typeof wanted === "number") return wanted === size;
    if (!values.has(wanted)) values.set(wanted, size);
    return values.get(wanted) === size && size >= wanted.min && size <= wanted.max;
  }
  return (
    feeds.length === pattern.length &&
    feeds.every(([name, { shape }], i) => {
      const [wanted, sizes] = pattern[i];
      return name === wanted && shape.length === sizes.length && shape.every((size, axis) => admits(sizes[axis], size));
    })
  );
}

/** A Dim that can be `size`. It has the file's name for it where that is a plain one, since errors and kernels show it. */
function declare(label: number | string | null | undefined, size: number, others: readonly Dim[]): Dim {
  const isPlain = typeof label === "string" && /^[a-z][a-z_]*$/i.test(label);
  const name = isPlain && others.every((other) => String(other) !== label) ? label : `size${others.length}`;
  if (size <= SMALL) return dim(name, { min: 2, max: SMALL });
  return dim(name, { min: Math.floor(size / SPREAD), max: Math.min(size * SPREAD, GREATEST) });
}

/** What is known of one axis of one input. Sizes of 0 and 1 do not count: they are empty or broadcast, and stay fixed. */
interface History {
  readonly first: number;
  hasChanged: boolean;
}

/** Watches the sizes that one model is given. */
export class Sizing {
  readonly #histories = new Map<string, History[]>();

  constructor(private readonly declarations: ReadonlyMap<string, Declaration>) {}

  /** Whether each size of a call is the first that its axis has had. Such a call gets kernels of its own. */
  areFirst(feeds: Feeds): boolean {
    return feeds.every(([name, { shape }]) => shape.every((size, axis) => !this.#differs(name, axis, size)));
  }

  /** Notes the sizes of a call that the model has accepted. */
  note(feeds: Feeds): void {
    for (const [name, { shape }] of feeds) {
      const histories = this.#histories.get(name) ?? [];
      this.#histories.set(name, histories);
      for (const [axis, size] of shape.entries()) {
        if (size < 2) continue;
        histories[axis] ??= { first: size, hasChanged: false };
        histories[axis].hasChanged ||= size !== histories[axis].first;
      }
    }
  }

  /** A pattern for a call. Each size that changes, now or ever, is a Dim, and equal ones are the same Dim. */
  patternFor(feeds: Feeds): Pattern {
    const dims = new Map<number, Dim>();
    return feeds.map(([name, { shape }]) => {
      const sizes = shape.map((size, axis) => {
        const changes = this.#differs(name, axis, size) || this.#histories.get(name)?.[axis]?.hasChanged;
        if (size < 2 || !changes) return size;
        const label = this.declarations.get(name)?.shape?.[axis];
        const found = dims.get(size) ?? declare(label, size, [...dims.values()]);
        dims.set(size, found);
        return found;
      });
      return [name, sizes];
    });
  }

  #differs(name: string, axis: number, size: number): boolean {
    return size > 1 && size !== (this.#histories.get(name)?.[axis]?.first ?? size);
  }
}
