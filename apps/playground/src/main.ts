// Shows the view that the address names. Each starts when it is first shown.
import { startCompileView } from "./compile/view.js";
import { byId } from "./dom.js";
import { startTrainView } from "./train/view.js";

const views = { train: startTrainView, compile: startCompileView };
const started = new Set<string>();

function route(): void {
  const shown = location.hash === "#compile" ? "compile" : "train";
  for (const name of Object.keys(views)) byId(`${name}-view`).hidden = name !== shown;
  for (const link of document.querySelectorAll<HTMLAnchorElement>("nav a")) {
    link.setAttribute("aria-current", link.hash === `#${shown}` ? "page" : "false");
  }
  if (!started.has(shown)) views[shown]();
  started.add(shown);
}

addEventListener("hashchange", route);
route();
