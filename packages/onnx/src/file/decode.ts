// From bytes to the file's messages, with the usual wrong files told apart.
import { fromBinary } from "@bufbuild/protobuf";
import { impostorOf } from "@weft/nn/files";
import { show } from "@weft/tensor/extend";
import { type GraphProto, type ModelProto, ModelProtoSchema, type NodeProto, type TensorProto } from "onnx-buf";
import { OnnxError } from "../errors.js";
import { placementOf } from "./tensors.js";

/** The contents of a file. */
export type Bytes = Uint8Array | ArrayBuffer;

/** How deep graphs and function calls may nest. */
export const MAX_NESTING = 64;

/** A view of the bytes. `what` names them in an error. */
function viewOf(bytes: Bytes, what: string): Uint8Array {
  if (ArrayBuffer.isView(bytes)) return new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  // The tag, unlike `instanceof`, also knows a buffer from another frame or context.
  if (Object.prototype.toString.call(bytes).endsWith("ArrayBuffer]")) return new Uint8Array(bytes);
  const given: unknown = bytes;
  const hint = given instanceof Promise ? "; await it first" : typeof given === "string" ? "; read the file first" : "";
  throw new TypeError(`loadOnnx: ${what} must be a Uint8Array or an ArrayBuffer, but is ${show(given)}${hint}`);
}

/** Throws if the bytes are what a download commonly gives in place of a file. */
export function assertGenuine(bytes: Uint8Array, what: string): void {
  const impostor = impostorOf(bytes);
  if (impostor) throw new OnnxError(`loadOnnx: ${what} is ${impostor}`);
}

/** The model in a file, and its graph. */
export function decodeModel(given: Bytes): [ModelProto, GraphProto] {
  const bytes = viewOf(given, "the model");
  if (bytes.length === 0) throw new OnnxError("loadOnnx: the file is empty");
  assertGenuine(bytes, "the file");
  const broken = `loadOnnx: the file, of ${bytes.length} bytes, is cut short or is not an ONNX model`;
  let model: ModelProto;
  try {
    // A graph takes three messages to nest, and the innermost a few more for its types.
    model = fromBinary(ModelProtoSchema, bytes, { readUnknownFields: false, recursionLimit: 3 * MAX_NESTING + 16 });
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : String(cause);
    const tooDeep = `loadOnnx: the model's graphs nest past the limit of ${MAX_NESTING}`;
    throw new OnnxError(reason.includes("recursion") ? tooDeep : `${broken} (${reason})`, [], { cause });
  }
  if (!model.graph) throw new OnnxError(`${broken}: it has no graph`);
  if (model.opsetImport.length === 0) throw new OnnxError(`${broken}: it names no opset`);
  return [model, model.graph];
}

function* tensorsInNodes(nodes: readonly NodeProto[]): Generator<TensorProto | undefined> {
  for (const node of nodes) {
    for (const { t, sparseTensor, g } of node.attribute) {
      yield* [t, sparseTensor?.values, sparseTensor?.indices];
      if (g) yield* tensorsInGraph(g);
    }
  }
}

function* tensorsInGraph(graph: GraphProto): Generator<TensorProto | undefined> {
  yield* graph.initializer;
  for (const { values, indices } of graph.sparseInitializer) yield* [values, indices];
  yield* tensorsInNodes(graph.node);
}

/** The model's tensors whose bytes are in other files. */
export function externalTensors(model: ModelProto, graph: GraphProto): TensorProto[] {
  const tensors = [...tensorsInGraph(graph), ...model.functions.flatMap(({ node }) => [...tensorsInNodes(node)])];
  return tensors.flatMap((tensor) => (tensor && placementOf(tensor) ? tensor : []));
}
