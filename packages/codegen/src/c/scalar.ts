// C's names, types and arithmetic on scalars. Wherever C leaves a result undefined, this spells out `execAlu`'s.
import { type DType, dtypes, limits, type Scalar } from "@weft/dtype";
import { execAlu, type Op } from "@weft/uop";
import { type Code, call, infix, prefix } from "../clike/code.js";
import { CLikePrinter } from "../clike/printer.js";
import type { Expression, Statement } from "../program.js";
import { Overflow } from "./overflow.js";

// biome-ignore format: a table
const TYPES: Readonly<Record<string, string>> = {
  bool: "_Bool", float32: "float", float64: "double",
  int8: "signed char", int16: "short", int32: "int", int64: "long long",
  uint8: "unsigned char", uint16: "unsigned short", uint32: "unsigned", uint64: "unsigned long long",
};

// The keywords up to C23, and the macros that compilers define without being asked.
const RESERVED = `alignas alignof asm auto bool break case char const constexpr continue default defined do double else
enum extern false float for goto if inline int long nullptr register restrict return short signed sizeof static
static_assert struct switch thread_local true typedef typeof typeof_unqual union unsigned void volatile while
i386 linux mips pixel powerpc sparc sun unix vector`;

const OPERATORS = { ADD: "+", SUB: "-", MUL: "*", IDIV: "/", MOD: "%", SHL: "<<", SHR: ">>" };

// biome-ignore format: a table
const FUNCTIONS: Partial<Record<Op, string>> = {
  ABS: "fabs", SQRT: "sqrt", FLOOR: "floor", TRUNC: "trunc", ROUND: "rint", EXP: "exp", EXP2: "exp2", LOG: "log",
  LOG2: "log2", LOG10: "log10", LOG1P: "log1p", SIN: "sin", COS: "cos", TANH: "tanh", ERF: "erf", POW: "pow",
};

/** A type's name within the names of helpers, such as `f32x8`. */
export const tag = ({ kind, bits, lanes }: DType): string =>
  (kind === "bool" ? "bool" : (kind === "signed" ? "i" : kind[0]) + bits) + (lanes > 1 ? `x${lanes}` : "");

/** Prints everything that has one lane. */
export abstract class ScalarPrinter extends CLikePrinter {
  /** What comes before the type of each function that `inline` defines. */
  // Without the attribute, a compiler stops inlining once a kernel is large.
  protected readonly qualifiers: string = "static inline __attribute__((__always_inline__))";
  /** @internal The helpers' names so far. */
  protected readonly _globals: string[] = [];
  readonly #overflow = new Overflow(this.program);
  readonly #reserved = new Set(RESERVED.split(/\s/));

  protected type(dtype: DType): string {
    return TYPES[dtype.name] ?? this.unsupported(`the type ${dtype}`);
  }

  protected isReserved(identifier: string): boolean {
    return this.#reserved.has(identifier);
  }

  protected override name(name: string): string {
    return /^[A-Za-z_]\w*$/.test(name) ? super.name(name) : this.unsupported(`the name ${JSON.stringify(name)}`);
  }

  protected override helper(name: string, define: (identifier: string) => string): string {
    return super.helper(name, (identifier) => {
      this._globals.push(identifier);
      return define(identifier);
    });
  }

  /** A call of a function of C's library, such as `sqrtf` or `memcpy`. By default it is GCC's, which needs no header. */
  protected library(name: string, ...operands: readonly Code[]): Code {
    return call(`__builtin_${name}`, ...operands);
  }

  /** The identifier of a helper function, which is defined on first use. The rest is C, and `body` gives its lines. */
  protected inline(name: string, result: string, parameters: string, body: () => string | string[]): string {
    return this.helper(name, (identifier) => {
      const lines = [body()].flat().map((line) => (line.startsWith("#") ? line : `  ${line}`));
      return [`${this.qualifiers} ${result} ${identifier}(${parameters}) {`, ...lines, "}"].join("\n");
    });
  }

