// A plan as a host function.
import { type DType, dtypes, type Scalar } from "@weft/dtype";
import { execAlu } from "@weft/uop";
import type { Launch } from "../backend.js";
import { CompileError } from "../errors.js";
import type { LaunchPlan } from "../launch-plan.js";
import type { Program, SparseProduct } from "../program.js";
import { Builder, indented, listed, type Typed, type Value } from "./builder.js";
import type { Launched } from "./kernel.js";
import { paddedBytes } from "./memory.js";
import { CLOSE_LIBRARY, OPEN_LIBRARY, resultOf, SPARSE_RUNTIME, writeSparseProduct } from "./sparse.js";
import { Stream } from "./stream.js";
import { memrefOf, storedAs, typeOf } from "./types.js";

const MAX_WORKGROUPS = 2 ** 31 - 1;

/** MLIR's runtime can set only elements of 16 and 32 bits. */
const canSet = ({ bits }: DType): boolean => bits === 16 || bits === 32;

type Kernels = (program: Program) => Launched;

class HostWriter {
  readonly #b = new Builder();
  /** The device memory of each buffer that has any. */
  readonly #memory = new Map<number, Typed>();
  readonly #stream = new Stream(this.#b);

  constructor(
    private readonly plan: LaunchPlan,
    private readonly kernels: Kernels,
  ) {}

  write(): string[] {
    const [b, { buffers, inputs, outputs, launches }] = [this.#b, this.plan];
    const parameter = (stem: string) => (slot: number, i: number) => ({
      slot,
      name: b.fresh(`${stem}${i}`),
      type: memrefOf(buffers[slot].dtype, buffers[slot].length),
    });
    const [given, wanted] = [inputs.map(parameter("input")), outputs.map(parameter("output"))];
    const hasElements = ({ slot }: { slot: number }): boolean => buffers[slot].length > 0;
    const isSparse = launches.some(({ kernel }) => kernel.sparseProduct);

    if (isSparse) b.line(OPEN_LIBRARY);
    for (const input of given.filter(hasElements)) this.#copy(this.#buffer(input.slot), input);
    for (const launch of launches) {
      const [slot] = launch.buffers;
      if (launch.kernel.sparseProduct) this.#sparseProduct(launch.kernel.sparseProduct, launch);
      else if (launch.fills !== undefined && canSet(buffers[slot].dtype)) this.#fill(slot, launch.fills);
      else this.#launch(launch);
    }
    for (const output of wanted.filter(hasElements)) this.#copy(output, this.#buffer(output.slot));
    for (const { name, type } of this.#memory.values()) this.#stream.run("dealloc", `${name} : ${type}`);
    this.#stream.finish();
    if (isSparse) b.line(CLOSE_LIBRARY);

    const parameters = [...given, ...wanted].map(({ name, type }) => `${name}: ${type}`).join(", ");
    const header = `func.func @run(${parameters}) attributes {llvm.emit_c_interface} {`;
    return [...(isSparse ? SPARSE_RUNTIME : []), header, ...indented([...b.lines, "return"]), "}"];
  }

  #copy(to: Typed, from: Typed): void {
    this.#stream.run("memcpy", `${listed([to, from])} : ${to.type}, ${from.type}`);
  }

  #allocate(stem: string, type: string): Typed {
    return { name: this.#stream.make("alloc", `() : ${type}`, stem), type };
  }

  #buffer(slot: number): Typed {
    const known = this.#memory.get(slot);
    if (known) return known;
    const { dtype, length } = this.plan.buffers[slot];
    const memory = this.#allocate(`buffer${slot}`, memrefOf(dtype, length || 1));
    this.#memory.set(slot, memory);
    return memory;
  }

  #fill(slot: number, value: Scalar): void {
    const { dtype } = this.plan.buffers[slot];
    const [memory, stored] = [this.#buffer(slot), storedAs(dtype)];
    const element = this.#b.constant(stored, stored === dtype ? value : execAlu("BITCAST", stored, [value], dtype));
    this.#set(memory, element);
  }

