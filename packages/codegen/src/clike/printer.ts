// What the languages of C's family share: names, blocks, operators and helper functions. Users extend the printers that
// are built on this one, so their internal members begin with an underscore, which keeps them clear of a user's.
import { type DType, dtypes, type Scalar, vectorOf } from "@weft/dtype";
import { type AluOp, type Op, postorder, UOp } from "@weft/uop";
import { isComparison } from "@weft/uop/internal";
import { CompileError } from "../errors.js";
import type { Expression, Program, Statement } from "../program.js";
import { type Code, call, enclosed, infix, prefix } from "./code.js";

// biome-ignore format: a table
const OPERATORS: Partial<Record<Op, string>> = {
  ADD: "+", SUB: "-", MUL: "*", DIV: "/", IDIV: "/", MOD: "%", AND: "&", OR: "|", XOR: "^", SHL: "<<", SHR: ">>",
  LT: "<", LE: "<=", EQ: "==", NE: "!=",
};

const BOOLEAN_OPERATORS: Partial<Record<Op, string>> = { ADD: "|", MAX: "|", MUL: "&", MIN: "&", XOR: "!=" };

/**
 * Prints one program in a language like C. A renderer extends it with the language's types, overrides a method wherever
 * the language differs from C or C from `execAlu` (as in division by zero), and puts a heading around `block(body)`.
 */
export abstract class CLikePrinter {
  readonly #identifiers = new Map<string, string>();
  readonly #taken: Set<string>;
  readonly #helpers = new Map<string, string>();

  constructor(protected readonly program: Program) {
    // A variable of an intrinsic's name would hide it.
    const nodes = postorder(expressionsIn(program.body), ({ src }) => src);
    this.#taken = new Set(nodes.flatMap((node) => (node.is("INTRINSIC") ? node.arg.name : [])));
  }

  /** The language's name for a scalar or vector type. */
  protected abstract type(dtype: DType): string;

  /** Whether the language forbids an identifier, or uses it itself. It must allow some `<name>_<number>`. */
  protected abstract isReserved(identifier: string): boolean;

  /** The identifier for one of the program's names. */
  protected name(name: string): string {
    return this.#identifier(name, name);
  }

  /** The identifier for something that the renderer adds, which differs from all of the program's. */
  protected ownName(name: string): string {
    return this.#identifier(` ${name}`, name);
  }

