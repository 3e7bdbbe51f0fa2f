// The few things that lowering cannot make up for, and the ways in which a target can contradict itself.
import { type DType, dtypes, isInteger } from "@weft/dtype";
import type { AluOp } from "@weft/uop";
import { isAlu } from "@weft/uop/internal";
import type { Target } from "./backend.js";
import { DeviceError } from "./errors.js";

/** The operations of which all others are made. */
// biome-ignore format: one list
const BASE_OPS: readonly AluOp[] = [
  "ADD", "MUL", "DIV", "IDIV", "AND", "OR", "XOR", "SHL", "SHR", "LT", "EQ", "WHERE", "CAST", "BITCAST",
];

/** Each problem completes the sentence "the target's ...". */
type Problems = Generator<string>;

function* whole(field: string, value: number, least: number): Problems {
  const isWhole = Number.isInteger(value) || value === Infinity;
  if (!isWhole || value < least) yield `${field} must be a whole number of at least ${least}, but is ${value}`;
}

function* each<T>(field: string, list: readonly T[], isFit: (item: T) => boolean, fit: string): Problems {
  if (!Array.isArray(list)) yield `${field} must be an array, but is ${list}`;
  else for (const item of list) if (!isFit(item)) yield `${field} has ${item}, which is not ${fit}`;
}

const ownTypes = (field: string, types: readonly DType[], target: Target): Problems =>
  each(field, types, (dtype) => target.dtypes.includes(dtype), "among its dtypes");

function* scalarProblems({ dtypes: types, ops, intrinsics = [], lowering }: Target): Problems {
  const isScalar = (dtype: DType): boolean => Object.values(dtypes).includes(dtype) && dtype.bits > 0;
  yield* each("dtypes", types, isScalar, "a scalar type from this copy of @weft/dtype, such as dtypes.int32");
  for (const dtype of [dtypes.bool, dtypes.int32, dtypes.uint32, dtypes.float32]) {
    if (!types.includes(dtype)) yield `dtypes must have ${dtype}, since weft makes other types of it`;
  }
  yield* each("ops", ops, isAlu, "an arithmetic operation");
  yield* each("intrinsics", intrinsics, (call) => call?.definition !== undefined, "a result of intrinsic()");
  for (const op of BASE_OPS) {
    if (ops.includes(op) || lowering?.rules.some(({ pattern }) => pattern.ops?.includes(op))) continue;
    yield `ops must have ${op}, or its lowering a rule for it, since weft makes other operations of it`;
  }
}

function* vectorProblems(target: Target): Problems {
  if (!target.vectors) return;
  const { lanes, dtypes: types, ops, widens = [], registers } = target.vectors;
  if (!Number.isInteger(lanes) || lanes < 2) yield `vectors.lanes must be 2 or more, but is ${lanes}`;
  yield* whole("vectors.registers", registers, 0);
  yield* ownTypes("vectors.dtypes", types, target);
  yield* each("vectors.ops", ops, isAlu, "an arithmetic operation");
  yield* ownTypes("vectors.widens", widens, target);
  yield* each("vectors.widens", widens, (dtype) => isInteger(dtype) && dtype.bits < 32, "an integer of 8 or 16 bits");
}

function* workgroupProblems(target: Target): Problems {
  if (!target.workgroups) return;
  const { maxThreads, reduces = [], subgroups } = target.workgroups;
  yield* whole("workgroups.maxThreads", maxThreads, 1);
  yield* ownTypes("workgroups.reduces", reduces, target);
  if (!subgroups) return;
  const { minSize, maxSize, dtypes: types, matrices = [] } = subgroups;
  if (![minSize, maxSize].every((size) => size >= 1 && Number.isInteger(Math.log2(size))) || minSize > maxSize) {
    yield `subgroups must have sizes from one power of two up to another, not from ${minSize} to ${maxSize}`;
  }
  yield* ownTypes("subgroups.dtypes", types, target);
  for (const { input, result, rows, columns, depth } of matrices) {
    yield* ownTypes("subgroups.matrices", [input, result], target);
    yield* each("subgroups.matrices", [input, result], (dtype) => dtype !== dtypes.bool, "a type of numbers");
    for (const size of [rows, columns, depth]) yield* whole("size of a matrix", size, 1);
  }
}

function* memoryProblems({ maxBuffers, maxLocalBytes, writes, texels, vectors }: Target): Problems {
  yield* whole("maxBuffers", maxBuffers, 4);
  yield* whole("maxLocalBytes", maxLocalBytes, 0);
  if (writes !== "anywhere" && writes !== "own-element") {
    yield `writes must be "anywhere" or "own-element", but is ${writes}`;
  }
  if (!texels) return;
  yield* whole("texels.maxOutputs", texels.maxOutputs, 1);
  if (writes !== "own-element") yield 'texels need writes: "own-element", since a grid point writes only its own';
  const words = [dtypes.int32, dtypes.uint32, dtypes.float32];
  if (vectors?.lanes !== 4 || !words.every((dtype) => vectors.dtypes.includes(dtype))) {
    yield "texels need vectors of four int32, uint32 and float32, since a texel is stored as one";
  }
}

const verified = /* @__PURE__ */ new WeakSet<Target>();

/**
 * Throws a `DeviceError` with the reason if weft cannot compile for a target. Call it where a device is made: `name`
 * begins the message.
 */
export function verifyTarget(target: Target, name = "verifyTarget"): void {
  if (verified.has(target)) return;
  if (typeof target !== "object" || target === null) throw new DeviceError(`${name}: ${target} is not a target`);
  // Each check takes for granted that those before it have passed.
  for (const problemsOf of [scalarProblems, vectorProblems, workgroupProblems, memoryProblems]) {
    for (const problem of problemsOf(target)) throw new DeviceError(`${name}: the target's ${problem}`);
  }
  verified.add(target);
}
