// Builds a REPEAT. Its body is written as part of the graph around it, and is closed here: whatever the iterations have
// in common is left outside, and comes in as a capture.
import { dtypes } from "@weft/dtype";
import { isView, type Part, type Repeat, type Size } from "./ops.js";
import { postorder } from "./traverse.js";
import { UOp } from "./uop.js";
import { usesVariable } from "./variables.js";

/** A value that each iteration hands to the next. */
export interface Carry {
  /** Stands for it in the body. No other INPUT that the body reaches may have the same name. */
  readonly input: UOp<"INPUT">;
  readonly first: UOp;
  readonly next: UOp;
}

/** A loop whose body uses the nodes around it directly. */
export interface OpenLoop {
  readonly count?: Size | undefined;
  /** Its limits must take in every iteration, and no loop around this one may have a variable of the same name. */
  readonly iteration: UOp<"VARIABLE">;
  readonly carries: readonly Carry[];
  readonly parts?: readonly (Part & { readonly value: UOp })[];
  readonly condition?: number | undefined;
  readonly parallel?: Repeat["parallel"];
}

/** The nodes that may differ from one iteration to the next. */
function variantIn(outputs: readonly UOp[], { iteration, carries }: OpenLoop): Set<UOp> {
  const names = new Set(carries.map(({ input }) => input.arg.name));
  const variant = new Set<UOp>();
  for (const node of postorder(outputs, ({ src }) => src)) {
    const isCarry = node.is("INPUT") && names.has(node.arg.name);
    if (isCarry || node.src.some((source) => variant.has(source)) || usesVariable(node, iteration.arg.name))
      variant.add(node);
  }
  return variant;
}

const isNumber = ({ op, src, shape }: UOp): boolean =>
  op === "CONST" || op === "VARIABLE" || (op === "CAST" && shape.length === 0 && isNumber(src[0]));

/** Whether a node costs nothing to state again, where a capture would have to be stored. */
const isFree = (node: UOp): boolean =>
  isView(node.op) || node.op === "IOTA" || node.dtype.kind === "index" || isNumber(node);

/** The REPEAT for a loop. `resultsOf` gives its results. */
export function repeat(loop: OpenLoop): UOp<"REPEAT"> {
  const { count, iteration, carries, parts = [], condition, parallel } = loop;
  const outputs = [...carries.map(({ next }) => next), ...parts.map(({ value }) => value)];
  const variant = variantIn(outputs, loop);
  const isInside = (node: UOp): boolean => variant.has(node) || isFree(node);
  const captures: UOp[] = [];
  const inputs: UOp[] = carries.map(({ input }) => input);
  const closed = new Map<UOp, UOp>();
  const closedOf = (node: UOp): UOp => closed.get(node) ?? node;
  for (const node of postorder(outputs, (each) => (isInside(each) ? each.src : []))) {
    if (isInside(node)) closed.set(node, node.withSources(node.src.map(closedOf)));
    else {
      const input = UOp.input(`capture${captures.length}`, node.shape, node.dtype);
      captures.push(node);
      inputs.push(input);
      closed.set(node, input);
    }
  }
  return UOp.of("REPEAT", dtypes.void, [...carries.map(({ first }) => first), ...captures], {
    body: { inputs, outputs: outputs.map(closedOf) },
    count,
    iteration,
    parts: parts.map(({ starts, shape }) => ({ starts, shape })),
    condition,
    parallel,
  });
}

/** The results of a loop: each carry as the last iteration leaves it, and then each tensor that is made of parts. */
export const resultsOf = (loop: UOp<"REPEAT">): UOp[] =>
  loop.arg.body.outputs.map(({ dtype }, position) => UOp.of("OUTPUT", dtype, [loop], position));
