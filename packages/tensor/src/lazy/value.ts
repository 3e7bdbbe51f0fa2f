// What a tensor holds at one moment. A value is a node of the tensor graph until it is computed; then it swaps its
// sources for storage. Immutable nodes could not let go of their history like that, so values become UOps only when
// a plan is made.

import type { Device } from "@weft/codegen";
import type { DType, HostArray } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { isView, type Operation, shapeOf } from "@weft/uop/internal";
import type { Storage } from "../device/storage.js";
import type { Dim, Sizes } from "../dim/dim.js";
import { areFixed, graphShape, isDynamic, mostElementsOf, shapeFromGraph, sizesIn } from "../dim/shape.js";
import type { Iterate } from "./iterate.js";
import type { Notice } from "./report.js";

/** How a value comes about. */
export type Origin =
  | Operation
  /** A dynamic size, as an element. It has no sources and no dimensions. */
  | { readonly op: "SIZE"; readonly arg: Dim }
  /** A loop. Like a call, it has no value of its own: each result is an OUTPUT. */
  | { readonly op: "ITERATE"; readonly arg: Iterate }
  /**
   * Its first source, unless the first element of its second, the report, is not 0: then reading it fails with this
   * message. A function in the message's place is handed the report, before anything can be read, and gives the error
   * if there is one. A report that `isLog` only carries what a kernel printed, and means no failure.
   */
  | {
      readonly op: "CHECK";
      readonly arg: string | ((report: HostArray) => Error | undefined);
      readonly isLog?: boolean;
    }
  /** Its first source, which also fails if any of the others does. Their elements are not needed. */
  | { readonly op: "DEPEND"; readonly arg: undefined }
  /** Its first source, but its second if its third fails. It fails itself only if it gives a source that does. */
  | { readonly op: "FALLBACK"; readonly arg: undefined }
  /** It could not be computed, for this reason, and nothing can be from it. */
  | { readonly op: "FAILED"; readonly arg: unknown }
  /** Its source, whatever checks beneath it have failed. */
  | { readonly op: "TRUST"; readonly arg: undefined }
  /** Its source, which is on another device. */
  | { readonly op: "TRANSFER"; readonly arg: undefined };

const NO_OPERATIONS: ReadonlySet<Origin["op"]> = /* @__PURE__ */ new Set([
  "SIZE",
  "ITERATE",
  "CHECK",
  "DEPEND",
  "FALLBACK",
  "FAILED",
  "TRUST",
  "TRANSFER",
]);

/** Whether an origin is a node of the tensor graph. The others have the shape of their first source, if any. */
export const isOperation = (origin: Origin): origin is Operation => !NO_OPERATIONS.has(origin.op);

/** A value that is still to be computed by the given operation. */
export type Lazy<O extends Origin["op"]> = Value & { readonly origin: Extract<Origin, { op: O }> };

const NO_SOURCES: readonly Value[] = [];

/** Whether an origin has a dynamic size that its result's shape may not show. */
function hasDynamicArgument({ op, arg }: Origin): boolean {
  if (op === "SHRINK") return !areFixed(arg.starts);
  if (op === "PAD") return !areFixed(arg.before) || !areFixed(arg.after);
  if (op === "ITERATE") {
    return arg.body.lines.some(({ origin, shape }) => isDynamic(shape) || (!!origin && hasDynamicArgument(origin)));
  }
  return op === "SIZE" || (op === "COMPOSITE" && Object.values(arg).some((attribute) => attribute instanceof UOp));
}

function shapeFor(origin: Origin, sources: readonly Value[]): readonly number[] {
  if (origin.op === "ITERATE") return [];
  if (!isOperation(origin)) return sources[0]?.shape ?? [];
  const isFixed = sources.every(({ shape, sizes }) => sizes === shape);
  const shape = shapeOf(origin, isFixed ? sources : sources.map(({ sizes }) => ({ shape: graphShape(sizes) })));
  // Most ops keep their first source's shape, which needs no second look.
  return isFixed && shape === sources[0]?.shape ? sources[0].shape : shapeFromGraph(shape);
}

// A pointwise chain on repeated elements that is longer than this is taken to be meant at its full size.
const MAX_INFLATED_RUN = 8;

/** An immutable array of elements on a device, which may not have been computed yet. */
export class Value {
  storage: Storage | undefined;
  /** Its shape, with a Dim for each size that is dynamic. */
  readonly sizes: Sizes;
  /** Whether it depends on an input or a dynamic size of a `jit` trace, so that it can never be computed itself. */
  readonly traced: boolean;
  /** Whether some plan has computed it on the way to something else, without keeping it. */
  seen = false;
  /** The longest path to computed values. It is not lowered when a source is computed, so it may be too high. */
  depth = 0;
  /** The most runs of the device that any such path has waited through. It may be too high, too. */
  age = 0;
  /** How many runs the device had made when the value was built. */
  epoch = 0;
  /** The bytes of the largest array that it is to be computed from. It may be too high, too. */
  bulk = 0;
  /** The op whose result it is, for traces of the compiler. */
  madeBy: string | undefined = undefined;
  /** The least and greatest element of an integer value, where the host knows them. */
  extremes: readonly [number, number] | undefined = undefined;
  /** The OUTPUT values of a call or a loop, or a composite's results. They are computed together, so that it runs once. */
  outputs?: Value[];
  /** The steps that were to change the tensor which holds it, and whose failure a read of it must report. */
  notice: Notice | undefined = undefined;
  readonly #inflatedRun: number;
  #isSuspect: boolean;
  #references = 0;

