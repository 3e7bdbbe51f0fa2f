// Builds a node that a pattern matches, from the top down, choosing among the types that every part below allows.
import { convert, type DType, dtypes, limits, pointerTo, type Scalar, vectorOf } from "@weft/dtype";
import { IndexOverflow } from "@weft/dtype/internal";
import { loop, type Op, Ops, UOp, type UPat, VerifyError, verify } from "@weft/uop";
import { isCommutative } from "@weft/uop/internal";
import type { Choices } from "../choices.js";
import { Expressions } from "./expressions.js";
import { isValueType, LANE_COUNTS, type Signature, scalarTypes, signaturesOf } from "./signatures.js";

const partsOf = (pattern: UPat): UPat[] => [pattern, ...(pattern.src ?? []).flatMap(partsOf)];

function holds(dtype: DType, value: Scalar): boolean {
  if (dtype.kind === "float") return true;
  const { min, max } = limits(dtype);
  return value >= min && value <= max && Number.isInteger(Number(value));
}

/** Which types and operations each part of one pattern can have, in inputs whose vectors have `lanes` lanes. */
class Typing {
  readonly roots: readonly DType[];
  private readonly parts: readonly UPat[];
  private readonly known = new Map<UPat, Map<DType, Op[]>>();

  constructor(
    pattern: UPat,
    private readonly lanes: number,
  ) {
    this.parts = partsOf(pattern);
    const values = scalarTypes().map((type) => vectorOf(type, lanes));
    const others = pattern.ops ? [dtypes.void, ...scalarTypes().map(pointerTo)] : [];
    const types = new Set([...values, ...(pattern.dtypes ?? []), ...others]);
    this.roots = [...types].filter((type) => this.opsOf(pattern, type).length > 0);
  }

  /** The operations with which a part can have a type. None means that it cannot have the type. */
  opsOf(part: UPat, dtype: DType): readonly Op[] {
    const byType = this.known.get(part) ?? new Map<DType, Op[]>();
    this.known.set(part, byType);
    let ops = byType.get(dtype);
    if (!ops) {
      const candidates = this.allows(part, dtype) ? (part.ops ?? Object.values(Ops)) : [];
      ops = candidates.filter((op) => this.signaturesOf(part, op, dtype).length > 0);
      byType.set(dtype, ops);
    }
    return ops;
  }

  signaturesOf({ src }: UPat, op: Op, dtype: DType): readonly Signature[] {
    const signatures = signaturesOf(op, dtype, this.lanes);
    if (!src) return signatures;
    const fits = (type: DType, position: number): boolean => this.opsOf(src[position], type).length > 0;
    return signatures.filter((types) => types.length === src.length && types.every(fits));
  }

  private allows(part: UPat, dtype: DType): boolean {
    if (part.value !== undefined && !(isValueType(dtype) && holds(dtype, part.value))) return false;
    const namesakes = this.parts.filter((other) => other.names.some((name) => part.names.includes(name)));
    return [part, ...namesakes].every(
      (each) => !each.dtypes || each.dtypes.includes(dtype) || (dtype.lanes > 1 && each.dtypes.includes(dtype.element)),
    );
  }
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
  build(part: UPat, dtype: DType, free = (): UOp => this.expressions.any(dtype)): UOp {
    const node = this.captured(part) ?? (part.ops ? this.operation(part, dtype) : free());
    for (const name of part.names) this.captures.set(name, node);
    return node;
  }

  private captured({ names }: UPat): UOp | undefined {
    return names.map((name) => this.captures.get(name)).find((node) => node);
  }

  private operation(part: UPat, dtype: DType): UOp {
    const { choices, expressions } = this;
    const op = choices.pick(this.typing.opsOf(part, dtype));
    if (op === "CONST")
      return expressions.constant(dtype, part.value === undefined ? undefined : convert(dtype, part.value));
    if (op === "VARIABLE") return expressions.variable(dtype);
    if (op === "BUFFER") return expressions.any(dtype);
    const src = this.sources(part, op, dtype);
    switch (op) {
      case "LANE":
        return UOp.of(op, dtype, src, choices.below(src[0].dtype.lanes));
      case "RANGE":
        return expressions.range(src[0], choices.pick(["serial", "ordered", "unrolled", "lane", "thread", "grid"]));
      case "LOOP":
        return src[0].is("RANGE") ? loop([src[0]], src.slice(1)) : src[0];
      case "FOLD":
        return UOp.of(op, dtype, src, { ranges: 1, reducers: [choices.pick(["sum", "max", "min", "prod"] as const)] });
      case "RESULT":
        return UOp.of(op, dtype, src, 0);
      default:
        return UOp.of(op, dtype, isCommutative(op) && choices.oneIn(2) ? [src[1], src[0], ...src.slice(2)] : src);
    }
  }

  private sources(part: UPat, op: Op, dtype: DType): UOp[] {
    const { choices, expressions } = this;
    if (!part.src && op === "ADD" && dtype === dtypes.index && choices.oneIn(3)) return expressions.digits(1);
    const all = this.typing.signaturesOf(part, op, dtype);
    const agreeing = all.filter((types) =>
      (part.src ?? []).every((source, i) => (this.captured(source)?.dtype ?? types[i]) === types[i]),
    );
    const types = expressions.signature(agreeing.length > 0 ? agreeing : all);
    const free = (position: number): UOp => {
      if (position === 1 && (op === "LOAD" || op === "STORE")) return expressions.address();
      if (position === 1 && op === "AFTER") return expressions.range(undefined, "ordered");
      if (position === 0 && (op === "LOOP" || op === "FOLD")) return expressions.range();
      if (op !== "RESULT") return expressions.any(types[position]);
      return UOp.of("FOLD", dtypes.void, [expressions.range(), expressions.any(dtype)], {
        ranges: 1,
        reducers: ["sum"],
      });
    };
    if (!part.src && types.every((type) => type === types[0]) && choices.oneIn(8)) {
      return new Array(types.length).fill(free(0));
    }
    return types.map((type, i) => (part.src ? this.build(part.src[i], type, () => free(i)) : free(i)));
  }
}

/** Makes a well-formed node of a pattern from choices, or gives undefined if those choices lead to none. */
export type Instantiate = (choices: Choices, mayUseVectors: boolean) => UOp | undefined;

/** The maker of a pattern's instances. */
export function instancesOf(pattern: UPat): Instantiate {
  const [scalar, ...vectors] = [1, ...LANE_COUNTS].map((lanes) => new Typing(pattern, lanes));
  return (choices, mayUseVectors) => {
    const vector = choices.oneIn(4) ? choices.pick(vectors) : undefined;
    const typing = scalar.roots.length === 0 ? (vector ?? vectors[0]) : (mayUseVectors && vector) || scalar;
    if (typing.roots.length === 0) return undefined;
    const root = choices.pick(typing.roots);
    const theme = isValueType(root) && root.kind !== "bool" ? root.element : choices.pick(scalarTypes());
    try {
      const node = new Instance(choices, typing, new Expressions(choices, theme)).build(pattern, root);
      verify(node);
      return node;
    } catch (error) {
      // Parts are typed one at a time, so a name that two of them share can end up with a type that one cannot take.
      if (error instanceof VerifyError || error instanceof IndexOverflow) return undefined;
      throw error;
    }
  };
}
