// Each engine opens a file, and gives `run` and `close` as weft.mjs does.
import { openAsBlob, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename, extname } from "node:path";
import { fileURLToPath } from "node:url";
import { native } from "@weft/runtime-native";
import { wasm } from "@weft/runtime-wasm";
import { build } from "esbuild";
import { getLlama } from "node-llama-cpp";
import { chromium } from "playwright-core";
import { launchOptions } from "../../tools/device-tests/support/hosts.mjs";
import { openWeft } from "./weft.mjs";

const HERE = fileURLToPath(new URL(".", import.meta.url));
const TYPES = { ".js": "text/javascript", ".wasm": "application/wasm" };

/** Serves a page that is cross-origin isolated, which threads need. */
async function serve() {
  const thread = "node_modules/@weft/runtime-wasm/dist/threads/weft-thread.js";
  const entryPoints = { page: "page.mjs", "weft-thread": thread };
  const options = { bundle: true, format: "esm", write: false, logLevel: "error" };
  const { outputFiles } = await build({ absWorkingDir: HERE, outdir: HERE, entryPoints, ...options });
  const files = new Map(outputFiles.map(({ path, contents }) => [`/${basename(path)}`, contents]));
  files.set("/", "<!doctype html><input type=file>");
  for (const path of ["/single-thread/wllama.wasm", "/multi-thread/wllama.wasm"])
    files.set(path, readFileSync(`${HERE}node_modules/@wllama/wllama/esm${path}`));
  const server = createServer(({ url }, response) => {
    response.writeHead(files.has(url) ? 200 : 404, {
      "content-type": TYPES[extname(url)] ?? "text/html",
      "cross-origin-opener-policy": "same-origin",
      "cross-origin-embedder-policy": "require-corp",
    });
    response.end(files.get(url));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve).unref());
  return `http://127.0.0.1:${server.address().port}/`;
}

let origin;

async function inChromium(engine, path, threads, contextLength) {
  if (!launchOptions.executablePath) throw new Error("no Chromium is on PATH");
  origin ??= await serve();
  const browser = await chromium.launch(launchOptions);
  const page = await browser.newPage();
  await page.goto(origin);
  await page.setInputFiles("input", path);
  const opened = await page.evaluateHandle(
    async (args) => (await import("/page.js")).open(...args),
    [engine, threads, contextLength],
  );
  return {
    run: (...args) => opened.evaluate((each, given) => each.run(...given), args),
    close: () => browser.close(),
  };
}

async function llamaCpp(modelPath, threads, contextSize) {
  const llama = await getLlama({
    gpu: false,
    build: "never",
    skipDownload: true,
    maxThreads: threads,
    logLevel: "error",
  });
  const model = await llama.loadModel({ modelPath });
  const sequence = (await model.createContext({ contextSize, batchSize: contextSize, threads })).getSequence();
  return {
    async run(prompt, count) {
      await sequence.clearHistory();
      const times = [performance.now()];
      const tokens = [];
      for await (const token of sequence.evaluate(prompt, { temperature: 0, yieldEogToken: true })) {
        times.push(performance.now());
        if (tokens.push(token) > count) break;
      }
      return { times, tokens };
    },
    close: () => llama.dispose(),
  };
}

const inNode = (factory) => async (path, threads, contextLength) =>
  openWeft(await openAsBlob(path), await factory({ threads }), contextLength);

export const engines = {
  "weft-wasm": inNode(wasm),
  "weft-chromium": (...args) => inChromium("weft", ...args),
  wllama: (...args) => inChromium("wllama", ...args),
  "weft-native": inNode(native),
  "llama.cpp": llamaCpp,
};
