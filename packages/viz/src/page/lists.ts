// The lists that lead to a place: sections and their stages, a stage's rewrites, and the totals by rule.
import type { PageData, RuleData } from "../data.js";
import { button, counted, formatCount, html } from "./dom.js";
import { firingFrom, type Place, resultOfStage } from "./place.js";

/** Moves the reader. */
export type Go = (place: Place) => void;

/** A stage may have tens of thousands of rewrites, so they are listed a page at a time. */
const PAGE_LENGTH = 100;

function row(className: string, isCurrent: boolean, action: () => void, ...cells: HTMLElement[]): HTMLElement {
  const made = button(`row ${className}`, action, ...cells);
  made.title = cells.map(({ textContent }) => textContent).join("\n");
  if (isCurrent) made.ariaCurrent = "true";
  return made;
}

const badge = (count: number): HTMLElement => html("span", "count", count > 0 ? formatCount(count) : "");

/** Every section, with the stages of the current one. */
export function stageRows(data: PageData, place: Place, go: Go): HTMLElement[] {
  const { stages } = data;
  const rows: HTMLElement[] = [];
  for (const [position, { section, name, detail, first, end }] of stages.entries()) {
    const open = (): void => go(resultOfStage(data, position));
    const isOpen = section === stages[place.stage].section;
    if (section !== stages[position - 1]?.section) {
      let last = position;
      while (stages[last + 1]?.section === section) last++;
      // Sections that end in source are kernels, and are set in under the plan that comes before them.
      const className = `section ${stages[last].roots.length > 0 ? "lead" : "kernel"}${isOpen ? " open" : ""}`;
      rows.push(
        row(className, false, open, html("span", "name", data.sections[section]), badge(stages[last].end - first)),
      );
    }
    if (!isOpen) continue;
    const label = html("span", "name", name, html("span", "faint", ` ${detail.replace(/\w+: /g, "")}`));
    rows.push(row("stage", position === place.stage, open, label, badge(end - first)));
  }
  return rows;
}

/** The current stage's rewrites near the current one, and its result. */
export function rewriteRows(data: PageData, { stage, step }: Place, go: Go): HTMLElement[] {
  const { first, end } = data.stages[stage];
  const to = (target: number) => (): void => go({ stage, step: target });
  const from = step === end ? first : step - ((step - first) % PAGE_LENGTH);
  const until = Math.min(end, from + PAGE_LENGTH);
  const link = (text: string, target: number): HTMLElement =>
    row("page", false, to(target), html("span", "name", text));
  const rows = data.rewrites.slice(from, until).map(([rule, , , , , before], i) => {
    const [name, text] = [html("span", "name", data.rules[rule].name), html("span", "faint code", data.texts[before])];
    return row(
      "rewrite",
      from + i === step,
      to(from + i),
      name,
      html("span", "count", formatCount(from + i - first + 1)),
      text,
    );
  });
  return [
    ...(from > first ? [link(`${formatCount(from - first)} earlier`, from - 1)] : []),
    ...(first === end ? [html("p", "faint", "No rule fired in this stage.")] : rows),
    ...(until < end ? [link(`${formatCount(end - until)} later`, until)] : []),
    row("result", step === end, to(end), html("span", "name", "Result")),
  ];
}

/** The totals by rule. A heading sorts by its column, and a rule's name leads to its next firing. */
export function ruleTable(data: PageData, place: Place, go: Go): HTMLElement {
  const body = html("tbody", "");
  const total = data.rules.reduce((sum, { milliseconds }) => sum + milliseconds, 0);
  function fill(order: (a: RuleData, b: RuleData) => number): void {
    const rows = [...data.rules.entries()]
      .sort(([, a], [, b]) => order(a, b))
      .map(([position, rule]) => {
        const name =
          rule.fired > 0 ? button("link", () => go(firingFrom(data, place, position, 1)), rule.name) : rule.name;
        const share = html("meter", "");
        share.value = rule.milliseconds / (data.rules[0].milliseconds || 1);
        const numbers = [formatCount(rule.fired), formatCount(rule.tried), rule.milliseconds.toFixed(2)];
        return html(
          "tr",
          "",
          html("td", "", name),
          ...numbers.map((text) => html("td", "number", text)),
          html("td", "", share),
          html("td", "faint code", rule.definedAt),
        );
      });
    body.replaceChildren(...rows);
  }
  const heading = (text: string, className: string, order: Parameters<typeof fill>[0]): HTMLElement =>
    html(
      "th",
      className,
      button("link", () => fill(order), text),
    );
  const byTime = (a: RuleData, b: RuleData): number => b.milliseconds - a.milliseconds;
  const headings = [
    heading("Rule", "", (a, b) => a.name.localeCompare(b.name)),
    heading("Fired", "number", (a, b) => b.fired - a.fired),
    heading("Tried", "number", (a, b) => b.tried - a.tried),
    heading("ms", "number", byTime),
    html("th", ""),
    heading("Defined at", "", (a, b) => a.definedAt.localeCompare(b.definedAt, "en", { numeric: true })),
  ];
  fill(byTime);
  const caption = html(
    "caption",
    "faint",
    `${counted(data.rules.length, "rule")} took ${total.toFixed(1)} ms in the whole trace.`,
  );
  return html("div", "rules", html("table", "", caption, html("thead", "", html("tr", "", ...headings)), body));
}
