// A size that may differ from one call of a jitted function to the next. It is an `index` expression in its simplest
// form, and equal forms are one object, so `===` compares sizes whether they are numbers or not.
import { FormulaWriter } from "@weft/codegen/internal";
import { type Formula, type SizeFormula, sizesFor } from "@weft/runtime/internal";
import { bounds, divideExactly, simplify } from "@weft/symbolic";
import { type Size, UOp } from "@weft/uop";
import { sizeNode } from "@weft/uop/internal";
import { RecentMap } from "../device/recent.js";
import { TraceError } from "../errors.js";

/** A size: a number, or a `Dim` inside a function that `jit` was told has dynamic sizes. */
export type SizeLike = number | Dim;

/** A size for each dimension. */
export type Sizes = readonly SizeLike[];

const byKey = /* @__PURE__ */ new Map<string, WeakRef<Dim>>();
const byNode = /* @__PURE__ */ new WeakMap<UOp, Dim>();
// Every reshape of a trace builds the same few expressions anew, and simplifying one takes far longer than comparing it.
const byHash = /* @__PURE__ */ new RecentMap<number, UOp>(256);
const collected = /* @__PURE__ */ new FinalizationRegistry<string>((key) => {
  if (!byKey.get(key)?.deref()) byKey.delete(key);
});

/** The expression in which equal parts are one node. */
function shared(root: UOp): UOp {
  const nodes = root.toposort();
  const firsts = nodes.map((node) => nodes.find((other) => other.equals(node)) ?? node);
  const copies = new Map<UOp, UOp>();
  for (const [i, node] of nodes.entries()) {
    copies.set(node, copies.get(firsts[i]) ?? node.withSources(node.src.map((source) => copies.get(source) ?? source)));
  }
  return copies.get(root) ?? root;
}

/** A size as the tensor graph has it. */
export const graphSize = (size: SizeLike): Size => (typeof size === "number" ? size : size.node);

function operand(name: string, size: unknown): UOp {
  if (size instanceof Dim) return size.node;
  if (typeof size === "number" && Number.isSafeInteger(size)) return sizeNode(size);
  throw new TypeError(`Dim.${name}: expected a whole number or a Dim, but got ${String(size)}`);
}

/** `a / b`, rounded down. The divisor must be positive wherever the result is used. */
export function quotientOf(a: UOp, b: UOp): UOp {
  const exact = b.value === 0 ? undefined : divideExactly(a, b);
  return exact === undefined ? a.floorDiv(b) : sizeNode(exact);
}

/** A whole number that is known only when a jitted function is called. `dim` declares one, and `x.size` gives them. */
export class Dim {
  /** @internal */
  readonly node: UOp;
  /** It is never below this. */
  readonly min: number;
  /** It is never above this. */
  readonly max: number;
  readonly #key: string;
  readonly #formulas: readonly Formula[];
  readonly #formula: SizeFormula;
  #declared: ReadonlyMap<string, Dim> | undefined;

  private constructor(node: UOp, key: string, formulas: readonly Formula[], formula: SizeFormula) {
    const { min, max } = bounds(node);
    this.node = node;
    this.min = Number(min);
    this.max = Number(max);
    this.#key = key;
    this.#formulas = formulas;
    this.#formula = formula;
    Object.freeze(this);
  }

  /** @internal The one Dim for an expression. */
  static of(expression: UOp): Dim {
    const like = byHash.get(expression.hash);
    const known = byNode.get(like?.equals(expression) ? like : expression);
    if (known) return known;
    const node = expression.is("VARIABLE") ? expression : shared(simplify(expression));
    const writer = new FormulaWriter();
    const formula = writer.add(node);
    const key = JSON.stringify([writer.formulas, formula]);
    let found = byKey.get(key)?.deref();
    if (!found) {
      found = new Dim(node, key, writer.formulas, formula);
      byKey.set(key, new WeakRef(found));
      collected.register(found, key);
    }
    byNode.set(expression, found).set(found.node, found);
    byHash.set(expression.hash, expression);
    return found;
  }

  /** @internal Text that is the same just for the same Dim, in every process. */
  get key(): string {
    return this.#key;
  }

  /** @internal The declared Dims that it is worked out from, by name. */
  get declared(): ReadonlyMap<string, Dim> {
    this.#declared ??= new Map(
      this.node.toposort().flatMap((node) => (node.is("VARIABLE") ? [[node.arg.name, Dim.of(node)]] : [])),
    );
    return this.#declared;
  }

  /** @internal Its value, given those of the declared Dims. */
  valueFor(variables: Readonly<Record<string, number>>): number {
    return sizesFor(this.#formulas, variables)(this.#formula);
  }

  /** `this + other`. */
  add(other: SizeLike): Dim {
    return Dim.of(this.node.add(operand("add", other)));
  }

  /** `this - other`. */
  sub(other: SizeLike): Dim {
    return Dim.of(this.node.sub(operand("sub", other)));
  }

  /** `this * other`. */
  mul(other: SizeLike): Dim {
    return Dim.of(this.node.mul(operand("mul", other)));
  }

  /** `this / divisor`, rounded down. The divisor must always be positive. */
  floorDiv(divisor: SizeLike): Dim {
    const node = operand("floorDiv", divisor);
    const least = typeof divisor === "number" ? divisor : divisor.min;
    if (least < 1) throw new RangeError(`Dim.floorDiv: the divisor must be positive, but ${divisor} can be ${least}`);
    return Dim.of(quotientOf(this.node, node));
  }

  /** Its name, or its formula. */
  toString(): string {
    return String(this.node).replaceAll(" + -", " - ");
  }

  /** @internal */
  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return `Dim(${this})`;
  }

  /** @internal */
  [Symbol.toPrimitive](hint: string): string {
    if (hint === "string") return this.toString();
    throw new TraceError(
      `jit: the size ${this} is dynamic, so operators such as + and < do not work on it; ` +
        "use its add, sub, mul and floorDiv, or pass it to an op",
    );
  }

  /** @internal */
  get [Symbol.toStringTag](): string {
    return "weft.Dim";
  }
}

/** The size for an expression, which is a number if that is constant. */
export function sizeFor(size: Size): SizeLike {
  if (typeof size === "number") return size;
  const found = Dim.of(size);
  return found.min === found.max ? found.min : found;
}

/** A size with other sizes in the place of some declared Dims. */
export function substituted(size: Dim, sizes: ReadonlyMap<Dim, SizeLike>): SizeLike {
  const pairs = [...sizes].map(([{ node }, value]): [UOp, UOp] => [node, sizeNode(graphSize(value))]);
  return sizeFor(size.node.substitute(new Map(pairs)));
}

/** A new Dim, unchecked. */
export const declare = (name: string, min: number, max: number): Dim => Dim.of(UOp.variable(name, min, max));
