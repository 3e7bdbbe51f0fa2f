// Seeded choices, so that a random program can be drawn again.
import fc from "fast-check";

/** A source of choices. */
export interface Choices {
  below(count: number): number;
  pick<T>(items: readonly T[]): T;
  shuffle<T>(items: readonly T[]): T[];
}

/** One of a seed's many streams of choices. */
export function choicesFor(seed: number, stream: number): Choices {
  const arbitrary = fc.infiniteStream(fc.noBias(fc.nat()));
  const [numbers] = fc.sample(arbitrary, { seed: Math.imul(seed, 0x9e3779b1) ^ stream, numRuns: 1 });
  const below = (count: number): number => numbers.next().value % count;
  return {
    below,
    pick: (items) => items[below(items.length)],
    shuffle(items) {
      const rest = [...items];
      return items.map(() => rest.splice(below(rest.length), 1)[0]);
    },
  };
}
