// Loads, stores and atomics, and where a workgroup's memory lies.
import { type DType, dtypes, vectorOf } from "@weft/dtype";
import type { UOp } from "@weft/uop";
import type { Program } from "../program.js";
import { cast, compare, select } from "./arithmetic.js";
import { type Builder, listed, type Typed, type Value } from "./builder.js";
import { memrefOf, storedAs, typeOf } from "./types.js";

/** Locals are laid out in multiples of this many bytes, which NVIDIA's matrix loads and stores need. */
export const ALIGNMENT = 32;

/** The locals whose lengths a launch gives. */
export const launchSized = ({ locals }: Program): Program["locals"] =>
  locals.filter(({ length }) => length === undefined);

/** The bytes that a launch-sized local takes, up to where the next begins. `viewsOf` computes the same in the kernel. */
export const paddedBytes = ({ bits }: DType, length: number): number =>
  Math.ceil((length * bits) / 8 / ALIGNMENT) * ALIGNMENT;

/**
 * What a module with launch-sized locals declares. MLIR 22 takes it for the dynamic shared memory, and otherwise defines
 * a variable of its own, which in PTX is one byte among the fixed locals.
 */
export const dynamicMemory = (): string =>
  `memref.global @dynamic$shared : ${memrefOf(dtypes.int8, 0, "workgroup")} {alignment = 16 : i64}`;

/** Lays the launch-sized locals end to end in the dynamic shared memory. */
export function viewsOf(b: Builder, locals: Program["locals"], lengths: readonly Value[]): Typed[] {
  if (locals.length === 0) return [];
  const bytes = memrefOf(dtypes.int8, "?", "workgroup");
  const shared = b.typed(bytes, `gpu.dynamic_shared_memory : ${bytes}`, "shared");
  let offset = b.constant(dtypes.index, 0);
  return locals.map(({ name, dtype }, i) => {
    if (i > 0) {
      const size = b.same("arith.muli", lengths[i - 1], locals[i - 1].dtype.bits / 8);
      offset = b.same(
        "arith.addi",
        offset,
        b.same("arith.andi", b.same("arith.addi", size, ALIGNMENT - 1), -ALIGNMENT),
      );
    }
    const type = memrefOf(dtype, "?", "workgroup");
    return b.typed(type, `memref.view ${shared.name}[${offset.name}][${lengths[i].name}] : ${bytes} to ${type}`, name);
  });
}

/** An element of memory, as an operand. */
export const elementOf = (b: Builder, memory: Typed, index: Value): string =>
  `${memory.name}[${cast(b, index, dtypes.index).name}]`;

const splat = (b: Builder, mask: Value, lanes: number): Value =>
  mask.dtype.lanes > 1 ? mask : b.convert("vector.broadcast", mask, vectorOf(dtypes.bool, lanes));

/** Reads a scalar or a vector. What is masked reads nothing, and is 0. */
export function load(b: Builder, dtype: DType, memory: Typed, index: Value, mask?: Value): Value {
  const stored = storedAs(dtype);
  const [place, type] = [elementOf(b, memory, index), typeOf(stored)];
  const read = (): Value => {
    const scalar = `memref.load ${place} : ${memory.type}`;
    if (!mask) return b.op(stored, dtype.lanes > 1 ? `vector.load ${place} : ${memory.type}, ${type}` : scalar);
    const zero = b.constant(stored, 0);
    if (dtype.lanes > 1) {
      const lanes = splat(b, mask, dtype.lanes);
      const types = `${memory.type}, ${typeOf(lanes.dtype)}, ${type} into ${type}`;
      return b.op(stored, `vector.maskedload ${place}, ${listed([lanes, zero])} : ${types}`);
    }
    const name = b.fresh();
    b.region(`${name} = scf.if ${mask.name} -> (${type})`, () => b.yield([b.typed(type, scalar)]));
    b.region("else", () => b.yield([{ name: zero.name, type }]));
    return { name, dtype: stored };
  };
  return cast(b, read(), dtype);
}

/** Writes a scalar, or those lanes of a vector that the mask picks. */
export function store(b: Builder, memory: Typed, index: Value, value: Value, mask?: Value): void {
  const { name, dtype } = cast(b, value, storedAs(value.dtype));
  const [place, type] = [elementOf(b, memory, index), typeOf(dtype)];
  if (dtype.lanes === 1) b.line(`memref.store ${name}, ${place} : ${memory.type}`);
  else if (!mask) b.line(`vector.store ${name}, ${place} : ${memory.type}, ${type}`);
  else {
    const lanes = splat(b, mask, dtype.lanes);
    b.line(`vector.maskedstore ${place}, ${lanes.name}, ${name} : ${memory.type}, ${typeOf(lanes.dtype)}, ${type}`);
  }
}

/** Updates an element indivisibly, and gives its old value. `sources` are the index and the operands. */
export function atomic(b: Builder, { arg, dtype }: UOp<"ATOMIC">, memory: Typed, sources: readonly Value[]): Value {
  // MLIR's memrefs have no atomic load, so that is an update that changes nothing.
  const isFloat = dtype.kind === "float";
  const [index, operand = b.constant(dtype, isFloat ? -Infinity : 0), replacement] = sources;
  const [place, type] = [elementOf(b, memory, index), typeOf(dtype)];
  if (arg === "compare-exchange") {
    const [name, old] = [b.fresh(), { name: b.fresh("old"), dtype }];
    b.region(`${name} = memref.generic_atomic_rmw ${place} : ${memory.type}`, () => {
      b.line(`^bb0(${old.name}: ${type}):`);
      b.line(`memref.atomic_yield ${select(b, compare(b, "EQ", old, operand), replacement, old).name} : ${type}`);
    });
    return { name, dtype };
  }
  const sign = dtype.kind === "signed" ? "s" : "u";
  const kinds = { min: `min${sign}`, max: `max${sign}`, and: "andi", or: "ori", xor: "xori", exchange: "assign" };
  const kind = { ...kinds, add: isFloat ? "addf" : "addi", load: isFloat ? "maximumf" : "ori" }[arg];
  return b.op(dtype, `memref.atomic_rmw ${kind} ${operand.name}, ${place} : (${type}, ${memory.type}) -> ${type}`);
}