  /** The identifier of a helper function, which `define` writes on first use. */
  protected helper(name: string, define: (identifier: string) => string): string {
    const identifier = this.ownName(name);
    if (!this.#helpers.has(identifier)) this.#helpers.set(identifier, define(identifier));
    return identifier;
  }

  /** The definitions of the helpers used so far, each after those that it uses. */
  protected get helpers(): string[] {
    return [...this.#helpers.values()];
  }

  /** A constant of a scalar type. */
  protected constant(dtype: DType, value: Scalar): Code {
    if (dtype.kind === "bool") return { text: value ? "true" : "false" };
    if (!Number.isFinite(Number(value))) this.unsupported(`the constant ${value}`);
    const isNegative = value < 0 || Object.is(value, -0);
    const size = isNegative ? -value : value;
    const text = dtype.kind === "float" ? decimal(Number(size), dtype) : size + (dtype.kind === "unsigned" ? "u" : "");
    return isNegative ? prefix("-", { text }) : { text };
  }

  /** One node, given the code of its sources. An intrinsic is a call, and so is an operation with no operator in C, in lower case. */
  protected node(expression: Expression, sources: readonly Code[]): Code {
    const node = expression.cases;
    const { dtype } = node;
    const [first, second, third] = sources;
    switch (node.op) {
      case "CONST": {
        const value = this.constant(dtype.element, node.arg);
        return dtype.lanes > 1 ? call(this.type(dtype), value) : value;
      }
      case "VARIABLE":
      case "BUFFER":
        return { text: this.name(node.arg.name) };
      case "VECTOR":
        return call(this.type(dtype), ...(sources.every(({ text }) => text === first.text) ? [first] : sources));
      case "LANE":
        return { text: `${enclosed(first)}[${node.arg}]` };
      case "LOAD": {
        if (dtype.lanes > 1) this.unsupported("a load of a vector");
        const element = { text: `${first.text}[${second.text}]` };
        return third ? choice(third, element, this.constant(dtype, 0)) : element;
      }
      case "WHERE":
        return choice(first, second, third);
      case "CAST":
        return prefix(`(${this.type(dtype)})`, first);
      case "NEG":
        return prefix("-", first);
      case "NOT":
        return prefix(dtype.kind === "bool" ? "!" : "~", first);
      case "MUL_ADD":
        return this.#binary("ADD", dtype, this.#binary("MUL", dtype, first, second), third);
      case "INTRINSIC":
        return call(node.arg.name, ...sources);
      case "ID":
      case "ATOMIC":
      case "SHUFFLE":
      case "SUBGROUP_REDUCE":
        return this.unsupported(node.op);
      default:
        return sources.length === 2
          ? this.#binary(node.op, node.src[0].dtype, first, second)
          : call(node.op.toLowerCase(), ...sources);
    }
  }

  /** A whole expression. */
  protected expression(root: Expression): Code {
    const printed = new Map<Expression, Code>();
    const codeOf = (node: Expression): Code => printed.get(node) ?? this.unsupported("a cycle");
    for (const node of root.toposort()) printed.set(node, this.node(node, node.src.map(codeOf)));
    return codeOf(root);
  }

  /**
   * An operation on code of your own, printed as one of the program's would be: with this printer's wrapping, safe
   * division, shifts and casts. The operands are scalars or vectors of `dtype` or, for CAST and BITCAST, of `from`.
   */
  protected operation(op: AluOp, dtype: DType, operands: readonly Code[], from: DType = dtype): Code {
    const bools = vectorOf(dtypes.bool, dtype.lanes);
    // They stand for any value, so that no case is taken to be impossible.
    const unknowns = operands.map((_, i) =>
      UOp.of("INPUT", op === "WHERE" && i === 0 ? bools : from, [], { name: `a${i}`, shape: [] }),
    );
    return this.node(UOp.of(op, isComparison(op) ? bools : dtype, unknowns), operands);
  }

  /** What comes before the `=` that declares an identifier. */
  protected declaration(identifier: string, dtype: DType, mutable: boolean): string {
    return `${mutable ? "" : "const "}${this.type(dtype)} ${identifier}`;
  }

  /** The lines of one statement. */
  protected statement(statement: Statement): string[] {
    const text = (expression: Expression): string => this.expression(expression).text;
    switch (statement.kind) {
      case "let": {
        const { name, value, mutable } = statement;
        return [`${this.declaration(this.name(name), value.dtype, mutable)} = ${text(value)};`];
      }
      case "assign":
        return [`${this.name(statement.name)} = ${text(statement.value)};`];
      case "store":
        if (statement.value.dtype.lanes > 1) this.unsupported("a store of a vector");
        return [`${this.name(statement.buffer)}[${text(statement.index)}] = ${text(statement.value)};`];
      case "for": {
        const [counter, { extent, body }] = [this.name(statement.name), statement];
        const start = `${this.declaration(counter, extent.dtype, true)} = 0`;
        return [`for (${start}; ${counter} < ${text(extent)}; ${counter}++) {`, ...this.block(body), "}"];
      }
      case "if":
      case "while":
        return [`${statement.kind} (${text(statement.condition)}) {`, ...this.block(statement.body), "}"];
      default:
        return this.unsupported(`a ${statement.kind} statement`);
    }
  }

  /** The lines of some statements, indented once. */
  protected block(statements: readonly Statement[]): string[] {
    return statements.flatMap((statement) => this.statement(statement)).map((line) => `  ${line}`);
  }

  /** Throws a `CompileError` that says what the renderer cannot print. */
  protected unsupported(what: string): never {
    throw new CompileError(`cannot render ${this.program.name}: the renderer has no way to print ${what}`);
  }

  #binary(op: Op, operands: DType, left: Code, right: Code): Code {
    const isBoolean = operands.kind === "bool";
    // Not every language orders its booleans.
    if (isBoolean && (op === "LT" || op === "LE")) return infix(prefix("!", left), op === "LT" ? "&" : "|", right);
    const operator = (isBoolean && BOOLEAN_OPERATORS[op]) || OPERATORS[op];
    return operator ? infix(left, operator, right) : call(op.toLowerCase(), left, right);
  }

  #identifier(key: string, name: string): string {
    let identifier = this.#identifiers.get(key);
    if (identifier === undefined) {
      // Each of the languages keeps for itself some names with leading or doubled underscores.
      const stem = name.replace(/_+/g, "_").replace(/^_/, "v_");
      identifier = stem;
      for (let count = 1; this.#taken.has(identifier) || this.isReserved(identifier); count++) {
        identifier = `${stem.replace(/_$/, "")}_${count}`;
      }
      this.#identifiers.set(key, identifier);
      this.#taken.add(identifier);
    }
    return identifier;
  }
}

const expressionsIn = (block: readonly Statement[]): Expression[] =>
  block.flatMap((statement) => [
    ...Object.values(statement)
      .flat()
      .filter((field) => field instanceof UOp),
    ...("body" in statement ? expressionsIn(statement.body) : []),
  ]);

const choice = (condition: Code, then: Code, otherwise: Code): Code => ({
  text: `${enclosed(condition)} ? ${enclosed(then)} : ${enclosed(otherwise)}`,
  operator: "?:",
});

const LARGEST_FLOAT32 = (2 - 2 ** -23) * 2 ** 127;

/** A short literal for a float that is not negative. It is never above the largest float32, which WGSL would refuse. */
function decimal(value: number, dtype: DType): string {
  let short = value;
  for (let digits = 9; dtype === dtypes.float32 && digits > 0; digits--) {
    const rounded = Number(value.toPrecision(digits));
    if (Math.fround(rounded) === value && rounded <= LARGEST_FLOAT32) short = rounded;
  }
  const text = short >= 1e9 ? short.toExponential() : String(short);
  return /[.e]/.test(text) ? text : `${text}.0`;
}
