// Writes small ONNX models. An array is { dtype, shape, values }.
import { create, toBinary } from "@bufbuild/protobuf";
import { arrayTypeOf, dtypes, toStorage } from "@weft/dtype";
import { tensor } from "@weft/tensor";
import { ModelProtoSchema } from "onnx-buf";

// biome-ignore format: a table
export const CODES = {
  float32: 1, uint8: 2, int8: 3, uint16: 4, int16: 5, int32: 6, int64: 7, string: 8, bool: 9, float16: 10, float64: 11,
  undefined: 0, uint32: 12, uint64: 13, bfloat16: 16, int4: 22,
};

export const array = (dtype, values, shape = Array.isArray(values) ? [values.length] : []) => ({
  dtype,
  shape,
  values: [values].flat(),
});
export const floats = (values, shape) => array("float32", values, shape);
export const longs = (values, shape) => array("int64", values, shape);

export const toTensor = ({ dtype, shape, values }) => tensor(values, { dtype, shape });

export const bytesOf = ({ dtype, values }) => new Uint8Array(toStorage(dtypes[dtype], values).buffer);

/** The typed array for an array. */
export const typed = (given) => new (arrayTypeOf(dtypes[given.dtype]))(bytesOf(given).buffer);

const encode = (text) => new TextEncoder().encode(text);

/** Any `fields` of a TensorProto take the place of the values. */
function tensorProto(name, given) {
  const { dtype, shape, values } = given;
  const fields =
    given.fields ?? (dtype === "string" ? { stringData: values.map(encode) } : { rawData: bytesOf(given) });
  return { name, dataType: CODES[dtype], dims: shape.map(BigInt), ...fields };
}

/** A float attribute, or a list of them, where a whole number would be taken for an integer. */
export const real = (value) => ({ real: value });
/** In a function, the attribute of the call. */
export const reference = (name) => ({ reference: name });

function attribute([name, value]) {
  if (value.reference) return { name, type: 1, refAttrName: value.reference };
  if (value.node) return { name, type: 5, g: value };
  if (value.dtype) return { name, type: 4, t: tensorProto("", value) };
  const plain = value.real ?? value;
  const list = [plain].flat();
  const isList = Array.isArray(plain);
  if (typeof list[0] === "string")
    return isList ? { name, type: 8, strings: list.map(encode) } : { name, type: 3, s: encode(plain) };
  if (value.real === undefined && list.every((each) => typeof each === "bigint" || Number.isInteger(each))) {
    return isList ? { name, type: 7, ints: list.map(BigInt) } : { name, type: 2, i: BigInt(plain) };
  }
  return isList ? { name, type: 6, floats: list } : { name, type: 1, f: plain };
}

const namesIn = (text) => (Array.isArray(text) ? text : text.split(" ").filter(Boolean));

/** `node("Add", "a b", "sum")`. */
export function node(operator, inputs, outputs, attributes = {}) {
  const dot = operator.lastIndexOf(".");
  const [domain, opType] = [operator.slice(0, Math.max(dot, 0)), operator.slice(dot + 1)];
  return {
    opType,
    domain,
    input: namesIn(inputs),
    output: namesIn(outputs),
    attribute: Object.entries(attributes).map(attribute),
  };
}

/** A type is a dtype's name, or that and a shape, or "maps", or null for none. */
function valueInfo([name, type]) {
  if (!type) return { name };
  if (type === "maps") {
    const elemType = { value: { case: "mapType", value: { keyType: CODES.int64 } } };
    return { name, type: { value: { case: "sequenceType", value: { elemType } } } };
  }
  const [dtype, shape] = Array.isArray(type) ? type : [type];
  const size = (each) =>
    typeof each === "string" ? { case: "dimParam", value: each } : { case: "dimValue", value: BigInt(each) };
  const dim = shape?.map((each) => (each === null ? {} : { value: size(each) }));
  return { name, type: { value: { case: "tensorType", value: { elemType: CODES[dtype], shape: dim && { dim } } } } };
}

export const graph = ({ inputs = {}, outputs, nodes, initializers = {} }) => ({
  name: "graph",
  input: Object.entries(inputs).map(valueInfo),
  output: Object.entries(outputs).map(valueInfo),
  node: nodes,
  initializer: Object.entries(initializers).map(([name, given]) => tensorProto(name, given)),
});

/** A model's bytes. Unless it is told otherwise, it goes from the floats `x` to the floats `y`. */
export function model({
  opset = 21,
  mlOpset = 5,
  functions = [],
  inputs = { x: "float32" },
  outputs = { y: "float32" },
  ...rest
}) {
  const versions = { "": opset, "com.microsoft": 1, "ai.onnx.ml": mlOpset, local: 1 };
  const opsetImport = Object.entries(versions).map(([domain, version]) => ({ domain, version: BigInt(version) }));
  const message = { irVersion: 10n, opsetImport, functions, graph: graph({ inputs, outputs, ...rest }) };
  return toBinary(ModelProtoSchema, create(ModelProtoSchema, message));
}

/** A model of one node, and what to feed it. An input that is marked `isFixed` becomes an initializer. */
export function modelOfCase({ operator, opset, inputs, attributes, outputs }, outputTypes = []) {
  const named = inputs.map((given, i) => [given ? `in${i}` : "", given]);
  const feeds = Object.fromEntries(named.filter(([, given]) => given && !given.isFixed));
  const names = Array.from({ length: outputs }, (_, i) => `out${i}`);
  const bytes = model({
    opset,
    // These two have no place in the last opset of their domain.
    mlOpset: /TreeEnsemble(Classifier|Regressor)/.test(operator) ? 3 : 5,
    inputs: Object.fromEntries(Object.entries(feeds).map(([name, { dtype, shape }]) => [name, [dtype, shape]])),
    outputs: Object.fromEntries(names.map((name, i) => [name, outputTypes[i] ?? null])),
    initializers: Object.fromEntries(named.filter(([, given]) => given?.isFixed)),
    nodes: [
      node(
        operator,
        named.map(([name]) => name),
        names,
        attributes,
      ),
    ],
  });
  return { bytes, feeds };
}
