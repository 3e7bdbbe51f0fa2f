import { type DType, dtypes, limits, pointerTo, type Scalar, vectorOf } from "@weft/dtype";
import { type Op, Ops } from "@weft/uop";
import { type Part, partsOf } from "./parts.js";
import { isValueType, type Signature, scalarTypes, signaturesOf } from "./signatures.js";

function holds(dtype: DType, value: Scalar): boolean {
  if (dtype.kind === "float") return true;
  const { min, max } = limits(dtype);
  return value >= min && value <= max && Number.isInteger(Number(value));
}

/** Which types and operations each part of one pattern can have, in inputs whose vectors have `lanes` lanes. */
export class Typing {
  readonly roots: readonly DType[];
  private readonly parts: readonly Part[];
  private readonly known = new Map<Part, Map<DType, Op[]>>();

  constructor(
    readonly pattern: Part,
    private readonly lanes: number,
  ) {
    this.parts = partsOf(pattern);
    const values = scalarTypes().map((type) => vectorOf(type, lanes));
    const others = pattern.ops ? [dtypes.void, ...scalarTypes().map(pointerTo)] : [];
    const types = new Set([...values, ...(pattern.dtypes ?? []), ...others]);
    this.roots = [...types].filter((type) => this.opsOf(pattern, type).length > 0);
  }

  /** The operations with which a part can have a type. None means that it cannot have the type. */
  opsOf(part: Part, dtype: DType): readonly Op[] {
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

  signaturesOf({ src }: Part, op: Op, dtype: DType): readonly Signature[] {
    const signatures = signaturesOf(op, dtype, this.lanes);
    if (!src) return signatures;
    const fits = (type: DType, position: number): boolean => this.opsOf(src[position], type).length > 0;
    return signatures.filter((types) => types.length === src.length && types.every(fits));
  }

  private allows(part: Part, dtype: DType): boolean {
    if (part.value !== undefined && !(isValueType(dtype) && holds(dtype, part.value))) return false;
    const namesakes = this.parts.filter((other) => other.names.some((name) => part.names.includes(name)));
    return [part, ...namesakes].every(
      (each) => !each.dtypes || each.dtypes.includes(dtype) || (dtype.lanes > 1 && each.dtypes.includes(dtype.element)),
    );
  }
}
