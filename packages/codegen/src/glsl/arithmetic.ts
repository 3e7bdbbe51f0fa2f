// GLSL's types, constants and arithmetic, mended wherever they differ from `execAlu` or are undefined.
import { type DType, dtypes, isInteger, type Scalar, vectorOf } from "@weft/dtype";
import { type Op, UOp } from "@weft/uop";
import { type Code, call, enclosed, infix, prefix } from "../clike/code.js";
import { CLikePrinter } from "../clike/printer.js";
import type { Expression } from "../program.js";
import { isReservedInGlsl } from "./reserved.js";

const TYPES: Readonly<Record<string, readonly [scalar: string, vector: string]>> = {
  bool: ["bool", "bvec"],
  int32: ["int", "ivec"],
  uint32: ["uint", "uvec"],
  float32: ["float", "vec"],
};

const LOGIC: Partial<Record<Op, string>> = { ADD: "||", MAX: "||", OR: "||", MUL: "&&", MIN: "&&", AND: "&&" };
const COMPARISONS: Partial<Record<Op, string>> = { LT: "lessThan", LE: "lessThanEqual", EQ: "equal" };
const COMPONENTS = "xyzw";
const PARAMETERS = "abc";

// Floats are selected by their bits. On some Apple devices `mix` with a bool is arithmetic, and so NaN beside an infinity.
const selectCode = (condition: string, then: string, otherwise: string): string =>
  `uintBitsToFloat(floatBitsToUint(${otherwise}) ^ ((floatBitsToUint(${then}) ^ floatBitsToUint(${otherwise})) & -uint(${condition})))`;
const zeroIf = (condition: string, otherwise: string): string =>
  `uintBitsToFloat(floatBitsToUint(${otherwise}) & (uint(${condition}) - 1u))`;

const isNaNTest = ({ op, src }: Expression): boolean =>
  (op === "EQ" || op === "NE") && src[0].dtype.kind === "float" && src[0].equals(src[1]);

/** Whether the node needs a formula that names an operand twice, or is on vectors and has only a scalar form. */
function needsHelper(node: Expression): boolean {
  const { op, dtype, src } = node;
  if (src.length === 0 || op === "VECTOR" || op === "LOAD" || op === "WHERE" || op === "INTRINSIC") return false;
  const { kind, lanes } = src[0].dtype;
  if (kind === "float" && (op === "EXP" || op === "MAX" || op === "MIN" || (op === "CAST" && isInteger(dtype))))
    return true;
  return dtype.lanes > 1 && lanes > 1 && (kind === "bool" ? op !== "NOT" && op !== "CAST" : isNaNTest(node));
}

/** Tests the bits, since a compiler may take `x == x` for true. */
const isNaNCode = (value: Code): Code => ({
  text: `(floatBitsToUint(${value.text}) & 0x7fffffffu) > 0x7f800000u`,
  operator: ">",
});

/** Prints the values of a program. */
export class ArithmeticPrinter extends CLikePrinter {
  protected type(dtype: DType): string {
    const [scalar, vector] = TYPES[dtype.element.name] ?? this.unsupported(`the type ${dtype}`);
    return dtype.lanes > 1 ? vector + dtype.lanes : scalar;
  }

  protected isReserved(identifier: string): boolean {
    return isReservedInGlsl(identifier);
  }

  protected override name(name: string): string {
    return super.name(/^_*(gl|GL|webgl)_/.test(name) ? `v_${name}` : name);
  }

  // A `const` would need a constant value.
  protected override declaration(identifier: string, dtype: DType): string {
    return `${this.type(dtype)} ${identifier}`;
  }

  /** @internal Calls a helper function, whose parameters are `a`, `b` and `c`. `define` gives its lines. */
  protected _formula(
    name: string,
    from: readonly DType[],
    to: DType,
    define: () => string[],
    operands: readonly Code[],
  ): Code {
    const identifier = this.helper(name, (own) => {
      const parameters = from.map((dtype, i) => `${this.type(dtype)} ${PARAMETERS[i]}`);
      return `${this.type(to)} ${own}(${parameters.join(", ")}) {\n  ${define().join("\n  ")}\n}`;
    });
    return call(identifier, ...operands);
  }

