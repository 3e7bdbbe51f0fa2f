// Evaluates a tensor graph some of whose elements are dynamic sizes, as a model's arithmetic on shapes has them.
// `evaluate` still does all that it can: it computes the numbers, and shows where each element moves to.
import { convert, type DType, dtypes, limits, type Scalar } from "@weft/dtype";
import { evaluate, freeVariables, UOp } from "@weft/uop";
import { elementsOf, isAlu, isView, mapGraph } from "@weft/uop/internal";
import { type SizeRelation, sizeAdd, sizeFloorDiv, sizeMod, sizeMul, sizeSub } from "../dim/arithmetic.js";
import { guardedRelation } from "../dim/conditions.js";
import { Dim, type SizeLike, sizeFor } from "../dim/dim.js";

/** A float that is a size over a positive number. Rounding it gives a size again. */
class Ratio {
  constructor(
    readonly size: SizeLike,
    readonly divisor: number,
  ) {}
}

/** A comparison of sizes. Making it may cost a trace for each answer, so that waits until the answer is used. */
type Comparison = () => Scalar;

/** It is undefined where it is none of the others, as the root of a size is. */
type Element = Scalar | Dim | Ratio | Comparison | undefined;

const decided = (element: Element): Element => (typeof element === "function" ? element() : element);

// Below this a float32 quotient never rounds to the whole number that it falls short of.
const MAX_DIVIDEND = 2 ** 23;
// A factor such as 0.5 or 1.25 is a whole number over this.
const DENOMINATOR = 256;

const RELATIONS: Partial<Record<string, SizeRelation>> = { EQ: "==", NE: "!=", LT: "<", LE: "<=" };

const isScalar = (element: Element): element is Scalar => typeof element === "number" || typeof element === "bigint";

/** The element as a size, if it is a whole number. */
function wholeOf(element: Element): SizeLike | undefined {
  if (element instanceof Dim) return element;
  return isScalar(element) && Number.isInteger(Number(element)) && !Object.is(element, -0)
    ? Number(element)
    : undefined;
}

const isWithin = (size: SizeLike, min: number, max: number): boolean =>
  guardedRelation(min, "<=", size) && guardedRelation(size, "<=", max);

/** A size as an element of some type, unless that would wrap or round it. */
function held(dtype: DType, size: SizeLike): Element {
  if (dtype.kind === "bool") return Number(guardedRelation(size, "!=", 0));
  const exact = dtype.bits === 64 ? Number.MAX_SAFE_INTEGER : dtype.bits === 32 ? 2 ** 24 : 2 ** 8;
  const { min, max } = dtype.kind === "float" || dtype.bits === 64 ? { min: -exact, max: exact } : limits(dtype);
  if (!isWithin(size, dtype.kind === "unsigned" ? 0 : Number(min), Number(max))) return undefined;
  return typeof size === "number" ? convert(dtype, size) : size;
}

function ratio(dtype: DType, size: SizeLike, divisor: number): Element {
  if (dtype.bits < 32 || divisor < 1 || !isWithin(size, -MAX_DIVIDEND, MAX_DIVIDEND)) return undefined;
  return sizeMod(size, divisor) === 0 ? held(dtype, sizeFloorDiv(size, divisor)) : new Ratio(size, divisor);
}

function onRatio({ op, dtype }: UOp, { size, divisor }: Ratio): Element {
  if (op === "NEG") return new Ratio(sizeSub(0, size), divisor);
  const truncates = op === "TRUNC" || (op === "CAST" && dtype.kind !== "float" && dtype.kind !== "bool");
  const floors = op === "FLOOR" || (truncates && guardedRelation(0, "<=", size));
  return floors ? held(dtype, sizeFloorDiv(size, divisor)) : undefined;
}

function onTwoSizes({ op, dtype }: UOp, a: SizeLike, b: SizeLike): Element {
  const isPlainDivision = (): boolean => guardedRelation(0, "<=", a) && guardedRelation(0, "<", b);
  switch (op) {
    case "ADD":
      return held(dtype, sizeAdd(a, b));
    case "SUB":
      return held(dtype, sizeSub(a, b));
    case "MUL":
      return held(dtype, sizeMul(a, b));
    case "DIV":
      return typeof b === "number" ? ratio(dtype, a, b) : undefined;
    case "IDIV":
      return isPlainDivision() ? held(dtype, sizeFloorDiv(a, b)) : undefined;
    case "MOD":
      return isPlainDivision() ? held(dtype, sizeMod(a, b)) : undefined;
    case "FLOOR_DIV":
      return guardedRelation(0, "<", b) ? held(dtype, sizeFloorDiv(a, b)) : undefined;
    case "FLOOR_MOD":
      return guardedRelation(0, "<", b) ? held(dtype, sizeMod(a, b)) : undefined;
    default:
      return undefined;
  }
}

