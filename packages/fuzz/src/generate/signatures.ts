// The types that each operation's sources can have, given the type of its result.
import { type DType, dtypes, pointerTo, vectorOf } from "@weft/dtype";
import type { Op } from "@weft/uop";
import { arityOf, isAlu, isComparison, isDefinedOn } from "@weft/uop/internal";

/** The types of a node's sources. */
export type Signature = readonly DType[];

/** Every type of a single number, the most familiar first so that counterexamples shrink towards it. */
export const scalarTypes = (): DType[] => [
  ...new Set([dtypes.int32, dtypes.float32, dtypes.index, ...Object.values(dtypes).filter(({ bits }) => bits > 0)]),
];

/** Whether the type is that of a number or of a vector. */
export const isValueType = ({ kind }: DType): boolean => kind !== "void" && kind !== "pointer";

/** The numbers of lanes that generated vectors have, the commonest first. */
export const LANE_COUNTS: readonly number[] = [4, 2, 3, 8, 16];

function masked(sources: Signature, lanes: number): Signature[] {
  const masks = new Set([dtypes.bool, vectorOf(dtypes.bool, lanes)]);
  return [sources, ...[...masks].map((mask) => [...sources, mask])];
}

function ofValue(op: Op, dtype: DType): Signature[] {
  const { lanes, element } = dtype;
  const alike = scalarTypes().map((type) => vectorOf(type, lanes));
  if (isAlu(op)) {
    if (!isDefinedOn(op, dtype)) return [];
    if (isComparison(op)) return dtype.kind === "bool" ? alike.map((type) => [type, type]) : [];
    if (op === "CAST") return alike.map((type) => [type]);
    if (op === "BITCAST") return alike.filter(({ bits }) => bits === dtype.bits).map((type) => [type]);
    if (op !== "WHERE") return [new Array(arityOf(op)).fill(dtype)];
    return [...new Set([vectorOf(dtypes.bool, lanes), dtypes.bool])].map((condition) => [condition, dtype, dtype]);
  }
  switch (op) {
    case "CONST":
      return [[]];
    case "VARIABLE":
      return lanes === 1 ? [[]] : [];
    case "VECTOR":
      return lanes > 1 ? [new Array(lanes).fill(element)] : [];
    case "LANE":
      return lanes === 1 ? LANE_COUNTS.map((count) => [vectorOf(dtype, count)]) : [];
    case "RANGE":
      return dtype === dtypes.index ? [[dtype]] : [];
    case "LOAD":
      return masked([pointerTo(element), dtypes.index], lanes);
    case "RESULT":
      return [[dtypes.void]];
    default:
      return [];
  }
}

function ofOther(op: Op, dtype: DType, lanes: number): Signature[] {
  if (dtype.kind === "pointer") return op === "BUFFER" ? [[]] : op === "AFTER" ? [[dtype, dtypes.index]] : [];
  const { index, void: statement } = dtypes;
  if (op === "SINK") return [[statement], [statement, statement]];
  if (op === "LOOP")
    return [
      [index, statement],
      [index, statement, statement],
      [index, index, statement],
    ];
  return scalarTypes().flatMap((type) => {
    if (op === "STORE") return masked([pointerTo(type), dtypes.index, vectorOf(type, lanes)], lanes);
    const term = vectorOf(type, lanes);
    return op === "FOLD"
      ? [
          [index, term],
          [index, index, term],
          [index, term, term],
        ]
      : [];
  });
}

const known = /* @__PURE__ */ new Map<string, Signature[]>();

/** The signatures that give a type; none for the tensor operations. `lanes` are those of what a void node takes. */
export function signaturesOf(op: Op, dtype: DType, lanes: number): readonly Signature[] {
  const key = `${op} ${dtype.name} ${lanes}`;
  const signatures = known.get(key) ?? (isValueType(dtype) ? ofValue(op, dtype) : ofOther(op, dtype, lanes));
  known.set(key, signatures);
  return signatures;
}
