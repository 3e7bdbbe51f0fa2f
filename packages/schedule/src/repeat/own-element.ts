// A target that writes only its own element cannot fill a tensor part by part. There the tensor is one more carry, which
// each iteration writes anew with its part selected in.
import { dtypes } from "@weft/dtype";
import { type Shape, type Size, UOp } from "@weft/uop";
import { addSizes, broadcast, type Part, sizeNode } from "@weft/uop/internal";

const subtract = (a: Size, b: Size): Size => (typeof b === "number" ? addSizes(a, -b) : sizeNode(a).sub(b));

function placed(value: UOp, { starts, shape }: Part): UOp {
  const after: Shape = shape.map((size, axis) => subtract(size, addSizes(starts[axis], value.shape[axis])));
  return value.pad(starts, after).reshape(shape);
}

/** A loop with the same results and no parts. */
export function withoutParts(loop: UOp<"REPEAT">): UOp {
  const { body, parts } = loop.arg;
  const carried = body.outputs.length - parts.length;
  const values = body.outputs.slice(carried);
  const wholes = parts.map(({ shape }, i) => UOp.input(`whole${i}`, shape, values[i].dtype));
  const next = parts.map((part, i) => {
    const isWritten = placed(broadcast(UOp.const(dtypes.bool, true), values[i].shape), part);
    return isWritten.where(placed(values[i], part), wholes[i]);
  });
  const firsts = wholes.map(({ dtype, shape }) => broadcast(UOp.const(dtype, 0), shape));
  return UOp.of("REPEAT", dtypes.void, loop.src.toSpliced(carried, 0, ...firsts), {
    ...loop.arg,
    body: {
      inputs: body.inputs.toSpliced(carried, 0, ...wholes),
      outputs: [...body.outputs.slice(0, carried), ...next],
    },
    parts: [],
  });
}
