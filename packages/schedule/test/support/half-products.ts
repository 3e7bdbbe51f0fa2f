// Contractions of float16 that should run on subgroup matrices, and a check of any device against the oracle.
import { dtypes } from "@weft/dtype";
import { evaluate, UOp } from "@weft/uop";
import { expect } from "vitest";
import { graphOf, input, matmul } from "./graph.js";
import { compile } from "./run.js";

const { float16, float32 } = dtypes;
const half = (name, shape) => input(name, shape, float16).cast(float32);
const turned = (name, [rows, columns]) => half(name, [columns, rows]).permute([1, 0]);

/** A matmul as the tensor library writes it: widened, summed, and narrowed again. */
export const halfMatmul = (m, k, n, left = half, right = half) =>
  matmul(left("a", [m, k]), right("b", [k, n])).cast(float16);

function withEpilogue() {
  const bias = input("bias", [40]).reshape([1, 40]).expand([19, 40]);
  return matmul(half("a", [19, 24]), half("b", [24, 40]))
    .add(bias)
    .maximum(0);
}

function batched() {
  const all = [3, 9, 17, 12];
  const [a, b] = [half("a", [3, 9, 1, 12]), half("b", [3, 1, 17, 12])];
  return a.expand(all).mul(b.expand(all)).reduce("sum", [3]);
}

function convolution() {
  const all = [2, 9, 8, 10, 3];
  const windows = half("a", [2, 1, 8, 12]).window([{ axis: 3, size: 3, stride: 1, dilation: 1 }]);
  return windows
    .expand(all)
    .mul(half("b", [1, 9, 8, 1, 3]).expand(all))
    .reduce("sum", [2, 4]);
}

/** Each is a name, an output, and the values of its variables. */
export const halfProducts = [
  ["one matrix", halfMatmul(8, 8, 8), {}],
  ["whole tiles", halfMatmul(32, 64, 32), {}],
  ["tails on every side", halfMatmul(67, 35, 37), {}],
  ["a transposed left factor", halfMatmul(20, 40, 12, turned), {}],
  ["a transposed right factor", halfMatmul(12, 40, 20, half, turned), {}],
  ["a bias and a relu", withEpilogue(), {}],
  ["a batch", batched(), {}],
  ["a convolution", convolution(), {}],
  ["a sum that is split across kernels", halfMatmul(8, 4100, 8), {}],
  ["variable sizes", halfMatmul(UOp.variable("m", 1, 40), UOp.variable("k", 1, 80), 9), { m: 5, k: 37 }],
] as const;

/** Checks an output on a device, and gives the source of each kernel. Small whole numbers sum exactly in any order. */
export async function checkProduct(device, output, variables = {}, special = {}) {
  const graph = graphOf(output);
  const bindings = { ...variables };
  for (const [seed, { arg, shape }] of graph.inputs.entries()) {
    const length = shape.reduce(
      (count, size) => count * (typeof size === "number" ? size : variables[size.arg.name]),
      1,
    );
    const values = Array.from({ length }, (_, i) => ((Math.imul(i + 1, 2654435761 + 2 * seed) >>> 16) % 7) - 3);
    bindings[arg.name] = Object.assign(values, special[arg.name]);
  }
  const sources = [];
  const render = (program) => {
    const code = device.renderer.render(program);
    sources.push(code.source);
    return code;
  };
  const [result] = await compile(graph, { ...device, renderer: { ...device.renderer, render } })(bindings);
  expect(result).toEqual([...evaluate(output, bindings)]);
  return sources;
}
