// Finds the signed arithmetic that cannot overflow, which is most of what makes addresses. Printed as it is, that reads
// well, and lets the compiler step pointers through a loop. The rest has to go by way of unsigned types.
import { isInteger, type Limits, limits } from "@weft/dtype";
import { bounds } from "@weft/symbolic";
import { UOp } from "@weft/uop";
import type { Expression, Program } from "../program.js";

const isWhole = ({ dtype }: Expression): boolean => isInteger(dtype) && dtype.lanes === 1;

/** The limits of a program's integers. Tell it of each name before asking about an expression that uses it. */
export class Overflow {
  readonly #names = new Map<string, Limits>();
  readonly #known = new Map<Expression, Limits>();
  readonly #threads: number;

  constructor({ grid, threads = 1 }: Program) {
    this.#threads = threads;
    for (const { name, dtype, extent } of grid) this.count(name, UOp.const(dtype, extent ?? limits(dtype).max));
  }

  /** Notes a name that always has one value. */
  define(name: string, value: Expression): void {
    if (isWhole(value)) this.#names.set(name, this.#limitsOf(value));
  }

  /** Notes a name that counts from 0 up to an extent. */
  count(name: string, extent: Expression): void {
    this.#names.set(name, { min: 0, max: this.#limitsOf(extent).max });
  }

  /** Whether the exact result of a scalar ADD, SUB or MUL may be outside its type. */
  isPossibleIn({ op, dtype, src }: Expression): boolean {
    const [left, right] = src.map((source) => this.#limitsOf(source)).map(({ min, max }) => [min, max].map(BigInt));
    const corners = left.flatMap((a) => right.map((b) => (op === "ADD" ? a + b : op === "SUB" ? a - b : a * b)));
    const { min, max } = limits(dtype);
    return corners.some((corner) => corner < min || corner > max);
  }

  #limitsOf(node: Expression): Limits {
    if (node.is("VARIABLE")) return this.#names.get(node.arg.name) ?? limits(node.dtype);
    if (node.is("ID") && node.arg === "thread") return { min: 0, max: this.#threads - 1 };
    if (!node.src.every(isWhole)) return limits(node.dtype);
    let known = this.#known.get(node);
    if (!known) {
      const standIns = node.src.map((source, i) => {
        const { min, max } = this.#limitsOf(source);
        return source.is("CONST") ? source : UOp.variable(`source${i}`, min, max, source.dtype);
      });
      known = bounds(node.withSources(standIns));
      this.#known.set(node, known);
    }
    return known;
  }
}
