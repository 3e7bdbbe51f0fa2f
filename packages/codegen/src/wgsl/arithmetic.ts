// WGSL's types, constants and arithmetic, mended wherever they differ from `execAlu`.
import { type DType, dtypes, isInteger, type Scalar, vectorOf } from "@weft/dtype";
import { type Code, call, infix, prefix } from "../clike/code.js";
import { CLikePrinter } from "../clike/printer.js";
import type { Expression } from "../program.js";
import { isReservedInWgsl } from "./reserved.js";

const TYPES: Readonly<Record<string, string>> = {
  bool: "bool",
  int32: "i32",
  uint32: "u32",
  float16: "f16",
  float32: "f32",
};

/** Whether WGSL would compute the expression while compiling, where an overflow or a zero divisor is an error. */
const isConstant = ({ op, src }: Expression): boolean =>
  op === "CONST" || ((op === "VECTOR" || op === "LANE") && src.every(isConstant));

const hasZero = ({ value, src }: Expression): boolean => value === 0 || src.some(hasZero);

/** Prints the values of a program. */
export class ArithmeticPrinter extends CLikePrinter {
  /** The extensions that the module will `enable`. Add to it while printing. */
  protected readonly extensions = new Set<string>();

  protected type(dtype: DType): string {
    const element = TYPES[dtype.element.name] ?? this.unsupported(`the type ${dtype}`);
    if (element === "f16") this.extensions.add("f16");
    return dtype.lanes > 1 ? `vec${dtype.lanes}<${element}>` : element;
  }

  protected isReserved(identifier: string): boolean {
    return isReservedInWgsl(identifier);
  }

  protected override declaration(identifier: string, dtype: DType, mutable: boolean): string {
    return `${mutable ? "var" : "let"} ${identifier}: ${this.type(dtype)}`;
  }

  /** @internal The identifier of a helper function, given its text from the parameters on. */
  protected _fn(name: string, rest: () => string): string {
    return this.helper(name, (identifier) => `fn ${identifier}${rest()}`);
  }

  /** @internal The value, hidden from constant evaluation, which never enters a function of the module. */
  protected _atRunTime(value: Code, dtype: DType): Code {
    return this.#formula("at_run_time", dtype, dtype, (T) => [`x: ${T}`, "return x;"], value);
  }

  protected override constant(dtype: DType, value: Scalar): Code {
    if (dtype.kind === "float" && !Number.isFinite(value)) {
      const bits = Number.isNaN(value) ? "0x7fc00000u" : value > 0 ? "0x7f800000u" : "0xff800000u";
      const name = Number.isNaN(value) ? "nan" : value > 0 ? "infinity" : "minus_infinity";
      const single = call(
        this._fn(name, () => `() -> f32 { return bitcast<f32>(${this.ownName("params")}.zero | ${bits}); }`),
      );
      return dtype.bits === 16 ? call(this.type(dtype), single) : single;
    }
    const code = super.constant(dtype, value);
    if (this.type(dtype) === "f16") return { ...code, text: `${code.text}h` };
    return dtype === dtypes.int32 && value === -(2 ** 31) ? call("i32", code) : code;
  }

  protected override node(node: Expression, given: readonly Code[]): Code {
    const { op, dtype, src } = node;
    const isFolded = src.length > 0 && !isConstant(node) && src.every(isConstant);
    const sources = isFolded ? given.with(0, this._atRunTime(given[0], src[0].dtype)) : given;
    const [first, second, third] = sources;
    const isFloat = src[0]?.dtype.kind === "float";
    switch (op) {
      case "WHERE":
        return call("select", third, second, first);
      case "CAST":
        return this.#cast(first, src[0].dtype, dtype);
      case "BITCAST":
        return call(`bitcast<${this.type(dtype)}>`, first);
      case "NEG":
        if (dtype.kind === "unsigned") return infix(call(this.type(dtype)), "-", first);
        break;
      case "IDIV":
      case "MOD":
        if (isConstant(src[1]) && hasZero(src[1])) return super.node(node, [first, this._atRunTime(second, dtype)]);
        break;
      case "SHL":
      case "SHR":
        return super.node(node, [first, this.#shiftCount(src[1], second)]);
      case "MUL_ADD":
        if (isFloat) return call("fma", ...sources);
        break;
      case "DOT_I8":
        return this.#dot(dtype, first, second);
      case "EQ":
      case "NE":
        if (isFloat && src[0].equals(src[1])) return this.#isNaN(first, src[0].dtype, op === "NE");
        // `!=` may be an ordered comparison, which is false of NaN.
        if (isFloat && op === "NE") return prefix("!", infix(first, "==", second));
        break;
      case "MAX":
      case "MIN":
        if (isFloat) return this.#extreme(op, dtype, first, second);
        break;
      case "EXP":
      case "TANH": {
        const single = vectorOf(dtypes.float32, dtype.lanes);
        const x = this.#cast(first, dtype, single);
        return this.#cast(op === "EXP" ? this.#exp(x, single) : this.#tanh(x, single), single, dtype);
      }
    }
    return super.node(node, sources);
  }

  /** Calls a helper that has a version for each type. `define` gives its parameters, and then its lines. */
  #formula(name: string, from: DType, to: DType, define: (T: string) => readonly string[], ...operands: Code[]): Code {
    const suffix = this.type(from.element) + (from.lanes > 1 ? `x${from.lanes}` : "");
    const identifier = this._fn(`${name}_${suffix}`, () => {
      const [parameters, ...lines] = define(this.type(from));
      return `(${parameters}) -> ${this.type(to)} {\n  ${lines.join("\n  ")}\n}`;
    });
    return call(identifier, ...operands);
  }

  #dot(dtype: DType, a: Code, b: Code): Code {
    const inLane = (lane: string): string => `dot4I8Packed(u32(a${lane}), u32(b${lane}))`;
    const lanes = dtype.lanes === 1 ? [""] : Array.from({ length: dtype.lanes }, (_, lane) => `[${lane}]`);
    const define = (T: string): string[] => [`a: ${T}, b: ${T}`, `return ${T}(${lanes.map(inLane).join(", ")});`];
    return this.#formula("dot_i8", dtype, dtype, define, a, b);
  }

