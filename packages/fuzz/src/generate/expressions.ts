// What stands in a pattern's holes: variables, constants and small expressions, which share parts with one another.
import { convert, type DType, dtypes, limits, type Scalar, vectorOf } from "@weft/dtype";
import { buffer, load, Ops, type Range, range, store, UOp } from "@weft/uop";
import { isAlu } from "@weft/uop/internal";
import type { Choices } from "../choices.js";
import { type Signature, signaturesOf } from "./signatures.js";
import { drawValue } from "./values.js";

/** How many elements every generated buffer has. */
export const BUFFER_LENGTH = 16;

const SIZES = [2, 4, 3, 8, 1, 6, 5, 12, 16];

/** The expressions of one input. */
export class Expressions {
  /** The constants and limits so far. */
  private readonly values: Scalar[] = [];
  private readonly nodes: UOp[] = [];
  private readonly sizes: UOp[] = [];
  /** The ranges of the loops that are being built. */
  private readonly loops: UOp[] = [];
  private names = 0;

  constructor(
    private readonly choices: Choices,
    /** The type that a free choice leans to, so that the parts of an input tend to agree. */
    private readonly theme: DType,
  ) {}

  /** One of the signatures, which must not be none. */
  signature(signatures: readonly Signature[]): Signature {
    // Within a loop, what is compared is mostly its range.
    const isComparison = this.loops.length > 0 && signatures.some(([a, b]) => a === dtypes.index && b === a);
    const theme = isComparison ? dtypes.index : this.theme;
    const themed = signatures.filter((types) => types.at(-1)?.element === theme);
    return this.choices.pick(themed.length > 0 && !this.choices.oneIn(3) ? themed : signatures);
  }

  /** A name that the input does not have yet. */
  name(): string {
    const count = this.names++;
    return "xyzuvw"[count] ?? `x${count}`;
  }

  /** A constant, of the given value or of any. */
  constant(dtype: DType, given?: Scalar): UOp {
    if (given === undefined && dtype === dtypes.index && this.choices.oneIn(3)) return this.constantSize();
    const value = given ?? this.value(dtype.element);
    this.values.push(value);
    return this.keep(UOp.const(dtype, value));
  }

  /** A scalar variable, over the whole type or between random limits, unless `given` has some. */
  variable(dtype: DType, given: Partial<UOp<"VARIABLE">["arg"]> = {}): UOp {
    const whole = dtype.kind === "float" ? { min: -Infinity, max: Infinity } : limits(dtype);
    const limit = (otherwise: Scalar): Scalar => {
      const value = this.value(dtype);
      return Number.isNaN(value) ? otherwise : value;
    };
    const isIndex = dtype.kind === "index";
    const [a, b] = this.choices.weighted<readonly Scalar[]>(
      [isIndex ? 2 : 5, () => [whole.min, whole.max]],
      [isIndex ? 5 : 0, () => [0, Number(this.constantSize().value) - 1]],
      [1, () => [0, limit(1)]],
      [3, () => [limit(whole.min), limit(whole.max)]],
      [1, () => [limit(0), this.choices.pick([whole.max, whole.min])]],
    );
    const [min, max] = a < b ? [a, b] : [b, a];
    return this.keep(
      UOp.of("VARIABLE", dtype, [], {
        name: this.name(),
        min: convert(dtype, min),
        max: convert(dtype, max),
        ...given,
      }),
    );
  }

  /** A range, over the given extent or a small one. */
  range(extent: UOp = this.size(), { kind, name = this.name() }: Partial<Range["arg"]> = {}): Range {
    return this.keep(range(name, extent, kind));
  }

  /** What a range runs up to: mostly a size, but at times one that may be 0 or less. */
  extent(): UOp {
    return this.choices.weighted(
      [8, () => this.size()],
      [1, () => this.constant(dtypes.index, 0)],
      [2, () => this.keep(UOp.variable(this.name(), this.choices.pick([0, -1]), this.choices.pick([6, 1])))],
      [1, () => this.any(dtypes.index, 1)],
    );
  }

  /** Makes what is built from now on likely to depend on a loop's range. */
  enter(loop: UOp): void {
    this.loops.push(loop);
  }

  /** An index that is mostly within a buffer. */
  address(): UOp {
    return this.choices.weighted(
      [2, () => this.keep(UOp.variable(this.name(), 0, BUFFER_LENGTH - 4))],
      [2, () => this.keep(UOp.variable(this.name(), -2, BUFFER_LENGTH + 1))],
      [1, () => this.range()],
      [1, () => this.any(dtypes.index, 1)],
    );
  }

  /** Any node of a type, of about the given depth at most. */
  any(dtype: DType, depth = 2): UOp {
    if (dtype.kind === "pointer") return buffer(this.name(), dtype.element);
    if (dtype.kind === "void") return store(buffer(this.name(), this.theme), this.address(), this.any(this.theme, 1));
    const earlier = this.nodes.filter((node) => node.dtype === dtype);
    const isIndex = dtype === dtypes.index;
    return this.choices.weighted(
      [isIndex ? 6 : 12, () => this.leaf(dtype)],
      [3, () => this.constant(dtype)],
      [earlier.length > 0 ? 3 : 0, () => this.choices.pick(earlier)],
      [this.loops.length > 0 && dtype.lanes === 1 ? (isIndex ? 12 : 5) : 0, () => this.varying(dtype)],
      [isIndex ? 3 : 0, () => this.size()],
      [depth > 0 ? 3 : 0, () => this.arithmetic(dtype, (type) => this.any(type, depth - 1))],
      [depth > 0 && isIndex ? 8 : 0, () => this.keep(this.layout(depth - 1))],
    );
  }