  /** @internal A call of an inline function whose parameters `a`, `b` and `c` have the type `dtype`. */
  protected _apply(
    name: string,
    dtype: DType,
    operands: readonly Code[],
    body: () => string | string[],
    result: DType = dtype,
  ): Code {
    const parameters = operands.map((_, i) => `${this.type(dtype)} ${"abc"[i]}`).join(", ");
    return call(this.inline(`${name}_${tag(dtype)}`, this.type(result), parameters, body), ...operands);
  }

  /** @internal C's own conversion, which between vector types keeps the bits. */
  protected _as(dtype: DType, code: Code): Code {
    return prefix(`(${this.type(dtype)})`, code);
  }

  protected override constant(dtype: DType, value: Scalar): Code {
    if (dtype.kind === "float") return this.#float(dtype, Number(value));
    const suffix = (dtype.kind === "unsigned" && dtype.bits >= 32 ? "u" : "") + (dtype.bits === 64 ? "ll" : "");
    if (value >= 0) return { text: value + suffix };
    // The least value has no literal, since its size is not of the type.
    if (dtype.bits >= 32 && value === limits(dtype).min) return { text: `(-${limits(dtype).max}${suffix} - 1)` };
    return prefix("-", { text: -value + suffix });
  }

  protected override node(expression: Expression, sources: readonly Code[]): Code {
    const { op, dtype, src } = expression;
    if (op === "CAST") return this.#cast(src[0].dtype, dtype, sources[0]);
    if (op === "BITCAST") return this.#bitcast(src[0].dtype, dtype, sources[0]);
    if (dtype.kind === "float") return this.#onFloats(expression, sources) ?? super.node(expression, sources);
    const isInteger = dtype.kind === "signed" || dtype.kind === "unsigned";
    return (isInteger && this.#onIntegers(expression, sources)) || super.node(expression, sources);
  }

  protected override statement(statement: Statement): string[] {
    if (statement.kind === "for") this.#overflow.count(statement.name, statement.extent);
    if (statement.kind === "let" && !statement.mutable) this.#overflow.define(statement.name, statement.value);
    return super.statement(statement);
  }

  #float(dtype: DType, value: number): Code {
    const suffix = dtype.bits === 32 ? "f" : "";
    if (Number.isNaN(value)) return { text: `__builtin_nan${suffix}("")` };
    if (value < 0 || Object.is(value, -0)) return prefix("-", this.#float(dtype, -value));
    if (value === Infinity) return { text: `__builtin_inf${suffix}()` };
    const { text } = super.constant(dtype, value);
    // The short digits were checked by way of a double, but C rounds them once. That differs only beside a tie.
    const [below, above] = [-1, 1].map((side) => Math.fround(Number(text) * (1 + side * Number.EPSILON)));
    return { text: (below === above ? text : value.toExponential()) + suffix };
  }

  #cast(from: DType, to: DType, value: Code): Code {
    if (from.kind !== "float" || to.kind === "float" || to.kind === "bool") return this._as(to, value);
    const { min, max } = limits(to);
    const [low, high] = [Number(min), Number(BigInt(max) + 1n)].map((end) => this.constant(from, end).text);
    const [least, most] = [min, max].map((end) => this.constant(to, end).text);
    // The first test takes NaN, and also what truncates to 0: GCC 12 makes `(float)(int)a` a truncation, which keeps -0.
    const body = `return !(a <= -1 || a >= 1) ? 0 : a <= ${low} ? ${least} : a >= ${high} ? ${most} : (${this.type(to)})a;`;
    return this._apply(`${tag(to)}_from`, from, [value], () => body, to);
  }

