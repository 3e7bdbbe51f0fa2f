// From a kernel's definition to a program that a target can render, for one call.
import { type DType, dtypes, type HostArray } from "@weft/dtype";
import { elementsOf, interning } from "@weft/uop/internal";
import type { Target } from "../backend.js";
import { geometryOf } from "../geometry.js";
import type { Lowered } from "../linearize/linearize.js";
import { finishProgram } from "../lower.js";
import { printProgram } from "../print-program.js";
import type { Program } from "../program.js";
import { verifyProgram } from "../verify-program.js";
import { KernelBuilder } from "./builder.js";
import { axisName, Declarations, extentName } from "./declarations.js";
import { serial, withIds } from "./fit.js";
import { withoutFloatAtomics } from "./float-atomics.js";
import { inlined } from "./inline.js";
import { withCountedLoops } from "./loops.js";
import { KernelBuffer, type Memory } from "./memory.js";
import { byElements } from "./own-element.js";
import { splitAtBarriers } from "./split.js";
import { mentions } from "./statements.js";
import { type LaunchNumber, launchSize, Tracer } from "./tracer.js";
import { elementType, scalarOf } from "./value.js";

/** A kernel's definition, and the call that it is to be run for. */
export interface KernelRequest {
  readonly name: string;
  readonly inputs: readonly { readonly dtype: DType; readonly shape: readonly number[] }[];
  /** Gives one of the outputs, or an array of them. */
  readonly define: (k: KernelBuilder, inputs: KernelBuffer[]) => unknown;
  /** Set if the caller vouches for every index, so that no access needs a guard. */
  readonly isTrusted?: boolean;
}

/** A kernel that is ready to render, and how to launch it. */
export interface ReadyKernel {
  readonly lowered: Lowered;
  /** The same for two kernels just when they differ in nothing but the values of their numbers and their sizes. */
  readonly key: string;
  /** The values of the variables in `lowered`. */
  readonly numbers: readonly LaunchNumber[];
  /** All the tensors that the call was given. Its program has only those that it reads. */
  readonly inputs: readonly Memory[];
  readonly outputs: readonly Memory[];
  /** The positions among `outputs` of what the definition returned. */
  readonly results: number | readonly number[];
  /** The output that holds what it prints, and a function that prints that. */
  readonly log?: { readonly position: number; readonly print: (words: HostArray) => undefined };
}

const lengthName = ({ name }: { readonly name: string }): string => `${name}_length`;

class Compilation {
  readonly #tracer: Tracer;
  readonly #declared: Declarations;
  readonly #isChecked: boolean;

  constructor(
    private readonly request: KernelRequest,
    target: Target,
    isChecked: boolean,
  ) {
    this.#isChecked = isChecked;
    this.#tracer = new Tracer(request.name, target, !isChecked && !request.isTrusted);
    this.#declared = new Declarations(this.#tracer);
  }

