// Checks a loop of the tensor graph, and its body.
import { dtypes } from "@weft/dtype";
import type { Shape } from "../ops.js";
import { UOp } from "../uop.js";
import { freeVariables } from "../variables.js";
import { need, needSources, needType } from "./check.js";
import { needShape, needSizes } from "./tensor.js";

/** Checks a REPEAT. `verify` checks a whole graph. */
export function verifyRepeat(node: UOp<"REPEAT">, verify: (root: UOp) => void): void {
  const { body, count, iteration, parts, condition } = node.arg;
  const { inputs, outputs } = body;
  const carried = outputs.length - parts.length;
  needType(node, "the node", node, dtypes.void);
  needSources(node, inputs.length);
  need(node, carried >= 0 && carried <= inputs.length, "its body needs an output for each carry and each part");
  need(
    node,
    iteration.op === "VARIABLE" && iteration.dtype === dtypes.index,
    "its iteration must be an index variable",
  );
  const { name, min, max } = iteration.arg;
  need(node, min <= 0 && (typeof count !== "number" || max >= count - 1), () => `${name} cannot count its iterations`);
  const needSteady = (role: string, shape: Shape): void => {
    needSizes(node, shape);
    const variables = shape.flatMap((size) => (typeof size === "number" ? [] : freeVariables(size)));
    const isSteady = variables.every(({ arg }) => arg.name !== name);
    need(node, isSteady, () => `${role} must not depend on the iteration`);
  };
  if (count !== undefined) needSteady("the count", [count]);

  const root = UOp.sink([...inputs, ...outputs]);
  verify(root);
  const names = inputs.map((input) => (input.is("INPUT") ? input.arg.name : undefined));
  const areInputs = names.every((each, i) => each !== undefined && names.indexOf(each) === i);
  need(node, areInputs, "the inputs of its body must be INPUT nodes with names of their own");
  for (const each of root.toposort()) {
    if (each.is("INPUT"))
      need(node, !!inputs[names.indexOf(each.arg.name)]?.equals(each), `its body is open at ${each}`);
  }
  for (const [i, { dtype, shape }] of inputs.entries()) {
    needType(node, `source ${i}`, node.src[i], dtype);
    needShape(node, `the shape of source ${i}`, node.src[i].shape, shape);
    needSteady(`the shape of input ${i}`, shape);
    if (i >= carried) continue;
    needType(node, `the next value of carry ${i}`, outputs[i], dtype);
    needShape(node, `the next shape of carry ${i}`, outputs[i].shape, shape);
  }
  for (const [i, { starts, shape }] of parts.entries()) {
    needSteady(`the tensor of part ${i}`, shape);
    needSizes(node, starts, shape.length);
    needSizes(node, outputs[carried + i].shape, shape.length);
  }
  need(node, !node.arg.parallel || carried === 0, "a parallel loop cannot have carries");
  if (condition === undefined) need(node, count !== undefined, "it needs a count or a condition");
  else {
    const flag = condition < carried ? inputs[condition] : undefined;
    need(node, flag?.dtype === dtypes.bool && flag.shape.length === 0, "its condition must be a carry of one bool");
    need(node, parts.length === 0, "a loop that may end early cannot have parts");
  }
}