  #bitcast(from: DType, to: DType, value: Code): Code {
    if ((from.kind === "float") === (to.kind === "float")) return this._as(to, value);
    const body = (): string[] => [
      `${this.type(to)} b;`,
      `${this.library("memcpy", { text: "&b, &a, sizeof b" }).text};`,
      // Processors differ in the sign and payload of the NaNs they make, and `execAlu` gives them all the same bits.
      from.kind === "float"
        ? `return a == a ? b : ${this.constant(to, execAlu("BITCAST", to, [Number.NaN], from)).text};`
        : "return b;",
    ];
    return this._apply(`${tag(to)}_from_bits`, from, [value], body, to);
  }

  #onFloats({ op, dtype }: Expression, sources: readonly Code[]): Code | undefined {
    const suffix = dtype.bits === 32 ? "f" : "";
    switch (op) {
      case "MAX":
      case "MIN": {
        const [better, winner] = op === "MAX" ? [">", "b : a"] : ["<", "a : b"];
        // Two selects and no branch, unless the operands are equal or one is NaN.
        return this._apply(op.toLowerCase(), dtype, sources, () => [
          `if (__builtin_expect(a < b || b < a, 1)) return a ${better} b ? a : b;`,
          `return a != b ? a + b : ${this.library("signbit", { text: "a" }).text} ? ${winner};`,
        ]);
      }
      case "MUL_ADD":
        return this._apply("mul_add", dtype, sources, () => [
          "#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)",
          `return ${this.library(`fma${suffix}`, { text: "a, b, c" }).text};`,
          "#else",
          "return a * b + c;",
          "#endif",
        ]);
      default:
        return op in FUNCTIONS ? this.library(FUNCTIONS[op] + suffix, ...sources) : undefined;
    }
  }

  #onIntegers(node: Expression, sources: readonly Code[]): Code | undefined {
    const { op, dtype, src } = node;
    const [a, b, c] = sources;
    const isSigned = dtype.kind === "signed";
    const word = dtype.bits === 64 ? dtypes.uint64 : dtypes.uint32;
    // Arithmetic on an unsigned word wraps, and the conversion back keeps the low bits.
    const widened = (code: Code): Code => (dtype === word ? code : this._as(word, code));
    const narrowed = (code: Code): Code => (dtype === word ? code : this._as(dtype, code));
    const negated = (code: Code): Code => narrowed(prefix("-", widened(code)));
    const named = (body: string): Code => this._apply(op.toLowerCase(), dtype, sources, () => `return ${body};`);
    switch (op) {
      case "ADD":
      case "SUB":
      case "MUL":
        if (dtype === word || !this.#overflow.isPossibleIn(node)) return infix(a, OPERATORS[op], b);
        return narrowed(infix(widened(a), OPERATORS[op], b));
      case "MUL_ADD":
        return narrowed(infix(infix(widened(a), "*", b), "+", c));
      case "NEG":
        return negated(a);
      case "NOT":
        return dtype.bits < 32 ? narrowed(prefix("~", a)) : undefined;
      case "ABS":
        return isSigned ? named(`a < 0 ? ${negated({ text: "a" }).text} : a`) : a;
      case "MAX":
        return named("a < b ? b : a");
      case "MIN":
        return named("a < b ? a : b");
      case "IDIV":
      case "MOD": {
        if (src[1].is("CONST") && (src[1].arg > 0 || src[1].arg < -1)) return infix(a, OPERATORS[op], b);
        if (op === "MOD") return named(`b == 0${isSigned ? " || b == -1" : ""} ? 0 : a % b`);
        return named(`b == 0 ? a : ${isSigned ? `b == -1 ? ${negated({ text: "a" }).text} : ` : ""}a / b`);
      }
      case "SHL":
        return narrowed(infix(widened(a), "<<", this._shiftCount(src[1], b)));
      case "SHR":
        return infix(a, ">>", this._shiftCount(src[1], b));
      default:
        return undefined;
    }
  }

  /** @internal A count of bits, modulo the width of its type. */
  protected _shiftCount(count: Expression, code: Code): Code {
    const most = count.dtype.bits - 1;
    return count.is("CONST")
      ? { text: String(BigInt(count.arg) & BigInt(most)) }
      : infix(code, "&", { text: `${most}` });
  }
}
