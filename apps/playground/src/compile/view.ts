// The Compile view.
import { byId, element } from "../dom.js";
import { latest } from "../latest.js";
import { connect } from "../remote.js";
import { messageOf, plural } from "../words.js";
import type { Compiled, Refused, Rendering } from "./compile.js";
import { highlight } from "./highlight.js";
import { draw } from "./picture.js";
import type { Compiler } from "./worker.js";

// How much of a faulty expression is shown on either side of the mistake.
const CONTEXT = 60;

function listing(code: string): HTMLElement {
  const made = element("pre", { tabIndex: 0 });
  for (const part of highlight(code)) made.append(part);
  return made;
}

function column(rendering: Rendering): HTMLElement {
  const count = "kernels" in rendering ? ` · ${plural(rendering.kernels.length, "kernel")}` : "";
  const title = element("h3", {}, rendering.title, " ", element("small", {}, rendering.language + count));
  if ("refusal" in rendering)
    return element("article", {}, title, element("p", { className: "error" }, rendering.refusal));
  const { kernels, rewrites, viewer } = rendering;
  const link = element(
    "a",
    { href: URL.createObjectURL(viewer), target: "_blank" },
    `${plural(rewrites, "rewrite")} ↗`,
  );
  link.ariaLabel = `Open the ${plural(rewrites, "rewrite")} for ${rendering.title} in the viewer`;
  const source = listing(kernels.map((kernel) => kernel.source.trimEnd()).join("\n\n"));
  return element("article", {}, element("div", { className: "heading" }, title, link), source);
}

function showCompiled({ diagram, kernels, renderings, simplified }: Compiled): void {
  const operations = plural(
    diagram.boxes.filter(({ kind }) => kind !== "input" && kind !== "view").length,
    "operation",
  );
  byId("graph").replaceChildren(draw(diagram));
  byId("graph-note").textContent = simplified
    ? `${operations}, as typed. Values flow downward.`
    : `${operations}. Values flow downward; the dashed boxes are views, which copy nothing.`;
  byId("kernels-note").textContent = simplified
    ? "This writes out the simplified expression for every value of its names."
    : `${plural(kernels.length, "kernel")} on a CPU. Views have become index arithmetic, and only results go to memory.`;
  byId("kernels").replaceChildren(...kernels.flatMap(({ name, source }) => [element("h3", {}, name), listing(source)]));
  for (const { href } of byId("sources").querySelectorAll("a")) URL.revokeObjectURL(href);
  byId("sources").replaceChildren(...renderings.map(column));
  if (!simplified) return;
  const { text, bounds, rules } = simplified;
  const how = rules.length > 0 ? `The rules that fired: ${rules.join(", ")}.` : "No rule makes it simpler.";
  byId("simplified").replaceChildren(
    element("p", {}, "Simplifies to ", element("code", {}, text)),
    element("p", { className: "note" }, `Its value is ${bounds}. ${how}`),
  );
}

function showMistake(source: string, { mistake, span: { start, end } }: Refused): void {
  const [before, after] = [source.slice(Math.max(0, start - CONTEXT), start), source.slice(end, end + CONTEXT)];
  const pointer = element("code", {}, before, element("mark", {}, source.slice(start, end) || " "), after);
  byId("mistake").replaceChildren(pointer, element("p", { className: "error" }, mistake));
}

/** Starts the view. */
export async function startCompileView(): Promise<void> {
  const say = (message: string): void => byId("compile-status").replaceChildren(message);
  const compiler = connect<Compiler>(new Worker(new URL("./worker.ts", import.meta.url), { type: "module" }), say);
  const [view, field] = [byId("compile-view"), byId<HTMLInputElement>("expression")];
  const examples = await compiler.listExamples();
  // The position after the last example stands for the typed expression.
  let chosen = 0;

  const refresh = latest(async () => {
    const [position, source] = [chosen, field.value];
    view.ariaBusy = "true";
    try {
      const isTyped = position === examples.length;
      const result = await (isTyped ? compiler.compileExpression(source) : compiler.compileExample(position));
      if (position !== chosen || source !== field.value) return;
      for (const id of ["mistake", "simplified", "compile-status"]) byId(id).replaceChildren();
      field.ariaInvalid = `${"mistake" in result}`;
      view.classList.toggle("stale", "mistake" in result);
      if ("mistake" in result) showMistake(source, result);
      else showCompiled(result);
    } catch (error) {
      view.classList.add("stale");
      say(messageOf(error));
    }
    view.ariaBusy = "false";
  });

  function choose(position: number): void {
    chosen = position;
    const example = examples.at(position);
    byId("editor").hidden = example !== undefined;
    byId("code").hidden = example === undefined;
    byId("code").replaceChildren(...highlight(example?.code ?? ""));
    refresh();
  }

  const chips = [...examples.map(({ title }) => title), "Type an index expression"].map((title, position) => {
    const onchange = () => choose(position);
    return element(
      "label",
      {},
      element("input", { type: "radio", name: "program", checked: position === 0, onchange }),
      title,
    );
  });
  byId("programs").replaceChildren(...chips);
  field.oninput = refresh;
  choose(0);
}