function onTwo(node: UOp, first: Element, second: Element): Element {
  const a = wholeOf(first);
  const b = wholeOf(second);
  if (a === undefined || b === undefined) {
    const [size, factor] = first instanceof Dim ? [first, second] : [second, first];
    if (node.op !== "MUL" || !(size instanceof Dim) || typeof factor !== "number") return undefined;
    const times = factor * DENOMINATOR;
    return Number.isSafeInteger(times) && times !== 0
      ? ratio(node.dtype, sizeMul(size, times), DENOMINATOR)
      : undefined;
  }
  const relation = RELATIONS[node.op];
  if (relation) return () => Number(guardedRelation(a, relation, b));
  if (node.op === "MIN") return guardedRelation(a, "<=", b) ? first : second;
  if (node.op === "MAX") return guardedRelation(b, "<=", a) ? first : second;
  const isExact = [a, b].every((size) => size instanceof Dim || Number.isSafeInteger(size));
  return isExact ? onTwoSizes(node, a, b) : undefined;
}

/** One element of a pointwise node. */
function pointwise(node: UOp, given: readonly Element[]): Element {
  const { op, dtype } = node;
  if (op === "WHERE") {
    const condition = decided(given[0]);
    return isScalar(condition) ? given[condition ? 1 : 2] : undefined;
  }
  const operands = given.map(decided);
  const [first, second] = operands;
  if (operands.every(isScalar)) {
    const sources = node.src.map((source, i) => UOp.const(source.dtype, operands[i]));
    return [evaluate(node.withSources(sources))].flat()[0];
  }
  if (operands.length === 2) return onTwo(node, first, second);
  if (first instanceof Ratio) return onRatio(node, first);
  if (!(first instanceof Dim)) return undefined;
  if (op === "NEG") return held(dtype, sizeSub(0, first));
  return op === "CAST" || op === "FLOOR" || op === "TRUNC" ? held(dtype, first) : undefined;
}

/**
 * The node's operation on the given numbers, unless it has a dynamic position. The result and each source but a
 * gather's indices have the type `dtype`.
 */
function applied(node: UOp, sources: readonly (readonly Scalar[])[], dtype?: DType): Scalar[] | undefined {
  const inputs = node.src.map((source, i) => {
    const isIndex = node.op === "GATHER" && i === 1;
    return UOp.input(`${i}`, source.shape, isIndex ? source.dtype : (dtype ?? source.dtype));
  });
  const copy = UOp.of(node.op, dtype ?? node.dtype, inputs, node.arg);
  return freeVariables(copy).length > 0 ? undefined : [evaluate(copy, Object.fromEntries(sources.entries()))].flat();
}

/** The elements of a node that only moves those of its sources. It moves their numbers, counted from 1, in their place. */
function moved(node: UOp, sources: readonly (readonly Element[])[]): Element[] | undefined {
  const pool: Element[] = [convert(node.dtype, 0)];
  const numbers = sources.map((elements, i) =>
    node.op === "GATHER" && i === 1 ? elements : elements.map((element) => pool.push(element) - 1),
  );
  return areNumbers(numbers) ? applied(node, numbers, dtypes.int32)?.map((number) => pool[Number(number)]) : undefined;
}

const areNumbers = (sources: readonly (readonly Element[])[]): sources is readonly (readonly Scalar[])[] =>
  sources.every((elements) => elements.every(isScalar));

/** The sum or the product of all the elements. */
function total(node: UOp<"REDUCE">, elements: readonly Element[]): Element {
  const { reducer } = node.arg;
  if (node.dtype.kind === "float" || (reducer !== "sum" && reducer !== "prod")) return undefined;
  const [term] = node.src;
  const step = term.alu(reducer === "sum" ? "ADD" : "MUL", term);
  return elements.reduce((a, b) => pointwise(step, [a, b]));
}

function elementsFor(node: UOp, sources: readonly (readonly Element[])[]): readonly Element[] {
  if (node.op === "RESHAPE") return sources[0];
  const length = Number(elementsOf(node.shape));
  const each = (element: (i: number) => Element): Element[] => Array.from({ length }, (_, i) => element(i));
  if (isAlu(node.op))
    return each((i) =>
      pointwise(
        node,
        sources.map((elements) => elements[elements.length === 1 ? 0 : i]),
      ),
    );
  if (isView(node.op) || node.op === "PAD" || node.op === "CONCAT" || node.op === "GATHER")
    return moved(node, sources) ?? each(() => undefined);
  const operands = sources.map((elements) => elements.map(decided));
  if (areNumbers(operands)) return applied(node, operands) ?? each(() => undefined);
  return node.is("REDUCE") && length === 1 ? [total(node, operands[0])] : each(() => undefined);
}

/**
 * The elements of a node, if each is a number or a size. No shape in the graph may be dynamic. Where they
 * depend on how sizes compare, the running trace holds only for the calls in which those compare alike.
 */
export function evaluateWithSizes(
  root: UOp,
  bindings: Readonly<Record<string, ArrayLike<Scalar>>>,
): readonly (Scalar | Dim)[] | undefined {
  const isSize = (node: UOp): boolean => node.dtype === dtypes.index;
  const elements = mapGraph<readonly Element[]>(
    root,
    (node, sources) => {
      if (isSize(node)) return [sizeFor(node)];
      return node.src.length === 0 ? [evaluate(node, bindings)].flat() : elementsFor(node, sources);
    },
    (node) => !isSize(node),
  ).map(decided);
  return elements.every((element) => isScalar(element) || element instanceof Dim) ? elements : undefined;
}
