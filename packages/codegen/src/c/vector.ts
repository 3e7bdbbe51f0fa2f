// Arithmetic on vectors of 32-bit lanes. A bool lane is all ones or all zeros, as C's comparisons make it.
import { type DType, dtypes, isInteger, limits, type Scalar, vectorOf } from "@weft/dtype";
import { type Op, UOp } from "@weft/uop";
import { type Code, call, infix, prefix } from "../clike/code.js";
import type { Expression } from "../program.js";
import { choosing, type Instruction, variantsOf } from "./instructions.js";
import { ScalarPrinter, tag } from "./scalar.js";

// biome-ignore format: a table
const OPERATORS: Partial<Record<Op, string>> = {
  ADD: "+", SUB: "-", MUL: "*", DIV: "/", AND: "&", OR: "|", XOR: "^", LT: "<", LE: "<=", EQ: "==", NE: "!=",
};
const ON_BOOLS: Partial<Record<Op, string>> = { ADD: "|", MAX: "|", MUL: "&", MIN: "&" };

// The parameters of a helper.
const A: Code = { text: "a" };
const B: Code = { text: "b" };

const returning = ({ text }: Code): string => `return ${text};`;

/** The type of the lanes that hold a vector. A narrow integer is widened as it is loaded. */
const heldAs = (dtype: DType): DType =>
  dtype.bits < 32 && isInteger(dtype) ? vectorOf(dtypes.int32, dtype.lanes) : dtype;

/** The constant that every lane holds, if there is one. */
function uniformValue(node: Expression): Scalar | undefined {
  const isUniform = node.is("VECTOR") && node.src.every((lane) => lane.equals(node.src[0]));
  return (isUniform ? node.src[0] : node).value;
}

/** Prints the arithmetic that has several lanes. */
export abstract class VectorPrinter extends ScalarPrinter {
  protected override type(dtype: DType): string {
    const { element, lanes, kind, bits } = dtype;
    if (lanes === 1) return super.type(dtype);
    if (heldAs(dtype) !== dtype) return this.type(heldAs(dtype));
    if (bits !== 32 && kind !== "bool") this.unsupported(`the type ${dtype}`);
    const lane = super.type(kind === "bool" ? dtypes.int32 : element);
    return this.helper(tag(dtype), (name) => `typedef ${lane} ${name} __attribute__((__vector_size__(${4 * lanes})));`);
  }

  protected override node(expression: Expression, sources: readonly Code[]): Code {
    const node = expression.cases;
    const { dtype, src } = node;
    const [a, b, c] = sources;
    if (node.op === "LANE" && dtype.kind === "bool") return this._as(dtype, super.node(expression, sources));
    if (dtype.lanes === 1) return super.node(expression, sources);
    switch (node.op) {
      case "VARIABLE":
        return super.node(expression, sources);
      case "CONST":
        return this._filled(dtype, node.arg);
      case "VECTOR": {
        if (sources.every(({ text }) => text === a.text)) return this.#splat(dtype, a);
        const shuffled = this.#shuffle(expression);
        if (shuffled) return shuffled;
        const lanes = sources.map((lane) => (dtype.kind === "bool" ? prefix("-", lane) : lane).text);
        return { text: `((${this.type(dtype)}){${lanes.join(", ")}})` };
      }
      case "WHERE":
        if (src[0].dtype.lanes === 1) return super.node(expression, sources);
        return this.#selfSelect(expression, b, c) ?? this.#select(dtype, a, b, c);
      case "CAST":
        return this.#convert(heldAs(src[0].dtype), dtype, a);
      case "BITCAST":
        return this._as(dtype, src[0].dtype.kind === "float" && !node.arg ? this.#withPlainNaN(src[0].dtype, a) : a);
      case "INTRINSIC":
        return this.#laneByLane(node.arg.name, expression, sources);
      default: {
        const { kind } = src[0].dtype;
        const special =
          kind === "float"
            ? this.#onFloats(expression, sources)
            : kind === "bool"
              ? this.#onBools(node.op, sources)
              : this.#onIntegers(expression, sources);
        if (special) return special;
        const operator = OPERATORS[node.op];
        return operator ? infix(a, operator, b) : this.#laneByLane(node.op.toLowerCase(), expression, sources);
      }
    }
  }

  /** @internal A vector with one constant in every lane. */
  protected _filled(dtype: DType, value: Scalar): Code {
    return this.#splat(dtype, this.constant(dtype.element, value));
  }

  /** A helper that does the node's scalar form in each lane. */
  #laneByLane(name: string, { op, dtype, src, arg }: Expression, sources: readonly Code[]): Code {
    const operands = src.map((source, i) => UOp.variable(`a${i}`, 0, 1, source.dtype));
    const parameters = operands.map((each) => `${this.type(each.dtype)} ${this.name(each.arg.name)}`);
    const lanes = Array.from({ length: dtype.lanes }, (_, lane) => {
      const scalars = operands.map((each) => UOp.of("LANE", each.dtype.element, [each], lane));
      return UOp.of(op, dtype.element, scalars, arg);
    });
    const body = (): string => returning(this.expression(UOp.vector(lanes)));
    const overload = [name, ...operands.map((each) => tag(each.dtype))].join("_");
    return call(this.inline(overload, this.type(dtype), parameters.join(", "), body), ...sources);
  }

