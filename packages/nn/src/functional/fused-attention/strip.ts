// The steps that the forward and backward kernels are made of. A panel is shared memory with a column for each position
// of the strip. Each thread keeps to its own lanes of every panel, and the threads beneath them share out the rows. On a
// CPU there is one thread, and the barriers between the steps come to nothing.
import type { KernelBuilder } from "@weft/tensor";
import { upTo } from "../../shapes.js";
import type { Float, Floats, Int, Matrix } from "./problem.js";
import { stripOf, type Tiling } from "./tiling.js";

/** The positions that a workgroup owns, as one of its threads sees them. */
export class Strip {
  /** The position of each of the thread's lanes. Those past the end repeat the last, and are never written out. */
  readonly positions: readonly Int[];
  /** How many of the strip's positions are within the length. */
  readonly count: Int;
  readonly #column: Int;
  readonly #part: Int;

  constructor(
    private readonly k: KernelBuilder,
    private readonly tiling: Tiling,
    readonly first: Int,
    length: Int,
  ) {
    const { lanes, across } = tiling;
    this.#column = across > 1 ? k.thread.mod(across).mul(lanes) : k.constant(0, "int32");
    this.#part = across > 1 ? k.thread.idiv(across) : k.thread;
    this.count = length.sub(first).minimum(stripOf(tiling)).maximum(0);
    this.positions = upTo(lanes).map((lane) => first.add(this.#column).add(lane).minimum(length.sub(1)));
  }

  /** A panel of so many rows, with anything in it. */
  panel(rows: number): Floats {
    return this.k.shared([rows, stripOf(this.tiling)], "float32");
  }

  /** The thread's lanes of a row. */
  load(panel: Floats, row: Int | number): Float {
    return panel.load([row, this.#column], { lanes: this.tiling.lanes });
  }

  store(panel: Floats, row: Int, value: Float): void {
    panel.store([row, this.#column], value);
  }

  /** Runs `body` for the thread's share of some rows. */
  eachRow(count: Int | number, body: (row: Int) => void): void {
    this.k.for(this.#part, count, this.tiling.parts, body);
  }

  /** The same, a register tile at a time. The rows that fill no tile go singly. */
  eachTile(count: Int | number, body: (rows: readonly Int[]) => void): void {
    const { k, tiling } = this;
    const { rows, parts } = tiling;
    const tiles = typeof count === "number" ? k.constant(Math.floor(count / rows), "int32") : count.idiv(rows);
    if (typeof count !== "number" || count >= rows) {
      k.for(this.#part, tiles, parts, (tile) => body(upTo(rows).map((row) => tile.mul(rows).add(row))));
    }
    if (typeof count !== "number" || count % rows > 0) {
      k.for(tiles.mul(rows).add(this.#part), count, parts, (row) => body([row]));
    }
  }

  /** Walks the other side's positions from `start` to `end`, with each block's first and its length. */
  eachBlock(start: Int | number, end: Int, body: (first: Int, count: Int) => void): void {
    const { block } = this.tiling;
    this.k.for(start, end, block, (first) => body(first, end.sub(first).minimum(block).maximum(0)));
  }

  /** A column of a matrix, at the thread's positions. */
  gather({ buffer, at }: Matrix, column: Int | number): Float {
    return this.k.vector(this.positions.map((position) => buffer.load(at(position, column))));
  }

  /** A panel that holds the strip's rows of a matrix, transposed. */
  packed(matrix: Matrix): Floats {
    const panel = this.panel(matrix.width);
    this.eachRow(matrix.width, (row) => this.store(panel, row, this.gather(matrix, row)));
    return panel;
  }

  /** A panel of zeros. */
  zeros(rows: number): Floats {
    const panel = this.panel(rows);
    this.eachRow(rows, (row) => this.store(panel, row, this.k.vector(this.positions.map(() => 0))));
    return panel;
  }

  /** Writes the strip's rows of a matrix, given each column. */
  unpack({ buffer, width, at }: Matrix, columnAt: (column: Int) => Float): void {
    const [{ k }, start] = [this, this.first.add(this.#column)];
    const write = (isWhole: boolean) => (): void =>
      this.eachRow(width, (column) => {
        const values = columnAt(column);
        for (const lane of upTo(this.tiling.lanes)) {
          const mask = isWhole ? undefined : this.#column.add(lane).lt(this.count);
          buffer.store(at(start.add(lane), column), values.at(lane), { mask });
        }
      });
    k.if(this.count.eq(stripOf(this.tiling)), write(true), write(false));
  }

  /** The dot products of some rows of a matrix with the packed ones. */
  products({ buffer, width, at }: Matrix, rows: readonly Int[], packed: Floats): Float[] {
    const factors = (i: Int): Float[] => rows.map((row) => buffer.load(at(row, i)));
    return this.#sums(rows.length, width, factors, (i) => this.load(packed, i));
  }

  /** Adds a block of a matrix's rows, under the weights, to `totals`. Those are first multiplied by `decay`. */
  mix(totals: Floats, weights: Floats, { buffer, width, at }: Matrix, first: Int, count: Int, decay?: Float): void {
    this.eachTile(width, (columns) => {
      const factors = (i: Int): Float[] => columns.map((column) => buffer.load(at(first.add(i), column)));
      const sums = this.#sums(columns.length, [count, this.tiling.block], factors, (i) => this.load(weights, i));
      for (const [i, column] of columns.entries()) {
        const earlier = this.load(totals, column);
        this.store(totals, column, (decay ? earlier.mul(decay) : earlier).add(sums[i]));
      }
    });
  }

  /** The transpose of `mix`: adds the strip's rows of `own`, under the weights, to a block of the rows of `totals`. */
  spread(totals: Matrix, weights: Floats, own: Matrix, first: Int, count: Int): void {
    const { k, tiling } = this;
    const add = (rows: readonly Int[], column: Int, lanes: number): void => {
      const factors = (i: Int): Float[] => rows.map((row) => weights.load([row, i]));
      const vector = (i: Int): Float => own.buffer.load(own.at(this.first.add(i), column), { lanes });
      for (const [i, sum] of this.#sums(rows.length, [this.count, stripOf(tiling)], factors, vector, lanes).entries()) {
        const index = totals.at(first.add(rows[i]), column);
        totals.buffer.store(index, totals.buffer.load(index, { lanes }).add(sum));
      }
    };
    // The columns that fill no tile go in whole vectors, and then singly.
    const [whole, inVectors] = [tiling.lanes, Math.min(tiling.lanes, k.target.vectors?.lanes ?? 1)].map(
      (lanes) => own.width - (own.width % lanes),
    );
    this.eachTile(count, (rows) => {
      if (whole > 0) k.for(this.#column, whole, stripOf(tiling), (column) => add(rows, column, tiling.lanes));
      if (whole === own.width) return;
      k.if(this.#column.eq(0), () => {
        if (inVectors > whole) add(rows, k.constant(whole, "int32"), inVectors - whole);
        if (own.width > inVectors) k.for(inVectors, own.width, (column) => add(rows, column, 1));
      });
    });
  }

  /** Combines a value over the threads that share lanes. A barrier must come before `scratch` is used again. */
  combined(value: Float, combine: (a: Float, b: Float) => Float, scratch: Floats | undefined): Float {
    if (!scratch) return value;
    this.store(scratch, this.#part, value);
    this.k.barrier();
    return upTo(this.tiling.parts)
      .map((part) => this.load(scratch, part))
      .reduce((a, b) => combine(a, b));
  }

  /**
   * A register tile: for each of some rows, the sum over `depth` steps of its factor times a vector. A depth that varies
   * comes with its usual value, for which a loop of known length is quicker.
   */
  #sums(
    rows: number,
    depth: number | readonly [Int, number],
    factorsAt: (step: Int) => Float[],
    vectorAt: (step: Int) => Float,
    lanes = this.tiling.lanes,
  ): Float[] {
    const { k } = this;
    const sums = upTo(rows).map(() => k.variable(0, { lanes }));
    const over = (steps: Int | number) => (): void =>
      k.for(steps, (step) => {
        const vector = vectorAt(step);
        for (const [i, factor] of factorsAt(step).entries()) sums[i].set(factor.mulAdd(vector, sums[i]));
      });
    if (typeof depth === "number") over(depth)();
    else if (rows === 1) over(depth[0])();
    else k.if(depth[0].eq(depth[1]), over(depth[1]), over(depth[0]));
    return sums.map((sum) => sum.get());
  }
}
