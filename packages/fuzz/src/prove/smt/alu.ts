// `execAlu` as terms.
import { convert, type DType, dtypes, limits } from "@weft/dtype";
import type { AluOp } from "@weft/uop";
import { type DotOp, isCommutative, isComparison, isDot, packingOf } from "@weft/uop/internal";
import { floats, rounded, workingTypeOf } from "./float.js";
import { booleans, call, ite, type Term, type Theory, Unsupported } from "./theory.js";
import { bitVectors, integers, widthOf, wrapped } from "./whole.js";

/** How integers are put to the solver. Either is exact. */
export type Encoding = "bits" | "integers";

/**
 * The arithmetic of one query. The solver takes minutes to see that two float adders agree, so whatever is the same by
 * definition is given the same term.
 */
export class Alu {
  /** The script so far. */
  readonly lines = new Set<string>();
  private readonly theories = new Map<DType, Theory>();
  private readonly names = new Map<Term, Term>();
  /** What each negated float is the negative of. */
  private readonly negated = new Map<Term, Term>();
  /** For each term that is all ones or 0, the condition on which it is all ones. */
  private readonly signs = new Map<Term, Term>();

  constructor(readonly encoding: Encoding) {}

  /** The theory of a scalar type, or of a vector's lanes. */
  theory({ element }: DType): Theory {
    const theory = this.theories.get(element) ?? this.newTheory(element);
    this.theories.set(element, theory);
    return theory;
  }

  /** A short name for a term, so that the script grows with the graph and not with its paths. */
  name(dtype: DType, term: Term): Term {
    const name = this.names.get(term) ?? `t${this.names.size}`;
    this.names.set(term, name);
    this.lines.add(`(define-fun ${name} () ${this.theory(dtype).sort} ${term})`);
    return name;
  }

  /** One lane of an operation. `from` is the type of its last source. */
  apply(op: AluOp, { element: to }: DType, { element: from }: DType, terms: readonly Term[]): Term {
    const [a, b, c] = isCommutative(op) && terms[0] < terms[1] ? [terms[1], terms[0], terms[2]] : terms;
    if (op === "CAST" && to === from) return a;
    if (op === "MUL_ADD") return this.apply("ADD", to, to, [this.apply("MUL", to, to, [a, b]), c]);
    if (isDot(op)) return this.dot(op, a, b);
    if (op === "PICK_BYTES") return this.pickBytes(a, b, c);
    if (op === "WIDEN_HALF") return this.widenHalf(a);
    if (op === "NE") return this.apply("NOT", to, to, [this.apply("EQ", to, from, [a, b])]);
    if (from.kind === "float") {
      const [working, positive] = [workingTypeOf(from), this.negated.get(a)];
      if (op === "SUB") return this.apply("ADD", to, to, [a, this.apply("NEG", to, to, [b])]);
      if (op === "CAST" && to.kind === "float" && positive) {
        return this.apply("NEG", to, to, [this.apply(op, to, from, [positive])]);
      }
      if (working !== from && !["CAST", "BITCAST", "WHERE", "NEG"].includes(op)) {
        const wide = terms.map((term) => this.apply("CAST", working, from, [term]));
        const result = isComparison(op) ? to : working;
        return this.apply("CAST", to, result, [this.apply(op, result, working, wide)]);
      }
    }
    const result = this.name(to, this.withSign(op, to, a, b) ?? this.primitive(op, to, from, [a, b, c]));
    if (op === "SHR" && to.kind === "signed" && b === this.theory(to).constant(to.bits - 1)) {
      this.signs.set(result, this.theory(to).operations.LT(a, this.theory(to).constant(0)));
    }
    if (op === "NEG") this.negated.set(result, a);
    return result;
  }

  /** Any result that a device may give in the place of `plain`. Its choice is the same throughout the query. */
  withChoice(op: AluOp, { element: to }: DType, { element: from }: DType, terms: readonly Term[], plain: Term): Term {
    const [a, b] = terms;
    const { sort, operations, constant, fromBits } = this.theory(to);
    if (op === "MUL_ADD") {
      this.lines.add("(declare-const fuses Bool)");
      const working = workingTypeOf(to);
      const [x, y, z] = terms.map((term) => this.apply("CAST", working, to, [term]));
      const fused = this.name(working, call("fp.fma RNE", ...[x, y].sort(), z));
      return this.name(to, ite("fuses", this.apply("CAST", to, working, [fused]), plain));
    }
    if (op === "DOT_U7") {
      this.lines.add(`(declare-fun any_dot (${sort} ${sort}) (_ BitVec 32))`);
      const isInRange = operations.EQ(this.onWords("AND", a, 0x80808080 | 0), constant(0));
      return this.name(to, ite(isInRange, plain, fromBits(call("any_dot", a, b))));
    }
    if (from.kind !== "float" || to.kind === "float") return plain;
    const payload = `nan_${from}`;
    this.lines.add(`(declare-const ${payload} (_ BitVec ${from.bits}))`);
    this.lines.add(`(assert (fp.isNaN ${this.theory(from).fromBits(payload)}))`);
    return this.name(to, ite(call("fp.isNaN", a), fromBits(payload), plain));
  }

