// What classical models share: rows of features going in, and scores and labels coming out.
import { cat, ShapeError, type SizeLike, type Tensor, where } from "@weft/tensor";
import { show } from "@weft/tensor/extend";
import type { Constant } from "../../constant.js";
import { OnnxError } from "../../errors.js";
import type { Call } from "../../run/call.js";
import { elementsOf } from "../../shapes.js";
import { take } from "../indexing.js";

/** How many rows and features the first input has. A vector is one row. */
export function matrixShape(n: Call): [rows: SizeLike, features: number] {
  const { shape } = n.peek(0);
  if (shape.length === 1) return [1, shape[0]];
  if (shape.length === 2) return [n.shapeOf(0)[0], shape[1]];
  throw new ShapeError(`the input must be [rows, features], but has the shape ${show(shape)}`);
}

/** The tensor in float32, unless it is in float64. */
export const asFloat = (x: Tensor): Tensor => (x.dtype.kind === "float" ? x : x.to("float32"));

/** The first input, as a matrix of floats. */
export const featuresOf = (n: Call): Tensor => asFloat(n.input(0)).reshape(matrixShape(n));

/** A list among the attributes, with the given shape and the dtype of `like`. */
export function listAs(n: Call, name: string, shape: readonly number[], like: Tensor): Tensor {
  const list = n.tensor(name);
  if (list.numel() === elementsOf(shape)) return list.to(like.dtype).reshape(shape);
  throw new ShapeError(
    `the attribute "${name}" has ${list.numel()} numbers, but ${show(shape)} are needed for a ${like}`,
  );
}

/** The first of these attributes that the node has, as a constant. */
export function eitherOf(n: Call, ...names: string[]): Constant {
  const name = names.find((each) => n.has(each));
  if (name) return n.constant(name);
  throw new OnnxError(`it needs one of the attributes ${names.join(", ")}`);
}

/** A classifier's labels. */
export const classesOf = (n: Call): Constant =>
  eitherOf(n, "classlabels_strings", "classlabels_int64s", "classlabels_ints");

/** The labels of the classes at some positions. */
export const labelsAt = (n: Call, positions: Tensor): Tensor => take(n.place(classesOf(n)), 0, positions.to("int32"));

/** The normal distribution's quantile, by Winitzki's formula for the inverse of erf, as in ONNX's reference. */
function probit(p: Tensor): Tensor {
  const a = 0.147;
  const logarithm = p.mul(4).mul(p.neg().add(1)).log();
  const middle = logarithm.div(2).add(2 / (Math.PI * a));
  const squared = middle.square().sub(logarithm.div(a)).sqrt().sub(middle);
  return squared.clamp(0).mul(2).sqrt().mul(p.sub(0.5).sign());
}

/** What can be done to a matrix of scores, in the order of the codes that `TreeEnsemble` has for it. */
export const postTransforms: Readonly<Record<string, (scores: Tensor) => Tensor>> = {
  NONE: (scores) => scores,
  SOFTMAX: (scores) => scores.softmax(1),
  LOGISTIC: (scores) => scores.sigmoid(),
  SOFTMAX_ZERO: (scores) => where(scores.eq(0), 0, where(scores.eq(0), -Infinity, scores).softmax(1)),
  PROBIT: probit,
};

/** The scores after the node's "post_transform", in float32. */
export const transformed = (n: Call, scores: Tensor): Tensor =>
  n.choose("post_transform", "NONE", postTransforms)(scores).to("float32");

/** Whether the node's "post_transform" makes probabilities out of margins. */
export const takesMargins = (n: Call): boolean => !["NONE", "PROBIT"].includes(n.string("post_transform", "NONE"));

/** The scores of two classes, from a column for the second one, which holds probabilities or else margins. */
export const bothClasses = (second: Tensor, isProbability: boolean): Tensor =>
  cat([isProbability ? second.neg().add(1) : second.neg(), second], { dim: 1 });
