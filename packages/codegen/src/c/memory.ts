// Loads and stores. No address is touched where a mask is false.
import { type DType, dtypes, vectorOf } from "@weft/dtype";
import { type Code, call, enclosed, infix } from "../clike/code.js";
import type { Expression, Statement } from "../program.js";
import { choosing, maskedVariantsOf, wideningVariantsOf } from "./instructions.js";
import { PackedPrinter } from "./packed.js";
import { tag } from "./scalar.js";

/** The vector load whose float16s a node converts, if it does just that. */
function halvesReadBy({ op, src: [words] }: Expression): Expression | undefined {
  const read = op === "WIDEN_HALF" && words.op === "CAST" ? words.src[0] : undefined;
  return read?.op === "LOAD" && read.dtype.bits === 16 && read.dtype.lanes > 1 ? read : undefined;
}

/** Prints the uses of buffers and locals. */
export abstract class MemoryPrinter extends PackedPrinter {
  protected override node(expression: Expression, sources: readonly Code[]): Code {
    const halves = halvesReadBy(expression);
    if (halves) {
      const [memory, index] = halves.src;
      return call(this.#halves(halves.dtype), infix(this.expression(memory), "+", this.#address(index)));
    }
    if (expression.op !== "LOAD") return super.node(expression, sources);
    const { dtype, src } = expression;
    const [memory, index, mask] = sources;
    if (!mask) return this.#load(dtype, memory, this.#address(src[1]));
    if (src[2].dtype.lanes > 1) return call(this.#masked("load", dtype), memory, index, mask);
    const zero = dtype.lanes > 1 ? this._filled(dtype, 0) : this.constant(dtype, 0);
    return { text: `${enclosed(mask)} ? ${this.#load(dtype, memory, index).text} : ${zero.text}`, operator: "?:" };
  }

  protected override statement(statement: Statement): string[] {
    if (statement.kind !== "store") return super.statement(statement);
    const { index, mask, value } = statement;
    const [memory, data] = [{ text: this.name(statement.buffer) }, this.expression(value)];
    if (mask && mask.dtype.lanes > 1) {
      const operands = [memory, this.expression(index), this.expression(mask), data];
      return [`${call(this.#masked("store", value.dtype), ...operands).text};`];
    }
    const address = this.#address(index);
    const line =
      value.dtype.lanes > 1
        ? call(this.#whole("store", value.dtype), infix(memory, "+", address), data).text
        : `${memory.text}[${address.text}] = ${data.text}`;
    return [mask ? `if (${this.expression(mask).text}) ${line};` : `${line};`];
  }

  /** Had adding a positive constant overflowed, the address would be negative. So the instruction can hold the constant. */
  #address(index: Expression): Code {
    const [rest, last] = index.src;
    if (index.op !== "ADD" || !last.is("CONST") || last.arg < 0) return this.expression(index);
    return infix(this.expression(rest), "+", this.expression(last));
  }

  #load(dtype: DType, memory: Code, index: Code): Code {
    if (dtype.lanes === 1) return { text: `${memory.text}[${index.text}]` };
    return call(this.#whole("load", dtype), infix(memory, "+", index));
  }

  /** The type of a vector in memory, where it is aligned only as one lane is, and a bool is a byte. */
  #stored(dtype: DType): string {
    const [lane, bytes] = dtype.kind === "bool" ? ["signed char", 1] : [this.type(dtype.element), dtype.bits / 8];
    const attributes = `__vector_size__(${bytes * dtype.lanes}), __aligned__(${bytes}), __may_alias__`;
    return this.helper(`stored_${tag(dtype)}`, (name) => `typedef ${lane} ${name} __attribute__((${attributes}));`);
  }

  #halves(dtype: DType): string {
    const { lanes, element } = dtype;
    return this.inline(`load_halves_${tag(dtype)}`, this.type(dtype), `const ${this.type(element)} *at`, () =>
      choosing(
        this._halfVariants(dtype, `*(const ${this.#stored(dtype)} *)at`, "m"),
        `${this.type(dtype)} wide;`,
        `for (int i = 0; i < ${lanes}; i++) wide[i] = ${this._widenOneHalf({ text: "at[i]" }).text};`,
        "return wide;",
      ),
    );
  }

  #whole(access: "load" | "store", dtype: DType): string {
    const [type, element, stored] = [this.type(dtype), this.type(dtype.element), this.#stored(dtype)];
    const [name, isBool] = [`${access}_${tag(dtype)}`, dtype.kind === "bool"];
    if (access === "load") {
      const read = `*(const ${stored} *)at`;
      if (dtype.bits < 32 && !isBool) {
        return this.inline(name, type, `const ${element} *at`, () => [
          `${type} value;`,
          ...choosing(wideningVariantsOf(dtype, read), `value = __builtin_convertvector(${read}, ${type});`),
          "return value;",
        ]);
      }
      const value = isBool ? `-__builtin_convertvector(${read}, ${type})` : read;
      return this.inline(name, type, `const ${element} *at`, () => `return ${value};`);
    }
    const value = isBool ? `__builtin_convertvector(-value, ${stored})` : "value";
    return this.inline(name, "void", `${element} *at, ${type} value`, () => `*(${stored} *)at = ${value};`);
  }

  #masked(access: "load" | "store", dtype: DType): string {
    const { lanes } = dtype;
    const [type, bools] = [this.type(dtype), this.type(vectorOf(dtypes.bool, lanes))];
    const [name, isBool] = [`masked_${access}_${tag(dtype)}`, dtype.kind === "bool"];
    const parameters = `${this.type(dtype.element)} *memory, long long index, ${bools} mask`;
    const move = (qualifier: string, lane: string): string[] => {
      const portable = `for (int i = 0; i < ${lanes}; i++) if (mask[i]) ${lane};`;
      if (isBool) return [portable];
      const place = `*(${qualifier}${this.#stored(dtype)} *)(memory + index)`;
      return choosing(maskedVariantsOf(access, lanes, place), portable);
    };
    if (access === "store") {
      return this.inline(name, "void", `${parameters}, ${type} value`, () => move("", "memory[index + i] = value[i]"));
    }
    return this.inline(name, type, `const ${parameters}`, () => [
      `${type} value = {0};`,
      ...move("const ", `value[i] = ${isBool ? "-" : ""}memory[index + i]`),
      "return value;",
    ]);
  }
}
