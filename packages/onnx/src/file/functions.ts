// A model's own functions: how a node names one, and how far calls may multiply the model.
import type { FunctionProto, GraphProto, NodeProto } from "onnx-buf";
import { OnnxError } from "../errors.js";
import { MAX_NESTING } from "./decode.js";

/** The most nodes in a model, counting a function's once for each call. */
const MAX_NODES = 500_000;

/** What comes before the name of an operator in a domain. */
export const prefixOf = (domain: string): string => (domain === "" || domain === "ai.onnx" ? "" : `${domain}.`);

/** What tells one function from another. */
export const functionKey = (domain: string, name: string, overload: string): string =>
  `${prefixOf(domain)}${name}:${overload}`;

/** Throws if the nodes, with each call expanded, would be too many. It takes no longer than reading each function once. */
export function assertBounded(main: GraphProto, functions: ReadonlyMap<string, FunctionProto>): void {
  const sizes = new Map<FunctionProto, number>();
  function sizeOf(nodes: readonly NodeProto[], depth: number): number {
    if (depth > MAX_NESTING) throw new OnnxError(`loadOnnx: the model's graphs nest past the limit of ${MAX_NESTING}`);
    let size = nodes.length;
    for (const { domain, opType, overload, attribute } of nodes) {
      for (const { g } of attribute) if (g) size += sizeOf(g.node, depth + 1);
      const callee = functions.get(functionKey(domain, opType, overload));
      if (!callee) continue;
      // A function that calls itself counts as empty here, and is refused when it is read.
      if (!sizes.has(callee)) sizes.set(callee, 0).set(callee, sizeOf(callee.node, depth + 1));
      size += sizes.get(callee) ?? 0;
    }
    return size;
  }
  if (sizeOf(main.node, 0) > MAX_NODES)
    throw new OnnxError(`loadOnnx: the model is past the limit of ${MAX_NODES} nodes`);
}
