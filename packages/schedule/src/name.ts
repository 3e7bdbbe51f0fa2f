// Names a kernel for what it does, such as `matmul_bias_relu_128x512`.
import type { UOp } from "@weft/uop";
import { isView } from "@weft/uop/internal";
import type { Group } from "./fusion/group.js";
import { isLeaf } from "./fusion/traits.js";

const MAX_WORDS = 4;

function isRelu({ op, src: [condition, then, otherwise] }: UOp): boolean {
  return op === "WHERE" && condition.op === "LT" && condition.src[0] === otherwise && then.value === 0;
}

function wordFor(node: UOp, group: Group): string | undefined {
  const isContraction = group.anchor === "contraction";
  if (node.is("COMBINE")) return node.arg.combiner.name;
  if (node.is("REDUCE")) {
    if (!isContraction) return node.arg.reducer;
    return group.uses.some((use) => use.node.op === "WINDOW") ? "conv" : "matmul";
  }
  if (isContraction && node.op === "ADD" && node.src.some(({ op }) => op === "EXPAND")) return "bias";
  if (isRelu(node)) return "relu";
  const isDetail = isView(node.op) || isLeaf(node) || node.dtype.kind === "bool";
  const isProduct = node.op === "MUL" && group.uses.some((use) => use.isFactor && node.src.includes(use.node));
  return isDetail || isProduct ? undefined : node.op.toLowerCase();
}

/** The name for a group's kernel. */
export function nameOf(group: Group): string {
  const computed = group.uses.filter(({ formula }) => formula).reverse();
  const words = [...new Set(computed.flatMap(({ node }) => wordFor(node, group) ?? []))].slice(0, MAX_WORDS);
  const [{ destination }] = group.writes;
  if (typeof destination !== "number" && !computed.some(({ node }) => node === destination)) {
    words.push(destination.op.toLowerCase());
  }
  const sizes = group.shape.filter((size) => size !== 1).map((size) => (typeof size === "number" ? size : "n"));
  return `${words.join("_") || "copy"}_${sizes.join("x") || 1}`;
}
