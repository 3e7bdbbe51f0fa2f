// Draws a diagram as SVG.
import type { Box, Diagram } from "./diagram.js";

const LINE_HEIGHT = 15;

function shape(tag: string, attributes: Record<string, string | number>, ...children: (Node | string)[]): SVGElement {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const name in attributes) made.setAttribute(name, `${attributes[name]}`);
  made.append(...children);
  return made;
}

function drawBox({ kind, title, shape: sizes, isStacked, x, y, width, height }: Box): SVGElement {
  const outline = shape("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 6 });
  const label = isStacked
    ? shape("text", { x, y: y - LINE_HEIGHT / 2 }, title, shape("tspan", { x, dy: LINE_HEIGHT }, sizes))
    : shape("text", { x, y }, title, shape("tspan", {}, sizes && ` ${sizes}`));
  return shape("g", { class: kind }, outline, label);
}

/** The picture of a diagram. */
export function draw({ width, height, boxes, edges }: Diagram): SVGElement {
  const lines = edges.map((points) => shape("polyline", { points: points.map(({ x, y }) => `${x},${y}`).join(" ") }));
  const label = `A graph of ${boxes.map(({ title }) => title).join("; ")}`;
  const attributes = { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label };
  const picture = shape("svg", attributes, ...lines, ...boxes.map(drawBox));
  // It shrinks to fit a narrow page only so far, and then scrolls.
  picture.style.minWidth = `${0.7 * width}px`;
  return picture;
}
