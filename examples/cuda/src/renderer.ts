// CUDA C, by extending the C printer. A grid point is a block, a subgroup is a warp, and a local is shared memory.
import { type Code, call, type Expression, prefix, type Renderer, type Statement, type Target } from "@weft/codegen";
import { type CCode, CPrinter, cRenderer } from "@weft/codegen/c";
import { type DType, dtypes, type Scalar } from "@weft/dtype";
import type { UOp } from "@weft/uop";

const { bool, int32, int64, uint32, uint64, float32, float64 } = dtypes;
const c = cRenderer().target;

const target: Target = {
  dtypes: c.dtypes,
  ops: [...c.ops.filter((op) => op !== "DOT_I16"), "EXP", "LOG", "SIN", "COS", "TANH", "ERF", "POW"],
  workgroups: {
    maxThreads: 1024,
    floatAtomics: true,
    subgroups: { minSize: 32, maxSize: 32, dtypes: [int32, int64, uint32, uint64, float32, float64], numbered: true },
  },
  // A kernel's parameters may take 4 KiB, and its static shared memory 48 KiB.
  maxBuffers: 256,
  maxLocalBytes: 48 * 1024,
  writes: "anywhere",
  whileLoops: true,
};

// biome-ignore format: a table
const IDS: Readonly<Record<string, string>> = {
  thread: "threadIdx.x", workgroup: "blockIdx.x", workgroups: "gridDim.x",
  lane: "(threadIdx.x % 32)", lanes: "32", subgroup: "(threadIdx.x / 32)", subgroups: "((blockDim.x + 31) / 32)",
};
// biome-ignore format: a table
const ATOMICS = {
  add: "Add", min: "Min", max: "Max", and: "And", or: "Or", xor: "Xor", exchange: "Exch", "compare-exchange": "CAS",
};
const REDUCERS = { sum: "ADD", prod: "MUL", max: "MAX", min: "MIN" } as const;

class CudaPrinter extends CPrinter {
  protected override readonly qualifiers = "static __device__ __forceinline__";

  protected override type(dtype: DType): string {
    return dtype === bool ? "bool" : super.type(dtype);
  }

  // The underscore keeps it apart from C++'s keywords, and from all that nvcc's headers define.
  protected override name(name: string): string {
    return super.name(`${name}_`);
  }

  protected override library(name: string, ...operands: readonly Code[]): Code {
    return call(name, ...operands);
  }

  protected override constant(dtype: DType, value: Scalar): Code {
    if (Number.isFinite(Number(value))) return super.constant(dtype, value);
    const text = Number.isNaN(value) ? "NAN" : value > 0 ? "INFINITY" : "-INFINITY";
    return prefix(`(${this.type(dtype)})`, { text });
  }

  protected override node(expression: Expression, sources: readonly Code[]): Code {
    const node = expression.cases;
    const { dtype } = node;
    if (node.op === "ID") return prefix("(int)", { text: IDS[node.arg] });
    if (node.op === "SUBGROUP_REDUCE") return call(this.#reducer(node), this.#lanes(), ...sources);
    if (node.op === "SHUFFLE") {
      return call(node.arg === "index" ? "__shfl_sync" : `__shfl_${node.arg}_sync`, this.#lanes(), ...sources);
    }
    if (node.op === "MUL_ADD" && dtype.kind === "float") return call(dtype === float32 ? "fmaf" : "fma", ...sources);
    if (node.op !== "ATOMIC") return super.node(expression, sources);
    const [memory, index, ...operands] = sources;
    const place = `&${memory.text}[${index.text}]`;
    if (node.arg !== "load") return call(`atomic${ATOMICS[node.arg]}`, { text: place }, ...operands);
    return this.operation("BITCAST", dtype, [{ text: `atomicOr((unsigned *)${place}, 0u)` }], uint32);
  }

  protected override statement(statement: Statement): string[] {
    return statement.kind === "barrier" ? ["__syncthreads();"] : super.statement(statement);
  }

  /** The mask of the lanes that have a thread. Only a block's last warp may lack some. */
  #lanes(): Code {
    const { threads = 1 } = this.program;
    const rest = threads % 32;
    return { text: rest ? `threadIdx.x < ${threads - rest} ? ~0u : ${2 ** rest - 1}u` : "~0u" };
  }

  /** A function that folds a warp's values into its first lane, and hands the result to all. */
  #reducer({ arg, dtype }: UOp<"SUBGROUP_REDUCE">): string {
    const type = this.type(dtype);
    const combined = this.operation(REDUCERS[arg], dtype, [{ text: "a" }, { text: "b" }]);
    return this.inline(`warp_${arg}_${dtype}`, type, `unsigned lanes, ${type} a`, () => [
      "for (int step = 16; step > 0; step /= 2) {",
      `  const ${type} b = __shfl_down_sync(lanes, a, step);`,
      `  if ((int)(threadIdx.x % 32) + step < __popc(lanes)) a = ${combined.text};`,
      "}",
      "return __shfl_sync(lanes, a, 0);",
    ]);
  }

  protected override print(): string {
    const { buffers, scalars, locals, grid, body, threads = 1 } = this.program;
    const extents = grid.map(({ name, extent }) => (extent ? String(extent) : this.ownName(`${name}_extent`)));
    const parameters = [
      ...buffers.map(({ name, dtype, written }) =>
        written
          ? `${this.type(dtype)} *${this.name(name)}`
          : `const ${this.type(dtype)} *__restrict__ ${this.name(name)}`,
      ),
      ...scalars.map(({ name, dtype }) => `${this.type(dtype)} ${this.name(name)}`),
      ...grid.flatMap(({ extent }, axis) => (extent ? [] : `int ${extents[axis]}`)),
    ];
    const lines = [
      `extern "C" __global__ void __launch_bounds__(${threads}) ${this.entryPoint}(${parameters.join(", ")}) {`,
      ...locals.map(
        ({ name, dtype, length }) => `  __shared__ ${this.type(dtype)} ${this.name(name)}[${length || 1}];`,
      ),
      ...grid.map(({ name, dtype }, axis) => {
        const quotient = ["blockIdx.x", ...extents.slice(axis + 1)].join(" / ");
        return `  ${this.declaration(this.name(name), dtype, false)} = ${quotient} % ${extents[axis]};`;
      }),
      ...this.block(body),
      "}",
    ];
    return `${["// Compile with nvcc --fmad=false.", ...this.helpers, lines.join("\n")].join("\n\n")}\n`;
  }
}

/**
 * Writes a program as one kernel. Launch it with a block for each grid point, along x, of `program.threads` threads.
 * It takes the buffers, the scalars, and an int for each grid axis that has no fixed extent.
 */
export const renderer: Renderer<CCode> = { name: "cuda", target, render: CudaPrinter.render };