  /** A vector of lanes from two named vectors. GCC would move them one at a time. */
  #shuffle({ dtype, src }: Expression): Code | undefined {
    const isNamedLane = (each: UOp): boolean =>
      each.op === "LANE" && each.src[0].op === "VARIABLE" && each.src[0].dtype === dtype;
    if (!src.every(isNamedLane)) return undefined;
    const vectors = src.map((lane) => lane.src[0]);
    const [first] = vectors;
    const second = vectors.find((vector) => !vector.equals(first)) ?? first;
    if (!vectors.every((vector) => vector.equals(first) || vector.equals(second))) return undefined;
    const picks = src.map(({ arg }, i) => Number(arg) + (vectors[i].equals(first) ? 0 : dtype.lanes));
    const body = (): string[] =>
      choosing(
        [["defined(__clang__)", `return __builtin_shufflevector(a, b, ${picks.join(", ")});`]],
        `return __builtin_shuffle(a, b, (${this.type(vectorOf(dtypes.int32, dtype.lanes))}){${picks.join(", ")}});`,
      );
    return this._apply(`shuffle_${picks.join("_")}`, dtype, [this.expression(first), this.expression(second)], body);
  }

  #splat(dtype: DType, value: Code): Code {
    const lanes = Array(dtype.lanes).fill(dtype.kind === "bool" ? "-a" : "a");
    const body = (): string => `return (${this.type(dtype)}){${lanes.join(", ")}};`;
    return this._apply(`splat${dtype.lanes}`, dtype.element, [value], body, dtype);
  }

  #select(dtype: DType, mask: Code, then: Code, otherwise: Code): Code {
    const [type, bools] = [this.type(dtype), this.type(vectorOf(dtypes.bool, dtype.lanes))];
    const body = (): string => `return (${type})((mask & (${bools})a) | (~mask & (${bools})b));`;
    const parameters = `${bools} mask, ${type} a, ${type} b`;
    return call(this.inline(`where_${tag(dtype)}`, type, parameters, body), mask, then, otherwise);
  }

  /** A choice between the two floats that were compared, which is one instruction on x86. */
  #selfSelect({ dtype, src: [condition, then, otherwise] }: Expression, a: Code, b: Code): Code | undefined {
    if (!condition.is("LT") || dtype.kind !== "float") return undefined;
    const [left, right] = condition.src;
    if (then.equals(right) && otherwise.equals(left)) return this.#instruction("larger", dtype, a, b);
    return then.equals(left) && otherwise.equals(right) ? this.#instruction("smaller", dtype, a, b) : undefined;
  }

  /** "larger" and "smaller" give `b` unless `a` compares as such. */
  #instruction(name: Instruction, dtype: DType, ...operands: readonly Code[]): Code {
    const portable = (): string[] => {
      if (name === "mul_add") return ["return a * b + c;"];
      if (name === "larger") return [returning(this.#select(dtype, infix(B, "<", A), A, B))];
      if (name === "smaller") return [returning(this.#select(dtype, infix(A, "<", B), A, B))];
      const builtin = `__builtin_${name === "round" ? "rint" : name}f`;
      return [`for (int i = 0; i < ${dtype.lanes}; i++) a[i] = ${builtin}(a[i]);`, "return a;"];
    };
    return this._apply(name, dtype, operands, () => choosing(variantsOf(name, dtype.lanes), ...portable()));
  }

  #withPlainNaN(dtype: DType, value: Code): Code {
    const body = (): string => returning(this.#select(dtype, infix(A, "==", A), A, this._filled(dtype, Number.NaN)));
    return this._apply("plain_nan", dtype, [value], body);
  }

  #convert(from: DType, to: DType, value: Code): Code {
    const converted = (code: Code): Code => call("__builtin_convertvector", code, { text: this.type(to) });
    if (from === to) return value;
    if (to.kind === "bool") return infix(value, "!=", this._filled(from, 0));
    if (from.kind === "bool") return this.#select(to, value, this._filled(to, 1), this._filled(to, 0));
    if (from.kind !== "float") return converted(value);
    const body = (): string => {
      const { min, max } = limits(to);
      const [low, high] = [min, Number(max) + 1].map((end) => this._filled(from, end));
      const fits = infix(infix(low, "<", A), "&", infix(A, "<", high));
      const inside = converted(this.#select(from, fits, A, this._filled(from, 0)));
      const raised = this.#select(to, infix(A, "<=", low), this._filled(to, min), inside);
      return returning(this.#select(to, infix(high, "<=", A), this._filled(to, max), raised));
    };
    return this._apply(`${tag(to)}_from`, from, [value], body, to);
  }

  #onFloats(node: Expression, sources: readonly Code[]): Code | undefined {
    const { op, dtype } = node;
    switch (op) {
      case "NEG":
        return prefix("-", sources[0]);
      case "ABS": {
        const bits = this._as(vectorOf(dtypes.int32, dtype.lanes), sources[0]);
        return this._as(dtype, infix(bits, "&", { text: "0x7fffffff" }));
      }
      case "SQRT":
      case "FLOOR":
      case "TRUNC":
      case "ROUND":
      case "MUL_ADD":
        // A cast, since the type of a string's lower case is only `string`.
        return this.#instruction(op.toLowerCase() as Lowercase<typeof op>, dtype, ...sources);
      case "MAX":
      case "MIN":
        return this.#clamp(node, sources) ?? this.#extreme(op, dtype, sources);
      default:
        return undefined;
    }
  }

  /** Against a constant, one comparison keeps NaN, and differs from MAX or MIN only in the sign of a zero. */
  #clamp({ op, dtype, src }: Expression, sources: readonly Code[]): Code | undefined {
    const position = uniformValue(src[0]) === undefined ? 1 : 0;
    const [limit, bound, value] = [uniformValue(src[position]), sources[position], sources[1 - position]];
    if (limit === undefined || Number.isNaN(limit)) return undefined;
    if (op === "MIN") return Object.is(limit, -0) ? undefined : this.#instruction("smaller", dtype, bound, value);
    const larger = this.#instruction("larger", dtype, bound, value);
    return Object.is(limit, 0) ? infix(larger, "+", bound) : larger;
  }

  /** Compared both ways round, two floats give two results only if one is NaN or they are zeros. Their bits decide. */
  #extreme(op: "MAX" | "MIN", dtype: DType, sources: readonly Code[]): Code {
    return this._apply(op.toLowerCase(), dtype, sources, () => {
      const bits = (a: Code, b: Code): Code =>
        this._as(
          vectorOf(dtypes.int32, dtype.lanes),
          this.#instruction(op === "MAX" ? "larger" : "smaller", dtype, a, b),
        );
      const integers = this.type(vectorOf(dtypes.int32, dtype.lanes));
      // An "or" keeps NaN and prefers -0. For MAX, the sign is cleared where the two differ in it.
      const result = op === "MAX" ? "(one | other) ^ ((one ^ other) & ~0x7fffffff)" : "one | other";
      return [
        `${integers} one = ${bits(A, B).text}, other = ${bits(B, A).text};`,
        `return (${this.type(dtype)})(${result});`,
      ];
    });
  }

  #onBools(op: Op, [a, b, c]: readonly Code[]): Code | undefined {
    if (op === "MUL_ADD") return infix(infix(a, "&", b), "|", c);
    if (op === "NOT") return prefix("~", a);
    if (op === "LT" || op === "LE") return infix(prefix("~", a), op === "LT" ? "&" : "|", b);
    const operator = ON_BOOLS[op];
    return operator ? infix(a, operator, b) : undefined;
  }

  #onIntegers({ op, dtype, src }: Expression, sources: readonly Code[]): Code | undefined {
    const [a, b, c] = sources;
    const isSigned = dtype.kind === "signed";
    const unsigned = (code: Code): Code => (isSigned ? this._as(vectorOf(dtypes.uint32, dtype.lanes), code) : code);
    const signed = (code: Code): Code => (isSigned ? this._as(dtype, code) : code);
    const negated = (code: Code): Code => signed(prefix("-", unsigned(code)));
    const choice = (right: Code, then: Code, otherwise: Code): Code =>
      this._apply(op.toLowerCase(), dtype, sources, () =>
        returning(this.#select(dtype, infix(A, "<", right), then, otherwise)),
      );
    switch (op) {
      case "ADD":
      case "SUB":
      case "MUL":
        return signed(infix(unsigned(a), OPERATORS[op] ?? op, unsigned(b)));
      case "MUL_ADD":
        return signed(infix(infix(unsigned(a), "*", unsigned(b)), "+", unsigned(c)));
      case "NEG":
        return negated(a);
      case "NOT":
        return prefix("~", a);
      case "ABS":
        return isSigned ? choice({ text: "0" }, negated(A), A) : a;
      case "MAX":
        return choice(B, B, A);
      case "MIN":
        return choice(B, A, B);
      case "SHL":
        return signed(infix(unsigned(a), "<<", this._shiftCount(src[1], unsigned(b))));
      case "SHR":
        return infix(a, ">>", this._shiftCount(src[1], b));
      default:
        return undefined;
    }
  }
}
