// The MLIR renderer: what it can do, and the modules that it writes.
import { dtypes } from "@weft/dtype";
import type { MatrixConfiguration, Rendered, Renderer, Target } from "../backend.js";
import { CompileError } from "../errors.js";
import type { LaunchPlan } from "../launch-plan.js";
import { standardLowering } from "../lowering.js";
import type { Program } from "../program.js";
import { RENDERED_OPS } from "./arithmetic.js";
import { indented } from "./builder.js";
import { writeHost } from "./host.js";
import { type Launched, writeKernel } from "./kernel.js";
import { dynamicMemory, launchSized } from "./memory.js";

/**
 * A program as the one `gpu.func` of the `gpu.module` named `kernels`.
 * - Its parameters are the buffers, as flat memrefs that begin at multiples of 32 bytes; the scalars; the extent of each
 *   grid axis that has no fixed one; and the length of each local that has no fixed one.
 * - Grid point `p` is block `p` along x. The number of blocks is rounded up to whole clusters.
 * - Locals with no fixed length lie in the dynamic shared memory, each rounded up to 32 bytes.
 */
export interface MlirCode extends Rendered {
  /** The name of the `gpu.func`. */
  readonly entryPoint: string;
  /** How many blocks along x make a cluster. With 1, the launch has no clusters. */
  readonly cluster: number;
}

/** A renderer of programs and of whole plans. */
export interface MlirRenderer extends Renderer<MlirCode> {
  /** A module with the plan's kernels and the host function `@run`, whose parameters are the inputs and the outputs. */
  renderPlan(plan: LaunchPlan): Rendered;
}

/** What a GPU has, and how kernels are launched on it. The defaults suit NVIDIA's. */
export interface MlirRendererOptions {
  /** How many workgroups make a cluster, from 1 to 8, where a program does not say. By default 1, which is none. */
  readonly cluster?: number;
  /** The most threads of a workgroup. By default 1,024. */
  readonly maxThreads?: number;
  /** The most bytes that a program's locals may take. By default 32,768, which leaves room for what MLIR adds. */
  readonly maxLocalBytes?: number;
  /** The lanes of a subgroup: a power of two up to 128, and by default 32. */
  readonly subgroupSize?: number;
  /**
   * Whether to write `gpu.subgroup_id`, `gpu.num_subgroups` and `gpu.subgroup_size`. MLIR 22 cannot lower them for NVIDIA,
   * so by default they are worked out from `gpu.thread_id` and `subgroupSize`.
   */
  readonly subgroupIds?: boolean;
  /** The products of its subgroup matrices, of float16 or float32. By default 16 by 16 by 16, of float16 into either. */
  readonly matrices?: readonly MatrixConfiguration[];
  /**
   * Whether `renderPlan` writes sparse products of floats as `gpu.spmv`, `gpu.spmm` and `gpu.sddmm`, which call cuSPARSE.
   * That library needs matrices in which no place is stored twice. By default they are kernels like any other.
   */
  readonly sparse?: boolean;
}

const MAX_CLUSTER = 8;

function checked(name: string, value: number, least: number, most = 2 ** 31 - 1): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  throw new RangeError(`mlirRenderer: ${name} must be a whole number from ${least} to ${most}, but is ${value}`);
}

function mlirTarget(options: MlirRendererOptions, subgroupSize: number): Target {
  const { int32, uint32, float16, bfloat16, float32 } = dtypes;
  const halves = [float32, float16].map((result) => ({ input: float16, result, rows: 16, columns: 16, depth: 16 }));
  const { maxThreads = 1024, maxLocalBytes = 32768, matrices = halves } = options;
  const unfit = matrices.flatMap(({ input, result }) => [input, result]).filter((t) => t !== float16 && t !== float32);
  if (unfit.length > 0) throw new RangeError(`mlirRenderer: matrices hold float16 or float32, not ${unfit[0]}`);
  const types = Object.values(dtypes).filter((dtype) => dtype.bits > 0 && dtype !== bfloat16);
  const words = [int32, uint32, float32];
  return {
    dtypes: types,
    ops: RENDERED_OPS,
    vectors: { lanes: 4, dtypes: types, ops: [...RENDERED_OPS, "SIN", "COS"], registers: 32 },
    workgroups: {
      maxThreads: checked("maxThreads", maxThreads, 1),
      launchSizedLocals: true,
      globalIds: true,
      floatAtomics: true,
      reduces: words,
      subgroups: { minSize: subgroupSize, maxSize: subgroupSize, dtypes: words, numbered: true, matrices },
    },
    // A memref is passed as 40 bytes, and a kernel's parameters may take 4,096.
    maxBuffers: 64,
    maxLocalBytes: checked("maxLocalBytes", maxLocalBytes, 0),
    writes: "anywhere",
    prints: true,
    ...(options.sparse && { sparseProducts: [float32, dtypes.float64] }),
    whileLoops: true,
    lowering: standardLowering,
  };
}

interface Kernel extends Launched {
  readonly program: Program;
  readonly lines: readonly string[];
}

function moduleOf(kernels: readonly Kernel[], host: readonly string[] = []): string {
  const globals = kernels.some(({ program }) => launchSized(program).length > 0) ? [dynamicMemory()] : [];
  const functions = kernels.flatMap(({ lines }) => lines);
  const device = kernels.length > 0 ? ["gpu.module @kernels {", ...indented([...globals, ...functions]), "}"] : [];
  return ["module attributes {gpu.container_module} {", ...indented([...device, ...host]), "}", ""].join("\n");
}

/** A renderer that writes MLIR's `gpu` dialect, with `arith`, `cf`, `math`, `memref`, `scf` and `vector`. */
export function mlirRenderer(options: MlirRendererOptions = {}): MlirRenderer {
  const { cluster = 1, subgroupSize = 32, subgroupIds = false } = options;
  if (!Number.isInteger(Math.log2(checked("subgroupSize", subgroupSize, 1, 128)))) {
    throw new RangeError(`mlirRenderer: subgroupSize must be a power of two, but is ${subgroupSize}`);
  }
  checked("cluster", cluster, 1, MAX_CLUSTER);

  function kernelOf(program: Program, suffix = ""): Kernel {
    const { name, cluster: asked = cluster } = program;
    if (!/^[A-Za-z_]\w*$/.test(name)) {
      throw new CompileError(`mlirRenderer: ${JSON.stringify(name)} is not a plain identifier`);
    }
    const launched = { symbol: name + suffix, cluster: checked(`the cluster of ${name}`, asked, 1, MAX_CLUSTER) };
    return { program, ...launched, lines: writeKernel(program, launched, { subgroupSize, subgroupIds }) };
  }

  return {
    name: "mlir",
    target: mlirTarget(options, subgroupSize),
    render(program) {
      const kernel = kernelOf(program);
      return { source: moduleOf([kernel]), entryPoint: kernel.symbol, cluster: kernel.cluster };
    },
    renderPlan(plan) {
      if (!Array.isArray(plan?.launches)) throw new TypeError("renderPlan: expected a plan, such as inspectPlan gives");
      const kernels = new Map<Program, Kernel>();
      const names = new Set<string>();
      const host = writeHost(plan, (program) => {
        // Different kernels can have one name, but none has a dollar sign.
        const kernel = kernels.get(program) ?? kernelOf(program, names.has(program.name) ? `$${kernels.size}` : "");
        names.add(program.name);
        kernels.set(program, kernel);
        return kernel;
      });
      return { source: moduleOf([...kernels.values()], host) };
    },
  };
}
