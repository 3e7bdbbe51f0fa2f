// Short ways to write programs, and to run one.
import type { Device, Program, Statement } from "@weft/codegen";
import { type DType, dtypes, type HostArray, limits, type Scalar, vectorOf } from "@weft/dtype";
import { buffer, load, UOp } from "@weft/uop";

export const int = (value: number) => UOp.const(dtypes.int32, value);

export const named = (name: string, dtype: DType = dtypes.int32) =>
  UOp.of("VARIABLE", dtype, [], { name, ...limits(dtype) });

export const vector = (lanes: readonly UOp[]) => UOp.of("VECTOR", vectorOf(lanes[0].dtype, lanes.length), lanes);

export const splat = (value: UOp) => vector([value, value, value, value]);

export const lane = (value: UOp, position: number) => UOp.of("LANE", value.dtype.element, [value], position);

export const read = (name: string, dtype: DType, index: UOp, mask?: UOp) =>
  load(buffer(name, dtype.element), index, mask, dtype.lanes);

export const write = (name: string, index: UOp, value: UOp, mask?: UOp): Statement => ({
  kind: "store",
  buffer: name,
  index,
  value,
  mask,
});

export const declare = (name: string, value: UOp, mutable = false): Statement => ({
  kind: "let",
  name,
  value,
  mutable,
});

export const assign = (name: string, value: UOp): Statement => ({ kind: "assign", name, value });

export const repeat = (name: string, extent: UOp, ...body: Statement[]): Statement => ({
  kind: "for",
  name,
  extent,
  body,
});

/** A program whose buffers are written if their names begin with "out". */
export function program(buffers: Record<string, DType>, body: Statement[], rest: Partial<Program> = {}): Program {
  const declared = Object.entries(buffers).map(([name, dtype]) => ({ name, dtype, written: name.startsWith("out") }));
  return { name: "test", buffers: declared, scalars: [], locals: [], grid: [], body, ...rest };
}

export interface Arguments {
  readonly scalars?: readonly Scalar[];
  readonly locals?: readonly number[];
  readonly grid?: readonly number[];
}

/** Runs a program on a device, and gives what its buffers then hold. A number stands for so many unwritten elements. */
export function runOn(
  { renderer, runtime }: Device,
  code: Program,
  data: (HostArray | number)[],
  rest: Arguments = {},
) {
  const buffers = data.map((item, i) => {
    const memory = runtime.alloc(code.buffers[i].dtype, typeof item === "number" ? item : item.length);
    if (typeof item !== "number") runtime.write(memory, item);
    return memory;
  });
  const kernel = runtime.compile(renderer.render(code), code);
  runtime.run([{ kernel, buffers, scalars: [], locals: [], grid: [], work: 1, ...rest }]);
  return Promise.all(buffers.map((memory) => runtime.read(memory)));
}
