// The page: its panes, and what each shows at a place.
import type { PageData } from "../data.js";
import { Canvas } from "./canvas.js";
import { button, counted, formatCount, html } from "./dom.js";
import { Nodes } from "./graph.js";
import { rewriteRows, ruleTable, stageRows } from "./lists.js";
import { firingFrom, fragmentOf, type Place, placeOfFragment, resultOfStage, stepFrom } from "./place.js";
import { rewriteSubject, stageSubject } from "./scene.js";

const TABS = ["Graph", "Text", "Rules"] as const;

class Viewer {
  private readonly nodes: Nodes;
  private readonly canvas: Canvas;
  private readonly stageList = html("nav", "stages");
  private readonly rewriteList = html("nav", "rewrites");
  private readonly heading = html("div", "heading");
  private readonly content = html("div", "content");
  private readonly tabs = TABS.map((tab) => button("tab", () => this.show(this.place, tab), tab));
  private place: Place;
  private tab: (typeof TABS)[number] = "Graph";
  private isDrawPending = false;

  constructor(private readonly data: PageData) {
    this.nodes = new Nodes(data);
    this.canvas = new Canvas(this.nodes);
    this.place = placeOfFragment(data, location.hash);
    const dropped = data.dropped > 0 ? `; ${formatCount(data.dropped)} more were not kept` : "";
    const summary = `${counted(data.stages.length, "stage")}, ${counted(data.rewrites.length, "rewrite")}${dropped}`;
    const header = html(
      "header",
      "",
      html("h1", "", data.title),
      html("span", "faint summary", summary),
      html("span", "faint keys", "← → step   ↑ ↓ stage   n p same rule"),
      button("back", () => this.go(stepFrom(data, this.place, -1)), "Back"),
      button("next", () => this.go(stepFrom(data, this.place, 1)), "Next"),
      html("span", "tabs", ...this.tabs),
    );
    document.body.append(header, this.stageList, this.rewriteList, html("main", "", this.heading, this.content));
    addEventListener("keydown", (event) => this.onKey(event));
    addEventListener("hashchange", () => this.go(placeOfFragment(data, location.hash)));
    this.go(this.place);
  }

  private readonly go = (place: Place): void => this.show(place, this.tab === "Rules" ? "Graph" : this.tab);

  private onKey(event: KeyboardEvent): void {
    if (event.altKey || event.ctrlKey || event.metaKey || event.target instanceof HTMLSelectElement) return;
    const { data, place } = this;
    const by = ["ArrowRight", "ArrowDown", "n"].includes(event.key) ? 1 : -1;
    if (event.key === "ArrowLeft" || event.key === "ArrowRight") this.go(stepFrom(data, place, by));
    else if (event.key === "ArrowUp" || event.key === "ArrowDown") this.go(resultOfStage(data, place.stage + by));
    else if ((event.key === "n" || event.key === "p") && this.isAtRewrite) {
      this.go(firingFrom(data, place, data.rewrites[place.step][0], by));
    } else return;
    event.preventDefault();
  }

  private get isAtRewrite(): boolean {
    return this.place.step < this.data.stages[this.place.stage].end;
  }

  private show(place: Place, tab: Viewer["tab"]): void {
    this.place = place;
    this.tab = tab;
    for (const [i, element] of this.tabs.entries()) element.ariaPressed = String(TABS[i] === tab);
    // A key that is held down moves faster than layout, so only the latest place of a frame is drawn.
    if (this.isDrawPending) return;
    this.isDrawPending = true;
    document.body.ariaBusy = "true";
    requestAnimationFrame(() => {
      this.isDrawPending = false;
      this.render();
      document.body.ariaBusy = "false";
    });
  }

  private render(): void {
    const { data, place, go } = this;
    this.stageList.replaceChildren(...stageRows(data, place, go));
    this.rewriteList.replaceChildren(...rewriteRows(data, place, go));
    this.heading.replaceChildren(...(this.isAtRewrite ? this.rewriteHeading() : this.stageHeading()));
    this.heading.hidden = this.tab === "Rules";
    if (this.tab === "Rules") this.content.replaceChildren(ruleTable(data, place, go));
    else if (this.tab === "Text" || (!this.isAtRewrite && data.stages[place.stage].roots.length === 0))
      this.renderText();
    else this.renderGraph();
    for (const row of document.querySelectorAll("[aria-current]:not(.result)"))
      row.scrollIntoView({ block: "nearest" });
    if (!this.isAtRewrite) this.rewriteList.scrollTop = 0;
    history.replaceState(null, "", fragmentOf(place));
  }

  private renderText(): void {
    const { stages, texts } = this.data;
    const note = this.isAtRewrite ? [html("p", "faint", "The result of the whole stage:")] : [];
    this.content.replaceChildren(html("div", "text", ...note, html("pre", "", texts[stages[this.place.stage].text])));
  }

  private renderGraph(): void {
    const { nodes, canvas, place } = this;
    this.content.replaceChildren(canvas.element);
    if (this.isAtRewrite) {
      const subject = rewriteSubject(nodes, nodes.snapshot(place.step));
      canvas.show(subject, [
        ["removed", "removed"],
        ["added", "added"],
      ]);
      return;
    }
    const [{ section, roots }, previous] = [this.data.stages[place.stage], this.data.stages[place.stage - 1]];
    const earlier = previous?.section === section ? previous.roots : [];
    canvas.show(stageSubject(nodes, roots, earlier), earlier.length > 0 ? [["added", "changed in this stage"]] : []);
  }

  private stageHeading(): HTMLElement[] {
    const { section, name, detail } = this.data.stages[this.place.stage];
    return [
      html("h2", "", name, html("span", "faint", this.data.sections[section]), html("span", "faint code", detail)),
    ];
  }

  private rewriteHeading(): HTMLElement[] {
    const { rewrites, rules, texts } = this.data;
    const [rule, , , , , before, after] = rewrites[this.place.step];
    return [
      html("h2", "", rules[rule].name, html("span", "faint code site", rules[rule].definedAt)),
      html("div", "change removed code", texts[before]),
      html("div", "change added code", texts[after]),
    ];
  }
}

/** Shows the trace that the page holds. */
export function start(): void {
  const data: PageData = JSON.parse(document.getElementById("trace")?.textContent ?? "");
  document.title = data.title;
  if (data.stages.length > 0) new Viewer(data);
  else {
    const hint =
      "Nothing was compiled or rewritten in this trace. A tensor is compiled when it is read, and a plan that has run " +
      "before is not compiled again: trace its first run, or inspect(tensor), or run the program with weft-viz.";
    document.body.append(html("p", "empty", hint));
  }
}