  #set(memory: Typed, element: Value): void {
    this.#stream.run("memset", `${listed([memory, element])} : ${memory.type}, ${typeOf(element.dtype)}`);
  }

  /** Sets a buffer of 64-bit elements to 0, by copying bytes that were cleared as words. */
  #clearWide(slot: number): void {
    const [b, memory, { length }] = [this.#b, this.#buffer(slot), this.plan.buffers[slot]];
    const bytes = this.#allocate("zeros", memrefOf(dtypes.int8, 8 * length));
    const view = (type: string): Typed =>
      b.typed(type, `memref.view ${bytes.name}[${b.constant(dtypes.index, 0).name}][] : ${bytes.type} to ${type}`);
    this.#set(view(memrefOf(dtypes.int32, 2 * length)), b.constant(dtypes.int32, 0));
    this.#copy(memory, view(memory.type));
    this.#stream.run("dealloc", `${bytes.name} : ${bytes.type}`);
  }

  #sparseProduct(product: SparseProduct, { kernel, buffers }: Launch<number, Program>): void {
    const slotOf = (name: string): number => buffers[kernel.buffers.findIndex((buffer) => buffer.name === name)];
    const result = slotOf(resultOf(product));
    const { dtype } = this.plan.buffers[result];
    if (canSet(dtype)) this.#fill(result, 0);
    else this.#clearWide(result);
    writeSparseProduct(this.#stream, product, dtype, (name) => this.#buffer(slotOf(name)));
  }

  #launch({ kernel: program, buffers, scalars, locals, grid }: Launch<number, Program>): void {
    const b = this.#b;
    const { symbol, cluster } = this.kernels(program);
    const points = grid.reduce((count, extent) => count * extent, 1);
    const workgroups = Math.ceil(points / cluster) * cluster;
    if (workgroups > MAX_WORKGROUPS) {
      throw new CompileError(`mlirRenderer: ${program.name} has ${points} workgroups, past ${MAX_WORKGROUPS}`);
    }
    const constant = (dtype: DType, value: Scalar): Typed => ({ ...b.constant(dtype, value), type: typeOf(dtype) });
    const alongX = (count: number): string => `(${listed([count, 1, 1].map((n) => constant(dtypes.index, n)))})`;
    const sized = program.locals.flatMap(({ dtype, length }, i) =>
      length === undefined ? { dtype, length: locals[i] } : [],
    );
    const operands = [
      ...buffers.map((slot, i) => {
        const [memory, type] = [this.#buffer(slot), memrefOf(program.buffers[i].dtype, "?")];
        return b.typed(type, `memref.cast ${memory.name} : ${memory.type} to ${type}`);
      }),
      ...program.scalars.map(({ dtype }, i) => constant(dtype, scalars[i])),
      ...program.grid.flatMap(({ extent }, i) => (extent === undefined ? constant(dtypes.index, grid[i]) : [])),
      ...sized.map(({ length }) => constant(dtypes.index, length)),
    ];
    const bytes = sized.reduce((sum, { dtype, length }) => sum + paddedBytes(dtype, length), 0);
    const parts = [
      `@kernels::@${symbol}`,
      cluster > 1 && `clusters in ${alongX(cluster)}`,
      `blocks in ${alongX(workgroups)} threads in ${alongX(program.threads ?? 1)}`,
      sized.length > 0 && `dynamic_shared_memory_size ${constant(dtypes.int32, bytes).name}`,
      operands.length > 0 && `args(${operands.map(({ name, type }) => `${name} : ${type}`).join(", ")})`,
    ];
    this.#stream.run("launch_func", parts.filter(Boolean).join(" "));
  }
}

/** The lines of the function `@run`, which takes a plan's inputs and then its outputs, in host memory. */
export const writeHost = (plan: LaunchPlan, kernels: Kernels): string[] => new HostWriter(plan, kernels).write();
