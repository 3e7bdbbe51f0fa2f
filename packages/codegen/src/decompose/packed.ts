// Memory of a type that the target cannot hold, as uint32 words. A buffer has the bytes of the host's typed array, so
// narrow elements share a word, and threads write them with atomics, or one thread by reading the word first. Where the
// target has another integer of the same width, that takes the place of a word. A local gives each element its own.
import { type DType, dtypes, limits } from "@weft/dtype";
import { buffer, load, UOp } from "@weft/uop";
import { mapGraph } from "@weft/uop/internal";
import type { Expression } from "../program.js";
import type { Writer } from "./writer.js";

/** How one buffer or local lies in words. */
export interface Layout {
  readonly name: string;
  /** The bits from one element to the next. */
  readonly bits: number;
  /** The type that the memory is declared as. */
  readonly unit: DType;
  readonly atomic: boolean;
}

/** An index as a constant added to a base, which is a multiple of `alignment`. */
export interface Position {
  readonly base?: Expression;
  readonly offset: number;
  readonly alignment: number;
}

/** The position of an index, from those of the names that it uses. No alignment past 4 is of use. */
export function positionOf(index: Expression, known: ReadonlyMap<string, Position>): Position {
  const common = (offset: number): number => (offset % 4 === 0 ? 4 : offset % 2 === 0 ? 2 : 1);
  return mapGraph<Position>(
    index,
    (node, sources) => {
      if (node.is("CONST")) return { offset: Number(BigInt.asIntN(32, BigInt(node.arg))), alignment: 4 };
      if (node.is("VARIABLE")) return known.get(node.arg.name) ?? { base: node, offset: 0, alignment: 1 };
      if (!isSum(node)) return { base: node, offset: 0, alignment: 1 };
      const [a, b] = sources;
      if (node.op === "ADD" && !(a.base && b.base)) return { ...(a.base ? a : b), offset: a.offset + b.offset };
      const [x, y] = sources.map(({ offset, alignment }) => Math.min(alignment, common(offset)));
      return { base: node, offset: 0, alignment: node.op === "MUL" ? common(x * y) : Math.min(x, y) };
    },
    isSum,
  );
}

const isSum = ({ op }: UOp): boolean => op === "ADD" || op === "SUB" || op === "MUL";

/** The low bits of a word as the int32 that holds a narrow integer. */
export function wrapped(word: UOp, dtype: DType): UOp {
  const [value, spare] = [word.cast(dtypes.int32), 32 - dtype.bits];
  return dtype.kind === "signed" ? value.shl(spare).shr(spare) : value.and(limits(dtype).max);
}

/** Where in which word an element of 32 bits or fewer lies. */
function locate({ bits, unit }: Layout, index: UOp): { address: UOp; shift: UOp } {
  const slot = index.and(unit.bits / bits - 1).cast(dtypes.uint32);
  return { address: index.shr(Math.log2(unit.bits / bits)), shift: slot.mul(bits) };
}

const pairAt = (index: UOp): UOp[] => [index.shl(1), index.shl(1).or(1)];

/** Some bits of one word, which are yet to be written. */
interface Patch {
  readonly layout: Layout;
  readonly base?: Expression;
  /** How many words past `base` it lies. */
  readonly distance?: number;
  readonly address: UOp;
  mask: UOp;
  bits: UOp;
}

/** Writes loads and stores. Stores that follow one another to the same word are joined. */
export class WordMemory {
  /** The buffers of which some store writes only part of a word. */
  readonly shared = new Set<string>();
  readonly #patches = new Map<string, Patch>();

  constructor(private readonly writer: Writer) {}

