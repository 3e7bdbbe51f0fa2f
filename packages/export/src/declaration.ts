// The types of an exported program's inputs and outputs, as TypeScript.
import { arrayTypeOf, type DTypeName, dtypes } from "@weft/dtype";
import type { StoredValue } from "@weft/run/internal";
import { openProgram } from "./extract.js";

function arrayNameOf(name: DTypeName): string {
  const dtype = dtypes[name];
  return dtype.kind === "float" && dtype.bits === 16 ? "Float32Array" : arrayTypeOf(dtype).name;
}

/** A field for a value. Names may be a model's own text, which must stay inside its string or its comment. */
function fieldFor({ name, dtype, shape }: StoredValue, wrapper: "Input" | "Result"): string {
  const sizes = shape.map((size) => (typeof size === "number" ? size : size.text)).join(", ");
  const comment = `${dtype} [${sizes}]`.replaceAll("*/", "* /").replace(/\s/g, " ");
  const clamped = dtype === "uint8" && wrapper === "Input" ? " | Uint8ClampedArray" : "";
  const type = dtype === "number" ? dtype : `${wrapper}<${arrayNameOf(dtype)}${clamped}>`;
  return `  /** ${comment} */\n  readonly ${JSON.stringify(name)}: ${type};\n`;
}

/** A TypeScript declaration file with a program's `Inputs` and `Outputs`, for `loadProgram<Inputs, Outputs>`. */
export function declarationOf(program: Uint8Array): string {
  const { inputs, outputs } = openProgram("declarationOf", program).manifest;
  return [
    'import type { Input, Result } from "@weft/run";\n',
    `export interface Inputs {\n${inputs.map((input) => fieldFor(input, "Input")).join("")}}\n`,
    `export interface Outputs {\n${outputs.map((output) => fieldFor(output, "Result")).join("")}}\n`,
  ].join("\n");
}
