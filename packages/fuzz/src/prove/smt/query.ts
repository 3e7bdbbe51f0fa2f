// The question put to the solver: are there values on which the original has a value, and its replacement has another?
import { convert, type DType, dtypes, limits, type Scalar } from "@weft/dtype";
import { execAlu, type UOp } from "@weft/uop";
import { isAlu } from "@weft/uop/internal";
import type { Values } from "../../generate/bindings.js";
import { BUFFER_LENGTH } from "../../generate/expressions.js";
import { bitsTypeOf } from "../../generate/values.js";
import { hasChoice, isTranscendental } from "../../latitude.js";
import { Alu, type Encoding } from "./alu.js";
import { all, bitVector, call, ite, type Term, Unsupported } from "./theory.js";
import { asArithmetic } from "./unroll.js";

/** The number that the solver chose for each name: a float's bits, or an integer. */
export type Model = ReadonlyMap<string, bigint>;

/** A script that is satisfiable if a rewrite is wrong. */
export class Query {
  readonly script: string;
  /** Whether the two sides are the very same terms, which leaves nothing to ask. */
  readonly isTrivial: boolean;
  /** What to add so that each buffer is short, and its elements are in the model. Empty if there is no buffer. */
  readonly smallBuffers: string;
  private readonly alu: Alu;
  /** The nodes whose values are a device's to choose. */
  private readonly chosen: ReadonlySet<UOp>;
  private readonly lanes = new Map<UOp, readonly Term[]>();
  private readonly inputs = new Map<string, { readonly id: string; readonly dtype: DType; readonly term: Term }>();

  /** Throws `Unsupported` for graphs that have no encoding. */
  constructor(
    before: UOp,
    after: UOp,
    ulps: number,
    readonly encoding: Encoding,
  ) {
    this.alu = new Alu(encoding);
    const [original, replacement] = [asArithmetic(before), asArithmetic(after)];
    const [had, has] = [original, replacement].map((root) => root.toposort().filter(hasChoice));
    // Where the replacement brings in a choice, the original is taken to make the same one.
    const added = has.filter((node) => !had.includes(node));
    this.chosen = new Set([...has, ...had.filter((node) => added.some(({ op }) => op === node.op))]);
    this.assume(all(this.encode(original, true)));
    const isInRange = this.encode(replacement, false);
    const [expected, actual] = [this.observe(original), this.observe(replacement)];
    const agree = expected.map((term, i) => this.agree(before.dtype.element, term, actual[i], ulps));
    this.assume(call("not", all([...isInRange, ...agree])));
    this.isTrivial = isInRange.length === 0 && expected.every((term, i) => term === actual[i]);
    this.script = [...this.alu.lines].join("\n");
    this.smallBuffers = this.buffers()
      .flatMap(({ id, dtype }) => [
        `(assert (= ${id}_length ${this.index(BUFFER_LENGTH)}))`,
        ...Array.from({ length: BUFFER_LENGTH }, (_, i) => {
          const declaration = `(declare-const ${id}_${i} ${this.storedSort(dtype.element)})`;
          return `${declaration}(assert (= ${id}_${i} ${call(id, this.index(i))}))`;
        }),
      ])
      .join("\n");
  }

  /** The values that a model stands for. */
  values(model: Model): Values {
    const read = (id: string, dtype: DType): Scalar => {
      const number = model.get(id) ?? 0n;
      if (dtype.kind === "float") return execAlu("BITCAST", dtype, [number], bitsTypeOf(dtype));
      return convert(dtype, dtype.kind === "index" ? BigInt.asIntN(64, number) : number);
    };
    const entries = [...this.inputs].map(([name, { id, dtype }]) => {
      if (dtype.kind !== "pointer") return [name, read(id, dtype)];
      return [name, Array.from({ length: BUFFER_LENGTH }, (_, i) => read(`${id}_${i}`, dtype.element))];
    });
    return Object.fromEntries(entries);
  }

