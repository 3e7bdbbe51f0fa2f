// A kernel's signature as a runtime's `compile` takes it.
import { type DType, dtypes } from "@weft/dtype";
import type { Declared, Signature } from "./plan.js";

type Typed<Each> = Omit<Each, "dtype"> & { readonly dtype: DType };
type Lists = "buffers" | "scalars" | "locals" | "grid";

/** A program without its statements. */
export type BareProgram = Omit<Signature, Lists> & {
  readonly [List in Lists]: readonly Typed<Signature[List][number]>[];
} & { readonly body: [] };

const typed = <Each extends Declared>(list: readonly Each[]): Typed<Each>[] =>
  list.map((each) => ({ ...each, dtype: dtypes[each.dtype] }));

/** The program that a signature stands for. */
export const programOf = ({ buffers, scalars, locals, grid, ...rest }: Signature): BareProgram => ({
  ...rest,
  buffers: typed(buffers),
  scalars: typed(scalars),
  locals: typed(locals),
  grid: typed(grid),
  body: [],
});
