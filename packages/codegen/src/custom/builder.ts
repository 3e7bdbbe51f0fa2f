// What a custom kernel's definition is given, to say what each of its threads does.
import { type DType, DTypeError, type DTypeName, dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import type { Target } from "../backend.js";
import type { MatrixType, SparseProduct } from "../program.js";
import type { Declarations } from "./declarations.js";
import { slice } from "./lanes.js";
import { printLine } from "./log.js";
import { KernelMatrix } from "./matrix.js";
import { assertWidth, type KernelBuffer } from "./memory.js";
import { type SparseOperands, sparseProductOf } from "./sparse-product.js";
import type { Tracer } from "./tracer.js";
import {
  assertLanes,
  elementType,
  fromLanes,
  type KernelOperand,
  KernelValue,
  KernelVariable,
  lanesOf,
  scalarOf,
  typeAmong,
} from "./value.js";

type Int = KernelValue<"int32">;
type Bound = Int | number;
type Reducer = "sum" | "prod" | "max" | "min";

const PARALLEL_THREADS = 64;

/** Records a kernel. JavaScript's own loops and conditions run once, while it is defined, and so unroll and choose. */
export class KernelBuilder {
  /** What the device has, for a kernel that is written differently for each. */
  readonly target: Target;
  readonly #tracer: Tracer;
  readonly #declared: Declarations;

  /** @internal */
  constructor(tracer: Tracer, declared: Declarations) {
    [this.target, this.#tracer, this.#declared] = [tracer.target, tracer, declared];
  }

  /**
   * A new tensor for the kernel to write. An element that it does not write holds `fill`, by default 0. An `atomic` output
   * is int32, uint32 or float32.
   */
  output<T extends DTypeName>(
    shape: readonly number[],
    dtype: T | DType,
    options: { readonly fill?: number | bigint | boolean; readonly atomic?: boolean } = {},
  ): KernelBuffer<T> {
    const { atomic, fill = atomic ? 0 : undefined } = options;
    return this.#declared.memory({ role: "output", dtype: elementType(this.#tracer, dtype), shape, atomic, fill });
  }

  /**
   * Memory that the threads of a workgroup share, with anything in it at first. Given a length that is made of
   * parameters, it is sized at launch.
   */
  shared<T extends DTypeName>(
    shape: readonly number[] | Int,
    dtype: T | DType,
    { atomic }: { readonly atomic?: boolean } = {},
  ): KernelBuffer<T> {
    const tracer = this.#tracer;
    tracer.needs("shared memory");
    const memory = { role: "shared", dtype: elementType(tracer, dtype), atomic } as const;
    if (!(shape instanceof KernelValue)) return this.#declared.memory({ ...memory, shape, isFixed: true });
    const { min, max } = tracer.ranges.of(scalarOf(tracer, shape, dtypes.int32, "shared"));
    if (min !== max) tracer.fail("the length of shared memory must follow from parameters and constants alone");
    const { workgroups } = tracer.target;
    return this.#declared.memory({ ...memory, shape: [min], isFixed: workgroups && !workgroups.launchSizedLocals });
  }

  /** A number that is passed at launch, so that another call with another value can use the same compiled kernel. */
  parameter<T extends "int32" | "uint32" | "float32">(value: number, dtype: T): KernelValue<T> {
    const tracer = this.#tracer;
    const type = elementType(tracer, dtype);
    if (type.bits !== 32) tracer.fail(`a parameter is int32, uint32 or float32, not ${type}`, DTypeError);
    if (typeof value !== "number") tracer.fail("a parameter is given a JavaScript number", TypeError);
    scalarOf(tracer, value, type, "a parameter");
    return fromLanes(tracer, type, [this.#declared.parameter(type, value)]);
  }

  /**
   * Launches a workgroup of `threads` threads for each point of a grid, in any order, and gives the running one's
   * coordinates. `threads` is a count, or a shape of up to three dimensions, in which `threadCoordinates` places each
   * thread. `work` is about how many instructions all of them run, for loops whose bounds weft cannot know.
   * `cluster`, from 1 to 8, asks that so many consecutive workgroups be scheduled together, on a target that can.
   */
  grid(
    extents: readonly number[],
    options: { readonly threads?: number | readonly number[]; readonly work?: number; readonly cluster?: number } = {},
  ): Int[] {
    return this.#declared.setGrid(extents, options).map((axis) => this.#int(axis));
  }

  /** In place of `grid`, for threads that share nothing: runs `body` for each number below `count`, in any order. */
  parallel(count: number, body: (index: Int) => void, { work }: { readonly work?: number } = {}): void {
    const threads = Math.min(PARALLEL_THREADS, this.target.workgroups?.maxThreads ?? 1);
    this.#declared.checkSizes("parallel", [count]);
    this.grid([Math.ceil(count / threads)], { threads, work });
    if (threads === 1) body(this.global);
    else this.if(this.global.lt(this.parameter(count, "int32")), () => body(this.global));
  }

  /** The running thread's number in its workgroup. */
  get thread(): Int {
    return this.#int(this.#declared.id("thread"));
  }

  /** Its coordinate along each dimension of the grid's `threads`. The last is the fastest in `thread`. */
  get threadCoordinates(): Int[] {
    return this.#declared.grid.threadCoordinates.map((node) => this.#int(node));
  }

  /** How many threads a workgroup has. */
  get threads(): number {
    return this.#declared.grid.threads;
  }

  /** The workgroup's number in the grid, with the last axis fastest. */
  get workgroup(): Int {
    return this.#int(this.#declared.grid.point);
  }

  /** How many workgroups there are. */
  get workgroups(): Int {
    return this.#int(this.#declared.grid.points);
  }

  /** `workgroup * threads + thread`. */
  get global(): Int {
    return this.workgroup.mul(this.threads).add(this.thread);
  }

  /** The thread's number in its subgroup. A subgroup is a run of threads: `thread` is `subgroup * lanes + lane`. */
  get lane(): Int {
    return this.#int(this.#declared.id("lane"));
  }

  /** The size of a subgroup: a power of two up to 128 that the device picks. The last subgroup may be short. */
  get lanes(): Int {
    return this.#int(this.#declared.id("lanes"));
  }

  /** The subgroup's number in its workgroup. */
  get subgroup(): Int {
    return this.#int(this.#declared.id("subgroup"));
  }

  /** How many subgroups a workgroup has. */
  get subgroups(): Int {
    return this.lanes.add(this.threads - 1).idiv(this.lanes);
  }

  /** A constant of a type. */
  constant<T extends DTypeName>(value: number | bigint | boolean, dtype: T | DType): KernelValue<T> {
    return this.vector([value], dtype);
  }

  /** A vector of scalars. It may have any number of lanes; a multiple of `target.vectors.lanes` is quickest. */
  vector<T extends DTypeName = "float32">(lanes: readonly KernelOperand<T>[], dtype?: T | DType): KernelValue<T> {
    const tracer = this.#tracer;
    assertWidth(tracer, lanes.length);
    const type = elementType(tracer, dtype ?? typeAmong(lanes));
    const scalars = lanes.map((lane) => scalarOf(tracer, lane, type, "vector"));
    return fromLanes(tracer, type, scalars);
  }

  /** A value of the thread's own that can change, visible to the end of its block. A plain number makes float32. */
  variable<T extends DTypeName = "float32">(
    initial: KernelOperand<T>,
    options: { readonly dtype?: T | DType; readonly lanes?: number } = {},
  ): KernelVariable<T> {
    const tracer = this.#tracer;
    const dtype = elementType(tracer, options.dtype ?? typeAmong([initial]));
    const given = lanesOf(tracer, initial, dtype, "variable");
    const { lanes = given.length } = options;
    assertWidth(tracer, lanes);
    assertLanes(tracer, given, lanes, "variable");
    return new KernelVariable(tracer, dtype, slice(given, 0, lanes));
  }

  /** Runs `then` where a condition holds, and else `otherwise`. */
  if(condition: KernelOperand<"bool">, then: () => void, otherwise?: () => void): void {
    const tracer = this.#tracer;
    const holds = scalarOf(tracer, condition, dtypes.bool, "if");
    tracer.if(holds, then);
    if (otherwise) tracer.if(fromLanes(tracer, dtypes.bool, [holds]).not().read()[0], otherwise);
  }

  /** Runs `body` for each int32 from `start`, or 0, up to but without `end`. The bounds are read once. */
  for(end: Bound, body: (index: Int) => void): void;
  for(start: Bound, end: Bound, body: (index: Int) => void): void;
  for(start: Bound, end: Bound, step: Bound, body: (index: Int) => void): void;
  for(...given: (Bound | ((index: Int) => void))[]): void {
    const tracer: Tracer = this.#tracer;
    const [body, limits] = [given.at(-1), given.filter((each) => typeof each !== "function")];
    if (typeof body !== "function" || limits.length === 0) tracer.fail("for takes bounds, and then a function");
    const [start, end, step] = [...(limits.length === 1 ? [0] : []), ...limits, 1].map((each) =>
      this.#int(scalarOf(tracer, each, dtypes.int32, "for")),
    );
    const [from, to, by] = [start, end, step].map((each) => tracer.ranges.of(each.read()[0]));
    if (by.max < 1) tracer.fail(`the step of a loop must be positive, but is ${by.max}`, RangeError);
    const stride = by.min < 1 ? step.maximum(1) : step;
    // If the distance wraps, there is at most one turn. So the index is always within its bounds.
    const turns = end.sub(start).sub(1).idiv(stride).add(1);
    const isPlain = step.read()[0].value === 1 && start.read()[0].value === 0;
    const count = isPlain ? end : start.lt(end).where(step.read()[0].value === 1 ? end.sub(start) : turns, 0);
    tracer.for(count.read()[0], (turn) => {
      const index = start.add(this.#int(turn).mul(stride));
      tracer.ranges.assume(index.read()[0], from.min, to.max - 1);
      body(index);
    });
  }

  /**
   * Runs `body` for as long as `condition` gives true. Both record their statements once, and the kernel runs those of
   * `condition` before each iteration.
   */
  while(condition: () => KernelOperand<"bool">, body: () => void): void {
    const tracer = this.#tracer;
    if (typeof condition !== "function" || typeof body !== "function") {
      tracer.fail("while takes two functions, as in `k.while(() => i.lt(n), () => i.set(i.add(1)))`", TypeError);
    }
    tracer.while(() => scalarOf(tracer, condition(), dtypes.bool, "while"), body);
  }

  /** Leaves the innermost `k.for` or `k.while`. */
  break(): void {
    this.#tracer.break();
  }

  /** Waits for all threads of the workgroup, which then see each other's writes. All of them must reach it. */
  barrier(): void {
    this.#tracer.needs("a barrier");
    this.#tracer.write({ kind: "barrier" });
  }

  /**
   * The value that another lane of the subgroup has: `lane ^ n`, `lane - n` ("up"), `lane + n` ("down") or `n` ("index").
   * Only for "index" may `n` differ between threads. A lane that does not exist gives anything.
   */
  shuffle<T extends DTypeName>(mode: "xor" | "up" | "down" | "index", value: KernelValue<T>, n: Bound): KernelValue<T> {
    const tracer = this.#tracer;
    if (!/^(xor|up|down|index)$/.test(mode)) tracer.fail(`a shuffle is xor, up, down or index, not ${mode}`, TypeError);
    const distance = scalarOf(tracer, n, dtypes.int32, "shuffle");
    if (distance.is("CONST") && (distance.arg < 0 || distance.arg > 127)) {
      tracer.fail(`a shuffle takes a number from 0 to 127, not ${distance.arg}`, RangeError);
    }
    this.#declared.useSubgroups();
    return this.#collective(value, (lane) => UOp.of("SHUFFLE", lane.dtype, [lane, tracer.place(distance)], mode));
  }

  /** The sum, product, greatest or least of a value over the subgroup, in each of its threads. */
  subgroupReduce<T extends DTypeName>(reducer: Reducer, value: KernelValue<T>): KernelValue<T> {
    this.#declared.useSubgroups();
    return this.#reduce("SUBGROUP_REDUCE", reducer, value);
  }

  /** The same over the whole workgroup. */
  workgroupReduce<T extends DTypeName>(reducer: Reducer, value: KernelValue<T>): KernelValue<T> {
    this.#tracer.needs("a reduction across threads");
    return this.#reduce("WORKGROUP_REDUCE", reducer, value);
  }

  /** A matrix for each subgroup, whose role is its place in `result += left * right`. */
  matrix<T extends DTypeName>(
    role: MatrixType["role"],
    shape: readonly [number, number],
    dtype: T | DType,
  ): KernelMatrix<T> {
    this.#declared.useSubgroups();
    const [rows, columns] = shape;
    return new KernelMatrix(this.#tracer, { role, rows, columns, dtype: elementType(this.#tracer, dtype) });
  }

  /**
   * Prints a line. `%d`, `%u` and `%x` take integers and bools of up to 32 bits, and `%f`, `%e` and `%g` floats, which are
   * shown as float32. A width and a precision are as in C. The lines appear by the time that an output has been read.
   */
  printf(format: string, ...operands: KernelOperand[]): void {
    printLine(this, this.#tracer, this.#declared, format, operands);
  }

  /**
   * Makes a WGSL module the whole kernel, on a device whose `target.language` is "wgsl". In group 0, binding 0 is a
   * uniform of a zero word, the parameters and the grid's extents; then come the inputs, and then the outputs.
   */
  wgsl(source: string, { entryPoint = "main" }: { readonly entryPoint?: string } = {}): void {
    const tracer = this.#tracer;
    if (this.target.language !== "wgsl") tracer.fail("it is written in WGSL, which runs only on a WebGPU device");
    if (typeof source !== "string" || typeof entryPoint !== "string") tracer.fail("wgsl takes text", TypeError);
    if (this.#declared.code) tracer.fail("it has two WGSL modules");
    this.#declared.code = { source, entryPoint };
  }

  /**
   * Says that the kernel computes this product and nothing else, and tells whether the target may call a library in
   * its place. The kernel needs its statements either way. A library does not check the pointers and indices.
   */
  sparseProduct(kind: SparseProduct["kind"], operands: SparseOperands): boolean {
    this.#declared.sparseProduct = sparseProductOf(this.#tracer, kind, operands);
    return this.#declared.sparseProduct !== undefined;
  }

  #int(node: UOp): Int {
    return fromLanes(this.#tracer, dtypes.int32, [node]);
  }

  #collective<T extends DTypeName>(value: KernelValue, exchange: (lane: UOp) => UOp): KernelValue<T> {
    const tracer = this.#tracer;
    const dtype = typeAmong([value]);
    const lanes = lanesOf(tracer, value, dtype, "a collective").map((lane) =>
      tracer.declare(exchange(tracer.place(lane))),
    );
    return fromLanes(tracer, dtype, lanes);
  }

  #reduce<T extends DTypeName>(
    op: "SUBGROUP_REDUCE" | "WORKGROUP_REDUCE",
    reducer: Reducer,
    value: KernelValue<T>,
  ): KernelValue<T> {
    if (!/^(sum|prod|max|min)$/.test(reducer)) {
      this.#tracer.fail(`a reduction is sum, prod, max or min, not ${reducer}`, TypeError);
    }
    const dtype = typeAmong([value]);
    const wide = dtype.kind === "float" && dtype.bits === 16 ? value.cast("float32") : value;
    return this.#collective(wide, (lane) => UOp.of(op, lane.dtype, [lane], reducer)).cast<T>(dtype);
  }
}