  /** Gives every node its terms, and returns the conditions on which no access is out of range. */
  private encode(root: UOp, isOriginal: boolean): Term[] {
    const isInRange: Term[] = [];
    for (const node of root.toposort()) {
      if (!this.lanes.has(node)) this.lanes.set(node, this.termsOf(node, isOriginal));
      if (node.op !== "LOAD" && node.op !== "STORE") continue;
      const { LE, LT } = this.alu.theory(dtypes.index).operations;
      const length = `${this.lane(node.src[0], 0)}_length`;
      for (const { isOn, address } of this.accesses(node)) {
        isInRange.push(call("=>", isOn, all([LE(this.index(0), address), LT(address, length)])));
      }
    }
    return isInRange;
  }

  private termsOf(node: UOp, isOriginal: boolean): Term[] {
    const { op, arg, dtype, src } = node.cases;
    const each = (term: (lane: number) => Term): Term[] => Array.from({ length: dtype.lanes }, (_, i) => term(i));
    switch (op) {
      case "CONST":
        return each(() => this.alu.theory(dtype).constant(arg));
      case "VARIABLE":
      case "RANGE":
      case "BUFFER":
        return [this.input(node, arg.name, isOriginal)];
      case "VECTOR":
        return src.map((lane) => this.lane(lane, 0));
      case "LANE":
        return [this.lane(src[0], arg)];
      case "LOAD": {
        const zero = this.alu.theory(dtype).constant(convert(dtype, 0));
        const read = (address: Term): Term => this.fromStored(dtype, call(this.lane(src[0], 0), address));
        return this.accesses(node).map(({ isOn, address }) => this.alu.name(dtype, ite(isOn, read(address), zero)));
      }
      case "STORE":
        return [];
      default:
        // A loop with no body is how a rule says that nothing is left to do.
        if (op === "LOOP" && src.length === 0) return [];
        if (!isAlu(op)) throw new Unsupported(op);
        if (isTranscendental(node) && src.every((source) => source.op === "CONST")) {
          const value = execAlu(
            op,
            dtype,
            src.flatMap((source) => source.value ?? []),
          );
          return each(() => this.alu.theory(dtype).constant(value));
        }
        return each((lane) => {
          const terms = src.map((source) => this.lane(source, lane));
          const result = this.alu.apply(op, dtype, src[src.length - 1].dtype, terms);
          if (dtype.kind === "index") this.assumeNoOverflow(node, terms, result);
          return this.chosen.has(node) ? this.alu.withChoice(op, dtype, src[0].dtype, terms, result) : result;
        });
    }
  }

  /** Algebra on indices may assume that none passes 2^53, on either side. */
  private assumeNoOverflow({ op, dtype, src }: UOp, [a, b]: readonly Term[], result: Term): void {
    if (!["ADD", "SUB", "MUL", "MUL_ADD", "CAST", "AND"].includes(op)) return;
    this.assume(this.within(dtype, result, limits(dtype)));
    if (this.alu.encoding === "integers") return;
    if (op === "MUL" || op === "MUL_ADD") this.assume(call("not", call("bvsmulo", a, b)));
    if (op === "CAST" && src[0].dtype.kind === "unsigned") this.assume(call("bvsge", result, this.index(0)));
  }

  private input(node: UOp, name: string, isOriginal: boolean): Term {
    const { dtype } = node;
    let input = this.inputs.get(name);
    if (input) return input.term;
    if (!isOriginal) throw new Unsupported(`"${name}", which the original lacks`);
    const id = `v${this.inputs.size}`;
    const stored = this.storedSort(dtype.element);
    if (dtype.kind === "pointer") {
      const { sort } = this.alu.theory(dtypes.index);
      this.alu.lines.add(`(declare-fun ${id} (${sort}) ${stored})(declare-const ${id}_length ${sort})`);
      input = { id, dtype, term: id };
    } else {
      this.alu.lines.add(`(declare-const ${id} ${stored})`);
      input = { id, dtype, term: dtype.kind === "float" || dtype.kind === "bool" ? this.fromStored(dtype, id) : id };
    }
    this.inputs.set(name, input);
    if (node.is("RANGE")) {
      this.assume(this.within(dtype, id, { min: 0, max: limits(dtype).max }));
      this.assume(this.alu.theory(dtype).operations.LT(id, this.lane(node.src[0], 0)));
    } else if (node.is("VARIABLE") && !(node.arg.min === -Infinity && node.arg.max === Infinity)) {
      this.assume(this.within(dtype, input.term, node.arg));
    }
    return input.term;
  }

