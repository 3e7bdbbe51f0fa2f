// A custom kernel's memory. On a CPU all tensors lie in one address space, so every access that is not shown to be in
// range is guarded.
import { type DType, DTypeError, type DTypeName, dtypes, isInteger } from "@weft/dtype";
import { buffer, load, UOp } from "@weft/uop";
import { type ArgOf, elementsOf, isAtomicOn } from "@weft/uop/internal";
import { int } from "../collectives/writer.js";
import type { Expression } from "../program.js";
import { apply, isUniform, type Lanes, Mutable, pack, slice, startsOf, unpack, widthOf } from "./lanes.js";
import { addTerms, sumOf } from "./sums.js";
import type { Tracer } from "./tracer.js";
import { assertLanes, fromLanes, type KernelOperand, KernelValue, lanesOf, scalarOf } from "./value.js";

/** An element's place: a flat index, or a coordinate for each dimension. It may have any integer type. */
export type KernelIndex = KernelOperand | readonly KernelOperand[];

/** A buffer or a local, as the program will declare it. */
export interface Memory {
  readonly name: string;
  readonly role: "input" | "output" | "shared";
  readonly dtype: DType;
  readonly shape: readonly number[];
  readonly atomic?: boolean;
  /** Whether the program holds its length as a constant. Otherwise a launch passes `<name>_length`. */
  readonly isFixed?: boolean;
  /** What every element of an output starts as. It is dropped if the kernel begins by writing them all. */
  fill?: number | bigint | boolean;
}

/** Where an access goes, and the scalar or vector under which it may be made. */
export interface Access {
  readonly address: Expression;
  readonly gate: UOp | undefined;
}

const MAX_LANES = 256;

/** Throws unless a vector can have so many lanes. */
export function assertWidth(tracer: Tracer, lanes: number): void {
  if (Number.isInteger(lanes) && lanes >= 1 && lanes <= MAX_LANES) return;
  tracer.fail(`a vector has from 1 to ${MAX_LANES} lanes, not ${lanes}`, RangeError);
}

/**
 * An input, an output or shared memory, in row-major order. An access out of range touches no memory: a load gives 0,
 * and a store is dropped. The reference device reports it.
 */
export class KernelBuffer<T extends DTypeName = DTypeName> {
  readonly dtype: DType;
  readonly shape: readonly number[];
  /** How many elements it has. */
  readonly length: number;
  /** @internal */
  readonly memory: Memory;
  /** @internal */
  readonly tracer: Tracer;
  #isAccessed = false;

  /** @internal */
  constructor(tracer: Tracer, memory: Memory) {
    [this.tracer, this.memory, this.dtype, this.shape] = [tracer, memory, memory.dtype, memory.shape];
    this.length = elementsOf(memory.shape);
  }

