// The page: it loads the exported model, and looks at each photo that it is given.
import { loadProgram } from "@weft/run";
import { detect } from "./detect.js";
import { captionOf, draw } from "./draw.js";

function find<Kind extends Element>(selector: string): Kind {
  const element = document.querySelector<Kind>(selector);
  if (!element) throw new Error(`the page has no ${selector}`);
  return element;
}

const loaded = find("#loaded");
const status = find("#status");
const list = find("ul");
const canvas = find<HTMLCanvasElement>("canvas");
const chooser = find<HTMLInputElement>("input");

/** Says how many bytes the page has fetched, as the server sent them. */
function showBytes(): void {
  const sum = { model: 0, code: 0 };
  for (const entry of performance.getEntries()) {
    if (entry instanceof PerformanceResourceTiming)
      sum[entry.name.endsWith(".weft") ? "model" : "code"] += entry.encodedBodySize;
  }
  const [code, model] = [sum.code, sum.model].map((bytes) => bytes.toLocaleString("en"));
  loaded.textContent = `This page loaded ${code} bytes of HTML and code, and ${model} of model.`;
}

const loading = fetch("model.weft").then((response) => loadProgram(response));
loading.then(showBytes, (error) => {
  loaded.textContent = `The model did not load. ${error.message}`;
});

let latest: File | undefined;

async function look(file: File | undefined): Promise<void> {
  if (!file) return;
  latest = file;
  status.textContent = "Looking…";
  canvas.hidden = true;
  list.replaceChildren();
  try {
    const [program, photo] = await Promise.all([loading, createImageBitmap(file)]);
    const start = performance.now();
    const detections = await detect(program, photo);
    const time = Math.round(performance.now() - start);
    if (latest !== file) return;
    draw(canvas, photo, detections);
    canvas.hidden = false;
    list.append(
      ...detections.map((each) => Object.assign(document.createElement("li"), { textContent: captionOf(each) })),
    );
    status.textContent = `Found ${detections.length} ${detections.length === 1 ? "object" : "objects"} in ${time} ms.`;
    showBytes();
  } catch (error) {
    if (latest === file)
      status.textContent = `Cannot look at ${file.name}. ${error instanceof Error ? error.message : error}`;
  }
}

chooser.addEventListener("change", () => look(chooser.files?.[0]));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  void look(event.dataTransfer?.files[0]);
});
