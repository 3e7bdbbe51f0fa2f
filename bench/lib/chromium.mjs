// Runs engines in Chromium, each in a browser of its own, on a page that is cross-origin isolated and so has threads.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename, extname, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { chromium } from "playwright-core";
import { launchOptions } from "../../tools/device-tests/support/hosts.mjs";
import { hasRelaxedSimd } from "./machine.mjs";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const TYPES = { ".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm" };
// What the peers fetch at run time.
const ASSETS = { "/ort": "onnxruntime-web/dist", "/tfjs": "@tensorflow/tfjs-backend-wasm/dist" };
const NODE_ONLY = ["node:*", "@weft/runtime-native", "./support/web-worker.mjs"];

/** The page's scripts, by path. */
async function bundle(engines) {
  const { BENCH_SIZES } = process.env;
  const adapters = engines.map((engine) => [`adapters/${engine}`, `adapters/${engine}.mjs`]);
  const thread = "node_modules/@weft/runtime-wasm/dist/threads/weft-thread.js";
  const sizes = BENCH_SIZES
    ? { sizes: BENCH_SIZES.startsWith("file:") ? fileURLToPath(BENCH_SIZES) : BENCH_SIZES }
    : {};
  const { outputFiles } = await build({
    absWorkingDir: ROOT,
    entryPoints: {
      page: "lib/page.mjs",
      turn: "models/turn.mjs",
      "weft-thread": thread,
      ...sizes,
      ...Object.fromEntries(adapters),
    },
    bundle: true,
    splitting: true,
    format: "esm",
    external: NODE_ONLY,
    outdir: ROOT,
    write: false,
    logLevel: "error",
  });
  return new Map(outputFiles.map(({ path, contents }) => [`/${relative(ROOT, path).replaceAll("\\", "/")}`, contents]));
}

async function serve(scripts) {
  const find = (path) => {
    const folder = ASSETS[path.slice(0, path.lastIndexOf("/"))];
    if (folder) return readFileSync(`${ROOT}node_modules/${folder}/${basename(path)}`);
    if (path === "/program.weft") return readFileSync(process.env.BENCH_PROGRAM);
    // weft looks for its thread's script beside whichever file it was bundled into.
    return path === "/" ? "<!doctype html>" : (scripts.get(path) ?? scripts.get(`/${basename(path)}`));
  };
  const server = createServer((request, response) => {
    const [path] = request.url.split("?");
    let body;
    try {
      body = find(path);
    } catch (error) {
      if (error.code !== "ENOENT") throw error;
    }
    response.writeHead(body ? 200 : 404, {
      "content-type": TYPES[extname(path)] ?? "text/html",
      "cross-origin-opener-policy": "same-origin",
      "cross-origin-embedder-policy": "require-corp",
    });
    response.end(body);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve).unref());
  return `http://127.0.0.1:${server.address().port}/`;
}

// Without this flag a headless Chromium leaves a real GPU alone.
const launch = () => chromium.launch({ ...launchOptions, args: [...launchOptions.args, "--enable-gpu"] });

/** Runs in the page, with no engine loaded. */
async function findAdapter(device) {
  if (device === "webgpu") {
    const { info } = (await navigator.gpu?.requestAdapter({ powerPreference: "high-performance" })) ?? {};
    const name = info && [info.vendor, info.architecture, info.description].filter(Boolean).join(" ");
    return info && { name, software: info.isFallbackAdapter };
  }
  const gl = new OffscreenCanvas(1, 1).getContext("webgl2", { powerPreference: "high-performance" });
  const name = gl?.getParameter(gl.getExtension("WEBGL_debug_renderer_info").UNMASKED_RENDERER_WEBGL);
  return gl && { name, software: /swiftshader|llvmpipe|basic render/i.test(name) };
}

/** Runs in the page before any engine: gives it the runner's settings, and the same GPU whatever it asks for. */
function preparePage(env) {
  globalThis.benchSettings = env;
  const cores = Number(env.BENCH_THREADS);
  Object.defineProperty(navigator, "hardwareConcurrency", { value: cores, configurable: true });
  for (const { prototype } of [HTMLCanvasElement, OffscreenCanvas]) {
    const { getContext } = prototype;
    prototype.getContext = function (kind, options) {
      const same = { powerPreference: "high-performance", failIfMajorPerformanceCaveat: false };
      return getContext.call(this, kind, { ...options, ...same });
    };
  }
}

/** Runs in the page. A browser that has just started, and has just been handed the job, is busy for a while. */
async function takeTurn({ externalPath: path, ...rest }) {
  const bytesAt = async (url) => new Uint8Array(await (await fetch(url)).arrayBuffer());
  const job = { ...rest, bytes: await bytesAt("/model"), external: path && { path, data: await bytesAt("/external") } };
  const { timeTurn } = await import("/turn.js");
  await new Promise((resolve) => setTimeout(resolve, 500));
  return timeTurn(job);
}

/** Builds and serves the page. Gives what the report says of the browser, and `start`, as in lib/engine.mjs. */
export async function openChromium(engines, device) {
  if (!launchOptions.executablePath) throw new Error("no Chromium is on PATH");
  const files = await bundle(engines);
  const origin = await serve(files);
  const first = await launch();
  const probe = await first.newPage();
  await probe.goto(origin);
  const adapter = device === "wasm" ? undefined : await probe.evaluate(findAdapter, device);
  const relaxedSimd = await probe.evaluate(hasRelaxedSimd);
  const version = first.version();
  await first.close();
  if (device !== "wasm" && !adapter) throw new Error(`Chromium finds no adapter for ${device}`);

  async function open(browser, threads, query = {}) {
    const sizes = process.env.BENCH_SIZES && "/sizes.js";
    const page = await browser.newPage();
    await page.addInitScript(preparePage, { BENCH_DEVICE: device, BENCH_THREADS: threads, BENCH_SIZES: sizes });
    await page.goto(`${origin}?${new URLSearchParams(query)}`);
    return page;
  }

  /** A real model's turn, as models/turn.mjs has it. */
  async function timeTurn(job, threads) {
    const browser = await launch();
    try {
      const page = await open(browser, threads);
      // A model is too large to pass as an argument.
      const { bytes, external, ...rest } = job;
      files.set("/model", bytes).set("/external", external?.data);
      return await page.evaluate(takeTurn, { ...rest, externalPath: external?.path });
    } finally {
      await browser.close();
    }
  }

  function start(engine, workload, threads) {
    const browser = launch();
    const opened = browser.then((each) => open(each, threads, { engine, workload }));
    const answer = async ([call, args]) => (await import("/page.js")).calls[call](...args);
    return {
      call: async (call, ...args) => (await opened).evaluate(answer, [call, args]),
      stop: () => browser.then((each) => each.close(), String),
    };
  }
  return { version, relaxedSimd, adapter, start, timeTurn };
}
