// The variables of a graph. A tensor's sizes are in its argument, so these walks go through arguments too.
import { convert, type Scalar } from "@weft/dtype";
import { evaluate } from "./oracle/evaluate.js";
import { postorder } from "./traverse.js";
import { assertNode, UOp } from "./uop.js";

function sizesIn(arg: unknown): UOp[] {
  if (arg instanceof UOp) return [arg];
  return typeof arg === "object" && arg !== null ? Object.values(arg).flatMap(sizesIn) : [];
}

function mapSizes(arg: unknown, map: (size: UOp) => unknown): unknown {
  if (arg instanceof UOp) return map(arg);
  if (Array.isArray(arg)) return arg.map((item) => mapSizes(item, map));
  if (typeof arg !== "object" || arg === null) return arg;
  return Object.fromEntries(Object.entries(arg).map(([key, value]) => [key, mapSizes(value, map)]));
}

const nodesAndSizes = (root: UOp): UOp[] => postorder([root], ({ src, arg }) => [...src, ...sizesIn(arg)]);

/** The variables that a graph uses, in its sizes too: one for each name, in order of first use. */
export function freeVariables(root: UOp): UOp<"VARIABLE">[] {
  assertNode(root, "freeVariables");
  const variables = new Map<string, UOp<"VARIABLE">>();
  for (const node of nodesAndSizes(root)) {
    if (node.is("VARIABLE") && !variables.has(node.arg.name)) variables.set(node.arg.name, node);
  }
  return [...variables.values()];
}

function constantFor({ dtype, arg: { name, min, max } }: UOp<"VARIABLE">, given: Scalar | boolean): UOp {
  const value = typeof given === "boolean" ? Number(given) : given;
  const isFloat = dtype.kind === "float";
  if (typeof value === "bigint" || (isFloat ? typeof value === "number" : Number.isInteger(value))) {
    // A float is rounded to its type first, as its limits were.
    const held = isFloat ? convert(dtype, value) : value;
    const mayBeNaN = min === -Infinity && max === Infinity;
    if (mayBeNaN || (held >= min && held <= max)) return UOp.const(dtype, held);
  }
  throw new RangeError(`bindVariables: ${name} is ${dtype} from ${min} to ${max}, and cannot be ${String(given)}`);
}

/**
 * The graph with a constant for each variable that `values` names. A size with no variable left becomes a number;
 * nothing else is folded. Throws a `RangeError` for a value outside its variable's limits.
 */
export function bindVariables(root: UOp, values: Readonly<Record<string, Scalar | boolean>>): UOp {
  assertNode(root, "bindVariables");
  const results = new Map<UOp, UOp>();
  const resultOf = (node: UOp): UOp => results.get(node) ?? node;
  const boundSize = (size: UOp): unknown =>
    freeVariables(resultOf(size)).length > 0 ? resultOf(size) : evaluate(resultOf(size), {});
  for (const node of nodesAndSizes(root)) {
    if (node.is("VARIABLE") && Object.hasOwn(values, node.arg.name)) {
      results.set(node, constantFor(node, values[node.arg.name]));
    } else if (sizesIn(node.arg).some((size) => resultOf(size) !== size)) {
      // A cast, since only sizes change, and a size may be a number.
      const arg = mapSizes(node.arg, boundSize) as UOp["arg"];
      results.set(node, node.replace({ src: node.src.map(resultOf), arg }));
    } else results.set(node, node.withSources(node.src.map(resultOf)));
  }
  return resultOf(root);
}
