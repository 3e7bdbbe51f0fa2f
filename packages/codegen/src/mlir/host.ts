// A plan as a host function. Its work is one chain of asynchronous ops, since only those forms lower to LLVM.
import { type DType, dtypes, type Scalar } from "@weft/dtype";
import { execAlu } from "@weft/uop";
import type { Launch } from "../backend.js";
import { CompileError } from "../errors.js";
import type { LaunchPlan } from "../launch-plan.js";
import type { Program } from "../program.js";
import { Builder, indented, listed, type Typed } from "./builder.js";
import type { Launched } from "./kernel.js";
import { paddedBytes } from "./memory.js";
import { memrefOf, storedAs, typeOf } from "./types.js";

const MAX_WORKGROUPS = 2 ** 31 - 1;

type Kernels = (program: Program) => Launched;

class HostWriter {
  readonly #b = new Builder();
  /** The device memory of each buffer that has any. */
  readonly #memory = new Map<number, Typed>();
  #token = "";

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
    const copy = (to: Typed, from: Typed): void =>
      this.#then("memcpy", `${listed([to, from])} : ${to.type}, ${from.type}`);
    const hasElements = ({ slot }: { slot: number }): boolean => buffers[slot].length > 0;

    this.#token = b.typed("", "gpu.wait async", "t").name;
    for (const input of given.filter(hasElements)) copy(this.#buffer(input.slot), input);
    for (const launch of launches) {
      const [slot] = launch.buffers;
      // MLIR's runtime can set only elements of 16 and 32 bits.
      if (launch.fills !== undefined && [16, 32].includes(buffers[slot].dtype.bits)) this.#fill(slot, launch.fills);
      else this.#launch(launch);
    }
    for (const output of wanted.filter(hasElements)) copy(output, this.#buffer(output.slot));
    for (const { name, type } of this.#memory.values()) this.#then("dealloc", `${name} : ${type}`);
    b.line(`gpu.wait [${this.#token}]`);

    const parameters = [...given, ...wanted].map(({ name, type }) => `${name}: ${type}`).join(", ");
    const header = `func.func @run(${parameters}) attributes {llvm.emit_c_interface} {`;
    return [header, ...indented([...b.lines, "return"]), "}"];
  }

  /** Writes an op that waits for the one before it. */
  #then(op: string, operands: string, result?: string): void {
    const token = this.#b.fresh("t");
    this.#b.line(`${result ? `${result}, ` : ""}${token} = gpu.${op} async [${this.#token}] ${operands}`);
    this.#token = token;
  }

  #buffer(slot: number): Typed {
    const known = this.#memory.get(slot);
    if (known) return known;
    const { dtype, length } = this.plan.buffers[slot];
    const memory = { name: this.#b.fresh(`buffer${slot}`), type: memrefOf(dtype, length || 1) };
    this.#then("alloc", `() : ${memory.type}`, memory.name);
    this.#memory.set(slot, memory);
    return memory;
  }

  #fill(slot: number, value: Scalar): void {
    const { dtype } = this.plan.buffers[slot];
    const [memory, stored] = [this.#buffer(slot), storedAs(dtype)];
    const element = this.#b.constant(stored, stored === dtype ? value : execAlu("BITCAST", stored, [value], dtype));
    this.#then("memset", `${listed([memory, element])} : ${memory.type}, ${typeOf(stored)}`);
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
    this.#then("launch_func", parts.filter(Boolean).join(" "));
  }
}

/** The lines of the function `@run`, which takes a plan's inputs and then its outputs, in host memory. */
export const writeHost = (plan: LaunchPlan, kernels: Kernels): string[] => new HostWriter(plan, kernels).write();
