// The target's own subgroups. Nothing here takes a subgroup to be full, of any size, or made of neighbouring threads.
import { type DType, dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import type { ArgOf, PlainReducer } from "@weft/uop/internal";
import type { Target } from "../backend.js";
import type { Expression } from "../program.js";
import { int, nativeId, type Writer } from "./writer.js";

const isFloatExtreme = (reducer: PlainReducer, { kind }: DType): boolean =>
  kind === "float" && (reducer === "max" || reducer === "min");

/** Whether the target's subgroups can reduce a type. They need int32 for that, to find their leaders. */
export function reducesNatively({ workgroups }: Target, reducer: PlainReducer, dtype: DType): boolean {
  const native = workgroups?.subgroups?.dtypes ?? [];
  return native.includes(dtypes.int32) && (isFloatExtreme(reducer, dtype) ? dtype.bits <= 32 : native.includes(dtype));
}

/**
 * Calls `reduce` on a value or, for the max or min of floats, on integers in the same order. GPUs may take floats to be
 * finite; the integers keep infinities and the sign of zero, and put NaN where it wins.
 */
export function ordered(
  writer: Writer,
  reducer: PlainReducer,
  value: Expression,
  reduce: (value: Expression) => Expression,
): Expression {
  if (!isFloatExtreme(reducer, value.dtype)) return reduce(value);
  const MAGNITUDE = 0x7fffffff;
  const flip = (bits: Expression): Expression => bits.xor(bits.shr(31).and(MAGNITUDE));
  const bits = writer.let("bits", value.cast(dtypes.float32).bitcast(dtypes.int32));
  const isNumber = bits.and(MAGNITUDE).le(0x7f800000);
  const key = writer.let("key", reduce(isNumber.where(flip(bits), reducer === "max" ? MAGNITUDE : ~MAGNITUDE)));
  return flip(key).bitcast(dtypes.float32).cast(value.dtype);
}

/** A name for the reduction of a value over its subgroup. */
export const subgroupReduce = (writer: Writer, reducer: PlainReducer, value: Expression): Expression =>
  writer.let("reduced", UOp.of("SUBGROUP_REDUCE", value.dtype, [value], reducer));

/** True in one thread of each subgroup. Lane 0 would not do, as it may have no thread. */
export const isLeader = (writer: Writer): Expression =>
  writer.once("leader", () => subgroupReduce(writer, "min", writer.thread).eq(writer.thread));

/** The number of the thread's subgroup, or how many there are. Where the target has no such ID, each takes a ticket. */
export function subgroupId(writer: Writer, kind: "subgroup" | "subgroups"): Expression {
  if (writer.target.workgroups?.subgroups?.numbered) return nativeId(kind);
  const count = writer.once("subgroups", () => {
    const tickets = writer.local("tickets", dtypes.int32, 1, true);
    const atomic = (op: ArgOf<"ATOMIC">, ...operands: Expression[]): Expression =>
      UOp.of("ATOMIC", dtypes.int32, [tickets, int(0), ...operands], op);
    const leads = isLeader(writer);
    writer.if(writer.thread.eq(0), () => writer.let("old", atomic("exchange", int(0))));
    writer.barrier();
    const ticket = writer.let("ticket", int(0), true);
    writer.if(leads, () => writer.assign(ticket, writer.let("drawn", atomic("add", int(1)))));
    writer.once("subgroup", () => UOp.of("SUBGROUP_REDUCE", dtypes.int32, [ticket], "max"));
    writer.barrier();
    return atomic("load");
  });
  return writer.once(kind, () => count);
}
