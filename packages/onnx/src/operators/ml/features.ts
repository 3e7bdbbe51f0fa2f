// What a classical pipeline does to its features before the model, and to the scores after it.

import type { Scalar } from "@weft/dtype";
import { cat, IndexError, ShapeError, type Tensor, where } from "@weft/tensor";
import { bordered, rejectIf } from "@weft/tensor/extend";
import { Constant, integers } from "../../constant.js";
import { OnnxError } from "../../errors.js";
import type { Call, Table } from "../../run/call.js";
import { elementsOf, isEmpty, upTo } from "../../shapes.js";
import { StringConstant } from "../../strings.js";
import { indicesInto, take } from "../indexing.js";
import { asFloat, classesOf, eitherOf, listAs, matrixShape } from "./scores.js";

/** A list among the attributes that has one entry for all features, or one for each. */
const perFeature = (n: Call, name: string, x: Tensor): Tensor =>
  listAs(n, name, n.constant(name).shape[0] === 1 ? [] : x.shape.slice(-1), x);

function scaler(n: Call): Tensor {
  const x = asFloat(n.input(0));
  const shifted = n.has("offset") ? x.sub(perFeature(n, "offset", x)) : x;
  return (n.has("scale") ? shifted.mul(perFeature(n, "scale", x)) : shifted).to("float32");
}

function imputer(n: Call): Tensor {
  const x = n.input(0);
  if (x.dtype.kind !== "float") {
    const [missing] = n.has("replaced_value_int64") ? n.integers("replaced_value_int64") : [0];
    return where(x.eq(missing), perFeature(n, "imputed_value_int64s", x), x);
  }
  const missing = n.number("replaced_value_float", 0);
  return where(Number.isNaN(missing) ? x.isnan() : x.eq(missing), perFeature(n, "imputed_value_floats", x), x);
}

function normalizer(n: Call): Tensor {
  const [x, keep] = [asFloat(n.input(0)), { keepdim: true }];
  const measure = n.choose("norm", "MAX", {
    MAX: () => x.amax(-1, keep),
    L1: () => x.norm(-1, { p: 1, ...keep }),
    L2: () => x.norm(-1, keep),
  });
  if (isEmpty(x)) return x.to("float32");
  const norm = measure();
  return x.div(where(norm.eq(0), 1, norm)).to("float32");
}

/** Throws unless the first input holds strings exactly if the keys do, since codes would pass for integers. */
function assertSameKind(n: Call, keys: Constant): void {
  const [given, wanted] = [n.node.inputTypes[0] === "string", keys instanceof StringConstant];
  if (given !== wanted) throw new OnnxError(`its input must hold ${wanted ? "strings" : "numbers"}, as its keys do`);
}

function oneHotEncoder(n: Call): Tensor {
  const categories = eitherOf(n, "cats_strings", "cats_int64s");
  assertSameKind(n, categories);
  const matches = n.input(0).to(categories.dtype).unsqueeze(-1).eq(n.place(categories));
  if (n.flag("zeros", true)) return matches.to("float32");
  const message = `${n.node.operator} node ${JSON.stringify(n.node.name)}: an element is none of its categories`;
  return rejectIf(matches.to("float32"), matches.any(-1).logicalNot().any(), { type: IndexError, message });
}

const tables = /* @__PURE__ */ new WeakMap<Constant, Map<Scalar, number>>();

/** An integer as a bigint, so that keys and elements of different widths meet. */
const keyOf = (element: Scalar): Scalar => (Number.isInteger(element) ? BigInt(element) : element);

/** The value for each element of the first input. NaN matches NaN, and of equal keys the last counts. */
function lookUp(n: Call, keys: Constant, values: Constant, fallback: Scalar): Constant {
  assertSameKind(n, keys);
  const { elements } = values;
  if (elements.length !== elementsOf(keys.shape))
    throw new OnnxError(`it has ${elementsOf(keys.shape)} keys, but ${elements.length} values`);
  const positions =
    tables.get(keys) ?? new Map(Array.from<Scalar, [Scalar, number]>(keys.elements, (key, i) => [keyOf(key), i]));
  tables.set(keys, positions);
  const x = n.read(0);
  const found = Array.from<Scalar, Scalar>(
    x.elements,
    (element) => elements[positions.get(keyOf(element)) ?? -1] ?? fallback,
  );
  return Constant.of(values.dtype, found, x.shape);
}

/** What stands for an element that is none of the keys, where the values are these. */
function defaultOf(n: Call, values: Constant): Scalar {
  const isFloat = values.dtype.kind === "float";
  const own = values instanceof StringConstant ? "default_string" : isFloat ? "default_float" : "default_int64";
  const name = ["default_tensor", own].find((each) => n.has(each));
  return name ? n.constant(name).elements[0] : isFloat ? -0 : -1;
}

/** Maps strings to their integers, or integers to their strings, whichever the input holds. */
function eitherWay(n: Call, strings: Constant, numbers: Constant): Constant {
  const [keys, values] = n.node.inputTypes[0] === "string" ? [strings, numbers] : [numbers, strings];
  return lookUp(n, keys, values, defaultOf(n, values));
}

function labelEncoder(n: Call): Constant {
  if (n.has("classes_strings")) {
    const classes = n.constant("classes_strings");
    return eitherWay(n, classes, integers(upTo(classes.shape[0])));
  }
  const [keys, values] = ["keys", "values"].map((role) =>
    eitherOf(n, ...["tensor", "strings", "int64s", "floats"].map((type) => `${role}_${type}`)),
  );
  return lookUp(n, keys, values, defaultOf(n, values));
}

function featureVectorizer(n: Call): Tensor {
  const widths = n.numbers("inputdimensions");
  if (widths.length !== n.inputCount) throw new OnnxError(`it has ${widths.length} widths for ${n.inputCount} inputs`);
  const parts = n.inputs().map((x, i) => {
    const rows = (x.shape.length < 2 ? x.reshape([1, x.numel()]) : x.flatten(1)).to("float32");
    return bordered(rows, [0, 0], [0, widths[i] - rows.shape[1]]);
  });
  return cat(parts, { dim: 1 });
}

/** The scores stay a matrix, from which the model makes the maps that it gives out. */
function zipMap(n: Call): Tensor {
  const [shape, [classes]] = [matrixShape(n), classesOf(n).shape];
  if (shape[1] !== classes) throw new ShapeError(`a row has ${shape[1]} scores for ${classes} labels`);
  return n.input(0).reshape(shape);
}

/** The operators of `ai.onnx.ml` that are not models themselves. */
export const featureOperators: Table = {
  "ai.onnx.ml.ArrayFeatureExtractor"(n) {
    const x = n.peek(0).shape.length === 1 ? n.input(0).unsqueeze(0) : n.input(0);
    const axis = x.shape.length - 1;
    return take(x, axis, indicesInto(n, 1, x.shape[axis]).flatten());
  },
  "ai.onnx.ml.Binarizer": (n) => n.input(0).gt(n.number("threshold", 0)).to(n.peek(0).dtype),
  "ai.onnx.ml.CategoryMapper": (n) => eitherWay(n, n.constant("cats_strings"), n.constant("cats_int64s")),
  "ai.onnx.ml.FeatureVectorizer": featureVectorizer,
  "ai.onnx.ml.Imputer": imputer,
  "ai.onnx.ml.LabelEncoder": labelEncoder,
  "ai.onnx.ml.Normalizer": normalizer,
  "ai.onnx.ml.OneHotEncoder": oneHotEncoder,
  "ai.onnx.ml.Scaler": scaler,
  "ai.onnx.ml.ZipMap": zipMap,
};
