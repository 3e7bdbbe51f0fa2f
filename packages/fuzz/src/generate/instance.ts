// Builds a node that a pattern matches, from the top down, choosing among the types that every part below allows.
import { convert, type DType, dtypes, isInteger } from "@weft/dtype";
import { IndexOverflow } from "@weft/dtype/internal";
import { type Op, type RangeKind, type Reducer, UOp, type UPat, VerifyError, verify } from "@weft/uop";
import { isCommutative } from "@weft/uop/internal";
import type { Choices } from "../choices.js";
import { Expressions } from "./expressions.js";
import { fieldsOf, type Part, tagged, variantsOf, withArgument } from "./parts.js";
import { isValueType, LANE_COUNTS, type Signature, scalarTypes } from "./signatures.js";
import { Typing } from "./typing.js";

const KINDS: readonly RangeKind[] = ["serial", "serial", "ordered", "unrolled", "lane", "thread", "grid"];
// Most rules about folds are about sums.
const REDUCERS: readonly Reducer[] = ["sum", "sum", "sum", "max", "min", "prod"];

/** How many of a binder's sources are its ranges. */
function rangesIn(part: Part, types: Signature): number {
  const { ranges } = { ranges: types.length > 2 && types[1] === dtypes.index ? 2 : 1, ...fieldsOf(part) };
  return ranges;
}

/** One node in the making. */
class Instance {
  private readonly captures = new Map<string, UOp>();

  constructor(
    private readonly choices: Choices,
    private readonly typing: Typing,
    private readonly expressions: Expressions,
  ) {}

  /** A node for a part. `free` makes one where the part says nothing of its operation. */
  build(part: Part, dtype: DType, free = (): UOp => this.expressions.any(dtype)): UOp {
    const node = this.captured(part) ?? (part.ops ? tagged(part, this.operation(part, dtype)) : free());
    for (const name of part.names) this.captures.set(name, node);
    return node;
  }

  private captured({ names }: Part): UOp | undefined {
    return names.map((name) => this.captures.get(name)).find((node) => node);
  }

  private operation(part: Part, dtype: DType): UOp {
    const { choices, expressions } = this;
    const op = choices.pick(this.typing.opsOf(part, dtype));
    if (op === "CONST")
      return expressions.constant(dtype, part.value === undefined ? undefined : convert(dtype, part.value));
    if (op === "VARIABLE") return expressions.variable(dtype, fieldsOf(part));
    if (op === "BUFFER") return UOp.of(op, dtype, [], { name: expressions.name(), ...fieldsOf(part) });
    if (op === "RANGE") {
      const extent = part.src ? this.build(part.src[0], dtype, () => expressions.extent()) : expressions.extent();
      return expressions.range(extent, { kind: choices.pick(KINDS), ...fieldsOf(part) });
    }
    if (!part.src && op === "ADD" && isInteger(dtype) && choices.oneIn(dtype === dtypes.index ? 3 : 6)) {
      const digits = dtype === dtypes.index && !choices.oneIn(5) ? expressions.digits(1) : expressions.division(dtype);
      return UOp.of(op, dtype, choices.oneIn(2) ? digits.reverse() : digits);
    }
    const types = this.signature(part, op, dtype);
    const src = this.sources(part, op, dtype, types);
    const position = (count: number): number => (typeof part.arg === "number" ? part.arg : choices.below(count));
    const ranges = rangesIn(part, types);
    switch (op) {
      case "LANE":
        return UOp.of(op, dtype, src, position(src[0].dtype.lanes));
      case "LOOP":
        return UOp.of(op, dtype, src, { ranges });
      case "FOLD": {
        const reducers = src.slice(ranges).map(() => choices.pick(REDUCERS));
        return UOp.of(op, dtype, src, { ranges, reducers, ...fieldsOf(part) });
      }
      case "RESULT":
        return UOp.of(op, dtype, src, position(Math.max(src[0].src.length - src[0].bound.length, 1)));
      default: {
        const ordered = isCommutative(op) && choices.oneIn(2) ? [src[1], src[0], ...src.slice(2)] : src;
        return withArgument(part, UOp.of(op, dtype, ordered));
      }
    }
  }

