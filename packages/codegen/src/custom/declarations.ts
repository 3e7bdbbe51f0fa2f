// What a definition declares beside its statements: memory, parameters, the grid, and the ids that it reads.
import { type DType, DTypeError, type DTypeName, dtypes } from "@weft/dtype";
import type { UOp } from "@weft/uop";
import { elementsOf, isAtomicOn } from "@weft/uop/internal";
import type { Rendered } from "../backend.js";
import { int } from "../collectives/writer.js";
import type { SparseProduct } from "../program.js";
import type { Log } from "./log.js";
import { KernelBuffer, type Memory } from "./memory.js";
import type { Tracer } from "./tracer.js";
import { fromLanes, type KernelValue, scalarOf } from "./value.js";

/** The workgroups of a launch. */
export interface Grid {
  readonly extents: readonly number[];
  readonly threads: number;
  /** The running thread's place along each dimension of its workgroup. */
  readonly threadCoordinates: readonly UOp[];
  readonly work: number | undefined;
  readonly cluster: number | undefined;
  /** Each extent as the program has it. */
  readonly sizes: readonly UOp[];
  /** The running workgroup's number, and how many there are. */
  readonly point: UOp;
  readonly points: UOp;
}

/** The ids that a kernel's first lines declare. */
export type Id = "thread" | "lane" | "lanes" | "subgroup";

/** The most threads of a workgroup on a target that has none of its own. */
export const MAX_EMULATED_THREADS = 1024;

const MAX_COUNT = 2 ** 31 - 1;
const MAX_DIMENSIONS = 3;
const MAX_CLUSTER = 8;
const MAX_SUBGROUP = 128;
const STEMS = { input: "in", output: "out", shared: "shared" };

/** The name of a grid's axis, and that of the number which is its extent. */
export const axisName = (axis: number): string => `group${axis}`;
export const extentName = (axis: number): string => `groups${axis}`;

/** The declarations of one run of a definition. */
export class Declarations {
  readonly memories: Memory[] = [];
  readonly parameters: string[] = [];
  readonly ids = new Set<Id>();
  log: Log | undefined;
  /** Set for a kernel that is written in the target's own language. */
  code: (Rendered & { readonly entryPoint: string }) | undefined;
  sparseProduct: SparseProduct | undefined;
  #grid: Grid | undefined;

  constructor(private readonly tracer: Tracer) {}

  get grid(): Grid {
    return this.#grid ?? this.tracer.fail("it has no grid yet; call `k.grid` or `k.parallel` first");
  }

  /** Throws unless the sizes are whole numbers with a product that an int32 holds. */
  checkSizes(what: string, sizes: readonly number[]): void {
    if (!Array.isArray(sizes)) this.tracer.fail(`${what} needs an array of sizes`, TypeError);
    const isSize = (size: number): boolean => Number.isInteger(size) && size >= 0 && size <= MAX_COUNT;
    if (sizes.every(isSize) && elementsOf(sizes) <= MAX_COUNT) return;
    const shown = sizes.map((size) => (typeof size === "number" ? size : typeof size)).join(", ");
    this.tracer.fail(
      `${what} needs whole numbers with a product from 0 to ${MAX_COUNT}, but got [${shown}]`,
      RangeError,
    );
  }

  memory<T extends DTypeName>(given: Omit<Memory, "name">, ownName?: string): KernelBuffer<T> {
    const { tracer, memories } = this;
    const { role, dtype, atomic, fill } = given;
    const peers = memories.filter(({ name }) => name.startsWith(STEMS[role])).length;
    const name = ownName ?? STEMS[role] + peers;
    this.checkSizes(`the shape of ${name}`, given.shape);
    if (atomic) tracer.needs("atomics");
    if (atomic && !isAtomicOn("add", dtype)) {
      tracer.fail(`atomic memory is int32, uint32 or float32, but ${name} is ${dtype}`, DTypeError);
    }
    if (role === "output" && peers > 0) tracer.needs("several outputs");
    if (fill !== undefined) {
      if (typeof fill === "object") tracer.fail(`the fill of ${name} must be a constant`, TypeError);
      scalarOf(tracer, fill, dtype, `the fill of ${name}`);
    }
    // Memory is used again, so without this an element that is never written would show another tensor's.
    const isCleared = role === "output" && tracer.guards && tracer.target.writes === "anywhere";
    const memory = {
      ...given,
      name,
      shape: Object.freeze([...given.shape]),
      fill: fill ?? (isCleared ? 0 : undefined),
    };
    memories.push(memory);
    return new KernelBuffer(tracer, memory);
  }

