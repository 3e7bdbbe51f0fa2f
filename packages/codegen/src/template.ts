// Kernels that differ only in some numbers: where their accesses start, and the constants that they compute with.
// A template is a kernel with those numbers taken out. Kernels of one template can be one, which is told them at launch.
import { type DType, dtypes, isInteger } from "@weft/dtype";
import { fromLinear, linearForm } from "@weft/symbolic/internal";
import { type Op, UOp } from "@weft/uop";
import { interning, mapGraph, postorder } from "@weft/uop/internal";
import type { Target } from "./backend.js";

/** A number that a kernel could be told at launch. An offset is of type `index`, and counts steps of the alignment. */
export interface Slot {
  readonly dtype: DType;
  readonly value: number;
}

/** A kernel without its numbers, and those numbers. */
export interface Template {
  readonly root: UOp;
  readonly slots: readonly Slot[];
}

// A divisor of integers, a shift and an exponent are not among these: a constant one makes for far better code.
const TAKES_ANY_NUMBER = new Set<Op>([
  "ADD",
  "SUB",
  "MUL",
  "DIV",
  "MAX",
  "MIN",
  "LT",
  "LE",
  "EQ",
  "NE",
  "WHERE",
  "STORE",
]);
const MAX_OFFSET = 2 ** 31 - 1;

/** A GPU loads a vector at once only from a multiple of its lanes, so there an offset keeps its remainder. */
const alignmentOf = ({ vectors, workgroups, texels }: Target): number =>
  vectors && (workgroups || texels) ? vectors.lanes : 1;

/** Whether a constant is as good as any other. Later passes still simplify by 0, the infinities and truth values. */
function isOrdinary({ dtype, value }: UOp): boolean {
  return (
    typeof value === "number" &&
    value !== 0 &&
    Number.isFinite(value) &&
    (dtype.kind === "float" || isInteger(dtype)) &&
    dtype !== dtypes.index
  );
}

const isUnmaskedAccess = ({ op, src }: UOp): boolean =>
  ((op === "LOAD" && src.length === 2) || (op === "STORE" && src.length === 3)) && src[0].op === "BUFFER";

/** A variable that can stand for a slot. */
export function variableFor(name: string, dtype: DType): UOp {
  if (dtype === dtypes.index) return UOp.variable(name, 0, MAX_OFFSET);
  // Few targets can pass a 16-bit float.
  return UOp.variable(name, dtype.kind === "float" && dtype.bits < 32 ? dtypes.float32 : dtype).cast(dtype);
}

/** The kernel with what `fill` gives in each of its slots, which it is asked in order. Undefined leaves a slot as it is. */
export function fillSlots(root: UOp, target: Target, fill: (slot: Slot, position: number) => UOp | undefined): UOp {
  const alignment = alignmentOf(target);
  let count = 0;

  function withOffset(index: UOp): UOp {
    const { terms, constant } = linearForm(index);
    // The constant is NaN if the index is too large to have a form.
    if (!(constant >= 0 && constant <= MAX_OFFSET)) return index;
    const steps = fill({ dtype: dtypes.index, value: Math.floor(constant / alignment) }, count++);
    return steps ? fromLinear({ terms, constant: constant % alignment }).add(steps.mul(alignment)) : index;
  }
  const withConstant = (operand: UOp): UOp =>
    (isOrdinary(operand) && fill({ dtype: operand.dtype, value: Number(operand.value) }, count++)) || operand;

  // An index that is made from data relies on the constants that clamp it, for its bounds.
  const dataAsIndices = root.toposort().filter(({ op, dtype }) => op === "CAST" && dtype === dtypes.index);
  const inIndices = new Set(postorder(dataAsIndices, ({ src }) => src));
  return mapGraph<UOp>(root, (node, given) => {
    // A user's rules must see the program's own constants.
    const takesNumbers = TAKES_ANY_NUMBER.has(node.op) && !inIndices.has(node) && !target.kernelRules;
    const src = takesNumbers ? given.map(withConstant) : given;
    return node.withSources(isUnmaskedAccess(node) ? src.with(1, withOffset(src[1])) : src);
  });
}

/** The template of a kernel that has been simplified, and so has already gained what it can from constants such as 1. */
export function templateOf(kernel: UOp, target: Target): Template {
  const slots: Slot[] = [];
  const root = interning(() =>
    fillSlots(kernel, target, (slot, position) => {
      slots.push(slot);
      return variableFor(`slot${position}`, slot.dtype);
    }),
  );
  return { root, slots };
}