  run(): ReadyKernel {
    const [tracer, declared] = [this.#tracer, this.#declared];
    const buffers = this.request.inputs.map(({ dtype, shape }) =>
      declared.memory({ role: "input", dtype: elementType(tracer, dtype), shape }),
    );
    const returned = this.request.define(new KernelBuilder(tracer, declared), buffers);
    const positionOf = (result: unknown): number => {
      const position = result instanceof KernelBuffer ? this.#all("output").indexOf(result.memory) : -1;
      return position >= 0
        ? position
        : tracer.fail("its definition must return a `k.output`, or an array of them", TypeError);
    };
    const results = Array.isArray(returned) && returned.length > 0 ? returned.map(positionOf) : positionOf(returned);
    const lowered = this.#lower(this.#fit(this.#program()));
    this.#check(lowered);

    const [inputs, outputs] = [this.#all("input"), this.#all("output")];
    const memory = [...inputs, ...outputs].map(({ name, dtype, fill }) => `${name} ${dtype} ${fill !== undefined}`);
    const { numbers } = tracer;
    const unprinted = JSON.stringify([lowered.code, lowered.program.cluster, lowered.program.sparseProduct]);
    const key = [printProgram(lowered.program), memory, numbers.map(({ name }) => name), unprinted].join("\n");
    const log = declared.log && {
      position: outputs.indexOf(declared.log.buffer.memory),
      print: declared.log.printer(tracer.name),
    };
    return { lowered, key, numbers, inputs, outputs, results, log };
  }

  #all(role: Memory["role"]): Memory[] {
    return this.#declared.memories.filter((memory) => memory.role === role);
  }

  /** The kernel as it was written. */
  #program(): Program {
    const [tracer, { grid, code, sparseProduct }] = [this.#tracer, this.#declared];
    const memories = [...this.#all("input"), ...this.#all("output")];
    const declare = ({ name, dtype, atomic }: Memory) => ({
      name,
      dtype: tracer.held(dtype),
      ...(atomic && { atomic }),
    });
    for (const memory of [
      ...(this.#isChecked ? memories : []),
      ...this.#all("shared").filter(({ isFixed }) => !isFixed),
    ]) {
      tracer.number(lengthName(memory), dtypes.int32, elementsOf(memory.shape));
    }
    const body = tracer.finish();
    if (code && (body.length > 0 || this.#all("shared").length > 0)) tracer.fail("it has both WGSL and statements");
    return {
      name: tracer.name,
      buffers: memories.map((memory) => ({ ...declare(memory), written: memory.role === "output" })),
      scalars: tracer.numbers.map(({ name, dtype }) => ({ name, dtype })),
      locals: this.#all("shared").map((memory) => ({
        ...declare(memory),
        ...(memory.isFixed && { length: elementsOf(memory.shape) }),
      })),
      threads: grid.threads,
      cluster: grid.cluster,
      grid: grid.extents.map((_, axis) => ({ name: axisName(axis), dtype: dtypes.int32 })),
      body,
      ...(sparseProduct && { sparseProduct }),
      ...(this.#isChecked && { checked: true }),
    };
  }

  #fit(written: Program): Program {
    const [tracer, declared] = [this.#tracer, this.#declared];
    const { target } = tracer;
    if (target.writes === "own-element") {
      const [{ shape, dtype, fill = 0 }] = this.#all("output");
      return byElements(written, declared.grid, elementsOf(shape), scalarOf(tracer, fill, dtype, "fill"), target);
    }
    const lowered = withIds(written, declared.ids, target);
    // Emulated matrices of a type that the target lacks hold its bits.
    const program = { ...lowered, locals: lowered.locals.map((each) => ({ ...each, dtype: tracer.held(each.dtype) })) };
    if (target.workgroups) return target.workgroups.floatAtomics ? program : withoutFloatAtomics(program, target);
    const split = splitAtBarriers(program, target);
    if (split.locals.length === 0 || target.maxLocalBytes > 0) {
      return program.buffers.some(({ atomic }) => atomic) ? serial(split) : split;
    }
    // With no local memory, the workgroups take turns with buffers that stand in for it.
    for (const { name, dtype, length } of split.locals) {
      const shape = this.#all("shared").find((memory) => memory.name === name)?.shape ?? [length ?? 0];
      declared.memories.push({ name, role: "output", dtype, shape });
    }
    const scratch = split.locals.map(({ name, dtype }) => ({ name, dtype, written: true }));
    return serial({ ...split, buffers: [...split.buffers, ...scratch], locals: [] });
  }

  #lower(fitted: Program): Lowered {
    const [tracer, { grid, code, parameters }] = [this.#tracer, this.#declared];
    const program = inlined(tracer.target.whileLoops ? fitted : withCountedLoops(fitted, tracer.target));
    const mentioned = new Set([...mentions(program.body), ...Object.values(program.sparseProduct ?? {})]);
    const buffers = program.buffers.filter(({ name, written }) => code || written || mentioned.has(name));
    const used = new Set(code ? parameters : [...mentioned, ...(this.#isChecked ? buffers.map(lengthName) : [])]);
    const work = grid.work ?? tracer.cost * grid.threads * elementsOf(grid.extents);
    tracer.number("work", dtypes.float32, Math.min(Math.ceil(work), 2 ** 50));
    const lowered: Lowered = {
      program: { ...program, buffers, scalars: program.scalars.filter(({ name }) => used.has(name)) },
      grid: program.grid.map(({ extent }, axis) => extent ?? launchSize(extentName(axis))),
      locals: program.locals.map((local) => local.length ?? launchSize(lengthName(local))),
      work: launchSize("work"),
      code,
    };
    return finishProgram(lowered, tracer.target);
  }

  #check(lowered: Lowered): void {
    const tracer = this.#tracer;
    const { maxBuffers, maxLocalBytes } = tracer.target;
    const { buffers, locals } = lowered.program;
    if (buffers.length > maxBuffers) {
      tracer.fail(`it needs ${buffers.length} buffers, past this device's limit of ${maxBuffers} a kernel`);
    }
    const lengths = geometryOf(
      lowered,
      Object.fromEntries(tracer.numbers.map(({ name, value }) => [name, value])),
    ).locals;
    const bytes = locals.reduce((sum, { dtype }, i) => sum + (lengths[i] * dtype.bits) / 8, 0);
    if (bytes > maxLocalBytes) {
      tracer.fail(`it needs ${bytes} bytes of shared memory, past this device's limit of ${maxLocalBytes}`);
    }
    verifyProgram(lowered.program, tracer.target);
  }
}

/**
 * Runs a kernel's definition for one call on a target. Throws if the kernel is malformed, or the target cannot run it.
 * With `isChecked`, its faults are left for the runtime to report.
 */
export const compileCustom = (request: KernelRequest, target: Target, isChecked = false): ReadyKernel =>
  interning(() => new Compilation(request, target, isChecked).run());
