// Linear regression and classification.
import type { Tensor } from "@weft/tensor";
import { OnnxError } from "../../errors.js";
import type { Call, Table } from "../../run/call.js";
import { bothClasses, classesOf, featuresOf, labelsAt, listAs, takesMargins, transformed } from "./scores.js";

function linearScores(n: Call, count: number): Tensor {
  const x = featuresOf(n);
  const product = x.matmul(listAs(n, "coefficients", [count, x.shape[1]], x).transpose(0, 1));
  return n.numbers("intercepts", []).length > 0 ? product.add(listAs(n, "intercepts", [count], x)) : product;
}

function linearClassifier(n: Call): Tensor[] {
  const [classes] = classesOf(n).shape;
  const count =
    n.numbers("intercepts", []).length || (n.numbers("coefficients").length === n.peek(0).shape.at(-1) ? 1 : classes);
  const scores = linearScores(n, count);
  if (count === classes) return [labelsAt(n, scores.argmax(1)), transformed(n, scores)];
  if (count !== 1 || classes !== 2) throw new OnnxError(`it has ${count} intercepts for ${classes} classes`);
  return [labelsAt(n, scores.flatten().gt(0)), transformed(n, bothClasses(scores, !takesMargins(n)))];
}

/** The linear models. */
export const linearOperators: Table = {
  "ai.onnx.ml.LinearClassifier": linearClassifier,
  "ai.onnx.ml.LinearRegressor": (n) => transformed(n, linearScores(n, n.number("targets", 1))),
};