  /** An operation on int32. */
  private onWords(op: AluOp, ...operands: (Term | number)[]): Term {
    const { int32, bool } = dtypes;
    const terms = operands.map((each) => (typeof each === "number" ? this.theory(int32).constant(each) : each));
    return this.apply(op, isComparison(op) ? bool : int32, int32, terms);
  }

  private widenHalf(word: Term): Term {
    const { int32, uint16, float16, float32 } = dtypes;
    const on = this.onWords.bind(this);
    const half = this.apply("BITCAST", float16, uint16, [this.apply("CAST", uint16, int32, [word])]);
    const number = this.apply("BITCAST", int32, float32, [this.apply("CAST", float32, float16, [half])]);
    const signAndPayload = on("OR", on("SHL", on("AND", word, 0x8000), 16), on("SHL", on("AND", word, 0x3ff), 13));
    return ite(on("LE", on("AND", word, 0x7fff), 0x7c00), number, on("OR", signAndPayload, 0x7fc00000));
  }

  private pickBytes(indices: Term, low: Term, high: Term): Term {
    const on = this.onWords.bind(this);
    const bytesOf = (word: Term): Term[] => [0, 8, 16, 24].map((start) => on("AND", on("SHR", word, start), 255));
    const table = [...bytesOf(low), ...bytesOf(high)];
    const none = this.theory(dtypes.int32).constant(0);
    return bytesOf(indices)
      .map((index) => table.reduce((rest, entry, position) => ite(on("EQ", index, position), entry, rest), none))
      .map((entry, position) => on("SHL", entry, 8 * position))
      .reduce((word, entry) => on("OR", word, entry));
  }

  private dot(op: DotOp, a: Term, b: Term): Term {
    const { bits, isSigned } = packingOf(op);
    const on = this.onWords.bind(this);
    const field = (word: Term, start: number, keepsSign: boolean): Term =>
      keepsSign
        ? on("SHR", on("SHL", word, 32 - bits - start), 32 - bits)
        : on("AND", on("SHR", word, start), 2 ** bits - 1);
    const starts = Array.from({ length: 32 / bits }, (_, position) => position * bits);
    const products = starts.map((start) => on("MUL", field(a, start, isSigned), field(b, start, true)));
    return products.reduce((sum, product) => on("ADD", sum, product));
  }

  /** A bitwise operation with a sign mask is a choice, which spares integers the trip through bits. */
  private withSign(op: AluOp, dtype: DType, a: Term, b: Term): Term | undefined {
    const [isOnes, other] = this.signs.has(a) ? [this.signs.get(a), b] : [this.signs.get(b), a];
    if (!isOnes) return undefined;
    if (op === "AND") return ite(isOnes, other, this.theory(dtype).constant(0));
    return op === "XOR" ? ite(isOnes, this.apply("NOT", dtype, dtype, [other]), other) : undefined;
  }

  private primitive(op: AluOp, to: DType, from: DType, [a, b, c]: readonly Term[]): Term {
    if (op === "WHERE") return ite(a, b, c);
    if (op === "CAST") return this.cast(to, from, a);
    if (op === "BITCAST") return this.theory(to).fromBits(this.theory(from).toBits(a));
    const operation = this.theory(from).operations[op];
    if (!operation) throw new Unsupported(`${op} of ${from}`);
    return operation(a, b);
  }

  private newTheory(dtype: DType): Theory {
    if (dtype.kind === "bool") return booleans();
    if (dtype.kind !== "float") return (this.encoding === "bits" ? bitVectors : integers)(dtype);
    return floats(dtype, (line) => this.lines.add(line));
  }

  private cast(to: DType, from: DType, value: Term): Term {
    const [target, source] = [this.theory(to), this.theory(from)];
    if (from.kind === "bool") return ite(value, target.constant(convert(to, 1)), target.constant(convert(to, 0)));
    if (to.kind === "bool") return call("not", source.operations.EQ(value, source.constant(convert(from, 0))));
    const isUnsigned = from.kind === "unsigned";
    if (to.kind === "float") {
      const working = workingTypeOf(to);
      if (to !== working) return rounded(to, this.apply("CAST", working, from, [value]));
      return rounded(to, from.kind === "float" ? value : source.toBits(value), isUnsigned);
    }
    if (from.kind === "float") return this.saturated(to, from, value);
    if (this.encoding === "integers") return wrapped(to, value);
    const extra = widthOf(to) - widthOf(from);
    if (extra <= 0) return call(`(_ extract ${widthOf(to) - 1} 0)`, value);
    return call(`(_ ${isUnsigned ? "zero" : "sign"}_extend ${extra})`, value);
  }

  private saturated(to: DType, from: DType, value: Term): Term {
    const [target, doubles] = [this.theory(to), this.theory(dtypes.float64)];
    const { min, max } = limits(to);
    const wide = this.apply("CAST", dtypes.float64, from, [value]);
    const whole = target.fromBits(
      call(`(_ fp.to_${to.kind === "unsigned" ? "u" : "s"}bv ${widthOf(to)})`, "RTZ", wide),
    );
    const high = ite(call("fp.geq", wide, doubles.constant(Number(max))), target.constant(max), whole);
    const number = ite(call("fp.leq", wide, doubles.constant(Number(min))), target.constant(min), high);
    return ite(call("fp.isNaN", value), target.constant(0), number);
  }
}