  /**
   * An element or, with `lanes`, a vector of consecutive ones. A vector of indices gathers. Where `mask` is false,
   * nothing is read and the lane is 0.
   */
  load(
    index: KernelIndex,
    options: { readonly lanes?: number; readonly mask?: KernelOperand<"bool"> } = {},
  ): KernelValue<T> {
    const { tracer, memory } = this;
    if (memory.role !== "input") tracer.needs("a load from an output");
    const indices = this.flat(index);
    tracer.checkOptions("load", options, ["lanes", "mask"]);
    const { lanes = indices.length, mask } = options;
    assertWidth(tracer, lanes);
    const loaded = this.#each(indices, lanes, mask, ({ address, gate }, _, width) =>
      memory.atomic
        ? this.#atomic("load", { address, gate }, [])
        : unpack(tracer.declare(load(this.#node, address, gate && tracer.place(gate), width))),
    );
    return fromLanes(tracer, this.dtype, loaded);
  }

  /** Writes an element or, for a vector, consecutive ones. A vector of indices scatters. `mask` picks the lanes. */
  store(index: KernelIndex, value: KernelOperand<T>, options: { readonly mask?: KernelOperand<"bool"> } = {}): void {
    const { tracer, memory } = this;
    tracer.checkOptions("store", options, ["mask"]);
    const { mask } = options;
    this.assertWritable();
    const [indices, values] = [this.flat(index), lanesOf(tracer, value, this.dtype, `a store to ${memory.name}`)];
    const count = Math.max(indices.length, values.length);
    assertLanes(tracer, values, count, "store");
    if (tracer.target.writes === "own-element") {
      if (count > 1 || !tracer.isGlobal(indices[0])) tracer.needs("a store to another element");
    } else if (tracer.guards && !this.#isAccessed && this.#isCoveredBy(indices, count, mask)) memory.fill = undefined;
    this.#each(indices, count, mask, ({ address, gate }, start, width) => {
      const own = pack(slice(values, start, width));
      if (memory.atomic) return this.#atomic("exchange", { address, gate }, [own]);
      const statement = { kind: "store", buffer: memory.name, index: address, value: tracer.place(own) } as const;
      if (gate?.dtype.lanes === 1) tracer.if(gate, () => tracer.write(statement));
      else tracer.write({ ...statement, ...(gate && { mask: tracer.place(gate) }) });
      return [];
    });
  }

  /** Changes an element of atomic memory indivisibly, and gives what it held. Floats have "add" and "exchange". */
  atomic(
    op: "add" | "min" | "max" | "and" | "or" | "xor" | "exchange",
    index: KernelIndex,
    value: KernelOperand<T>,
  ): KernelValue<T> {
    if (/^(add|min|max|and|or|xor|exchange)$/.test(op)) return this.#update(op, index, [value]);
    return this.tracer.fail(`there is no atomic ${op}; use add, min, max, and, or, xor or exchange`, TypeError);
  }

  /** Writes `value` to an element of atomic memory just if it holds `expected`, and gives what it held. */
  compareExchange(index: KernelIndex, expected: KernelOperand<T>, value: KernelOperand<T>): KernelValue<T> {
    return this.#update("compare-exchange", index, [expected, value]);
  }

  /** @internal */
  assertWritable(): void {
    const { name, role } = this.memory;
    if (role === "input")
      this.tracer.fail(`${name} is an input, which cannot be written; use a \`k.output\``, TypeError);
  }

  /** @internal The int32 lanes of an index. */
  flat(index: KernelIndex): Lanes {
    const { tracer, shape } = this;
    const asInt32 = (given: KernelOperand): KernelValue<"int32"> => {
      if (given instanceof KernelValue && !isInteger(given.dtype))
        tracer.fail(`an index is ${given.dtype}`, DTypeError);
      const own = given instanceof KernelValue ? narrowed(given, tracer) : given;
      return fromLanes(tracer, dtypes.int32, lanesOf(tracer, own, dtypes.int32, "an index"));
    };
    if (!isCoordinates(index)) return asInt32(index).read();
    if (index.length !== shape.length) {
      tracer.fail(
        `${this.memory.name} has the shape [${shape.join(", ")}], but got ${index.length} coordinates`,
        RangeError,
      );
    }
    return index
      .reduce((sum: KernelValue<"int32">, each, i) => sum.mul(shape[i]).add(asInt32(each)), asInt32(0))
      .read();
  }

  /** @internal The access to `span` elements from an index on. A mask has one lane, or one for each element. */
  locate(index: UOp, span: number, mask?: Lanes): Access {
    const { tracer, length, memory } = this;
    this.#isAccessed = true;
    const isWhole = !mask || isUniform(mask);
    const { min, max } = (mask && isWhole ? tracer.ranges.given(mask[0]) : tracer.ranges).of(index);
    const sum = sumOf(index);
    const { constant, terms } = sum;
    const varying = addTerms(sum, (node) => tracer.depthOf(node));
    // Only in `x + c` may a renderer fold the constant into the instruction, which needs an `x` that is not negative.
    const folds = terms.size > 0 && constant > 0 && min >= constant;
    const whole = terms.size === 0 ? int(constant) : constant === 0 ? varying : int(constant).add(varying);
    const address = folds ? tracer.place(varying).add(constant) : tracer.place(whole);
    const gate = mask && (isWhole ? mask[0] : pack(mask));
    if (!tracer.guards || (min >= 0 && max + span <= length)) return { address, gate };

    const size = memory.isFixed ? int(length) : tracer.number(`${memory.name}_length`, dtypes.int32, length);
    const value = (lanes: Lanes): KernelValue<"int32"> => fromLanes(tracer, dtypes.int32, lanes);
    const [first, end] = [value([whole]), value([size])];
    // As a uint32, a negative index is past the end too.
    const fits = isWhole
      ? first.cast("uint32").lt((span > 1 ? end.sub(span - 1).maximum(0) : end).cast("uint32"))
      : first
          .add(value(startsOf(span).map(int)))
          .cast("uint32")
          .lt(end.cast("uint32"));
    const { bool } = dtypes;
    const both = mask
      ? apply(tracer, "AND", bool, [bool, bool], [isWhole ? [mask[0]] : mask, fits.read()])
      : fits.read();
    return { address, gate: pack(both) };
  }

  get #node(): UOp {
    return buffer(this.memory.name, this.tracer.held(this.dtype));
  }

