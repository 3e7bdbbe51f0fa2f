// Builds examples/detect from the tarballs with Vite, around a small model of YOLOX's form, and drops a picture on it.
import { cpSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";
import * as vite from "vite";
import { floats, longs, model, node } from "../../../packages/onnx/test/support/build.mjs";
import { launchOptions } from "../../device-tests/support/hosts.mjs";
import { projectWith } from "./install.mjs";
import { run, userEnvironment } from "./run.mjs";
import { ROOT, SCOPE } from "./workspace.mjs";

const CAT = 15;

/** Sees a cat in each cell of the coarsest grid that is red. The input's planes are blue, green and red. */
function redCatModel() {
  const row = (entry) => Array.from({ length: 85 }, (_, i) => entry(i));
  const weights = row((i) => (i === 4 ? [-1 / 255, 0, 1 / 255] : [0, 0, 0])).flat();
  return model({
    inputs: { images: ["float32", [1, 3, 64, 64]] },
    initializers: {
      w: floats(weights, [85, 3, 1, 1]),
      b: floats(row((i) => (i < 2 ? 0.5 : i === 5 + CAT ? 0.9 : 0))),
      rows: longs([1, 85, 4]),
      finer: longs([0, 0, 64 + 16, 0, 0, 0]),
    },
    nodes: [
      node("AveragePool", "images", "cells", { kernel_shape: [32, 32], strides: [32, 32] }),
      node("Conv", "cells w b", "grid"),
      node("Reshape", "grid rows", "flat"),
      node("Pad", "flat finer", "all"),
      node("Transpose", "all", "y", { perm: [0, 2, 1] }),
    ],
  });
}

/** Runs in the page. The picture is twice the model's size, and its lower left quarter is red. */
async function dropPicture() {
  const canvas = new OffscreenCanvas(128, 128);
  Object.assign(canvas.getContext("2d"), { fillStyle: "red" }).fillRect(0, 64, 64, 64);
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([await canvas.convertToBlob()], "picture.png"));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}

/** Runs in the page. */
const colourAt = ([x, y]) => String(document.querySelector("canvas").getContext("2d").getImageData(x, y, 1, 1).data);

/** Lists what goes wrong with the page. Each package is `{ manifest, tarball }`. */
export async function checkDetectPage(packed, scratch) {
  const dir = projectWith(packed, [`${SCOPE}run`, `${SCOPE}onnx`], scratch);
  for (const name of ["index.html", "src", "public", "vite.config.js"]) {
    const filter = (path) => !path.includes("model.weft");
    cpSync(join(ROOT, "examples/detect", name), join(dir, name), { recursive: true, filter });
  }
  writeFileSync(join(dir, "cat.onnx"), redCatModel());
  run(dir, "node_modules/.bin/weft-onnx", ["cat.onnx", "--export", "public/model.weft"], { env: userEnvironment() });
  await vite.build({ root: dir, logLevel: "error" });
  const server = await vite.preview({ root: dir, logLevel: "error", preview: { host: "127.0.0.1", port: 0 } });
  const browser = await chromium.launch(launchOptions);
  try {
    const page = await browser.newPage();
    await page.goto(server.resolvedUrls.local[0]);
    await page.evaluate(dropPicture);
    await page.getByText(/^(Found|Cannot)/).waitFor();
    const text = await page.locator("body").innerText();
    const [code, weights] = [...text.matchAll(/([\d,]+) (?:bytes )?of /g)].map(([, n]) =>
      Number(n.replaceAll(",", "")),
    );
    const [edge, inside] = [await page.evaluate(colourAt, [63, 100]), await page.evaluate(colourAt, [32, 100])];
    const facts = {
      "finds the cat": /Found 1 object in.*cat 90%/s.test(text),
      "draws its box in the right place": edge !== inside && inside === "255,0,0,255",
      "loads under 40 kB of code": code > 0 && code < 40_000,
      "counts the model's bytes": weights > 0 && weights <= statSync(join(dir, "public/model.weft")).size,
    };
    return Object.entries(facts).flatMap(([fact, holds]) => (holds ? [] : `not true that the page ${fact}:\n${text}`));
  } finally {
    await browser.close();
    await server.close();
  }
}