  parameter(dtype: DType, value: number): UOp {
    const name = `parameter${this.parameters.length}`;
    this.parameters.push(name);
    return this.tracer.number(name, dtype, value);
  }

  /** Sets the grid, and gives its axes. */
  setGrid(
    extents: readonly number[],
    options: { threads?: number | readonly number[]; work?: number; cluster?: number },
  ): UOp[] {
    const { tracer } = this;
    tracer.checkOptions("the grid", options, ["threads", "work", "cluster"]);
    const { threads: given = 1, work, cluster } = options;
    if (this.#grid) tracer.fail("it has two grids; a kernel is one launch");
    const shape = this.#workgroupShape(given);
    const threads = elementsOf(shape);
    this.checkSizes("the grid", extents);
    this.checkSizes("the grid with its threads", [...extents, threads]);
    if (work !== undefined && !(work >= 0)) tracer.fail(`the work cannot be ${work}`, RangeError);
    if (cluster !== undefined && !(Number.isInteger(cluster) && cluster >= 1 && cluster <= MAX_CLUSTER)) {
      tracer.fail(`a cluster has from 1 to ${MAX_CLUSTER} workgroups, not ${cluster}`, RangeError);
    }

    // Constants let a store's index be told from the thread's own.
    const isFixed = tracer.target.writes === "own-element";
    const sizes = extents.map((extent, i) =>
      isFixed ? int(extent) : tracer.number(extentName(i), dtypes.int32, extent),
    );
    const axes = extents.map((extent, i) =>
      isFixed && extent === 1 ? int(0) : tracer.given(axisName(i), dtypes.int32, 0, extent - 1),
    );
    const value = (node: UOp): KernelValue<"int32"> => fromLanes(tracer, dtypes.int32, [node]);
    const point = axes.reduce(
      (sum, axis, i) => (i === 0 ? value(axis) : sum.mul(value(sizes[i])).add(value(axis))),
      value(int(0)),
    );
    const points = sizes.reduce((product, size) => product.mul(value(size)), value(int(1)));
    const thread = this.id("thread", threads);
    this.#grid = {
      extents: [...extents],
      threads,
      threadCoordinates: this.#coordinates(thread, shape),
      work,
      cluster,
      sizes,
      point: point.read()[0],
      points: points.read()[0],
    };
    tracer.launched = elementsOf(extents) * threads;
    [tracer.global] = point.mul(threads).add(value(thread)).read();
    return axes;
  }

  id(kind: Id, threads = this.grid.threads): UOp {
    if (kind !== "thread") this.useSubgroups();
    else if (threads === 1) return int(0);
    this.ids.add(kind);
    const max = kind === "lanes" ? MAX_SUBGROUP : Math.min(threads, kind === "lane" ? MAX_SUBGROUP : threads) - 1;
    return this.tracer.given(kind, dtypes.int32, Number(kind === "lanes"), max);
  }

  /** Notes that the kernel depends on which threads make a subgroup. */
  useSubgroups(): void {
    this.tracer.needs("subgroups");
    for (const kind of ["subgroup", "lanes", "lane"] as const) this.ids.add(kind);
  }

  #workgroupShape(given: number | readonly number[]): readonly number[] {
    const { tracer } = this;
    const shape: readonly number[] = Array.isArray(given) ? given : [given];
    if (shape.length < 1 || shape.length > MAX_DIMENSIONS) {
      tracer.fail(`a workgroup has from 1 to ${MAX_DIMENSIONS} dimensions, not ${shape.length}`, RangeError);
    }
    const most = tracer.target.workgroups?.maxThreads ?? MAX_EMULATED_THREADS;
    if (shape.every((size) => Number.isInteger(size) && size >= 1) && elementsOf(shape) <= most) return shape;
    return tracer.fail(
      `a workgroup on this device has from 1 to ${most} threads, not ${shape.join(" by ")}`,
      RangeError,
    );
  }

  // Remainders are written as differences, so that in a row-major index the coordinates add up to `thread` again.
  #coordinates(thread: UOp, shape: readonly number[]): UOp[] {
    const { tracer } = this;
    let rest = fromLanes<"int32">(tracer, dtypes.int32, [thread]);
    return shape.map((size, axis) => {
      if (size === 1) return int(0);
      const stride = elementsOf(shape.slice(axis + 1));
      if (stride === 1) return rest.read()[0];
      const coordinate = rest.idiv(stride);
      rest = rest.add(coordinate.mul(-stride));
      tracer.ranges.assume(rest.read()[0], 0, stride - 1);
      return coordinate.read()[0];
    });
  }
}