  private constructor(
    readonly device: Device,
    readonly dtype: DType,
    readonly shape: readonly number[],
    /** Undefined for a value that never was lazy, and for a placeholder. */
    public origin: Origin | undefined,
    /** Empty once it is computed. */
    public sources: readonly Value[],
    storage?: Storage,
  ) {
    this.storage = storage;
    this.sizes = sizesIn(shape);
    this.traced = origin
      ? sources.some(({ traced }) => traced) || this.sizes !== shape || hasDynamicArgument(origin)
      : !storage;
    this.#inflatedRun = this.#countInflated();
    this.#isSuspect = this.#mayFailCheck();
    for (const source of sources) source.retain();
    if (origin?.op === "OUTPUT") sources[0].outputs = [...(sources[0].outputs ?? []), this];
  }

  /** A value still to be computed. */
  static lazy(device: Device, dtype: DType, origin: Origin, sources: readonly Value[]): Value {
    return new Value(device, dtype, shapeFor(origin, sources), origin, sources);
  }

  /** A value that is in memory already. */
  static stored(storage: Storage, shape: readonly number[]): Value {
    const { device, dtype } = storage.allocation;
    return new Value(device, dtype, shape, undefined, NO_SOURCES, storage);
  }

  /** Stands for a value like the given one in a `jit` trace. */
  static placeholder({ device, dtype, shape }: Pick<Value, "device" | "dtype" | "shape">): Value {
    return new Value(device, dtype, shape, undefined, NO_SOURCES);
  }

  /** The value that holds the same elements in the same order: a reshape is never computed. */
  get base(): Value {
    let value: Value = this;
    while (value.origin?.op === "RESHAPE") value = value.sources[0];
    return value;
  }

  /** The bytes of its elements, at most. */
  get bytes(): number {
    return (mostElementsOf(this.sizes) * this.dtype.bits) / 8;
  }

  /** Whether weft may compute and keep it unasked. */
  get worthKeeping(): boolean {
    return !this.traced && this.isWorthStoring;
  }

  /** Views and constants cost nothing to repeat, and the product inside a matmul is far larger than its result. */
  get isWorthStoring(): boolean {
    const { origin } = this;
    if (this.storage || !origin || !isOperation(origin) || isView(origin.op)) return false;
    return this.sources.length > 0 && (this.#inflatedRun === 0 || this.#inflatedRun > MAX_INFLATED_RUN);
  }

  /** Whether it may depend on a check that has failed, or that is still to be read. */
  get isSuspect(): boolean {
    const { base } = this;
    return base.storage ? base.storage.fault !== undefined : base.#isSuspect;
  }

  /** Why it cannot be read, if the host knows that already. */
  get failure(): unknown {
    const { origin, storage } = this.base;
    return origin?.op === "FAILED" ? origin.arg : storage?.fault?.error;
  }

  /** Whether any tensor or value needs it. */
  get isHeld(): boolean {
    return this.#references > 0;
  }

  /** Whether just one tensor or value needs its memory. */
  get isHeldOnce(): boolean {
    return this.#references === 1 && (this.storage !== undefined || !!this.sources[0]?.isHeldOnce);
  }

  /** Whether it is still to be computed, by the given operation. */
  isLazy<O extends Origin["op"]>(op: O): this is Lazy<O> {
    return !this.storage && this.origin?.op === op;
  }

  /** Says that one more tensor or value needs this one. */
  retain(): this {
    this.#references++;
    return this;
  }

  /** Undoes one `retain`. Memory that nothing needs any more is freed; the collector finds what is never released. */
  release(): void {
    const released: Value[] = [this];
    for (let value = released.pop(); value; value = released.pop()) {
      if (--value.#references > 0) continue;
      value.storage?.release();
      for (const source of value.sources) released.push(source);
    }
  }

  /** Takes the computed elements, and lets go of how they came about. */
  fulfil(storage: Storage): void {
    const { sources } = this;
    this.storage = storage;
    this.sources = NO_SOURCES;
    this.outputs = undefined;
    this.depth = 0;
    this.age = 0;
    this.bulk = 0;
    for (const source of sources) source.release();
  }

  /** Comes about in another way from now on, because an update has taken its memory or a step has failed. */
  redefine(origin: Origin, sources: readonly Value[]): void {
    const earlier = this.sources;
    this.storage = undefined;
    this.origin = origin;
    this.sources = sources.map((source) => source.retain());
    this.#isSuspect = this.#mayFailCheck();
    for (const source of earlier) source.release();
  }

  #mayFailCheck(): boolean {
    const { origin, sources } = this;
    // A placeholder may stand for anything, and data from another device may not arrive.
    if (!origin || origin.op === "CHECK" || origin.op === "TRANSFER") return true;
    if (origin.op === "FALLBACK") return sources[1].isSuspect;
    return origin.op !== "TRUST" && sources.some(({ isSuspect }) => isSuspect);
  }

  // How many operations in a row, ending in this one, have had nothing but repeated elements to work on.
  #countInflated(): number {
    if (!this.origin || !isOperation(this.origin)) return 0;
    const { op } = this.origin;
    if (op === "REDUCE" || op === "COMBINE") return 0;
    if (op === "EXPAND" || op === "WINDOW")
      return mostElementsOf(this.sizes) > mostElementsOf(this.sources[0].sizes) ? 1 : 0;
    const runs = this.sources.filter(({ shape }) => shape.length > 0).map((s) => (s.storage ? 0 : s.#inflatedRun));
    const shortest = runs.reduce((a, b) => Math.min(a, b), runs[0] ?? 0);
    return shortest === 0 || isView(op) ? shortest : shortest + 1;
  }
}
