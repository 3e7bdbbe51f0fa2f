// Lays a graph out for a reader: constants are written where they are used, and a run of views is one box.
import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel, type Point } from "@dagrejs/dagre";
import { consumerMap, type Op, type UOp } from "@weft/uop";

/** A node, or a run of them, with the place of its centre. */
export interface Box extends Point {
  readonly kind: "input" | "view" | "arithmetic" | "reduction";
  readonly title: string;
  readonly shape: string;
  /** Whether the shape is under the title, and not beside it. */
  readonly isStacked: boolean;
  readonly width: number;
  readonly height: number;
}

/** Plain data from which the page draws a graph. */
export interface Diagram {
  readonly width: number;
  readonly height: number;
  readonly boxes: readonly Box[];
  readonly edges: readonly (readonly Point[])[];
}

const VIEWS: readonly Op[] = ["RESHAPE", "PERMUTE", "EXPAND", "PAD", "SHRINK", "FLIP", "WINDOW"];
const [CHARACTER_WIDTH, PADDING, HEIGHT, STACKED_HEIGHT] = [7.3, 10, 26, 40];
// Two views with lines of this length still fit a phone.
const MAX_LINE = 20;

const isView = ({ op }: UOp): boolean => VIEWS.includes(op);
const beneathViews = (node: UOp): UOp => (isView(node) && node.op !== "PAD" ? beneathViews(node.src[0]) : node);
const isConstant = (node: UOp): boolean => beneathViews(node).op === "CONST";

function kindOf(node: UOp): Box["kind"] {
  if (node.src.length === 0) return "input";
  return isView(node) ? "view" : node.op === "REDUCE" ? "reduction" : "arithmetic";
}

function titleOf(node: UOp): string {
  if (node.src.length === 0) return String(node);
  const name = node.is("REDUCE") ? node.arg.reducer : node.op.toLowerCase();
  if (!node.src.some(isConstant)) return name;
  return `${name}(${node.src.map((source) => (isConstant(source) ? beneathViews(source) : "•")).join(", ")})`;
}

/** The diagram of a graph, in which values flow downward. */
export function diagramOf(root: UOp): Diagram {
  const consumers = consumerMap(root);
  const joinsNext = (node: UOp): boolean => {
    const users = consumers.get(node) ?? [];
    return isView(node) && users.length === 1 && isView(users[0]);
  };
  const shown = [...consumers.keys()].filter((node) => node === root || !(isConstant(node) || joinsNext(node)));
  const graph = new Graph<GraphLabel, NodeLabel & Pick<Box, "kind" | "title" | "shape" | "isStacked">, EdgeLabel>();
  graph.setGraph({ nodesep: 16, ranksep: 18, marginx: 2, marginy: 2 });
  for (const [id, node] of shown.entries()) {
    const run = [node];
    while (isView(node) && joinsNext(run[0].src[0]) && !isConstant(node)) run.unshift(run[0].src[0]);
    const title = [...new Set(run.map(titleOf))].join(", ");
    const shape = node.shape.join("×");
    const line = `${title} ${shape}`.trim();
    const isStacked = isView(node) && line.length > MAX_LINE;
    const width = (isStacked ? Math.max(title.length, shape.length) : line.length) * CHARACTER_WIDTH + 2 * PADDING;
    const height = isStacked ? STACKED_HEIGHT : HEIGHT;
    graph.setNode(`${id}`, { kind: kindOf(node), title, shape, isStacked, width, height });
    for (const source of run[0].src) if (shown.includes(source)) graph.setEdge(`${shown.indexOf(source)}`, `${id}`, {});
  }
  layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  const boxes = graph.nodes().map((id) => ({ x: 0, y: 0, ...graph.node(id) }));
  return { width, height, boxes, edges: graph.edges().map((edge) => graph.edge(edge).points ?? []) };
}
