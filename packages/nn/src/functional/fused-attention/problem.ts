// What the attention kernels are told of a call, and how they find its operands. Widths are compiled in. Lengths and
// batch sizes are parameters, so that a new one compiles nothing.
import type { KernelBuffer, KernelBuilder, KernelValue } from "@weft/tensor";

/** The kernels' values and memory. */
export type Int = KernelValue<"int32">;
export type Float = KernelValue<"float32">;
export type Floats = KernelBuffer<"float32">;

/** Where an operand's elements lie in its buffer. */
export interface Layout {
  readonly offset: number;
  /** One for each axis of the batch, and then for rows and for columns. It is 0 along an axis that is broadcast. */
  readonly strides: readonly number[];
  /** How many consecutive heads of the batch share each of its own. */
  readonly group: number;
}

/** One attention, without its tensors. */
export interface Problem {
  readonly batch: readonly number[];
  readonly queries: number;
  readonly keys: number;
  readonly width: number;
  readonly valueWidth: number;
  readonly scale: number;
  /** If it is causal, how many keys past its own position a query sees. */
  readonly lead: number | undefined;
  readonly query: Layout;
  readonly key: Layout;
  readonly value: Layout;
  readonly mask: Layout | undefined;
}

/** All that a kernel's statements take from a problem, other than through parameters. */
export function formOf({ width, valueWidth, lead, query, key, value, mask }: Problem): string {
  const operands = [query, key, value].map(({ strides, group }) => [strides.at(-2), group > 1]);
  return `${width} ${valueWidth} ${lead === undefined} ${operands} ${mask?.strides.slice(-2).map(Boolean)}`;
}

/** One matrix of a batch, whose rows are dense. */
export interface Matrix {
  readonly width: number;
  readonly buffer: Floats;
  /** The index of an element. */
  at(row: Int, column: Int | number): Int;
}

/** The part of a problem that falls to one entry of its batch. */
export class Entry {
  readonly queries: Int;
  readonly keys: Int;
  readonly scale: Float;
  readonly #lead: Int | undefined;
  /** The entry's number in the batch. */
  readonly #index: Int;
  readonly #mask: { buffer: KernelBuffer; start: Int; steps: (Int | undefined)[] } | undefined;

  constructor(
    private readonly k: KernelBuilder,
    problem: Problem,
    private readonly coordinates: readonly Int[],
    mask: KernelBuffer | undefined,
  ) {
    [this.queries, this.keys] = [this.#int(problem.queries), this.#int(problem.keys)];
    this.scale = k.parameter(problem.scale, "float32");
    this.#lead = problem.lead === undefined ? undefined : this.#int(problem.lead);
    const first = k.constant(0, "int32");
    this.#index = coordinates.reduce((sum, each, axis) => sum.mul(this.#int(problem.batch[axis])).add(each), first);
    if (mask && problem.mask) {
      const steps = problem.mask.strides.slice(-2).map((stride) => (stride === 0 ? undefined : this.#int(stride)));
      this.#mask = { buffer: mask, start: this.#startOf(problem.mask), steps };
    }
  }

  /** The entry's matrix of an operand. */
  operand(buffer: Floats, layout: Layout, width: number): Matrix {
    const [start, [stride]] = [this.#startOf(layout), layout.strides.slice(-2)];
    return { buffer, width, at: (row, column) => start.add(row.mul(stride)).add(column) };
  }

  /** The matrix at an index of a dense batch of them. */
  dense(buffer: Floats, rows: Int, width: number, index = this.#index): Matrix {
    return { buffer, width, at: (row, column) => index.mul(rows).add(row).mul(width).add(column) };
  }

  /** How many keys the queries before a position see between them. */
  keysSeenBy(end: Int): Int {
    return this.#lead ? end.add(this.#lead).minimum(this.keys) : this.keys;
  }

  /** No query before this one sees the key. */
  firstToSee(key: Int): Int | number {
    return this.#lead ? key.sub(this.#lead).maximum(0) : 0;
  }

  /**
   * The scores of some pairs, from their dot products, with -Infinity where the key is hidden. One side has a position
   * for each lane, and the other one for all.
   */
  scores(products: Float, queries: readonly Int[], keys: readonly Int[]): Float {
    const [k, lead] = [this.k, this.#lead];
    let scores = products.mul(this.scale);
    if (this.#mask) {
      const { buffer, start, steps } = this.#mask;
      const [rows, columns] = [queries, keys].map((side, i) => {
        const step = steps[i];
        return step ? side.map((position) => position.mul(step)) : [k.constant(0, "int32")];
      });
      const mask = k.vector(rows.flatMap((row) => columns.map((column) => buffer.load(start.add(row).add(column)))));
      const isBool = buffer.dtype.kind === "bool";
      scores = isBool ? mask.cast("bool").where(scores, -Infinity) : scores.add(mask.cast("float32"));
    }
    return lead ? k.vector(keys).le(k.vector(queries).add(lead)).where(scores, -Infinity) : scores;
  }

  #int(value: number): Int {
    return this.k.parameter(value, "int32");
  }

  #startOf({ offset, strides, group }: Layout): Int {
    const last = this.coordinates.length - 1;
    return this.coordinates.reduce((sum, each, axis) => {
      const own = axis === last && group > 1 ? each.idiv(this.#int(group)) : each;
      return sum.add(own.mul(this.#int(strides[axis])));
    }, this.#int(offset));
  }
}
