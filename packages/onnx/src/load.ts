// From a file's bytes to a model.
import type { Device } from "@weft/codegen";
import { deviceArgument, readOptions, show } from "@weft/tensor/extend";
import { describeUnsupported, OnnxError } from "./errors.js";
import { assertGenuine, type Bytes, decodeModel, externalLocations, viewOf } from "./file/decode.js";
import { Reader } from "./file/reader.js";
import { OnnxModel } from "./model.js";
import type { Operator } from "./run/call.js";

/** The options of `loadOnnx`. */
export interface LoadOnnxOptions {
  /** Where the model runs: the default device unless given. */
  readonly device?: Device;
  /**
   * Gives the whole of a file that holds weights, once for each that the model names. The name is the model's own text,
   * so check it before using it as a path or an address.
   */
  readonly externalData?: (location: string) => Bytes | Promise<Bytes>;
  /** Operators to add or replace, by name. One outside ONNX's own domain is named like `com.example.Swish`. */
  readonly operators?: Readonly<Record<string, Operator>>;
}

async function fetchFiles(
  locations: readonly string[],
  fetch: LoadOnnxOptions["externalData"],
): Promise<Map<string, Uint8Array>> {
  const files = new Map<string, Uint8Array>();
  for (const location of locations) {
    if (typeof fetch !== "function") {
      const names = locations.slice(0, 5).map((each) => JSON.stringify(each));
      throw new OnnxError(
        `loadOnnx: the model's weights are in external data (${names.join(", ")}); ` +
          "pass { externalData }, a function from such a name to that file's bytes",
      );
    }
    const what = `the external data ${JSON.stringify(location)}`;
    const bytes = viewOf(await fetch(location), what);
    assertGenuine(bytes, what);
    files.set(location, bytes);
  }
  return files;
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
  const locations = externalLocations(model, main);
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
  if (locations.length > 0) reader = new Reader(model, main, custom, await fetchFiles(locations, externalData));
  const metadata = Object.fromEntries(model.metadataProps.map(({ key, value }) => [key, value]));
  return new OnnxModel(reader, home, metadata);
}