  /** A value that is mostly operations, down to the given depth, where `any` is mostly a leaf. */
  dense(dtype: DType, depth: number): UOp {
    if (depth === 0) return this.any(dtype, 0);
    return this.choices.weighted(
      [1, () => this.any(dtype, depth)],
      [4, () => this.arithmetic(dtype, (type) => this.dense(type, depth - 1))],
    );
  }

  /** Two terms of an index: digits or quotients of one number, or a position and a multiple of its size. Some are near misses. */
  digits(depth: number): [UOp, UOp] {
    const { choices } = this;
    const size = this.size();
    const near = (): UOp => (choices.oneIn(6) ? this.size() : size);
    const x = this.any(dtypes.index, depth);
    return choices.weighted<[UOp, UOp]>(
      [2, () => [x.mul(size), this.range(near())]],
      [1, () => [x.floorDiv(near()).mul(size), x.floorMod(near())]],
      [1, () => [x.floorDiv(near()), x.add(this.size()).floorDiv(near())]],
      [1, () => [x, x.floorMod(size).neg()]],
      [1, () => [x.floorDiv(near()).floorMod(this.size()).mul(size), x.floorMod(near())]],
    );
  }

  /** Two sides of a sum of integers that has a quotient times its divisor, and the remainder. Some are near misses. */
  division(dtype: DType): [UOp, UOp] {
    const { choices } = this;
    const divisor = (): UOp => (choices.oneIn(2) ? this.any(dtype, 0) : this.constant(dtype, choices.pick(SIZES)));
    const [x, by] = [this.any(dtype, 1), divisor()];
    const near = (): UOp => (choices.oneIn(8) ? divisor() : by);
    const isFloored = choices.oneIn(2);
    const quotient = x.alu(isFloored ? "FLOOR_DIV" : "IDIV", near());
    const remainder = x.alu(isFloored === choices.oneIn(8) ? "MOD" : "FLOOR_MOD", near());
    const pad = (side: UOp): UOp => (choices.oneIn(2) ? side.add(this.any(dtype, 0)) : side);
    return [pad(quotient.mul(by)), pad(remainder)];
  }

  /** The arithmetic of views and tiles: sums of multiples, quotients and remainders. */
  private layout(depth: number): UOp {
    const { choices } = this;
    const part = (): UOp => this.any(dtypes.index, depth);
    const factor = (): UOp => (choices.oneIn(4) ? this.constant(dtypes.index) : this.size());
    return choices.weighted(
      [1, () => part().add(this.constant(dtypes.index))],
      [1, () => part().mul(factor())],
      [3, () => part().mul(factor()).add(part())],
      [1, () => part().mul(factor()).sub(part().mul(factor()))],
      [2, () => part().floorDiv(factor())],
      [2, () => part().floorMod(factor())],
      [2, () => this.digits(depth).reduce((high, low) => high.add(low))],
    );
  }

  private arithmetic(dtype: DType, source: (type: DType) => UOp): UOp {
    const ops = Object.values(Ops).filter((op) => isAlu(op) && signaturesOf(op, dtype, 1).length > 0);
    const op = this.choices.pick(ops);
    const src = this.signature(signaturesOf(op, dtype, 1)).map(source);
    return this.keep(UOp.of(op, dtype, src));
  }

  /** A scalar that changes from turn to turn of a loop. */
  private varying(dtype: DType): UOp {
    const { choices } = this;
    const turn = choices.pick(this.loops);
    const line = (): UOp => turn.mul(choices.pick([1, -1, 2, -3])).add(this.any(dtypes.index, 0));
    if (dtype === dtypes.index) return choices.oneIn(2) ? line() : turn;
    return choices.weighted(
      [1, () => turn.cast(dtype)],
      [1, () => load(buffer(this.name(), dtype), choices.oneIn(4) ? line() : turn)],
      [dtype.kind === "bool" ? 12 : 0, () => line().alu(choices.pick(["LT", "LE", "EQ"]), this.any(dtypes.index, 0))],
    );
  }

  private leaf(dtype: DType): UOp {
    const { element, lanes } = dtype;
    if (lanes === 1) return dtype === dtypes.index && this.choices.oneIn(4) ? this.range() : this.variable(dtype);
    if (this.choices.oneIn(4)) {
      return this.keep(load(buffer(this.name(), element), this.constant(dtypes.index, 0), undefined, lanes));
    }
    const src = Array.from({ length: lanes }, () => this.variable(element));
    return this.keep(UOp.of("VECTOR", vectorOf(element, lanes), src));
  }

  /** A positive index, which is often one that the input has already, or a multiple of one. */
  private size(): UOp {
    const { choices, sizes } = this;
    const size = choices.weighted(
      [4, () => this.constantSize()],
      [sizes.length > 0 ? 3 : 0, () => choices.pick(sizes)],
      [1, () => UOp.variable(this.name(), 1, choices.pick(SIZES) + 1)],
    );
    sizes.push(size);
    return size;
  }

  private constantSize(): UOp {
    const { choices } = this;
    const earlier = this.values.filter((value) => value > 0 && value <= 64 && Number.isInteger(value));
    const size = choices.weighted(
      [3, () => choices.pick(SIZES)],
      [earlier.length > 0 ? 2 : 0, () => Number(choices.pick(earlier)) * choices.pick([1, 1, 2, 3])],
    );
    return this.constant(dtypes.index, size);
  }

  private value(dtype: DType): Scalar {
    const value = drawValue(this.choices, dtype, this.values);
    this.values.push(value);
    return value;
  }

  private keep<Node extends UOp>(node: Node): Node {
    this.nodes.push(node);
    return node;
  }
}
