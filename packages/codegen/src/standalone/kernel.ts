// Lowers and runs one kernel, with no tensors and no scheduler.
import { fromStorage, type HostArray, type Scalar, toStorage } from "@weft/dtype";
import type { Geometry } from "@weft/runtime";
import { type Bindings, freeVariables, type UOp } from "@weft/uop";
import type { Device, Renderer } from "../backend.js";
import { geometryOf } from "../geometry.js";
import { lowerFor } from "../lower.js";
import type { Program } from "../program.js";
import { admit } from "./admit.js";

/** A kernel as one renderer needs it. */
export interface LoweredKernel {
  /** What to pass to the renderer's `render`. Its buffers and scalars have the kernel's names. */
  readonly program: Program;
  /** The numbers of a launch, for values of the kernel's variables. With a 0 in its grid there is nothing to launch. */
  geometry(variables?: Readonly<Record<string, Scalar>>): Geometry;
}

/** Options for `lowerKernel`. */
export interface LowerKernelOptions {
  /** The program's name, which is a plain identifier. By default "kernel". */
  readonly name?: string;
}

function storedName({ op, src: [to] }: UOp): string[] {
  if (op !== "STORE") return [];
  const memory = to.op === "AFTER" ? to.src[0] : to;
  return memory.is("BUFFER") ? [memory.arg.name] : [];
}

function lowerAs(caller: string, root: UOp, renderer: Renderer, name = "kernel"): LoweredKernel {
  if (!renderer?.target) throw new TypeError(`${caller}: expected a renderer, such as wgslRenderer()`);
  const lowered = lowerFor(renderer, { name, root: admit(root, renderer.target, caller) });
  const limited = freeVariables(root);
  return {
    program: lowered.program,
    geometry(variables = {}) {
      // The kernel was simplified within these limits.
      for (const { name, min, max } of limited.map(({ arg }) => arg)) {
        const given = variables[name];
        if (given < min || given > max) throw new RangeError(`${name} is ${given}, but must be from ${min} to ${max}`);
      }
      return geometryOf(lowered, variables);
    },
  };
}

/**
 * Simplifies a kernel, decomposes what the renderer's target lacks, and plans its loops. A kernel is a `loop` of `store`s
 * from `@weft/uop`. The turns of a range that is not "ordered" may run in any order, and more than once.
 * Throws a `CompileError` that names the operation, the type and the renderer if the target cannot have the kernel.
 */
export const lowerKernel = (kernel: UOp, renderer: Renderer, { name }: LowerKernelOptions = {}): LoweredKernel =>
  lowerAs("lowerKernel", kernel, renderer, name);

/**
 * Lowers a kernel for a device and runs it once. `bindings` has an array of values for each buffer, outputs too, and a
 * number for each variable; none is changed. It gives the values of each buffer that the kernel stores to, by name.
 * Only the reference device checks that accesses stay within their buffers.
 */
export async function runKernel(kernel: UOp, device: Device, bindings: Bindings): Promise<Record<string, HostArray>> {
  if (!device?.runtime) throw new TypeError("runKernel: expected a device, such as reference() or await wasm()");
  const { renderer, runtime } = device;
  const { program, geometry } = lowerAs("runKernel", kernel, renderer);
  const nodes = kernel.toposort();
  const arrays = new Map(
    nodes
      .filter((node) => node.is("BUFFER"))
      .map(({ arg: { name }, dtype: { element: dtype } }) => {
        const values = bindings?.[name];
        if (typeof values !== "object" || !(values?.length >= 0)) {
          throw new TypeError(`runKernel: the buffer ${name} needs an array, but is given ${String(values)}`);
        }
        return [name, { dtype, data: toStorage(dtype, values) }];
      }),
  );
  const variables = freeVariables(kernel).map(({ arg: { name } }): [string, Scalar] => {
    const value = bindings?.[name];
    if (!/^(number|bigint|boolean)$/.test(typeof value)) {
      throw new TypeError(`runKernel: the variable ${name} needs a number, but is given ${String(value)}`);
    }
    return [name, typeof value === "bigint" ? value : Number(value)];
  });
  const sizes = geometry(Object.fromEntries(variables));

  const memory = new Map<string, unknown>();
  const handle = runtime.compile(renderer.render(program), program);
  try {
    for (const [name, { dtype, data }] of arrays) {
      memory.set(name, runtime.alloc(dtype, Math.max(1, data.length)));
      if (data.length > 0) runtime.write(memory.get(name), data);
    }
    const buffers = program.buffers.map(({ name }) => memory.get(name));
    if (!sizes.grid.includes(0)) runtime.run([{ kernel: handle, buffers, ...sizes }]);
    const stored = new Set(nodes.flatMap(storedName));
    const results = [...arrays]
      .filter(([name]) => stored.has(name))
      .map(async ([name, { dtype, data }]) => [
        name,
        fromStorage(dtype, data.length > 0 ? await runtime.read(memory.get(name)) : data),
      ]);
    return Object.fromEntries(await Promise.all(results));
  } finally {
    for (const buffer of memory.values()) runtime.free(buffer);
    runtime.release?.(handle);
  }
}
