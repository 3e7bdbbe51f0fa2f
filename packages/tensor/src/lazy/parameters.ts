// Works out which of a recipe's numbers should be parameters, from samples of them: those that differ between samples.
// How they relate is only a guess, since a size that was twice another in each sample need not always be. So every
// later recipe is checked against the guess in full, and a wrong one costs a compilation, never a wrong result.
import { valueOfSize } from "@weft/codegen/internal";
import { type DType, dtypes, limits, type Scalar } from "@weft/dtype";
import type { Variables } from "@weft/runtime/internal";
import { freeVariables, type Size, UOp } from "@weft/uop";
import { multiplySizes } from "@weft/uop/internal";

/** The values of one size in each sample. */
type Column = readonly number[];

// A size's limits are wide, so that few plans cover all sizes, but still tell a planner small from large.
const SMALL = 4096;
const SPREAD = 8;
// How a GPU's threads are best dealt out depends more on sizes, so there each class ends at this times the last one's end.
const NARROW_SPREAD = 4;
const MAX_RELATED_SIZES = 32;

const ratioOf = (whole: Column, part: Column): number | undefined =>
  whole.every((size, i) => size * part[0] === whole[0] * part[i]) && whole[0] % part[0] === 0
    ? whole[0] / part[0]
    : undefined;

/** The parameters of one plan. Knobs are known by their position in a recipe's `knobs`. */
export class Parameters {
  /** Each variable, and the knob that gives its value. */
  readonly #variables: { readonly node: UOp<"VARIABLE">; readonly knob: number }[] = [];
  /** What each knob that the graph holds as a constant must be. */
  readonly #constants: (Scalar | undefined)[] = [];
  /** The formula that each size which depends on variables must agree with. A knob may have this and a constant. */
  readonly #formulas: (UOp | undefined)[] = [];
  readonly #sizes = new Map<string, { readonly column: Column; readonly size: Size }>();

  /**
   * The first sample is that of the recipe being planned. `sizeKnobs` are the knobs that are sizes. With
   * `keepsConstants`, only sizes and offsets become parameters. On a GPU, sizes fall in narrow classes, and
   * `firstClass` is where the first ends.
   */
  constructor(
    private readonly samples: readonly (readonly Scalar[])[],
    private readonly sizeKnobs: readonly number[],
    private readonly keepsConstants: boolean,
    private readonly firstClass: number | undefined,
  ) {}

  /** The node for a constant. */
  scalar(knob: number, dtype: DType): UOp {
    if (this.keepsConstants || this.#isFixed(knob)) return UOp.const(dtype, this.#fix(knob));
    if (dtype.kind !== "float") return this.#variable(knob, limits(dtype).min, limits(dtype).max, dtype);
    // Few targets can pass a 16-bit float.
    return this.#variable(knob, -Infinity, Infinity, dtype.bits < 32 ? dtypes.float32 : dtype).cast(dtype);
  }

  /** The start of a slice or a margin, which is at most `limit` if that is given. */
  offset(knob: number, limit?: number): Size {
    if (this.#isFixed(knob)) return Number(this.#fix(knob));
    return this.#variable(knob, 0, limit ?? Math.max(SMALL, SPREAD * this.#column(knob)[0]));
  }

  /** A size that an operation is told. It is a size that is known already, a product of such, or a new variable. */
  size(knob: number): Size {
    const column = this.#column(knob);
    if (this.#isFixed(knob)) return column[0];
    return this.#sizes.get(String(column))?.size ?? this.#remember(column, this.#product(column) ?? this.#fresh(knob));
  }

  /**
   * Notes what a size of some operation's result came to, and gives the size to go on with. One that never changes is
   * a number even if it is worked out from variables, since it may be 0 or 1, which must show.
   */
  settle(knob: number, size: Size): Size {
    if (typeof size !== "number") this.#formulas[knob] = size;
    if (typeof size === "number" || this.#isFixed(knob)) return Number(this.#fix(knob));
    return this.#remember(this.#column(knob), size);
  }

  /** Whether a size depends on no variable but these parameters, and so can be checked against a knob. */
  determines(size: Size): boolean {
    return typeof size === "number" || freeVariables(size).every(({ arg }) => arg.name.startsWith("#"));
  }

  /** The variables with which the plan computes the recipe that has these knobs, or nothing if it cannot. */
  match(knobs: readonly Scalar[]): Variables | undefined {
    const variables: Record<string, Scalar> = {};
    for (const { node, knob } of this.#variables) {
      if (knobs[knob] < node.arg.min || knobs[knob] > node.arg.max) return undefined;
      variables[node.arg.name] = knobs[knob];
    }
    const values = new Map<UOp, number>();
    for (let knob = 0; knob < knobs.length; knob++) {
      const constant = this.#constants[knob];
      if (constant !== undefined && !Object.is(constant, knobs[knob])) return undefined;
      const formula = this.#formulas[knob];
      if (!formula) continue;
      if (!values.has(formula)) values.set(formula, valueOfSize(formula, variables));
      if (values.get(formula) !== knobs[knob]) return undefined;
    }
    return variables;
  }

  /** Whether the knob is the same in all samples. */
  #isFixed(knob: number): boolean {
    return this.samples.every((sample) => Object.is(sample[knob], this.samples[0][knob]));
  }

  #column(knob: number): Column {
    return this.samples.map((sample) => Number(sample[knob]));
  }

  #fix(knob: number): Scalar {
    this.#constants[knob] = this.samples[0][knob];
    return this.samples[0][knob];
  }

  #variable(knob: number, min: Scalar, max: Scalar, dtype?: DType): UOp {
    const node = UOp.variable(`#${knob}`, min, max, dtype);
    this.#variables.push({ node, knob });
    return node;
  }

  #remember(column: Column, size: Size): Size {
    if (!this.#sizes.has(String(column))) this.#sizes.set(String(column), { column, size });
    return size;
  }

  #product(column: Column): Size | undefined {
    // The latest first, since a reshape most likely joins the sizes of its source.
    const known = [...this.#sizes.values()].slice(-MAX_RELATED_SIZES).reverse();
    const pairs = known.flatMap((a) =>
      known.map((b) => ({ column: a.column.map((size, i) => size * b.column[i]), factors: [a.size, b.size] })),
    );
    for (const candidate of [...known.map(({ column, size }) => ({ column, factors: [size] })), ...pairs]) {
      const ratio = ratioOf(column, candidate.column);
      if (ratio) return candidate.factors.reduce(multiplySizes, ratio);
    }
    return undefined;
  }

  // A size that is a multiple of one still to come is written in terms of that one, so that a reshape can split it.
  #fresh(knob: number): Size {
    const column = this.#column(knob);
    const [first] = this.samples;
    const smaller = this.sizeKnobs.find((other) => first[other] < column[0] && ratioOf(column, this.#column(other)));
    if (smaller !== undefined) return multiplySizes(this.size(smaller), column[0] / Number(first[smaller]));
    const [size] = column;
    if (this.firstClass) {
      let most = this.firstClass;
      while (most < size) most *= NARROW_SPREAD;
      return this.#variable(knob, most > this.firstClass ? most / NARROW_SPREAD + 1 : 2, most);
    }
    return size <= SMALL
      ? this.#variable(knob, 2, SMALL)
      : this.#variable(knob, Math.floor(size / SPREAD), size * SPREAD);
  }
}
