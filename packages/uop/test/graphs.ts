import { dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";

export const x = UOp.variable("x", 0, 7);
export const y = UOp.variable("y", 0, 7);

/** `step` applied `count` times. */
export function repeat(start, count, step) {
  let node = start;
  for (let i = 0; i < count; i++) node = step(node);
  return node;
}

export const chain = () => repeat(x, 100_000, (node) => node.add(1));
export const diamond = () => repeat(x, 60, (node) => node.maximum(node.add(1)));

export const input = (name, shape, dtype = dtypes.float32) => UOp.input(name, shape, dtype);
export const tensorOp = (op, arg, ...src) => UOp.of(op, src[0].dtype, src, arg);
