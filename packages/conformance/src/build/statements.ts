// Short ways to write a program's expressions and statements.
import type { Statement, Target } from "@weft/codegen";
import { type DType, dtypes, limits } from "@weft/dtype";
import { buffer, load, UOp } from "@weft/uop";
import type { ArgOf } from "@weft/uop/internal";

/** Whether a target's buffers and scalars can have a type. */
export const stores = (target: Target, dtype: DType): boolean =>
  target.dtypes.includes(dtype) &&
  (!target.texels || dtype.bits === 32) &&
  (dtype !== dtypes.bool || target.boolInMemory !== false);

/** The types that a target's buffers and scalars can have. */
export const storedTypes = (target: Target): DType[] => target.dtypes.filter((dtype) => stores(target, dtype));

/** What a target lacks, if it writes only its own element. */
export const lacksScatter = (target: Target): string | false => target.writes !== "anywhere" && "writes anywhere";

export const int = (value: number): UOp => UOp.const(dtypes.int32, value);

export const named = (name: string, dtype: DType = dtypes.int32): UOp =>
  UOp.of("VARIABLE", dtype, [], { name, ...limits(dtype) });

export const id = (kind: ArgOf<"ID">): UOp => UOp.of("ID", dtypes.int32, [], kind);

export const read = (name: string, index: UOp, dtype: DType = dtypes.int32, mask?: UOp): UOp =>
  load(buffer(name, dtype.element), index, mask, dtype.lanes);

export const write = (name: string, index: UOp, value: UOp, mask?: UOp): Statement => ({
  kind: "store",
  buffer: name,
  index,
  value,
  mask,
});

export const declare = (name: string, value: UOp): Statement => ({ kind: "let", name, value, mutable: false });

export const mutable = (name: string, value: UOp): Statement => ({ kind: "let", name, value, mutable: true });

export const assign = (name: string, value: UOp): Statement => ({ kind: "assign", name, value });

export const repeat = (name: string, extent: UOp, ...body: Statement[]): Statement => ({
  kind: "for",
  name,
  extent,
  body,
});

export const when = (condition: UOp, ...body: Statement[]): Statement => ({ kind: "if", condition, body });

export const during = (flag: string, ...body: Statement[]): Statement => ({
  kind: "while",
  condition: named(flag, dtypes.bool),
  body,
});

export const barrier: Statement = { kind: "barrier" };