  /** @internal The same bits as another type. */
  protected _bitcast(value: Code, from: DType, to: DType): Code {
    if (from.element === to.element) return value;
    if (from.kind === "float") return call(to.kind === "signed" ? "floatBitsToInt" : "floatBitsToUint", value);
    if (to.kind === "float") return call(from.kind === "signed" ? "intBitsToFloat" : "uintBitsToFloat", value);
    return call(this.type(to), value);
  }

  protected override constant(dtype: DType, value: Scalar): Code {
    if (dtype.kind === "float" && !Number.isFinite(value)) {
      const bits = Number.isNaN(value) ? "0x7fc00000u" : value > 0 ? "0x7f800000u" : "0xff800000u";
      const name = Number.isNaN(value) ? "nan" : value > 0 ? "infinity" : "minus_infinity";
      return this._formula(name, [], dtype, () => [`return uintBitsToFloat(uint(params[0].x) | ${bits});`], []);
    }
    return dtype === dtypes.int32 && value === -(2 ** 31) ? { text: "int(0x80000000u)" } : super.constant(dtype, value);
  }

  protected override node(node: Expression, sources: readonly Code[]): Code {
    if (needsHelper(node)) return this.#laneByLane(node, sources);
    const { op, dtype, src } = node;
    const [first, second] = sources;
    const from = src[0]?.dtype;
    if (from === dtypes.bool && src.length === 2) {
      if (op === "LT" || op === "LE") return infix(prefix("!", first), op === "LT" ? "&&" : "||", second);
      const operator = LOGIC[op];
      if (operator) return infix(first, operator, second);
    }
    if (isNaNTest(node)) return op === "NE" ? isNaNCode(first) : prefix("!", isNaNCode(first));
    const comparison = COMPARISONS[op];
    if (comparison && dtype.lanes > 1) return call(comparison, first, second);
    switch (op) {
      case "LANE":
        return { text: `${enclosed(first)}.${COMPONENTS[Number(node.arg)]}` };
      case "CAST":
        if (from.kind !== "float" || dtype.kind !== "bool") return call(this.type(dtype), first);
        return this.node(src[0].ne(0), [first, call(this.type(from), { text: "0.0" })]);
      case "WHERE":
        return this.#select(node, sources);
      case "BITCAST":
        return this._bitcast(first, from, dtype);
      case "ROUND":
        return call("roundEven", first);
      case "ABS":
        return dtype.kind === "unsigned" ? first : call("abs", first);
      case "NOT":
        return dtype.kind === "bool" && dtype.lanes > 1 ? call("not", first) : super.node(node, sources);
      // `!=` may be an ordered comparison, which is false of NaN.
      case "NE":
        if (dtype.lanes > 1) return call("not", call("equal", first, second));
        return from.kind === "float" ? prefix("!", infix(first, "==", second)) : super.node(node, sources);
      case "SHL":
      case "SHR": {
        const count = src[1].is("CONST")
          ? { text: String(Number(src[1].arg) & 31) }
          : infix(second, "&", this.constant(dtype.element, 31));
        return super.node(node, [first, count]);
      }
      case "IDIV":
      case "MOD":
        return this.#divide(op, dtype, sources);
      default:
        return super.node(node, sources);
    }
  }

