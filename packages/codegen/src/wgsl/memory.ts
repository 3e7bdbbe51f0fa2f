// Loads, stores and atomics. An access that is masked, or is a vector of separate elements, is a call of a helper, so
// that its index is written once and no masked address is touched.
import { type DType, dtypes, vectorOf } from "@weft/dtype";
import type { UOp } from "@weft/uop";
import { type Code, call, infix } from "../clike/code.js";
import { CompileError } from "../errors.js";
import type { Declaration, Expression, Statement } from "../program.js";
import { ArithmeticPrinter } from "./arithmetic.js";
import { scalarMask } from "./layout.js";

/** The word with its first letter in upper case. */
export const capitalised = (word: string): string => word[0].toUpperCase() + word.slice(1);

/** Prints the values of a program, and its uses of memory. */
export class MemoryPrinter extends ArithmeticPrinter {
  /** @internal The memory that is an array of vec4. */
  protected _vectors: ReadonlySet<string> = new Set();

  /** @internal The type of a buffer, or with a length, of a local. */
  protected _arrayType({ name, dtype, atomic }: Declaration, length?: number): string {
    const lanes = this._vectors.has(name) ? 4 : 1;
    const element = this.type(vectorOf(dtype, lanes));
    const count = length === undefined ? "" : `, ${Math.max(1, Math.ceil(length / lanes))}`;
    return `array<${atomic ? `atomic<${element}>` : element}${count}>`;
  }

  protected override node(node: Expression, sources: readonly Code[]): Code {
    const [memory, index, mask] = node.src;
    if (!memory?.is("BUFFER")) return super.node(node, sources);
    const { name } = memory.arg;
    const at = this.#index(name, index, sources[1]);
    if (node.is("ATOMIC")) return this.#atomic(node, name, at, sources.slice(2));
    if (!mask && this.#isDirect(name, node.dtype)) return this.#element(name, at);
    const gate = mask && (scalarMask(mask) ?? mask);
    const operands = gate ? [at, gate === mask ? sources[2] : this.expression(gate)] : [at];
    return call(this.#accessor("load", name, node.dtype, gate?.dtype), ...operands);
  }

  protected override statement(statement: Statement): string[] {
    if (statement.kind !== "store") return super.statement(statement);
    const { buffer, index, value, mask } = statement;
    const operands = [this.#index(buffer, index, this.expression(index)), this.expression(value)];
    if (!mask && this.#isDirect(buffer, value.dtype)) {
      return [`${this.#element(buffer, operands[0]).text} = ${operands[1].text};`];
    }
    const gate = mask && (scalarMask(mask) ?? mask);
    if (gate) operands.push(this.expression(gate));
    return [`${call(this.#accessor("store", buffer, value.dtype, gate?.dtype), ...operands).text};`];
  }

  /** A constant index out of bounds is an error even in a branch that is never taken. */
  #index(memory: string, index: Expression, code: Code): Code {
    if (!index.is("CONST")) return code;
    const length = this.program.locals.find(({ name }) => name === memory)?.length ?? Infinity;
    return index.arg >= 0 && index.arg < length ? code : this._atRunTime(code, dtypes.int32);
  }

  #isDirect(memory: string, dtype: DType): boolean {
    return dtype.lanes === (this._vectors.has(memory) ? 4 : 1);
  }

  #element(memory: string, index: Code): Code {
    const position = this._vectors.has(memory) ? infix(index, ">>", { text: "2u" }) : index;
    return { text: `${this.name(memory)}[${position.text}]` };
  }

  #accessor(verb: "load" | "store", memory: string, dtype: DType, mask?: DType): string {
    if (dtype.lanes !== 1 && dtype.lanes !== 4) {
      throw new CompileError(
        `wgsl: cannot render ${this.program.name}: its vectors must have 4 lanes, not ${dtype.lanes}`,
      );
    }
    const ending = !mask ? "" : mask.lanes > 1 ? "_masked" : "_if";
    return this._fn(`${verb}${dtype.lanes > 1 ? dtype.lanes : ""}_${memory}${ending}`, () => {
      const [T, isLoad] = [this.type(dtype), verb === "load"];
      // The parameters would hide memory of the same name.
      const [i, x, m] = ["i", "x", "m"].map((name) => (name === this.name(memory) ? `${name}0` : name));
      const element = (offset: number): string => this.#element(memory, { text: offset ? `${i} + ${offset}` : i }).text;
      const copy = (value: string, place: string): string => (isLoad ? `${value} = ${place};` : `${place} = ${value};`);
      const isVectors = this._vectors.has(memory);
      let lines: string[];
      if (mask?.lanes !== 4 && this.#isDirect(memory, dtype)) lines = [copy(x, element(0))];
      else if (dtype.lanes === 1) lines = [copy(x, `${element(0)}[${i} & 3]`)];
      else lines = [0, 1, 2, 3].map((k) => copy(`${x}[${k}]`, isVectors ? `${element(0)}[${k}]` : element(k)));
      if (mask?.lanes === 1) lines = [`if (${m}) { ${lines.join(" ")} }`];
      else if (mask) {
        lines = lines.map((line, lane) => `if (${m}[${lane}]) { ${line} }`);
        if (isVectors) lines.unshift(`if (all(${m})) { return ${element(0)}; }`);
      }
      const parameters = [
        `${i}: i32`,
        ...(isLoad ? [] : [`${x}: ${T}`]),
        ...(mask ? [`${m}: ${this.type(mask)}`] : []),
      ];
      const body = isLoad ? [`var ${x} = ${T}();`, ...lines, `return ${x};`] : lines;
      return `(${parameters.join(", ")})${isLoad ? ` -> ${T}` : ""} {\n  ${body.join("\n  ")}\n}`;
    });
  }

  #atomic({ arg, dtype }: UOp<"ATOMIC">, memory: string, index: Code, operands: readonly Code[]): Code {
    const pointer = ({ text }: Code): Code => ({ text: `&${this.name(memory)}[${text}]` });
    if (arg !== "compare-exchange") return call(`atomic${capitalised(arg)}`, pointer(index), ...operands);
    // WGSL's exchange is weak: it may fail although it finds what it expects. naga wants a `return` after the loop.
    const exchange = this._fn(`compare_exchange_${memory}`, () => {
      const [i, expected, value, result, attempt] = ["index", "expected", "value", "result", "attempt"].map((name) =>
        this.ownName(name),
      );
      const T = this.type(dtype);
      return `(${i}: i32, ${expected}: ${T}, ${value}: ${T}) -> ${T} {
  var ${result} = ${expected};
  loop {
    let ${attempt} = atomicCompareExchangeWeak(${pointer({ text: i }).text}, ${expected}, ${value});
    ${result} = ${attempt}.old_value;
    if (${attempt}.exchanged || ${result} != ${expected}) { break; }
  }
  return ${result};
}`;
    });
    return call(exchange, index, ...operands);
  }
}
