// Every input is a function of a list of small numbers, in which 0 always picks the simplest thing. So one mechanism
// serves three ends: a fresh list is a random input, a changed list is a similar one, and a smaller list a simpler one.
import type { Scalar } from "@weft/dtype";
import fc from "fast-check";

/** A source of random whole numbers below 2^32. */
export type Random = () => number;

/** The random numbers that a seed stands for. */
export function seededRandom(seed: number): Random {
  const numbers = fc.infiniteStream(fc.noBias(fc.nat(2 ** 32 - 1)), { noHistory: true });
  const [stream] = fc.sample(numbers, { seed, numRuns: 1 });
  return () => stream.next().value;
}

/** Makes choices: first those that it is given, and then random ones, or the simplest if it has no source of them. */
export class Choices {
  /** The choices so far, which replay the same input. */
  readonly made: number[] = [];

  constructor(
    private readonly given: readonly number[],
    private readonly random?: Random,
    /** If there are any, about half of the numbers drawn are these or their neighbours. */
    readonly hints: readonly Scalar[] = [],
  ) {}

  /** A whole number from 0 up to `count`, which is at most 2^32. */
  below(count: number): number {
    const choice = (this.given[this.made.length] ?? this.random?.() ?? 0) % count;
    this.made.push(choice);
    return choice;
  }

  /** True about once in `count` times. */
  oneIn(count: number): boolean {
    return this.below(count) === count - 1;
  }

  /** One of the items. */
  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)];
  }

  /** The result of one of the options, each as likely as its weight. List the simplest first. */
  weighted<T>(...options: readonly (readonly [weight: number, make: () => T])[]): T {
    let choice = this.below(options.reduce((sum, [weight]) => sum + weight, 0));
    let position = 0;
    while (choice >= options[position][0]) choice -= options[position++][0];
    return options[position][1]();
  }
}

/** What `make` gives for every way of making its choices. */
export function* everyOutcome<T>(make: (pick: <Item>(items: readonly Item[]) => Item) => T): Generator<T> {
  const digits: { at: number; readonly count: number }[] = [];
  do {
    let position = 0;
    yield make((items) => {
      digits[position] ??= { at: 0, count: items.length };
      return items[digits[position++].at];
    });
    while (digits.length > 0 && ++digits[digits.length - 1].at >= digits[digits.length - 1].count) digits.pop();
  } while (digits.length > 0);
}

/** Offers up to `limit` ever simpler lists to `stillFails`. The last that it accepts is the simplest found. */
export function shrink(
  choices: readonly number[],
  stillFails: (choices: readonly number[]) => boolean,
  limit = 500,
): void {
  let left = limit;
  const passes = (list: number[]): boolean => left-- <= 0 || !stillFails(list);
  fc.check(fc.property(fc.array(fc.nat(2 ** 32 - 1)), passes), { examples: [[[...choices]]], numRuns: 1, seed: 0 });
}
