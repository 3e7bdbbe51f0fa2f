// Two printers that show every node as it is, where `print` shows what the graph computes.
import { formatArg, formatNode } from "./infix.js";
import type { Combiner } from "./ops.js";
import { assertNode, internGraph, UOp } from "./uop.js";

/** Past this depth a subtree is shown apart, or a long chain would be nearly all indentation. */
const MAX_DEPTH = 24;

/** A node's type, with its shape if it has one. */
export const formatType = ({ dtype, shape }: UOp): string => `${dtype}${shape.length > 0 ? formatArg(shape) : ""}`;

/** A node's argument and tag, or "" if it has neither. */
export function formatDetail(node: UOp): string {
  if (node.op === "CONST") return formatNode(node, []).text;
  const arg = node.arg === undefined ? "" : formatArg(node.arg).replace(/^\{|\}$/g, "");
  return node.tag === undefined ? arg : `${arg} #${node.tag}`.trimStart();
}

const words = (...parts: string[]): string => parts.filter((part) => part !== "").join(" ");

/** A graph as a tree, root first. A shared node is labelled where it first appears, and is only that label after. */
export function printTree(node: UOp): string {
  assertNode(node, "printTree");
  const root = internGraph(node);
  const uses = new Map<UOp, number>();
  for (const { src } of root.toposort()) for (const source of src) uses.set(source, (uses.get(source) ?? 0) + 1);

  const lines: string[] = [];
  const labels = new Map<UOp, string>();
  const tops = [root];
  for (const top of tops) {
    const pending = [{ each: top, lead: "", indent: "", depth: 0 }];
    for (let item = pending.pop(); item; item = pending.pop()) {
      const { each, lead, indent, depth } = item;
      const isNew = !labels.has(each);
      const isApart = depth === MAX_DEPTH && each.src.length > 0;
      if (isNew && (isApart || (uses.get(each) ?? 0) > 1)) labels.set(each, `$${labels.size}`);
      if (isNew && isApart) tops.push(each);
      const label = labels.get(each);
      if (depth > 0 && (isApart || !isNew)) {
        lines.push(lead + label);
        continue;
      }
      lines.push(lead + words(label ? `${label} =` : "", each.op, formatType(each), formatDetail(each)));
      for (let i = each.src.length - 1; i >= 0; i--) {
        const [branch, below] = i === each.src.length - 1 ? ["└─ ", "   "] : ["├─ ", "│  "];
        pending.push({ each: each.src[i], lead: indent + branch, indent: indent + below, depth: depth + 1 });
      }
    }
  }
  return lines.join("\n");
}

/** A graph as a numbered line for each node, sources first. Equal graphs give the same text. */
export function printListing(node: UOp): string {
  assertNode(node, "printListing");
  const names = new Map<UOp, string>();
  return internGraph(node)
    .toposort()
    .map((each, position) => {
      names.set(each, `$${position}`);
      const sources = each.src.map((source) => names.get(source)).join(", ");
      return words(`$${position}: ${formatType(each)} =`, each.op, sources && `(${sources})`, formatDetail(each));
    })
    .join("\n");
}

const combinerKeys = /* @__PURE__ */ new WeakMap<Combiner, string>();

/** A text that two combiners share just if they are equal. */
export function keyOfCombiner(combiner: Combiner): string {
  const { name, start, combine } = combiner;
  const key = combinerKeys.get(combiner) ?? `${name} ${printListing(UOp.sink([...start, ...combine]))}`;
  combinerKeys.set(combiner, key);
  return key;
}
