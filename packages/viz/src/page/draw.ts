// Lays a scene out with dagre, and draws it as SVG. Values flow downward, from sources to consumers.
import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel, type Point } from "@dagrejs/dagre";
import { svg } from "./dom.js";
import type { Nodes } from "./graph.js";
import { hasBox, type Mark, type Subject } from "./scene.js";

/** A drawn scene. */
export interface Drawing {
  readonly element: SVGGElement;
  readonly width: number;
  readonly height: number;
  readonly centres: ReadonlyMap<number, Point>;
}

interface Label {
  readonly title: string;
  /** Each line below the title, with its class. */
  readonly lines: readonly (readonly [className: string, text: string])[];
}

const [CHARACTER_WIDTH, LINE_HEIGHT, PADDING, MAX_CHARACTERS] = [7.25, 16, 8, 36];

const clip = (text: string): string => (text.length > MAX_CHARACTERS ? `${text.slice(0, MAX_CHARACTERS - 1)}…` : text);

function labelOf(nodes: Nodes, subject: Subject, node: number, shown: ReadonlySet<number>): Label {
  const { op, detail, declares = 0 } = nodes.kindOf(node);
  const sources = nodes.sourcesOf(node);
  const operands = sources.map((source, i) => {
    const { short, op: sourceOp } = nodes.kindOf(source);
    if (short === undefined) return shown.has(source) ? "•" : "…";
    return i < declares && sourceOp === "RANGE" ? `${short}<${nodes.kindOf(nodes.sourcesOf(source)[0]).short}` : short;
  });
  const hidden = new Set(sources.filter((source) => hasBox(nodes, subject, source) && !shown.has(source))).size;
  const lines: [string, string][] = [
    ["operands", operands.every((operand) => operand === "•") ? "" : operands.join(", ")],
    ["detail", detail.replace(/^ranges: \d+(, )?/, "")],
    ["note", nodes.noteOf(node)],
    ["more", hidden > 0 ? `+ ${hidden} not shown` : ""],
  ];
  return { title: op, lines: lines.filter(([, text]) => text !== "") };
}

function drawBox(
  nodes: Nodes,
  node: number,
  { title, lines }: Label,
  place: NodeLabel,
  className: string,
): SVGGElement {
  const { x = 0, y = 0, width, height } = place;
  const { type } = nodes.kindOf(node);
  const row = (i: number) => ({ x: PADDING, y: PADDING / 2 + LINE_HEIGHT * (i + 0.75) });
  return svg(
    "g",
    { class: className, "data-node": node, transform: `translate(${x - width / 2} ${y - height / 2})` },
    svg("title", {}, [`${title} ${type}`, ...lines.map(([, text]) => text)].join("\n")),
    svg("rect", { width, height, rx: 5 }),
    svg("text", row(0), svg("tspan", { class: "op" }, title), svg("tspan", { class: "type" }, ` ${clip(type)}`)),
    ...lines.map(([name, text], i) => svg("text", { ...row(i + 1), class: name }, clip(text))),
  );
}

/** A smooth line through the points, with an arrowhead at the last. */
function drawEdge(points: readonly Point[], mark: Mark): SVGPathElement {
  const bends = points.slice(1, -1).map(({ x, y }, i) => {
    const next = points[i + 2];
    return `Q${x} ${y} ${(x + next.x) / 2} ${(y + next.y) / 2}`;
  });
  const [from, to] = points.slice(-2);
  const angle = Math.atan2(to.y - from.y, to.x - from.x);
  const barb = (turn: number): string =>
    `M${to.x} ${to.y}l${-6 * Math.cos(angle + turn)} ${-6 * Math.sin(angle + turn)}`;
  const d = `M${points[0].x} ${points[0].y}${bends.join("")}L${to.x} ${to.y}${barb(0.45)}${barb(-0.45)}`;
  return svg("path", { class: `edge ${mark}`, d });
}

/** Draws the nodes in `shown`, and the edges between them. */
export function draw(nodes: Nodes, subject: Subject, shown: ReadonlySet<number>): Drawing {
  const { change, markOf } = subject;
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel & { mark: Mark }>();
  // The default ranker gives slightly shorter edges, but takes seconds on a few hundred nodes.
  const ranker = shown.size > 100 ? "tight-tree" : "network-simplex";
  graph.setGraph({ nodesep: 18, edgesep: 8, ranksep: 26, marginx: 20, marginy: 20, ranker });
  const labels = new Map([...shown].map((node) => [node, labelOf(nodes, subject, node, shown)]));
  for (const [node, { title, lines }] of labels) {
    const lengths = [`${title} ${clip(nodes.kindOf(node).type)}`.trim(), ...lines.map(([, text]) => clip(text))].map(
      ({ length }) => length,
    );
    const width = Math.max(...lengths) * CHARACTER_WIDTH + 2 * PADDING;
    graph.setNode(String(node), { width, height: lengths.length * LINE_HEIGHT + PADDING });
  }
  const connect = (source: number, node: number, mark: Mark): void => {
    if (shown.has(source) && source !== node) graph.setEdge(String(source), String(node), { mark });
  };
  for (const node of shown) {
    for (const source of nodes.sourcesOf(node)) {
      const isRewired = source === change?.before && markOf(node) === "kept";
      // A constant or a range has a box only as one end of the change, and its other uses are no part of that.
      if (isRewired || nodes.kindOf(source).short === undefined || markOf(node) !== "kept") {
        connect(source, node, isRewired ? "removed" : markOf(node));
      }
      if (isRewired) connect(change.after, node, "added");
    }
  }
  layout(graph);

  const element = svg("g", {});
  for (const edge of graph.edges()) {
    const { points = [], mark } = graph.edge(edge);
    element.append(drawEdge(points, change ? mark : "kept"));
  }
  const centres = new Map<number, Point>();
  for (const [node, label] of labels) {
    const place = graph.node(String(node));
    const role = node === change?.before ? " before" : node === change?.after ? " after" : "";
    element.append(drawBox(nodes, node, label, place, `node ${markOf(node)}${role}`));
    centres.set(node, { x: place.x ?? 0, y: place.y ?? 0 });
  }
  const { width = 0, height = 0 } = graph.graph();
  return { element, width, height, centres };
}