  private signature(part: Part, op: Op, dtype: DType): Signature {
    const all = this.typing.signaturesOf(part, op, dtype);
    const agreeing = all.filter((types) =>
      (part.src ?? []).every((source, i) => (this.captured(source)?.dtype ?? types[i]) === types[i]),
    );
    return this.expressions.signature(agreeing.length > 0 ? agreeing : all);
  }

  private sources(part: Part, op: Op, dtype: DType, types: Signature): UOp[] {
    const { choices, expressions } = this;
    const ranges = op === "LOOP" || op === "FOLD" ? rangesIn(part, types) : 0;
    const free = (position: number): UOp => {
      if (position === 1 && (op === "LOAD" || op === "STORE")) return expressions.address();
      if (position === 1 && op === "AFTER") return expressions.range(undefined, { kind: "ordered" });
      if (position < ranges) return expressions.range(expressions.extent());
      return op === "RESULT" ? this.fold(dtype) : expressions.any(types[position]);
    };
    if (!part.src && ranges === 0 && types.every((type) => type === types[0]) && choices.oneIn(8)) {
      return new Array(types.length).fill(free(0));
    }
    // Rules that fold a vector need every lane to be a constant, which chance alone would seldom bring.
    if (!part.src && op === "VECTOR" && choices.oneIn(3)) return types.map((type) => expressions.constant(type));
    return types.map((type, i) => {
      const source = part.src ? this.build(part.src[i], type, () => free(i)) : free(i);
      if (i < ranges) expressions.enter(source);
      return source;
    });
  }

  private fold(dtype: DType): UOp {
    const part = { ops: undefined, dtypes: undefined, names: [], src: undefined, arg: undefined, tag: undefined };
    const ranges = this.choices.oneIn(4) ? 2 : 1;
    const src = this.sources(part, "FOLD", dtypes.void, [...new Array(ranges).fill(dtypes.index), dtype]);
    return UOp.of("FOLD", dtypes.void, src, { ranges, reducers: [this.choices.pick(REDUCERS)] });
  }
}

/** Makes a well-formed node of a pattern from choices, or gives undefined if those choices lead to none. */
export type Instantiate = (choices: Choices, mayUseVectors: boolean) => UOp | undefined;

/** The maker of a pattern's instances. */
export function instancesOf(pattern: UPat): Instantiate {
  const variants = variantsOf(pattern)
    .map((variant) => [1, ...LANE_COUNTS].map((lanes) => new Typing(variant, lanes)))
    .filter((typings) => typings.some(({ roots }) => roots.length > 0));
  return (choices, mayUseVectors) => {
    if (variants.length === 0) return undefined;
    const [scalar, ...all] = choices.pick(variants);
    const vectors = all.filter(({ roots }) => roots.length > 0);
    // Long vectors are slow to evaluate, and so are rare.
    const pickVector = (): Typing => choices.pick(choices.oneIn(6) ? vectors : vectors.slice(0, 2));
    const isVector = scalar.roots.length === 0 || (choices.oneIn(4) && mayUseVectors && vectors.length > 0);
    const typing = isVector ? pickVector() : scalar;
    const root = choices.pick(typing.roots);
    const theme = isValueType(root) && root.kind !== "bool" ? root.element : choices.pick(scalarTypes());
    try {
      const node = new Instance(choices, typing, new Expressions(choices, theme)).build(typing.pattern, root);
      verify(node);
      return node;
    } catch (error) {
      // Parts are typed one at a time, so a name that two of them share can end up with a type that one cannot take.
      if (error instanceof VerifyError || error instanceof IndexOverflow) return undefined;
      throw error;
    }
  };
}