  /** The words that hold an element's value. */
  load(layout: Layout, dtype: DType, index: UOp, mask?: UOp): UOp[] {
    this.flush(layout.name);
    if (layout.bits === 64) return pairAt(index).map((address) => this.#read(layout, address, mask));
    const { address, shift } = locate(layout, index);
    const bits = this.#read(layout, address, mask).shr(shift);
    return [dtype === dtypes.bool ? bits.and(0xff).ne(0) : wrapped(bits, dtype)];
  }

  /** The four bools of the word that begins at an index. */
  loadBools(layout: Layout, index: UOp): UOp[] {
    this.flush(layout.name);
    const word = this.#read(layout, index.shr(2));
    return [0, 8, 16, 24].map((shift) => word.and(0xff * 2 ** shift).ne(0));
  }

  /** Writes an element, by the next `flush` at the latest. Its index and words are atoms. */
  store(layout: Layout, index: UOp, words: readonly UOp[], position?: Position): void {
    const { name, bits: width } = layout;
    const values = words.map((word) => word.cast(dtypes.uint32));
    if (width >= layout.unit.bits) {
      for (const [i, address] of (width === 64 ? pairAt(index) : [index]).entries()) {
        this.#write(layout, address, values[i]);
      }
      return;
    }
    const perWord = 32 / width;
    const known = position && position.alignment >= perWord ? position : undefined;
    const { address, shift } = locate(layout, index);
    const place = known ? (known.offset & (perWord - 1)) * width : shift;
    const ones = UOp.const(dtypes.uint32, 2 ** width - 1);
    const [mask, bits] = [ones.shl(place), values[0].and(ones).shl(place)];
    const distance = known && Math.floor(known.offset / perWord);
    const patch = this.#patches.get(name);
    if (known && patch && patch.base === known.base && patch.distance === distance) {
      patch.bits = patch.bits.and(mask.not()).or(bits);
      patch.mask = patch.mask.or(mask);
    } else {
      this.flush(name);
      this.#patches.set(name, { layout, base: known?.base, distance, address, mask, bits });
    }
  }

  /** Writes what is pending for one buffer, or for all. */
  flush(only?: string): void {
    for (const [name, patch] of this.#patches) {
      if (only !== undefined && name !== only) continue;
      this.#patches.delete(name);
      const [address, mask, bits] = this.writer.atoms([patch.address, patch.mask, patch.bits]);
      const { layout } = patch;
      const isWhole = mask.value === 2 ** 32 - 1;
      if (!isWhole) this.shared.add(name);
      if (isWhole) this.#write(layout, address, bits);
      else if (!layout.atomic) this.#write(layout, address, this.#read(layout, address).and(mask.not()).or(bits));
      else {
        // Bits that are to be set are not cleared first, so two threads may write the same value to one element.
        this.#atomic(name, "and", address, ...this.writer.trees([mask.not().or(bits)]));
        this.#atomic(name, "or", address, bits);
      }
    }
  }

  #atomic(name: string, kind: "and" | "or" | "exchange" | "load", ...operands: Expression[]): UOp {
    return this.writer.declare(UOp.of("ATOMIC", dtypes.uint32, [buffer(name, dtypes.uint32), ...operands], kind));
  }

  #read({ name, unit, atomic }: Layout, index: UOp, condition?: UOp): UOp {
    const { writer } = this;
    const [address, mask] = writer.atoms(condition ? [index, condition] : [index]);
    if (!atomic) return writer.declare(load(buffer(name, unit), address, mask)).cast(dtypes.uint32);
    if (!mask) return this.#atomic(name, "load", address);
    const word = writer.declare(UOp.const(dtypes.uint32, 0), true);
    writer.guard(mask, () =>
      writer.push({ kind: "assign", name: word.arg.name, value: this.#atomic(name, "load", address) }),
    );
    return word;
  }

  #write({ name, unit, atomic }: Layout, address: UOp, word: UOp): void {
    const [index, value] = this.writer.atoms([address, word.cast(unit)]);
    if (atomic) this.#atomic(name, "exchange", index, value);
    else this.writer.push({ kind: "store", buffer: name, index, value });
  }
}