  #shiftCount(count: Expression, code: Code): Code {
    const U = this.type(vectorOf(dtypes.uint32, count.dtype.lanes));
    if (count.is("CONST")) {
      const literal = { text: `${Number(count.arg) & 31}u` };
      return count.dtype.lanes > 1 ? call(U, literal) : literal;
    }
    // Only a count that comes at run time is taken modulo the width.
    return isConstant(count) ? infix(call(U, code), "&", { text: `${U}(31)` }) : call(U, code);
  }

  #cast(value: Code, from: DType, to: DType): Code {
    if (from === to) return value;
    if (from.kind === "float" && to.kind === "bool") return prefix("!", infix(value, "==", call(this.type(from))));
    if (to.element === dtypes.float16) return this.#toHalf(value, from, to);
    if (from.kind !== "float" || !isInteger(to)) return call(this.type(to), value);
    // WGSL saturates at the last float below the type's end, and NaN gives anything.
    const single = vectorOf(dtypes.float32, to.lanes);
    const [I, end] = [this.type(to), to.kind === "signed" ? 2 ** 31 : 2 ** 32];
    const define = (T: string): string[] => [
      `x: ${T}`,
      `let whole = select(${I}(x), ${I}(${end - 1}), ${T}(${end}.0) <= x);`,
      `return select(whole, ${I}(), ${this.#isNaN({ text: "x" }, single).text});`,
    ];
    return this.#formula(`${this.type(to.element)}_from`, single, to, define, this.#cast(value, from, single));
  }

  /**
   * Mesa drops a conversion to f16 that is followed by one back, so a zero that it cannot see comes between. Other
   * types go by way of f32, since Deno cannot convert a bool.
   */
  #toHalf(value: Code, from: DType, to: DType): Code {
    const single = vectorOf(dtypes.float32, to.lanes);
    const zero = `f16(bitcast<f32>(${this.ownName("params")}.zero))`;
    const define = (T: string): string[] => [`x: ${T}`, `return ${this.type(to)}(x) - ${zero};`];
    return this.#formula("f16_from", single, to, define, this.#cast(value, from, single));
  }

  /** Tests the bits, since a compiler may take `x == x` for true. */
  #isNaN(value: Code, dtype: DType, wanted = true): Code {
    const [F, U] = [dtypes.float32, dtypes.uint32].map((element) => this.type(vectorOf(element, dtype.lanes)));
    const define = (T: string): string[] => [
      `x: ${T}`,
      `return ${U}(0x7f800000) < (bitcast<${U}>(${F}(x)) & ${U}(0x7fffffff));`,
    ];
    const test = this.#formula("is_nan", dtype, vectorOf(dtypes.bool, dtype.lanes), define, value);
    return wanted ? test : prefix("!", test);
  }

  /** The built-in max and min drop a NaN, which would hide a model that has diverged. */
  #extreme(op: "MAX" | "MIN", dtype: DType, a: Code, b: Code): Code {
    const define = (T: string): string[] => [
      `a: ${T}, b: ${T}`,
      `return select(a, b, (${op === "MAX" ? "a < b" : "b < a"}) | ${this.#isNaN({ text: "b" }, dtype).text});`,
    ];
    return this.#formula(op.toLowerCase(), dtype, dtype, define, a, b);
  }

  /**
   * The built-in exp is as accurate as its argument's rounding allows, but promises nothing for an infinity. It takes
   * the place of the shared polynomial, whose rounding by a large constant a GPU's compiler may cancel.
   */
  #exp(value: Code, dtype: DType): Code {
    const define = (T: string): string[] => [`x: ${T}`, `return select(exp(x), ${T}(), x < ${T}(-104.0));`];
    return this.#formula("exp", dtype, dtype, define, value);
  }

  /** The built-in tanh may overflow on the way to 1, and loses small arguments. */
  #tanh(value: Code, dtype: DType): Code {
    const define = (T: string): string[] => [
      `x: ${T}`,
      "let s = x * x;",
      "let near = x + x * s * (-1.0 / 3 + s * (2.0 / 15 + s * (-17.0 / 315 + s * (62.0 / 2835 - s * (1382.0 / 155925)))));",
      `let far = select(1.0 - 2.0 / (exp(2.0 * abs(x)) + 1.0), ${T}(1.0), ${T}(10.0) < abs(x));`,
      `return select(select(far, -far, x < ${T}()), near, s < ${T}(0.125));`,
    ];
    return this.#formula("tanh", dtype, dtype, define, value);
  }
}
