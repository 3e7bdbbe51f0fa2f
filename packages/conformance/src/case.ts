// What the kit is made of: checks, each a list of cases, and how a case's results differ from the right ones.
import type { Device, Target } from "@weft/codegen";
import type { Scalar } from "@weft/dtype";
import type { UOp } from "@weft/uop";
import type { Job, Memory } from "./job.js";

/** The first wrong value among some results. */
export interface Mismatch {
  /** What is wrong, as a sentence or two. */
  readonly problem: string;
  readonly actual: readonly Scalar[];
  readonly expected: readonly Scalar[];
  readonly position: number;
}

/** Something to run, and a way to judge what it gives. */
export interface Case {
  /** What it tries, where the name of its check does not say. */
  readonly subject?: string;
  /** The part of the contract that it holds a back end to. */
  readonly contract?: string;
  /** The tensors that its programs were lowered from. */
  readonly outputs?: readonly UOp[];
  /** Throws if the programs cannot be lowered. */
  job(): Job;
  /** Takes the place of `runJobs`, for a case about the runtime's own calls. */
  run?(device: Device): Promise<Memory[]>;
  judge(after: readonly Memory[]): Mismatch | undefined;
  /** Cases that may show the same fault in less, the most promising first. */
  smaller?(mismatch: Mismatch | undefined): Iterable<Case> | AsyncIterable<Case>;
}

/** Cases that lean only on what earlier checks have shown to work. */
export interface Check {
  readonly name: string;
  /** What the target would need for the check to apply. */
  readonly lacks?: string | false;
  cases(target: Target): Iterable<Case>;
}

/** A value as text, with the sign of a zero. */
export const show = (value: Scalar): string => (Object.is(value, -0) ? "-0" : String(value));

/** Whether a result will do for the right one, which is at a position. */
export type Agreement = (actual: Scalar, expected: Scalar, position: number) => boolean;

/** The first position at which some results differ from the right ones. */
export function compare(
  name: string,
  actual: readonly Scalar[],
  expected: readonly Scalar[],
  agrees: Agreement = Object.is,
): Mismatch | undefined {
  const position = expected.findIndex((value, i) => !agrees(actual[i], value, i));
  if (position < 0) return undefined;
  const problem = `${name}[${position}] is ${show(actual[position])}, but should be ${show(expected[position])}.`;
  return { problem, actual, expected, position };
}

/** A function that calls `make` once. */
export function once<T extends object>(make: () => T): () => T {
  let made: T | undefined;
  return () => (made ??= make());
}

/** The items in lists of at most `size`, each made only when it is asked for. */
export function* batches<T>(items: Iterable<T>, size: number): Generator<T[]> {
  let batch: T[] = [];
  for (const item of items) {
    if (batch.push(item) < size) continue;
    yield batch;
    batch = [];
  }
  if (batch.length > 0) yield batch;
}

/** A value for each position below `count`. */
export const upTo = <T>(count: number, value: (position: number) => T): T[] =>
  Array.from({ length: count }, (_, position) => value(position));