  /** Unknowns are bit-vectors or integers, which a model gives as plain numbers. */
  private storedSort(dtype: DType): string {
    return dtype.kind === "float" || dtype.kind === "bool" ? `(_ BitVec ${dtype.bits})` : this.alu.theory(dtype).sort;
  }

  private fromStored(dtype: DType, term: Term): Term {
    const theory = this.alu.theory(dtype);
    if (dtype.kind === "float" || dtype.kind === "bool") return theory.fromBits(term);
    this.assume(this.within(dtype, term, limits(dtype)));
    return term;
  }

  private accesses({ op, dtype, src }: UOp): { readonly isOn: Term; readonly address: Term }[] {
    const [{ lanes }, mask] = op === "LOAD" ? [dtype, src.at(2)] : [src[2].dtype, src.at(3)];
    const first = this.lane(src[1], 0);
    return Array.from({ length: lanes }, (_, lane) => ({
      isOn: mask ? this.lane(mask, lane) : "true",
      address: lane === 0 ? first : this.alu.apply("ADD", dtypes.index, dtypes.index, [first, this.index(lane)]),
    }));
  }

  /** A node's lanes, or what a statement leaves at one unknown place in each buffer. */
  private observe(root: UOp): readonly Term[] {
    if (root.dtype.kind !== "void") return this.lanes.get(root) ?? [];
    this.alu.lines.add(`(declare-const place ${this.alu.theory(dtypes.index).sort})`);
    return this.buffers().map(({ id, dtype }) => {
      const earlier = this.fromStored(dtype.element, call(id, "place"));
      if (root.op !== "STORE" || this.lane(root.src[0], 0) !== id) return earlier;
      return this.accesses(root).reduce(
        (rest, { isOn, address }, i) => ite(all([isOn, call("=", address, "place")]), this.lane(root.src[2], i), rest),
        earlier,
      );
    });
  }

  private agree(dtype: DType, expected: Term, actual: Term, ulps: number): Term {
    const same = call("=", expected, actual);
    if (ulps === 0 || dtype.kind !== "float") return same;
    const width = dtype.bits + 2;
    const ordinal = (value: Term): Term => {
      const size = call("(_ zero_extend 2)", this.alu.theory(dtype).toBits(call("fp.abs", value)));
      return ite(call("fp.isNegative", value), call("bvneg", size), size);
    };
    const distance = call("bvsub", ordinal(expected), ordinal(actual));
    const most = Math.min(Math.floor(ulps), 2 ** dtype.bits);
    const isNear = [call("bvsle", distance, bitVector(most, width)), call("bvsge", distance, bitVector(-most, width))];
    return call("or", same, all([...[expected, actual].map((x) => call("not", call("fp.isNaN", x))), ...isNear]));
  }

  private within(dtype: DType, term: Term, { min, max }: { readonly min: Scalar; readonly max: Scalar }): Term {
    const { operations, constant } = this.alu.theory(dtype);
    if (min === max) return operations.EQ(term, constant(min));
    return all([operations.LE(constant(min), term), operations.LE(term, constant(max))]);
  }

  private buffers(): { readonly id: string; readonly dtype: DType }[] {
    return [...this.inputs.values()].filter(({ dtype }) => dtype.kind === "pointer");
  }

  /** A scalar stands for itself in every lane. */
  private lane(node: UOp, lane: number): Term {
    const terms = this.lanes.get(node) ?? [];
    return terms[terms.length === 1 ? 0 : lane];
  }

  private index(value: number): Term {
    return this.alu.theory(dtypes.index).constant(value);
  }

  private assume(condition: Term): void {
    this.alu.lines.add(`(assert ${condition})`);
  }
}
