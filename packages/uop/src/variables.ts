// The variables of a graph. A tensor's sizes are in its argument, so these walks go through arguments too.
import { convert, type Scalar } from "@weft/dtype";
import { mapNodes, nodesIn } from "./held.js";
import type { UOpLike } from "./indices.js";
import type { Repeat, Size } from "./ops.js";
import { evaluate } from "./oracle/evaluate.js";
import { postorder } from "./traverse.js";
import { assertNode, UOp } from "./uop.js";

const variablesOfLoops = /* @__PURE__ */ new WeakMap<Repeat, UOp[]>();

/** The variables that a loop takes from outside. It binds that of its iteration. */
function outerVariables(loop: Repeat): UOp[] {
  let variables = variablesOfLoops.get(loop);
  if (!variables) {
    const { iteration, ...rest } = loop;
    const all = freeVariables(UOp.sink(nodesIn(rest)));
    variables = all.filter(({ arg }) => arg.name !== iteration.arg.name);
    variablesOfLoops.set(loop, variables);
  }
  return variables;
}

const sizesOf = (node: UOp): UOp[] => (node.is("REPEAT") ? outerVariables(node.arg) : nodesIn(node.arg));

const nodesAndSizes = (root: UOp): UOp[] => postorder([root], (node) => [...node.src, ...sizesOf(node)]);

/** Whether a node is the variable of that name, or has it in its argument. Its sources are not looked at. */
export const usesVariable = (node: UOp, name: string): boolean =>
  postorder(node.is("VARIABLE") ? [node] : sizesOf(node), ({ src }) => src).some(
    (each) => each.is("VARIABLE") && each.arg.name === name,
  );

/** The variables that a graph uses, in its sizes too: one for each name, in order of first use. */
export function freeVariables(root: UOp): UOp<"VARIABLE">[] {
  assertNode(root, "freeVariables");
  const variables = new Map<string, UOp<"VARIABLE">>();
  for (const node of nodesAndSizes(root)) {
    if (node.is("VARIABLE") && !variables.has(node.arg.name)) variables.set(node.arg.name, node);
  }
  return [...variables.values()];
}

/** `limits` are the variable's symbolic ones, which count once they have no variable left. */
function constantFor({ dtype, arg }: UOp<"VARIABLE">, limits: readonly UOp[], given: Scalar | boolean): UOp {
  const { name } = arg;
  const [min = arg.min, max = arg.max] = limits.map((limit) =>
    freeVariables(limit).length > 0 ? undefined : Number(evaluate(limit)),
  );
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

function boundLoop(loop: Repeat, values: Readonly<Record<string, Scalar | boolean>>): Repeat {
  const { [loop.iteration.arg.name]: _, ...outer } = values;
  const bindSize = (size: Size): Size => {
    const bound = typeof size === "number" ? size : bindVariables(size, outer);
    return typeof bound === "number" || freeVariables(bound).length > 0 ? bound : Number(evaluate(bound));
  };
  const { inputs, outputs } = loop.body;
  const { src } = bindVariables(UOp.sink([...inputs, ...outputs]), outer);
  return {
    ...loop,
    body: { inputs: src.slice(0, inputs.length), outputs: src.slice(inputs.length) },
    count: loop.count === undefined ? undefined : bindSize(loop.count),
    parts: loop.parts.map(({ starts, shape }) => ({ starts: starts.map(bindSize), shape: shape.map(bindSize) })),
  };
}

/**
 * The graph with a constant for each variable that `values` names. A size with no variable left becomes a number;
 * nothing else is folded. Throws a `RangeError` for a value outside its variable's limits.
 */
export function bindVariables<Root extends UOp>(
  root: Root,
  values: Readonly<Record<string, Scalar | boolean>>,
): UOpLike<Root>;
export function bindVariables(root: UOp, values: Readonly<Record<string, Scalar | boolean>>): UOp {
  assertNode(root, "bindVariables");
  const results = new Map<UOp, UOp>();
  const resultOf = (node: UOp): UOp => results.get(node) ?? node;
  const boundSize = (size: UOp): unknown =>
    freeVariables(resultOf(size)).length > 0 ? resultOf(size) : evaluate(resultOf(size), {});
  for (const node of nodesAndSizes(root)) {
    if (node.is("VARIABLE") && Object.hasOwn(values, node.arg.name)) {
      results.set(node, constantFor(node, node.src.map(resultOf), values[node.arg.name]));
    } else if (sizesOf(node).some((size) => resultOf(size) !== size)) {
      // A cast, since only sizes change, and a size may be a number.
      const arg = node.is("REPEAT") ? boundLoop(node.arg, values) : (mapNodes(node.arg, boundSize) as UOp["arg"]);
      results.set(node, node.replace({ src: node.src.map(resultOf), arg }));
    } else results.set(node, node.withSources(node.src.map(resultOf)));
  }
  return resultOf(root);
}
