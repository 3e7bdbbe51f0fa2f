// The least host for rendered code, written from the calling convention that `WasmCode` documents.
import { type Program, reference, verifyProgram } from "@weft/codegen";
import { wasmRenderer } from "@weft/codegen/wasm";
import { arrayTypeOf, type HostArray } from "@weft/dtype";
import { expect } from "vitest";
import { type Arguments, runOn } from "../programs.js";

export const renderer = wasmRenderer({ relaxedSimd: false });

const SCRATCH = 4096;
const small = new WebAssembly.Memory({ initial: 16, maximum: 16, shared: true });

interface Options extends Arguments {
  readonly memory?: WebAssembly.Memory;
  readonly relaxedSimd?: boolean;
  readonly range?: readonly [first: number, last: number];
  /** Where to put the first buffer. By default it ends where memory does, so that a stray access traps. */
  readonly at?: number;
}

/** Runs a program as Wasm, and gives what its buffers then hold. */
export function runWasm(program: Program, data: HostArray[], options: Options = {}): HostArray[] {
  verifyProgram(program, renderer.target);
  const { memory = small, scalars = [], locals = [], grid = [], relaxedSimd = false } = options;
  const slots = new DataView(memory.buffer, 1024);
  let slot = 0;
  const push = (value: number) => slots.setUint32(8 * slot++, value, true);
  let top = memory.buffer.byteLength;
  const views = data.map((array, i) => {
    top = Math.floor(top / 8) * 8 - array.byteLength;
    const address = i === 0 ? (options.at ?? top) : top;
    new Uint8Array(memory.buffer, address, array.byteLength).set(new Uint8Array(array.buffer));
    push(address);
    return new (arrayTypeOf(program.buffers[i].dtype))(memory.buffer, address, array.length);
  });
  for (const value of scalars) {
    if (typeof value === "bigint") slots.setBigInt64(8 * slot++, value, true);
    else slots.setFloat64(8 * slot++, value, true);
  }
  let offset = 0;
  for (const length of locals) {
    push(offset);
    offset += 8 * length;
  }
  grid.forEach(push);
  const module = new WebAssembly.Module(wasmRenderer({ relaxedSimd }).render(program).binary);
  const { run } = new WebAssembly.Instance(module, { env: { memory } }).exports;
  run(1024, ...(options.range ?? [0, grid.reduce((a, b) => a * b, 1)]), SCRATCH);
  return views.map((view) => view.slice());
}

/** Expects Wasm and the reference interpreter to leave the same in every buffer, and gives that. */
export async function agree(program: Program, data: HostArray[], options: Options = {}): Promise<HostArray[]> {
  const { scalars = [], locals = [], grid = [] } = options;
  const expected = await runOn(reference({ renderer }), program, data, { scalars, locals, grid });
  expect(runWasm(program, data, options).map((array) => [...array])).toEqual(expected.map((array) => [...array]));
  return expected;
}
