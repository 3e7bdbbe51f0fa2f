// Strings, which classical models have as labels and categories. Inside a graph each is an int32 code, so the operators
// that move or compare elements work on them as they are, on any device.
import type { Device } from "@weft/codegen";
import { dtypes } from "@weft/dtype";
import { ShapeError, type Tensor, tensor } from "@weft/tensor";
import { show } from "@weft/tensor/extend";
import { Constant } from "./constant.js";
import { elementsOf, upTo } from "./shapes.js";

/** Strings in nested arrays, with one level for each dimension. */
export type NestedStrings = string | readonly NestedStrings[];

/** A constant whose elements are the codes of strings. */
export class StringConstant extends Constant {}

/** Gives each distinct string a code. */
export class Vocabulary {
  readonly #codes = new Map<string, number>();
  readonly #strings: string[] = [];
  readonly #first: number;

  /** One with a `base` has that one's codes, and leaves it as it is. The base must not grow afterwards. */
  constructor(private readonly base?: Vocabulary) {
    this.#first = base ? base.#first + base.#strings.length : 0;
  }

  #codeOf(string: string): number {
    const known = (this.base ? this.base.#codes.get(string) : undefined) ?? this.#codes.get(string);
    if (known !== undefined) return known;
    const code = this.#first + this.#strings.push(string) - 1;
    this.#codes.set(string, code);
    return code;
  }

  /** The string that has a code. */
  stringOf(code: number): string {
    return this.base && code < this.#first ? this.base.stringOf(code) : this.#strings[code - this.#first];
  }

  /** Strings in a model's file, as a constant. */
  constant(strings: readonly string[], shape: readonly number[] = [strings.length]): StringConstant {
    const codes = Int32Array.from(strings, (string) => this.#codeOf(string));
    return new StringConstant(dtypes.int32, shape, codes);
  }

  /** A caller's nested arrays as a tensor of codes. `refusal` begins the message of an error. */
  encode(given: unknown, device: Device, refusal: string): Tensor {
    const shape: number[] = [];
    for (let level = given; Array.isArray(level); level = level[0]) shape.push(level.length);
    const codes = new Int32Array(elementsOf(shape));
    let next = 0;
    const visit = (item: unknown, axis: number): void => {
      if (axis < shape.length) {
        if (!Array.isArray(item) || item.length !== shape[axis])
          throw new ShapeError(`${refusal}, but its arrays differ in length`);
        for (const child of item) visit(child, axis + 1);
      } else if (typeof item === "string") codes[next++] = this.#codeOf(item);
      else throw new TypeError(`${refusal}, in nested arrays, but has ${show(item)}`);
    };
    visit(given, 0);
    return tensor(codes, { shape, device });
  }

  /** A tensor of codes as nested arrays. */
  async decode(codes: Tensor): Promise<NestedStrings> {
    const [{ shape }, elements] = [codes, await codes.data()];
    let next = 0;
    const nest = (axis: number): NestedStrings =>
      axis < shape.length ? upTo(shape[axis]).map(() => nest(axis + 1)) : this.stringOf(Number(elements[next++]));
    return nest(0);
  }
}
