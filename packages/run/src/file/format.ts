// The stored format of a program. A change to these types, or to those of a plan, is a new version of it.
import type { DTypeName } from "@weft/dtype";
import type { Formula, SizeFormula } from "@weft/runtime/internal";
import type { CompiledKernel, CompiledPlan, CompiledStep } from "../executor/plan.js";

/** What a file begins with. */
export const MAGIC = "weftprog";
export const VERSION = 1;

/** The positions of the header's little-endian uint32, counted in such words. The checksum covers all that follows it. */
export const VERSION_WORD = 2;
export const CHECKSUM_WORD = 3;
export const FILE_LENGTH_WORD = 4;
/** The manifest is JSON, at the end of the file. These give where it begins, and its length. */
export const MANIFEST_WORD = 5;
export const HEADER_BYTES = 64;

/** A part of the file, in bytes. It begins at a multiple of 8. */
export type Section = readonly [offset: number, length: number];

/** A number, or a formula of the dynamic sizes. A condition is one that gives 0 or 1. */
export type StoredSize =
  number | { readonly text: string; readonly formulas: readonly Formula[]; readonly formula: SizeFormula };

/** An input or an output. An input that is a plain number has that number as its one size. */
export interface StoredValue {
  readonly name: string;
  readonly dtype: DTypeName | "number";
  readonly shape: readonly StoredSize[];
}

/** A dynamic size. The size that an input has along an axis is `offset + factor * it`, given the Dims before it. */
export interface StoredDim {
  readonly name: string;
  readonly min: number;
  readonly max: number;
  readonly input: number;
  readonly axis: number;
  readonly offset: StoredSize;
  readonly factor: StoredSize;
}

/** Elements that are known ahead of any run. Without `data`, they are zeros. */
export interface StoredArray {
  readonly dtype: DTypeName;
  readonly length: number;
  readonly data?: Section;
}

/** A tensor that lasts from one run to the next, with its first value. */
export interface StoredState extends StoredArray {
  readonly name: string;
  readonly shape: readonly number[];
  /** Set for a random generator that was not seeded. Its first two words are drawn when the program is loaded. */
  readonly isUnseeded?: boolean;
}

/** An error to throw. If it `shows` a type, the offending element is added to the message as that type. */
export interface StoredError {
  readonly type: string;
  readonly message: string;
  readonly shows?: DTypeName;
}

/** A step whose kernel is a position in its build's list. A number that JSON cannot hold is text in an object. */
export interface StoredStep extends Omit<CompiledStep, "kernel" | "variables"> {
  readonly kernel: number;
  readonly variables: Readonly<Record<string, string | number | { readonly bigint?: string; readonly float?: string }>>;
}

export interface StoredPlan extends Omit<CompiledPlan, "packs" | "steps"> {
  readonly packs: readonly { readonly inputs: readonly number[]; readonly plan: StoredPlan }[];
  readonly steps: readonly StoredStep[];
}

/**
 * The program for some of its sizes. A place numbers the program's inputs, then its state, then the build's constants,
 * and then the plan's outputs. `Plan` is as it is stored, or as it runs.
 */
export interface Variant<Plan = StoredPlan> {
  /** The conditions under which this variant is the one to run. */
  readonly when: readonly StoredSize[];
  /** The conditions without which the function refuses the sizes. */
  readonly requires: readonly (StoredError & { readonly condition: StoredSize })[];
  readonly plan: Plan;
  /** The place of each of the plan's inputs. */
  readonly inputs: readonly number[];
  readonly results: readonly { readonly place: number; readonly shape: readonly StoredSize[] }[];
  /** Each is a position in the state, and the output that takes its place. No two have the same output. */
  readonly updates: readonly (readonly [state: number, place: number])[];
  /** A check has failed if the first element at its place is not 0. */
  readonly checks: readonly (StoredError & { readonly place: number })[];
}

/** The program for one target. */
export interface Build {
  /** A Wasm kernel has no code here: its function has the same position in the build's module. */
  readonly kernels: readonly CompiledKernel[];
  readonly constants: readonly StoredArray[];
  readonly variants: readonly Variant[];
}

/** Where a build is. */
export interface BuildEntry {
  readonly target: "wasm" | "webgpu";
  /** The `Build`, as JSON. */
  readonly build: Section;
  /** For Wasm, the module with all the kernels, and a name that no other module exports. */
  readonly wasm?: { readonly module: Section; readonly label: string; readonly relaxedSimd: boolean };
}

/** What a file holds. */
export interface Manifest {
  readonly inputs: readonly StoredValue[];
  readonly dims: readonly StoredDim[];
  readonly outputs: readonly StoredValue[];
  readonly state: readonly StoredState[];
  /** Those for one target are in the order in which they are to be tried. */
  readonly builds: readonly BuildEntry[];
}