  /** Whether a store of so many lanes, made here, is sure to write every element. */
  #isCoveredBy(indices: Lanes, count: number, mask: KernelOperand | undefined): boolean {
    const { tracer, length, memory } = this;
    const gates = mask === undefined ? [undefined] : lanesOf(tracer, mask, dtypes.bool, "a mask");
    if (memory.atomic || indices.length > 1 || length % count !== 0 || !tracer.isGlobal(indices[0], count))
      return false;
    return gates.every((gate) => tracer.reach(gate) * count >= length);
  }

  /** Makes the accesses to so many lanes, each as wide as the target allows. */
  #each(
    indices: Lanes,
    count: number,
    given: KernelOperand | undefined,
    access: (place: Access, start: number, width: number) => Lanes,
  ): Lanes {
    const { tracer } = this;
    const mask = given === undefined ? undefined : lanesOf(tracer, given, dtypes.bool, "a mask");
    assertLanes(tracer, indices, count, "an index");
    if (mask) assertLanes(tracer, mask, count, "a mask");
    const lacksMasks = mask && !isUniform(mask) && widthOf(tracer.target, dtypes.bool, count) === 1;
    const isApart = this.memory.atomic || indices.length > 1 || lacksMasks || tracer.target.texels;
    const width = isApart ? 1 : widthOf(tracer.target, tracer.held(this.dtype), count);
    return startsOf(count, width).flatMap((start) => {
      const index = indices.length > 1 || start === 0 ? indices[start] : indices[0].add(start);
      return access(this.locate(index, width, mask && slice(mask, start, width)), start, width);
    });
  }

  #update(op: ArgOf<"ATOMIC">, index: KernelIndex, given: readonly KernelOperand[]): KernelValue<T> {
    const { tracer, memory, dtype } = this;
    this.assertWritable();
    if (!memory.atomic) tracer.fail(`${memory.name} is not atomic; declare it with { atomic: true }`, TypeError);
    if (!isAtomicOn(op, dtype)) tracer.fail(`${memory.name} is ${dtype}, which has no atomic ${op}`, DTypeError);
    const operands = given.map((operand) => scalarOf(tracer, operand, dtype, `an atomic ${op}`));
    const old = this.#each(this.flat(index), 1, undefined, (access) => this.#atomic(op, access, operands));
    return fromLanes(tracer, dtype, old);
  }

  #atomic(op: ArgOf<"ATOMIC">, { address, gate }: Access, operands: Lanes): Lanes {
    const { tracer, dtype } = this;
    const src = [this.#node, address, ...operands.map((operand) => tracer.place(operand))];
    const run = (): Lanes => [tracer.declare(UOp.of("ATOMIC", dtype, src, op))];
    if (!gate) return run();
    const old = new Mutable(tracer, [UOp.const(dtype, 0)]);
    tracer.if(gate, () => old.write(run()));
    return old.read();
  }
}

/** An index as an int32. One that has no room there stays out of range, and does not wrap round to an element. */
function narrowed(index: KernelValue, { guards }: Tracer): KernelValue<"int32"> {
  const narrow = index.cast("int32");
  return guards && index.dtype.bits > 32 ? narrow.cast(index.dtype).eq(index).where(narrow, -1) : narrow;
}

const isCoordinates = (index: KernelIndex): index is readonly KernelOperand[] => Array.isArray(index);
