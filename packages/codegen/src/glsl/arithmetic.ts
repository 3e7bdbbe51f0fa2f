// GLSL's types, constants and arithmetic, mended wherever they differ from `execAlu` or are undefined.
import { type DType, dtypes, isInteger, type Scalar } from "@weft/dtype";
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

const isNaNTest = ({ op, src }: Expression): boolean =>
  (op === "EQ" || op === "NE") && src[0].dtype.kind === "float" && src[0].equals(src[1]);

/** Whether GLSL has nothing that does to each lane of a vector what the node does to a scalar. */
function isLaneByLane(node: Expression): boolean {
  const { op, dtype, src } = node;
  if (dtype.lanes === 1 || src.length === 0 || op === "VECTOR" || op === "LOAD") return false;
  const { kind } = src[0].dtype;
  if (op === "WHERE") return src[0].dtype.lanes > 1;
  if (op === "CAST") return kind === "float";
  if (kind === "bool") return op !== "NOT";
  return ["IDIV", "MOD", "EXP"].includes(op) || (kind === "float" && (op === "MAX" || op === "MIN")) || isNaNTest(node);
}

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

  /** Calls a helper function, whose parameters are `a`, `b` and `c`. `define` gives its lines. */
  protected formula(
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

  /** The same bits as another type. */
  protected bitcast(value: Code, from: DType, to: DType): Code {
    if (from.element === to.element) return value;
    if (from.kind === "float") return call(to.kind === "signed" ? "floatBitsToInt" : "floatBitsToUint", value);
    if (to.kind === "float") return call(from.kind === "signed" ? "intBitsToFloat" : "uintBitsToFloat", value);
    return call(this.type(to), value);
  }

  protected override constant(dtype: DType, value: Scalar): Code {
    if (dtype.kind === "float" && !Number.isFinite(value)) {
      const bits = Number.isNaN(value) ? "0x7fc00000u" : value > 0 ? "0x7f800000u" : "0xff800000u";
      const name = Number.isNaN(value) ? "nan" : value > 0 ? "infinity" : "minus_infinity";
      return this.formula(name, [], dtype, () => [`return uintBitsToFloat(uint(params[0].x) | ${bits});`], []);
    }
    return dtype === dtypes.int32 && value === -(2 ** 31) ? { text: "int(0x80000000u)" } : super.constant(dtype, value);
  }

  protected override node(node: Expression, sources: readonly Code[]): Code {
    if (isLaneByLane(node)) return this.#laneByLane(node, sources);
    const { op, dtype, src } = node;
    const [first, second] = sources;
    const from = src[0]?.dtype;
    if (from === dtypes.bool && src.length === 2) {
      if (op === "LT" || op === "LE") return infix(prefix("!", first), op === "LT" ? "&&" : "||", second);
      const operator = LOGIC[op];
      if (operator) return infix(first, operator, second);
    }
    if (isNaNTest(node)) return op === "NE" ? this.#isNaN(first) : prefix("!", this.#isNaN(first));
    const comparison = COMPARISONS[op];
    if (comparison && dtype.lanes > 1) return call(comparison, first, second);
    switch (op) {
      case "LANE":
        return { text: `${enclosed(first)}.${COMPONENTS[Number(node.arg)]}` };
      case "CAST":
        return this.#cast(first, from, dtype);
      case "BITCAST":
        return this.bitcast(first, from, dtype);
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
      // The built-in max and min may drop a NaN, which would hide a model that has diverged.
      case "MAX":
      case "MIN": {
        if (dtype.kind !== "float") return super.node(node, sources);
        const define = (): string[] => [
          `return (${op === "MAX" ? "a < b" : "b < a"} || ${this.#isNaN({ text: "b" }).text}) ? b : a;`,
        ];
        return this.formula(op === "MAX" ? "maximum" : "minimum", [dtype, dtype], dtype, define, sources);
      }
      // The built-in exp promises nothing for an infinity.
      case "EXP":
        return this.formula("exponential", [dtype], dtype, () => ["return a < -104.0 ? 0.0 : exp(a);"], sources);
      default:
        return super.node(node, sources);
    }
  }

  /** A helper that does the node's scalar form in each lane. */
  #laneByLane(node: Expression, sources: readonly Code[]): Code {
    const { op, dtype } = node;
    const src = isNaNTest(node) ? [node.src[0]] : node.src;
    const scalars = src.map((source, i) => UOp.variable(PARAMETERS[i], 0, 1, source.dtype.element));
    const scalar = UOp.of(op, dtype.element, isNaNTest(node) ? [scalars[0], scalars[0]] : scalars);
    const define = (): string[] => {
      const lanes = [...COMPONENTS].map((component) =>
        this.node(
          scalar,
          src.map((_, i) => ({ text: `${PARAMETERS[i]}.${component}` })),
        ),
      );
      return [`return ${call(this.type(dtype), ...lanes).text};`];
    };
    const types = src.map((source) => source.dtype);
    const stem = op === "CAST" ? `${this.type(dtype)}_from` : op.toLowerCase() + (isNaNTest(node) ? "_itself" : "");
    return this.formula(
      `${stem}_${this.type(types[types.length - 1])}`,
      types,
      dtype,
      define,
      sources.slice(0, src.length),
    );
  }

  /** GLSL leaves division by 0 undefined, and `%` of negative numbers too, so signed numbers go by their sizes. */
  #divide(op: "IDIV" | "MOD", dtype: DType, operands: readonly Code[]): Code {
    const define = (): string[] => {
      if (dtype.kind === "unsigned") return [`return a ${op === "IDIV" ? "/" : "%"} max(b, 1u);`];
      const sizes = ["a", "b"].map((name) => ({ text: `${name} < 0 ? -uint(${name}) : uint(${name})` }));
      return [
        `uint size = ${this.#divide(op, dtypes.uint32, sizes).text};`,
        `return int(${op === "IDIV" ? "(a ^ b)" : "a"} < 0 ? -size : size);`,
      ];
    };
    return this.formula(`${op.toLowerCase()}_${this.type(dtype)}`, [dtype, dtype], dtype, define, operands);
  }

  #cast(value: Code, from: DType, to: DType): Code {
    if (from === to) return value;
    if (from.kind === "float" && to.kind === "bool") return prefix("!", infix(value, "==", { text: "0.0" }));
    if (from.kind !== "float" || !isInteger(to)) return call(this.type(to), value);
    // A float outside the type converts to anything.
    const [least, end] = to.kind === "signed" ? [-(2 ** 31), 2 ** 31] : [0, 2 ** 32];
    const [zero, lowest, highest] = [0, least, end - 1].map((each) => this.constant(to, each).text);
    const define = (): string[] => [
      `if (${this.#isNaN({ text: "a" }).text}) return ${zero};`,
      `return a <= ${least}.0 ? ${lowest} : a >= ${end}.0 ? ${highest} : ${this.type(to)}(a);`,
    ];
    return this.formula(`${this.type(to)}_from_float`, [from], to, define, [value]);
  }

  /** Tests the bits, since a compiler may take `x == x` for true. */
  #isNaN(value: Code): Code {
    const define = (): string[] => ["return (floatBitsToUint(a) & 0x7fffffffu) > 0x7f800000u;"];
    return this.formula("is_nan", [dtypes.float32], dtypes.bool, define, [value]);
  }
}
