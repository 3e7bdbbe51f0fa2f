// Ops that turn whole numbers into vectors.
import { noGrad, ones, ShapeError, type SizeLike, type Tensor, TraceError, where, zeros } from "@weft/tensor";
import {
  assertKind,
  assertNoExtra,
  checkedIndices,
  composite,
  deviceOf,
  flag,
  gatherAlong,
  isInsideJit,
  mostOf,
  operation,
  readOptions,
  realNumber,
  requireSizes,
  sizeAdd,
  sizeArgument,
  sizeProduct,
  wholeNumber,
  workingType,
} from "@weft/tensor/extend";
import { positions } from "../shapes.js";

/** The options of `embedding`. */
export interface EmbeddingOptions {
  /** A row that gets no gradient. A negative one counts from the end. */
  readonly paddingIdx?: number | null;
  /** Each row that is looked up is first scaled down, in place, to at most this norm. */
  readonly maxNorm?: number | null;
  /** The order of that norm: 2 unless given. */
  readonly normType?: number;
  /** Divides each row's gradient by the number of times that it is looked up. */
  readonly scaleGradByFreq?: boolean;
}

/** The keys of `EmbeddingOptions`. */
export const EMBEDDING_KEYS = ["paddingIdx", "maxNorm", "normType", "scaleGradByFreq"] as const;

/** The padding row, counted from the start. Throws, naming the op, unless the table has it. */
export function paddingRow(name: string, paddingIdx: number | undefined, rows: SizeLike): SizeLike | undefined {
  if (paddingIdx === undefined) return undefined;
  const given = wholeNumber(name, "paddingIdx", paddingIdx, -mostOf(rows));
  const refusal = (): Error =>
    new RangeError(`${name}: paddingIdx must be below the ${rows} rows, but is ${paddingIdx}`);
  requireSizes(given < 0 ? -given - 1 : given, "<", rows, refusal);
  return given < 0 ? sizeAdd(rows, given) : given;
}

/** How often a column of indices names each row, as a column. */
function frequencies(at: Tensor, table: Tensor): Tensor {
  const like = { device: table.device, dtype: workingType(table.dtype) };
  return zeros([table.size(0), 1], like).scatterAdd(0, at, ones(at.shape, like));
}

function limitNorms(table: Tensor, at: Tensor, maxNorm: number, p: number): void {
  const norms = table.to(workingType(table.dtype)).norm(1, { p, keepdim: true });
  const isTooLong = norms.gt(maxNorm).logicalAnd(frequencies(at, table).gt(0));
  table.mul_(where(isTooLong, norms.add(1e-7).reciprocal().mul(maxNorm), 1));
}

/** The rows of a table of shape [rows, width] that the indices name, in a new last dimension. */
export function embedding(indices: Tensor, weight: Tensor, options?: EmbeddingOptions): Tensor {
  assertNoExtra("embedding", arguments, 3);
  const name = "embedding";
  const { paddingIdx, maxNorm, normType = 2, scaleGradByFreq } = readOptions(name, options, EMBEDDING_KEYS);
  deviceOf(name, [indices, weight]);
  assertKind(name, "the indices", indices, "integer");
  if (weight.shape.length !== 2) throw new ShapeError(`${name}: the weight must be [rows, width], but is a ${weight}`);
  const [[rows, width], count] = [weight.size(), sizeProduct(indices.size())];
  const [padding, isScaled] = [paddingRow(name, paddingIdx, rows), flag(name, "scaleGradByFreq", scaleGradByFreq)];
  const message = `${name}: an index is out of range; it must be at least 0 and below the ${rows} rows`;
  return composite(() => {
    const at = checkedIndices(indices, rows, message).reshape([count, 1]);
    if (maxNorm !== undefined) noGrad(() => limitNorms(weight, at, realNumber(name, "maxNorm", maxNorm, 0), normType));
    const table = isScaled
      ? operation(
          name,
          [weight, at],
          () => weight,
          (g, { inputs }) => [g.div(frequencies(inputs[1], g).clamp(1)).to(g.dtype)],
        )
      : weight;
    const found = gatherAlong(table, 0, at.expand([count, width]));
    return (padding === undefined ? found : where(at.eq(padding), found.detach(), found)).reshape([
      ...indices.size(),
      width,
    ]);
  });
}

function encode(classes: Tensor, count: SizeLike): Tensor {
  const message = `oneHot: a class is out of range; it must be at least 0 and below ${count}`;
  return composite(() =>
    checkedIndices(classes, count, message)
      .unsqueeze(-1)
      .eq(positions(classes.device, [count], 0))
      .to(classes.dtype.bits === 64 ? "int64" : "int32"),
  );
}

/**
 * A 1 at each class and 0 elsewhere, along a new last dimension. Without `numClasses` that dimension reaches to the
 * greatest class, so the shape depends on the data and the result is a promise.
 */
export function oneHot(classes: Tensor, options: { readonly numClasses: SizeLike }): Tensor;
export function oneHot(classes: Tensor): Promise<Tensor>;
export function oneHot(classes: Tensor, options?: { readonly numClasses?: SizeLike }): Tensor | Promise<Tensor> {
  assertNoExtra("oneHot", arguments, 2);
  const { numClasses = -1 } = readOptions("oneHot", options, ["numClasses"]);
  assertKind("oneHot", "the classes", classes, "integer");
  if (numClasses !== -1) return encode(classes, sizeArgument("oneHot", "numClasses", numClasses, 1));
  if (isInsideJit()) throw new TraceError("oneHot: under jit the classes cannot be counted; give numClasses");
  if (classes.numel() === 0) throw new ShapeError(`oneHot: a ${classes} has no classes to count; give numClasses`);
  const [asOfNow, greatest] = [classes.clone(), classes.max()];
  const result = greatest
    .item()
    .then((last) => encode(asOfNow, Math.max(Number(last), 0) + 1))
    .finally(() => {
      asOfNow.dispose();
      greatest.dispose();
    });
  // Work that nobody awaits must not end the process.
  result.catch(() => {});
  return result;
}
