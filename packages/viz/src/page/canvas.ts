// The graph pane: a drawing that pans and zooms, and the controls for how much of the graph is in it.
import { button, formatCount, html, svg } from "./dom.js";
import { type Drawing, draw } from "./draw.js";
import type { Nodes } from "./graph.js";
import { hasBox, type Subject, selectNodes } from "./scene.js";

const LIMITS = [15, 40, 100, 250];

/** A drawing that fits only below the first scale is hard to read, so it starts at the second, round its focus. */
const [LEAST_FIRST_SCALE, READING_SCALE] = [0.68, 0.9];

/** Shows one subject at a time. */
export class Canvas {
  readonly element: HTMLElement;
  private readonly surface = svg("svg", { role: "img", "aria-label": "The graph" });
  private readonly legend = html("span", "legend");
  private readonly status = html("span", "status");
  private readonly limit = html("select", "", ...LIMITS.map((limit) => new Option(`up to ${limit} nodes`, `${limit}`)));
  private readonly roots = html("select", "roots");
  private subject: Subject | undefined;
  private centre: number | undefined;
  private drawing: Drawing | undefined;
  private view = { x: 0, y: 0, scale: 1 };

  constructor(private readonly nodes: Nodes) {
    this.limit.value = "40";
    this.limit.ariaLabel = "How many nodes to draw";
    this.limit.addEventListener("change", () => {
      this.limit.blur();
      this.redraw();
    });
    this.roots.ariaLabel = "Which root to go to";
    this.roots.addEventListener("change", () => {
      this.roots.blur();
      this.centre = Number(this.roots.value);
      this.redraw();
    });
    const fit = button("fit", () => this.frame(0), "Fit");
    this.element = html(
      "div",
      "canvas",
      this.surface,
      html("footer", "", this.legend, this.status, this.roots, this.limit, fit),
    );
    this.listen();
  }

  show(subject: Subject, legend: readonly (readonly [mark: string, text: string])[]): void {
    this.subject = subject;
    this.centre = undefined;
    // No edge leads from one root to the next, so a reader cannot click across.
    const roots = [...subject.parents].filter(([, parent]) => parent === undefined && !subject.change);
    const options = roots.map(([root], i) => {
      const { op, type } = this.nodes.kindOf(root);
      return new Option(`root ${i + 1}: ${op} ${type}`, `${root}`);
    });
    this.roots.replaceChildren(...options);
    this.roots.hidden = options.length < 2;
    this.legend.replaceChildren(...legend.map(([mark, text]) => html("span", `key ${mark}`, text)));
    this.redraw();
  }

  private redraw(): void {
    const { nodes, subject } = this;
    if (!subject) return;
    const shown = selectNodes(nodes, subject, Number(this.limit.value), this.centre);
    const total = [...subject.parents.keys()].filter((node) => hasBox(nodes, subject, node)).length;
    this.status.textContent =
      shown.size < total ? `${shown.size} of ${formatCount(total)} nodes; click one to move there` : "";
    this.drawing = draw(nodes, subject, shown);
    this.surface.replaceChildren(this.drawing.element);
    this.surface.querySelector(`[data-node="${this.centre}"]`)?.classList.add("picked");
    this.frame(LEAST_FIRST_SCALE);
  }

  /** Fits the drawing in the pane, or, where that would be smaller than `least`, brings its focus to the middle. */
  private frame(least: number): void {
    if (!this.drawing || !this.subject) return;
    const { width, height, centres } = this.drawing;
    const pane = this.surface.getBoundingClientRect();
    const fitting = Math.min(1.15, pane.width / width, pane.height / height);
    const scale = fitting >= least ? fitting : READING_SCALE;
    const focus = this.centre === undefined ? this.subject.focus : [this.centre];
    const points = focus.flatMap((node) => centres.get(node) ?? []);
    const offset = (axis: "x" | "y", size: number, room: number): number => {
      const spare = room - size * scale;
      if (spare >= 0) return spare / 2;
      const places = points.map((point) => point[axis] * scale);
      const [low, high] = [Math.min(...places), Math.max(...places)];
      const middle = high - low < room * 0.9 ? (low + high) / 2 : places[0];
      return Math.max(spare, Math.min(0, room / 2 - middle));
    };
    this.move(offset("x", width, pane.width), offset("y", height, pane.height), scale);
  }

  private move(x: number, y: number, scale: number): void {
    this.view = { x, y, scale };
    this.drawing?.element.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  }

  private listen(): void {
    const { surface } = this;
    let dragged = 0;
    surface.addEventListener("pointerdown", () => {
      dragged = 0;
    });
    surface.addEventListener("pointermove", ({ buttons, movementX, movementY }) => {
      if (buttons !== 1) return;
      dragged += Math.abs(movementX) + Math.abs(movementY);
      this.move(this.view.x + movementX, this.view.y + movementY, this.view.scale);
    });
    surface.addEventListener("click", ({ target }) => {
      const box = target instanceof Element && dragged < 4 ? target.closest("[data-node]") : null;
      if (!box) return;
      this.centre = Number(box.getAttribute("data-node"));
      this.redraw();
    });
    const zoom = (event: WheelEvent): void => {
      event.preventDefault();
      const { left, top } = surface.getBoundingClientRect();
      const [x, y] = [event.clientX - left, event.clientY - top];
      const scale = Math.min(3, Math.max(0.02, this.view.scale * Math.exp(-event.deltaY / 500)));
      const ratio = scale / this.view.scale;
      this.move(x - (x - this.view.x) * ratio, y - (y - this.view.y) * ratio, scale);
    };
    surface.addEventListener("wheel", zoom, { passive: false });
  }
}
