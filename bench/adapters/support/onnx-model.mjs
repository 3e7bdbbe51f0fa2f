import { create, toBinary } from "@bufbuild/protobuf";
import { AttributeProto_AttributeType as Attr, ModelProtoSchema, TensorProto_DataType as Type } from "onnx-buf";

const CONTRIB = "com.microsoft";

const tensor = (name, { data, shape }) => ({
  name,
  dims: shape.map(BigInt),
  dataType: data instanceof Float32Array ? Type.FLOAT : Type.INT64,
  rawData: new Uint8Array(data.buffer, data.byteOffset, data.byteLength),
});

function valueInfo(name, shape) {
  const dim = shape?.map((n) => ({ value: { case: "dimValue", value: BigInt(n) } }));
  return { name, type: { value: { case: "tensorType", value: { elemType: Type.FLOAT, shape: dim && { dim } } } } };
}

function attribute([name, value]) {
  if (Array.isArray(value)) return { name, type: Attr.INTS, ints: value.map(BigInt) };
  if (Number.isInteger(value)) return { name, type: Attr.INT, i: BigInt(value) };
  return { name, type: Attr.FLOAT, f: value };
}

/**
 * Serializes the graph `define(op, names)`, where op("Add", [x, y], attributes) adds a node and
 * returns its output's name. An argument is a name, or an array for an int64 constant.
 * Weights become constant initializers. If `resident`, the other inputs get overridable initializers:
 * these live in the session, but are neither folded nor packed. The outputs are "out" and, if
 * `resident`, "probe", which is one element of it.
 */
export function buildModel(define, inputs, resident) {
  const graph = { name: "bench", node: [], initializer: [], input: [], output: [] };
  const names = {};
  for (const [name, input] of Object.entries(inputs)) {
    names[name] = name;
    if (input.weight || resident) graph.initializer.push(tensor(name, input));
    if (!input.weight) graph.input.push(valueInfo(name, input.shape));
  }
  function operand(arg) {
    if (!Array.isArray(arg)) return arg;
    const name = `const${graph.initializer.length}`;
    graph.initializer.push(tensor(name, { data: BigInt64Array.from(arg, BigInt), shape: [arg.length] }));
    return name;
  }
  function op(type, args, attributes = {}) {
    const name = `node${graph.node.length}`;
    const domain = type.startsWith(CONTRIB) ? CONTRIB : "";
    graph.node.push({
      name,
      domain,
      opType: type.split(".").at(-1),
      input: args.map(operand),
      output: [name],
      attribute: Object.entries(attributes).map(attribute),
    });
    return name;
  }
  function nameLastOutput(name) {
    graph.node.at(-1).output = [name];
    graph.output.push(valueInfo(name));
  }

  define(op, names);
  nameLastOutput("out");
  if (resident) {
    op("Slice", [op("Reshape", ["out", [-1]]), [0], [1]]);
    nameLastOutput("probe");
  }
  const opsetImport = [
    { domain: "", version: 20n },
    { domain: CONTRIB, version: 1n },
  ];
  return toBinary(ModelProtoSchema, create(ModelProtoSchema, { irVersion: 9n, opsetImport, graph }));
}
