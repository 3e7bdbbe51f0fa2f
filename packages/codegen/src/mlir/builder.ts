// Writes the body of one function in SSA form: names, constants, operations and regions.
import { type DType, dtypes, type Scalar } from "@weft/dtype";
import { literalOf, typeOf } from "./types.js";

/** An SSA value, with the type that weft gives it. */
export interface Value {
  readonly name: string;
  readonly dtype: DType;
}

/** An SSA value that no weft type describes, such as a memref or a matrix. */
export interface Typed {
  readonly name: string;
  readonly type: string;
}

/** The lines, one level deeper. */
export const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);

/** The names of some values, as a list of operands. */
export const listed = (values: readonly { readonly name: string }[]): string =>
  values.map(({ name }) => name).join(", ");

/** The types of some values, as a list. */
export const typesOf = (values: readonly Typed[]): string => values.map(({ type }) => type).join(", ");

/** Collects the lines of a function's body. */
export class Builder {
  readonly #constants = new Map<string, string>();
  readonly #counts = new Map<string, number>();
  #lines: string[] = [];
  #temporaries = 0;

  /** The body so far. Constants come first, where every region sees them. */
  get lines(): string[] {
    return [...[...this.#constants].map(([text, name]) => `${name} = arith.constant ${text}`), ...this.#lines];
  }

  /** A name that is not yet in use: the stem, numbered after a point if need be, or else just a number. */
  fresh(stem?: string): string {
    if (stem === undefined) return `%${this.#temporaries++}`;
    const count = this.#counts.get(stem) ?? 0;
    this.#counts.set(stem, count + 1);
    return count === 0 ? `%${stem}` : `%${stem}.${count}`;
  }

  line(text: string): void {
    this.#lines.push(text);
  }

  /** Writes an operation with one result. */
  op(dtype: DType, text: string, stem?: string): Value {
    return { name: this.typed("", text, stem).name, dtype };
  }

  typed(type: string, text: string, stem?: string): Typed {
    const name = this.fresh(stem);
    this.line(`${name} = ${text}`);
    return { name, type };
  }

  /** Gives a readable name to a value that the last line made, and that nothing has used yet. */
  named(value: Value, stem: string): Value {
    const last = this.#lines.at(-1);
    if (!/^%\d/.test(value.name) || !last?.startsWith(`${value.name} = `)) return value;
    this.#lines.pop();
    return this.op(value.dtype, last.slice(`${value.name} = `.length), stem);
  }

  constant(dtype: DType, value: Scalar): Value {
    const literal = literalOf(dtype, value);
    const type = typeOf(dtype);
    const text = dtype === dtypes.bool ? literal : `${dtype.lanes > 1 ? `dense<${literal}>` : literal} : ${type}`;
    const suffix = dtype === dtypes.index ? "" : `_${typeOf(dtype.element)}${dtype.lanes > 1 ? `x${dtype.lanes}` : ""}`;
    const name =
      this.#constants.get(text) ?? this.fresh(/^-?\d{1,6}(\.0)?$/.test(literal) ? `c${Number(value)}${suffix}` : "cst");
    this.#constants.set(text, name);
    return { name, dtype };
  }

  /** An operation whose operands and result all have one type. A number is a constant of it. */
  same(op: string, first: Value, ...rest: (Value | Scalar)[]): Value {
    const operands = [first, ...rest.map((operand) => this.like(first, operand))];
    return this.op(first.dtype, `${op} ${listed(operands)} : ${typeOf(first.dtype)}`);
  }

  /** A value as it is, or a number as a constant of another value's type. */
  like({ dtype }: Value, operand: Value | Scalar): Value {
    return typeof operand === "object" ? operand : this.constant(dtype, operand);
  }

  /** An operation that changes a value's type. */
  convert(op: string, value: Value, to: DType): Value {
    return this.op(to, `${op} ${value.name} : ${typeOf(value.dtype)} to ${typeOf(to)}`);
  }

  /** Writes an operation's header, the region that `write` fills, and the closing brace. */
  region(header: string, write: () => void): void {
    const outer = this.#lines;
    this.#lines = [];
    write();
    const inner = this.#lines;
    this.#lines = outer;
    // A second region joins the brace that closed the first.
    this.line(header === "else" || header === "do" ? `${outer.pop()} ${header} {` : `${header} {`);
    for (const line of inner) this.line(`  ${line}`);
    this.line("}");
  }

  /** Ends a region with the values that it gives, if there are any. */
  yield(values: readonly Typed[]): void {
    if (values.length > 0) this.line(`scf.yield ${listed(values)} : ${typesOf(values)}`);
  }
}
