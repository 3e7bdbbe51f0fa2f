// A kernel as plain data, and back. weft's runtimes need no more than that. One that interprets a program's body, or
// whose code holds functions, gets the originals, and so runs only what its own process has compiled.
import type { Declaration, Program, Rendered } from "@weft/codegen";
import type { DTypeName } from "@weft/dtype";
import { nameOf } from "@weft/dtype/internal";
import { type CompiledKernel, programOf } from "@weft/run/internal";
import type { LaunchFormulas } from "@weft/runtime/internal";

/** What a runtime's `compile` takes. */
export interface Unpacked {
  readonly code: Partial<Rendered>;
  readonly program: Program;
}

const originals = /* @__PURE__ */ new WeakMap<CompiledKernel, Unpacked>();

type Named<Each> = Omit<Each, "dtype"> & { readonly dtype: DTypeName };

const named = <Each extends Declaration>(list: readonly Each[]): Named<Each>[] =>
  list.map((each) => ({ ...each, dtype: nameOf(each.dtype) }));

/** A rendered program as plain data. */
export function packageKernel(code: Partial<Rendered>, program: Program, launch: LaunchFormulas): CompiledKernel {
  const { body: _, buffers, scalars, locals, grid, ...rest } = program;
  const kernel = {
    code: Object.fromEntries(Object.entries(code).filter(([, value]) => typeof value !== "function")),
    signature: { ...rest, buffers: named(buffers), scalars: named(scalars), locals: named(locals), grid: named(grid) },
    launch,
  };
  originals.set(kernel, { code, program });
  return kernel;
}

/** A kernel's code and program. That has a body only in the process that compiled it. */
export const unpackKernel = (kernel: CompiledKernel): Unpacked =>
  originals.get(kernel) ?? { code: kernel.code, program: programOf(kernel.signature) };
