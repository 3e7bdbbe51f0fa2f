// Conversions whose size is known beforehand, so that they wait for nothing and work under `jit`.
import type { Tensor } from "@weft/tensor";
import { assertFits, composite } from "@weft/tensor/extend";
import { at, counting, Indices } from "./indices.js";
import { Layout, type Size, type Stored, stored } from "./layout.js";
import { type Pattern, rowMajorOrder, transposed } from "./pattern.js";
import { pick, sumInto } from "./products.js";

/** The dense matrix, with repeats summed. `name` is for an error. */
export function toDense(name: string, { layout: { shape, pattern }, values }: Stored): Tensor {
  const [height, width] = shape;
  const { rows, columns, count, device } = pattern;
  assertFits(name, device, values.dtype, height * width);
  const coordinates = new Indices(() => rows.coordinates.get().mul(width).add(columns.coordinates.get()));
  return composite(() => {
    const dense = sumInto(values, height * width, { coordinates }).reshape(shape);
    if (count > 0) return dense;
    // Nothing above has read the pointers, whose check must still reach the result. They are all 0.
    return [rows, columns].reduce((sum, { pointers }) => sum.add(pointers.get().amax().to(sum.dtype)), dense);
  });
}

/** The coordinates, in the order in which the values are stored. */
export function toCoo({ layout: { shape, pattern }, values }: Stored): Stored {
  const { rows, columns, count, device } = pattern;
  const layout = new Layout("coo", shape, [rows.coordinates, columns.coordinates], [count], device, pattern);
  return { layout, values: values.shape.length === 1 ? values : composite(() => values.flatten()) };
}

/** Compresses a pattern's rows, with each row's columns in order. `take` gives the values at some stored positions. */
function compressed(
  format: "csr" | "csc" | "bsr",
  shape: Size,
  pattern: Pattern,
  take: (order: Tensor) => Tensor,
): Stored {
  const order = new Indices(() => rowMajorOrder(pattern));
  const indices = [() => pattern.rows.pointers.get(), () => at(pattern.columns.coordinates.get(), order.get())];
  return stored(
    format,
    shape,
    indices,
    composite(() => take(order.get())),
  );
}

/** Compressed rows or columns. Repeats stay apart, side by side. */
export function toCompressed(format: "csr" | "csc", { layout: { shape, pattern }, values }: Stored): Stored {
  return compressed(format, shape, format === "csr" ? pattern : transposed(pattern), (order) => pick(values, order));
}

/** The transpose. Only blocks have to move. */
export function transpose(matrix: Stored): Stored {
  const { layout, values } = matrix;
  const { format, indices, device } = layout;
  const shape: Size = [layout.shape[1], layout.shape[0]];
  const pattern = transposed(layout.pattern);
  const as = (other: "csr" | "csc" | "coo", given: readonly Indices[]): Stored => ({
    layout: new Layout(other, shape, given, [pattern.count], device, pattern),
    values: values.shape.length === 1 ? values : composite(() => values.flatten()),
  });
  switch (format) {
    case "csr":
      return as("csc", indices);
    case "csc":
      return as("csr", indices);
    case "coo":
      return as("coo", indices.toReversed());
    case "semiStructured":
      return as("csc", [pattern.columns.pointers, pattern.rows.coordinates]);
    case "bsr":
      return compressed("bsr", shape, transposed(layout.blocks()), (order) => {
        const [count, height, width] = values.shape;
        const within = counting(height * width, device).reshape([height, width]);
        const corners = order.mul(height * width).reshape([count, 1, 1]);
        return pick(values, corners.add(within.transpose(0, 1)).flatten()).reshape([count, width, height]);
      });
  }
}
