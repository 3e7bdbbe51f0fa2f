// From a file's bytes to a model.
import type { Device } from "@weft/codegen";
import { deviceArgument, readOptions, show } from "@weft/tensor/extend";
import { describeUnsupported, OnnxError } from "./errors.js";
import { type Bytes, decodeModel, externalTensors } from "./file/decode.js";
import { type ExternalData, readExternal } from "./file/external.js";
import { Reader } from "./file/reader.js";
import { OnnxModel } from "./model.js";
import { packWeights } from "./packing/pack.js";
import type { Operator } from "./run/call.js";

/** The options of `loadOnnx`. */
export interface LoadOnnxOptions {
  /** Where the model runs: the default device unless given. */
  readonly device?: Device;
  /**
   * Gives a file that holds weights, as bytes, a Blob or a Response, once for each that the model names. The name is
   * the model's own text, so check it before using it as a path or an address.
   */
  readonly externalData?: ExternalData;
  /** Operators to add or replace, by name. One outside ONNX's own domain is named like `com.example.Swish`. */
  readonly operators?: Readonly<Record<string, Operator>>;
}

/** Loads an ONNX model. It rejects with an `OnnxError` that lists everything unsupported, or says what is malformed. */
export async function loadOnnx(bytes: Bytes, options?: LoadOnnxOptions): Promise<OnnxModel> {
  const {
    device,
    externalData,
    operators = {},
  } = readOptions("loadOnnx", options, ["device", "externalData", "operators"]);
  const home = deviceArgument("loadOnnx", device);
  const custom = new Map(Object.entries(operators));
  for (const [name, operator] of custom) {
    if (typeof operator !== "function")
      throw new TypeError(`loadOnnx: the operator ${name} must be a function, but is ${show(operator)}`);
  }
  const [model, main] = decodeModel(bytes);
  const external = externalTensors(model, main);
  // What is unsupported is known before any weight is fetched.
  let reader = new Reader(model, main, custom);
  const { unsupported } = reader;
  if (unsupported.length > 0) {
    const lines = unsupported.map((entry) => `\n  ${describeUnsupported(entry)}`).join("");
    const hint = unsupported.some(({ what }) => what.startsWith("operator"))
      ? "\nAn operator can be added with { operators }."
      : "";
    throw new OnnxError(`loadOnnx: the model needs what weft lacks:${lines}${hint}`, unsupported);
  }
  if (external.length > 0) reader = new Reader(model, main, custom, await readExternal(external, externalData));
  await packWeights(reader.graph, home);
  const metadata = Object.fromEntries(model.metadataProps.map(({ key, value }) => [key, value]));
  return new OnnxModel(reader, home, metadata);
}
