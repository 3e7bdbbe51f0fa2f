// From a trace to the page's data.
import { type Program, printProgram } from "@weft/codegen";
import { dtypes } from "@weft/dtype";
import { metadataOf, print, type Trace, toposort, UOp } from "@weft/uop";
import { formatDetail, formatType } from "@weft/uop/internal";
import type { Kind, NodeData, PageData, RewriteData, StageData } from "./data.js";
import { Table } from "./table.js";

function kindOf(node: UOp): Kind {
  // Nearly every node uses a constant or a range, so their edges would cross the whole picture.
  const isShort = node.op === "RANGE" ? node.src[0].op === "CONST" : ["CONST", "VARIABLE", "BUFFER"].includes(node.op);
  return {
    op: node.op,
    type: node.dtype === dtypes.void ? "" : formatType(node),
    detail: formatDetail(node),
    short: isShort ? String(node) : undefined,
    declares: (node.op === "AFTER" ? 2 : node.bound.length) || undefined,
  };
}

/** The end of a path, which finds the file without giving away where the project lies. */
const shortPath = (place = ""): string => place.split(/[\\/]/).slice(-4).join("/");

/** Tensors share their sources, so they are listed together; kernels are listed one after another. */
function listingOf(graphs: readonly UOp[]): string {
  const areTensors = graphs.length > 1 && graphs.some(({ shape }) => shape.length > 0);
  return areTensors ? print(UOp.sink(graphs)) : graphs.map(print).join("\n\n");
}

/** The trace as plain data. */
export function serialize(trace: Trace, title: string): PageData {
  const [kinds, nodes, texts] = [new Table<Kind>(), new Table<NodeData>(), new Table<string>()];
  const positions = new Map<UOp, number>();
  const notes = new Map<number, Set<string>>();
  function add(root: UOp): number {
    const isNew = (node: UOp): boolean => !positions.has(node);
    for (const node of toposort(root, { enter: isNew, filter: isNew })) {
      const position = nodes.add([kinds.add(kindOf(node)), ...node.src.map((source) => positions.get(source) ?? 0)]);
      positions.set(node, position);
      for (const [key, values] of Object.entries(metadataOf(node))) {
        for (const value of values)
          notes.set(position, (notes.get(position) ?? new Set<string>()).add(`${key}: ${value}`));
      }
    }
    return positions.get(root) ?? 0;
  }

  const rules = new Map(trace.rules.map((rule, position) => [rule, position]));
  const rewrites: RewriteData[] = [];
  const stages = trace.sections.flatMap((each, section) =>
    each.stages.map((stage): StageData => {
      const first = rewrites.length;
      for (const { rule, before, after, root, pass } of stage.rewrites) {
        const [beforeText, afterText] = [texts.add(String(before)), texts.add(String(after))];
        rewrites.push([rules.get(rule) ?? 0, add(before), add(after), add(root), pass, beforeText, afterText]);
      }
      const { name, detail = "", graphs, program } = stage;
      // A cast, since `uop` lies beneath the package that defines programs.
      const text = stage.text ?? (program ? printProgram(program as Program) : listingOf(graphs));
      return { section, name, detail, first, end: rewrites.length, roots: graphs.map(add), text: texts.add(text) };
    }),
  );
  return {
    title,
    sections: trace.sections.map(({ name }) => name),
    stages,
    rewrites,
    rules: trace.rules.map((rule) => ({ ...rule, definedAt: shortPath(rule.definedAt) })),
    kinds: kinds.items,
    nodes: nodes.items,
    notes: Object.fromEntries([...notes].map(([position, lines]) => [position, [...lines].join(", ")])),
    texts: texts.items,
    dropped: trace.dropped,
  };
}
