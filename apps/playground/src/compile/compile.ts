// Compiles a program for every renderer, and keeps what the Compile view shows as plain data.
import type { Renderer } from "@weft/codegen";
import { cRenderer } from "@weft/codegen/c";
import { glslRenderer } from "@weft/codegen/glsl";
import { mlirRenderer } from "@weft/codegen/mlir";
import { wasmRenderer } from "@weft/codegen/wasm";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { bounds, simplify } from "@weft/symbolic";
import { type InspectedKernel, inspect, type Tensor } from "@weft/tensor";
import { ParseError, print, type Trace, trace, traceSection, traceStage, type UOp } from "@weft/uop";
import { traceToHtml } from "@weft/viz";
import { messageOf } from "../words.js";
import { type Diagram, diagramOf } from "./diagram.js";
import { examples } from "./examples.js";
import { readExpression } from "./expression.js";
import { tabulate } from "./tabulate.js";

/** What one renderer made of a program, with the rewrite viewer's page for it; or why it made nothing. */
export type Rendering = { readonly title: string; readonly language: string } & (
  | { readonly kernels: readonly InspectedKernel[]; readonly rewrites: number; readonly viewer: Blob }
  | { readonly refusal: string }
);

/** A program at each level. */
export interface Compiled {
  readonly diagram: Diagram;
  /** The loops of each kernel, as the scheduler leaves them for the default device. */
  readonly kernels: readonly InspectedKernel[];
  readonly renderings: readonly Rendering[];
  /** For an index expression, what it came to. */
  readonly simplified?: { readonly text: string; readonly bounds: string; readonly rules: readonly string[] };
}

/** What is wrong with an expression, and where. */
export interface Refused {
  readonly mistake: string;
  readonly span: { readonly start: number; readonly end: number };
}

const targets: readonly (readonly [title: string, language: string, renderer: Renderer])[] = [
  ["WebAssembly", "SIMD listing", wasmRenderer()],
  ["WebGPU", "WGSL", wgslRenderer()],
  ["WebGL2", "GLSL ES 3.00", glslRenderer()],
  ["Native", "C", cRenderer()],
  ["MLIR", "gpu dialect", mlirRenderer()],
];

const graphsOf = ({ stages }: Trace["sections"][number], stage: string): readonly UOp[] =>
  stages.find(({ name }) => name === stage)?.graphs ?? [];

/** `build` runs within each trace, so that the viewer shows its rewrites too. */
function compile(name: string, build: () => Tensor, graph?: UOp): Compiled {
  const renderings = targets.map(([title, language, renderer]): Rendering => {
    try {
      const traced = trace(() => inspect(build(), { renderer }));
      const viewer = new Blob([traceToHtml(traced, { title: `${name} for ${title}` })], { type: "text/html" });
      const rewrites = traced.rules.reduce((sum, { fired }) => sum + fired, 0);
      return { title, language, kernels: traced.result, rewrites, viewer };
    } catch (error) {
      return { title, language, refusal: messageOf(error) };
    }
  });
  const output = build();
  const [plan, ...lowerings] = trace(() => inspect(output)).sections;
  const kernels = lowerings.map((section) => ({ name: section.name, source: print(graphsOf(section, "kernel")[0]) }));
  return { diagram: diagramOf(graph ?? graphsOf(plan, "tensor graph")[0]), kernels, renderings };
}

/** The title and the text of each example. */
export const listExamples = (): { title: string; code: string }[] =>
  examples.map(({ title, code }) => ({ title, code }));

/** Compiles one of the examples. */
export const compileExample = (position: number): Compiled =>
  compile(examples[position].title, examples[position].build);

/** Simplifies an index expression, and compiles a program that writes out all of its values. */
export function compileExpression(source: string): Compiled | Refused {
  try {
    const { node, sizes } = readExpression(source);
    const build = (): Tensor => {
      traceSection("expression");
      return tabulate({ node: traceStage("simplify", simplify(traceStage("as typed", node))), sizes });
    };
    const { result, rules } = trace(() => simplify(node));
    const { min, max } = bounds(result);
    const simplified = {
      text: print(result),
      bounds: min === max ? `always ${min}` : `from ${min} to ${max}`,
      rules: rules
        .filter(({ fired }) => fired > 0)
        .map(({ name }) => name)
        .sort(),
    };
    return { ...compile(source, build, node), simplified };
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    return { mistake: error.fault, span: { start: error.start, end: error.end } };
  }
}
