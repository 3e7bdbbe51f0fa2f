// Pipelines, and their layouts. A layout is explicit, since an automatic one leaves out what the shader does not use.
import type { Program } from "@weft/codegen";
import type { WgslCode } from "@weft/codegen/wgsl";
import { DeviceError } from "@weft/runtime";
import { Outcome } from "./outcome.js";

/** The bindings of all the kernels that read and write the same positions. */
export interface Layout {
  /** A letter for each buffer: `r` or `w`. */
  readonly key: string;
  readonly group: GPUBindGroupLayout;
  readonly pipeline: GPUPipelineLayout;
}

/** The value of `GPUShaderStage.COMPUTE`. */
const COMPUTE = 4;

/** The layout with the given key. */
export function createLayout(device: GPUDevice, key: string): Layout {
  const buffers: GPUBufferBindingLayout[] = [
    { type: "uniform", hasDynamicOffset: true },
    ...[...key].map((use): GPUBufferBindingLayout => ({ type: use === "w" ? "storage" : "read-only-storage" })),
  ];
  const entries = buffers.map((buffer, binding) => ({ binding, visibility: COMPUTE, buffer }));
  const group = device.createBindGroupLayout({ entries });
  return { key, group, pipeline: device.createPipelineLayout({ bindGroupLayouts: [group] }) };
}

/** A program that is compiled, or soon will be. */
export class Kernel {
  readonly name: string;
  readonly layout: Layout;
  /** For each scalar, whether it is passed as a float. */
  readonly floatScalars: readonly boolean[];
  /** The positions of the grid axes whose extents are passed. */
  readonly variableAxes: readonly number[];
  readonly threads: number;
  /** Whether a launch can be several dispatches, each of which is told its first point. */
  readonly isSliceable: boolean;
  readonly compilation: Outcome;
  /** Set when the compilation has gone well. */
  pipeline: GPUComputePipeline | undefined;
  /** The kernel for bindings that are not padded to 16 bytes, as a user's may not be. It is compiled on first use. */
  readonly unpadded: () => Kernel;
  /** The kernel to launch now. It is compiled afresh if the last attempt failed, perhaps only for want of memory. */
  readonly current: () => Kernel;

  constructor(device: GPUDevice, code: WgslCode, program: Program, layoutFor: (key: string) => Layout) {
    const { name, buffers, scalars, grid } = program;
    this.name = name;
    this.threads = program.threads ?? 1;
    this.isSliceable = code.sliceable === true;
    const render = code.unpadded;
    let variant: Kernel | undefined;
    this.unpadded = () => {
      variant ??= render ? new Kernel(device, render(), program, layoutFor) : this;
      return variant;
    };
    let latest: Kernel = this;
    this.current = () => {
      if (latest.compilation.error) latest = new Kernel(device, code, program, layoutFor);
      return latest;
    };
    this.floatScalars = scalars.map(({ dtype }) => dtype.kind === "float");
    this.variableAxes = grid.flatMap(({ extent }, axis) => (extent === undefined ? [axis] : []));

    device.pushErrorScope("validation");
    this.layout = layoutFor(buffers.map(({ written }) => (written ? "w" : "r")).join(""));
    const module = device.createShaderModule({ label: name, code: code.source });
    const compute = { module, entryPoint: code.entryPoint };
    const compiling = device.createComputePipelineAsync({ label: name, layout: this.layout.pipeline, compute });
    // Deno gives a pipeline for any shader, and reports a bad one only to the scope.
    const answers = Promise.allSettled([compiling, device.popErrorScope()]);
    this.compilation = new Outcome(
      answers.then(async ([compiled, scope]) => {
        const invalid = scope.status === "fulfilled" ? scope.value : null;
        if (compiled.status === "rejected") return failureOf(name, module, compiled.reason, invalid);
        if (invalid) return failureOf(name, module, invalid, invalid);
        this.pipeline = compiled.value;
        return undefined;
      }),
    );
  }
}

async function failureOf(
  name: string,
  module: GPUShaderModule,
  cause: unknown,
  invalid: GPUError | null,
): Promise<DeviceError> {
  // Firefox says what is wrong only here.
  const [info] = await Promise.allSettled([module.getCompilationInfo?.()]);
  const messages = (info.status === "fulfilled" && info.value?.messages) || [];
  const summary = invalid?.message ?? String(cause);
  const details = messages.filter(({ type, message }) => type === "error" && !summary.includes(message.trim()));
  const reason = [summary, ...details.map(({ message }) => message)].map((text) => text.trim()).join("\n");
  const advice =
    "if you wrote the kernel or chose the renderer, check that it suits this device, and otherwise report a bug";
  return new DeviceError(`webgpu: cannot compile ${name}; ${advice}. ${reason}`, { cause });
}
