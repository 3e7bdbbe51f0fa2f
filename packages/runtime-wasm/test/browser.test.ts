import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";

const executablePath = (process.env.PATH ?? "")
  .split(delimiter)
  .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)))
  .find((path) => existsSync(path));

const imports = {
  "@petamoriken/float16": "/dtype/node_modules/@petamoriken/float16/src/index.mjs",
  "#threads": "/runtime-wasm/dist/threads/web.js",
  "@weft/codegen/wasm": "/codegen/dist/wasm/index.js",
  ...Object.fromEntries(
    ["dtype", "uop", "runtime", "symbolic", "codegen", "runtime-wasm"].flatMap((name) => [
      [`@weft/${name}`, `/${name}/dist/index.js`],
      [`@weft/${name}/internal`, `/${name}/dist/internal.js`],
      [`#all-${name}`, `/${name}/dist/all.js`],
    ]),
  ),
  "#all-runtime-wasm": "/runtime-wasm/dist/internal.all.js",
};

/** Opens a page that is served the built packages, and reports on a device of two threads in it. */
async function report(browser: Browser, { isolated = true, missing = [], attempts = 10 }) {
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url ?? "/", "http://127.0.0.1");
    if (isolated) {
      response.setHeader("Cross-Origin-Opener-Policy", "same-origin");
      response.setHeader("Cross-Origin-Embedder-Policy", "require-corp");
    }
    const isPage = pathname === "/";
    const body = isPage
      ? `<script type="importmap">${JSON.stringify({ imports })}</script>`
      : await readFile(new URL(`../..${pathname}`, import.meta.url)).catch(() => undefined);
    const found = body !== undefined && !missing.includes(pathname);
    response.writeHead(found ? 200 : 404, { "Content-Type": isPage ? "text/html" : "text/javascript" });
    response.end(found ? body : "");
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const page = await browser.newPage();
  try {
    const errors: Error[] = [];
    page.on("pageerror", (error) => errors.push(error));
    await page.goto(`http://127.0.0.1:${server.address().port}/`);
    // A string, since the test runner rewrites the imports in a function.
    const result = await page.evaluate(`(async () => {
      const { wasm } = await import("@weft/runtime-wasm");
      const { onOwnThread } = await import("@weft/runtime-wasm/internal");
      const { isRight, meets, mulAdd, overlapsCaller, witness } = await import("/runtime-wasm/test/kernels.js");
      const device = await wasm({ threads: 2 });
      const met = await meets(device, witness(device), ${attempts});
      const driven = await overlapsCaller([await wasm({ threads: 1 })], onOwnThread, ${Math.min(attempts, 200)});
      return { isolated: crossOriginIsolated, met, driven, right: await isRight(device), mulAdd: await mulAdd(device) };
    })()`);
    expect(errors).toEqual([]);
    return result;
  } finally {
    await page.close();
    server.close();
  }
}

if (executablePath) {
  describe("in Chromium", { timeout: 90_000 }, () => {
    const works = { right: true, mulAdd: [2, 6, 12, 20] };
    let browser: Browser;
    beforeAll(async () => {
      browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
    }, 90_000);
    afterAll(() => browser?.close(), 90_000);

    test("an isolated page has threads", async () => {
      expect(await report(browser, { attempts: 2000 })).toEqual({ isolated: true, met: true, driven: true, ...works });
    });

    test("any other page has one", async () => {
      expect(await report(browser, { isolated: false })).toEqual({
        isolated: false,
        met: false,
        driven: false,
        ...works,
      });
    });

    test("so does a page whose worker does not load", async () => {
      const missing = ["threads/weft-thread.js", "driver/weft-driver.js"].map((file) => `/runtime-wasm/dist/${file}`);
      expect(await report(browser, { missing })).toEqual({ isolated: true, met: false, driven: false, ...works });
    });
  });
} else {
  test("only a run outside CI may go without a browser", () => {
    console.warn("No Chromium is on PATH, so the Wasm device was not tested in a page, with or without Web Workers.");
    expect(process.env.CI, "CI needs Chromium on PATH").toBeFalsy();
  });
}