  /** A helper that does the node's scalar form in each lane. It calls no other, since calls are slow to compile. */
  #laneByLane(node: Expression, sources: readonly Code[]): Code {
    const { op, dtype, src } = node;
    const types = src.slice(0, isNaNTest(node) ? 1 : undefined).map((source) => source.dtype);
    const scalars = types.map(({ element }, i) => UOp.variable(PARAMETERS[i], 0, 1, element));
    const scalar = UOp.of(op, dtype.element, isNaNTest(node) ? [scalars[0], scalars[0]] : scalars);
    const inLane = (ending: string): Code => {
      const operands = types.map((_, i) => ({ text: PARAMETERS[i] + ending }));
      return needsHelper(scalar) ? { text: this.#mended(scalar, operands) } : this.node(scalar, operands);
    };
    const define = (): string[] => {
      if (dtype.lanes === 1) return [`return ${inLane("").text};`];
      const lanes = [...COMPONENTS].map((component) => inLane(`.${component}`).text);
      return [`return ${this.type(dtype)}(`, ...lanes.map((lane, i) => `  ${lane}${i < 3 ? "," : ");"}`)];
    };
    const stem = op === "CAST" ? `${this.type(dtype)}_from` : op.toLowerCase() + (isNaNTest(node) ? "_itself" : "");
    const name = `${stem}_${this.type(types[types.length - 1])}`;
    return this._formula(name, types, dtype, define, sources.slice(0, types.length));
  }

  /** An operation on a float, where the built-in one would differ from `execAlu`. The operands are names. */
  #mended({ op, dtype }: Expression, operands: readonly Code[]): string {
    const [a, b] = operands.map(({ text }) => text);
    // It promises nothing for an infinity.
    if (op === "EXP") return zeroIf(`${a} < -104.0`, `exp(${a})`);
    // They may drop a NaN, which would hide a model that has diverged.
    if (op !== "CAST")
      return selectCode(`${a} ${op === "MAX" ? "<" : ">"} ${b} || ${isNaNCode(operands[1]).text}`, b, a);
    // A float outside the type converts to anything.
    const [least, end] = dtype.kind === "signed" ? [-(2 ** 31), 2 ** 31] : [0, 2 ** 32];
    const [T, highest] = [this.type(dtype), this.constant(dtype, end - 1).text];
    const within = zeroIf(isNaNCode(operands[0]).text, `clamp(${a}, ${least}.0, ${end - end / 2 ** 24}.0)`);
    return `${T}(${within}) | (${T}(${a} >= ${end}.0) * ${highest})`;
  }

  /** A `?:` may become a branch, and SwiftShader takes minutes to compile a loop that has a hundred. */
  #select({ dtype, src }: Expression, [given, then, otherwise]: readonly Code[]): Code {
    const bools = vectorOf(dtypes.bool, dtype.lanes);
    const condition = src[0].dtype === bools ? given : call(this.type(bools), given);
    const words = vectorOf(dtypes.uint32, dtype.lanes);
    const [T, U] = [dtype, words].map((each) => this.type(each));
    const [b, c] = ["b", "c"].map((text) => this._bitcast({ text }, dtype, words).text);
    const chosen = this._bitcast({ text: `${c} ^ ((${b} ^ ${c}) & -${U}(a))` }, words, dtype);
    const define = (): string[] => [`return ${chosen.text};`];
    return this._formula(`where_${T}`, [bools, dtype, dtype], dtype, define, [condition, then, otherwise]);
  }

  /** GLSL leaves division by 0 undefined, and `%` of negative numbers too, so signed numbers go by their sizes. */
  #divide(op: "IDIV" | "MOD", dtype: DType, [a, b]: readonly Code[]): Code {
    const operator = op === "IDIV" ? "/" : "%";
    if (dtype.kind === "unsigned") return infix(a, operator, call("max", b, { text: "1u" }));
    const [I, U] = [dtype, vectorOf(dtypes.uint32, dtype.lanes)].map((each) => this.type(each));
    const define = (): string[] => [
      `${I} s = a >> 31, t = b >> 31, negative = ${op === "IDIV" ? "s ^ t" : "s"};`,
      `${U} size = ${U}((a ^ s) - s) ${operator} max(${U}((b ^ t) - t), 1u);`,
      `return (${I}(size) ^ negative) - negative;`,
    ];
    return this._formula(`${op.toLowerCase()}_${I}`, [dtype, dtype], dtype, define, [a, b]);
  }
}
