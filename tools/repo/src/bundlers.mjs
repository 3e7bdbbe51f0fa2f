// Builds ../app from the tarballs with Vite and with esbuild, neither given any settings, and runs it in Chromium.
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as esbuild from "esbuild";
import { chromium } from "playwright-core";
import * as vite from "vite";
import { launchOptions } from "../../device-tests/support/hosts.mjs";
import { projectWith } from "./install.mjs";
import { filesUnder, ROOT, SCOPE, writeFiles } from "./workspace.mjs";

const POLICY = { "Content-Security-Policy": "script-src 'self' 'wasm-unsafe-eval'" };
const ISOLATION = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };
const TIMEOUT_MS = 120_000;

/** The runtimes that are not the default, each with words that only it and only its renderer hold. */
const RUNTIMES = { webgpu: ["requestAdapter", "@workgroup_size"], webgl: ["readPixels", "texelFetch"] };

// By hand: a step moves the weights from 0 to [7, 10] / 32, which leaves errors of [5, 3] / 32. All is exact in float32.
const LOSSES = [5, 34 / 1024];

/** Each builds the project in `dir`, and gives the folder to serve. */
const bundlers = {
  async Vite(dir) {
    await vite.build({ root: dir, configFile: false, logLevel: "error" });
    return join(dir, "dist");
  },
  async esbuild(dir) {
    // Apps often give a bundle this name, and weft must not take that file for the script of its own threads.
    const outfile = join(dir, "single/worker.js");
    await esbuild.build({ entryPoints: [join(dir, "single.js")], bundle: true, format: "esm", outfile });
    writeFiles(dir, { "single/index.html": '<!doctype html><script type="module" src="worker.js"></script>' });
    return join(dir, "single");
  },
};

/** Serves a folder under the policy, and gives what its page's `run` does with `argument`. Throws if the page does. */
export async function visit(browser, folder, { isolated, argument }) {
  const preview = { host: "127.0.0.1", port: 0, headers: { ...POLICY, ...(isolated && ISOLATION) } };
  const server = await vite.preview({ configFile: false, appType: "mpa", build: { outDir: folder }, preview });
  const page = await browser.newPage();
  try {
    const failure = new Promise((_, reject) => {
      page.on("pageerror", reject);
      setTimeout(reject, TIMEOUT_MS, new Error("the page did not finish")).unref();
    });
    // Code that Playwright calls directly is exempt from the policy, so a timer stands between.
    const run = (argument) => new Promise((resolve) => setTimeout(resolve)).then(() => globalThis.run(argument));
    const result = page.goto(server.resolvedUrls.local[0]).then(() => page.evaluate(run, argument));
    return await Promise.race([result, failure]);
  } finally {
    await page.close();
    await server.close();
  }
}

async function runProblems(browser, bundler, folder) {
  const problems = [];
  for (const isolated of [true, false]) {
    const label = `${bundler}, ${isolated ? "with" : "without"} COOP and COEP`;
    const threads = isolated && bundler === "Vite";
    const losses = Object.fromEntries(["default", "wasm", ...Object.keys(RUNTIMES)].map((name) => [name, LOSSES]));
    const report = { losses, threads, blocked: [] };
    const wanted = bundler === "Vite" ? { page: report, worker: report } : { page: report, copies: 0 };
    // A thread that is expected has long to start.
    const found = await visit(browser, folder, { isolated, argument: threads ? 2000 : 10 }).catch(String);
    if (!isDeepStrictEqual(found, wanted)) {
      problems.push(`${label}: expected ${JSON.stringify(wanted)}\nbut got ${JSON.stringify(found)}`);
    }
  }
  return problems;
}

/** Builds a program for each runtime alone, and lists the others that come along, and any that does not. */
async function strayRuntimes(dir, bundler) {
  const problems = [];
  for (const used of ["wasm", ...Object.keys(RUNTIMES)]) {
    const source = `import { ${used} } from "${SCOPE}runtime-${used}";
      import { Linear } from "${SCOPE}nn";
      import { ones, setDefaultDevice } from "${SCOPE}tensor";
      setDefaultDevice(await ${used}());
      console.log(await new Linear(2, 2).forward(ones([2])).data());`;
    writeFiles(dir, { "main.js": source, "single.js": source });
    const code = filesUnder(await bundlers[bundler](dir)).map((file) => readFileSync(file, "utf8"));
    for (const [runtime, words] of Object.entries(RUNTIMES)) {
      const wrong = words.filter((word) => code.some((text) => text.includes(word)) !== (runtime === used));
      const verb = runtime === used ? "lacks" : "holds";
      for (const word of wrong) problems.push(`${bundler}: a program for ${used} ${verb} ${runtime}'s "${word}"`);
    }
  }
  return problems;
}

/** Lists what goes wrong with bundles made from the tarballs. Each package is `{ manifest, tarball }`. */
export async function checkBundlers(packed, scratch) {
  const names = [
    "dtype",
    "uop",
    "tensor",
    "nn",
    ...["wasm", ...Object.keys(RUNTIMES)].map((name) => `runtime-${name}`),
  ];
  const dir = projectWith(
    packed,
    names.map((name) => SCOPE + name),
    scratch,
  );
  const browser = await chromium.launch(launchOptions);
  try {
    const problems = [];
    for (const [bundler, build] of Object.entries(bundlers)) {
      cpSync(join(ROOT, "tools/repo/app"), dir, { recursive: true });
      cpSync(join(ROOT, "packages/runtime-wasm/test/kernels.js"), join(dir, "kernels.js"));
      problems.push(...(await runProblems(browser, bundler, await build(dir))), ...(await strayRuntimes(dir, bundler)));
    }
    return problems;
  } finally {
    await browser.close();
  }
}
