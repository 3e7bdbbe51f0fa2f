// The built site, from a folder of a server, as a visitor uses it.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Browser, chromium, type Page } from "playwright-core";
import { build, type PreviewServer, preview } from "vite";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { launchOptions } from "../../../tools/device-tests/support/hosts.mjs";

const PHONE = { width: 360, height: 700 };
const TARGETS = ["WebAssembly", "WebGPU", "WebGL2", "Native", "MLIR"];

let browser: Browser;
let server: PreviewServer;
let page: Page;
let problems: string[];

async function open(hash, { viewport, within = browser, prepare } = {}) {
  page = await within.newPage({ viewport });
  page.setDefaultTimeout(90_000);
  problems = [];
  page.on("pageerror", (error) => problems.push(String(error)));
  await prepare?.();
  await page.goto(`${server.resolvedUrls.local[0]}${hash}`);
}

const text = (selector) => page.locator(selector).textContent();
const number = async (selector) => Number.parseFloat((await text(selector)).replace(",", ""));
const until = (read) => expect.poll(read, { timeout: 90_000 });
const button = (name) => page.getByRole("button", { name });
const overflow = () => page.evaluate("document.documentElement.scrollWidth - innerWidth");
const compiled = () => page.waitForSelector('#compile-view[aria-busy="false"]');

async function press(keys) {
  for (const key of keys.split(" ")) await page.keyboard.press(key);
}

/** Drags the mouse through points, which are in shares of the pad's size. */
async function draw(points) {
  await button("Clear").click();
  await until(() => text("#prediction")).toBe("?");
  const { x, y, width } = await page.locator("#pad").boundingBox();
  for (const [i, [right, down]] of points.entries()) {
    await page.mouse.move(x + right * width, y + down * width);
    if (i === 0) await page.mouse.down();
  }
  await page.mouse.up();
}

const arc = (x, y, radiusX, radiusY, from, to) =>
  Array.from({ length: 10 }, (_, i) => from + ((to - from) * i) / 9).map((angle) => [
    x + radiusX * Math.cos(angle),
    y + radiusY * Math.sin(angle),
  ]);

// Outside CI, a machine may have no browser.
describe.skipIf(!launchOptions.executablePath && !process.env.CI)("with Chromium on PATH", () => {
  let outDir: string;
  beforeAll(async () => {
    outDir = mkdtempSync(join(tmpdir(), "weft-playground-"));
    const site = { root: fileURLToPath(new URL("..", import.meta.url)), logLevel: "error", build: { outDir } };
    await build(site);
    server = await preview({ ...site, base: "/some/folder/", preview: { host: "127.0.0.1", port: 0 } });
    browser = await chromium.launch(launchOptions);
  });
  afterEach(async () => {
    await page.context().close();
    expect(problems).toEqual([]);
  });
  afterAll(async () => {
    await browser?.close();
    await server?.close();
    rmSync(outDir, { recursive: true });
  });

  test("the network trains, and then reads digits that are drawn by mouse and by keyboard", async () => {
    // The first digit is drawn while the worker's script is held back, and so before any device is open.
    const held = [];
    await open("", { prepare: () => page.route("**/worker-*.js", (route) => held.push(route), { times: 1 }) });
    await draw([...arc(0.48, 0.33, 0.17, 0.15, -2.6, 1.6), ...arc(0.47, 0.65, 0.2, 0.17, -1.6, 2.6)]);
    await until(() => held.length).toBe(1);
    await held[0].continue();
    await button("Start").click();
    await until(() => number("#accuracy")).toBeGreaterThan(88);
    await button("Pause").click();
    await button("Resume").waitFor();
    expect(await number("#loss")).toBeLessThan(0.6);
    expect(await number("#speed")).toBeGreaterThan(0);

    await until(() => text("#prediction")).toBe("3");
    // Small, and in a corner.
    await draw(arc(0.2, 0.25, 0.1, 0.15, -1.6, 4.9));
    await until(() => text("#prediction")).toBe("0");

    await button("Clear").focus();
    await press("Enter Tab Space");
    await press(`${"ArrowRight ".repeat(6)}${"ArrowDown ArrowDown ArrowLeft ".repeat(4)}ArrowDown Space`);
    await until(() => text("#prediction")).toBe("7");

    await button("Reset").click();
    await until(() => text("#step")).toBe("0");
  });

  test("a missing device is shown with the reason, and a failed download can be tried again", async () => {
    const within = await chromium.launch({
      ...launchOptions,
      args: ["--disable-quic", "--disable-gpu", "--disable-software-rasterizer"],
    });
    try {
      await open("", { viewport: PHONE, within });
      await page.context().route("**/mnist-train.bin", (route) => route.fulfill({ status: 503 }), { times: 1 });
      await button("Start").click();
      expect(await page.locator("#devices label:has(:disabled)").allTextContents()).toEqual([
        expect.stringMatching(/^WebGPUNot available.*no adapter/),
        expect.stringMatching(/^WebGL2Not available.*no WebGL2 context/),
      ]);
      await until(() => text("#train-status")).toMatch(/cannot download \/some\/folder\/mnist-train.bin.*503/);
      expect(await overflow()).toBe(0);
      await button("Start").click();
      await until(() => number("#step")).toBeGreaterThan(0);
    } finally {
      await within.close();
    }
  });

  test("the chosen device is used, and is opened again after it is lost", async () => {
    await open("");
    await page.getByRole("radio", { name: "WebGL2" }).check();
    await page.workers()[0].evaluate(`{
      const { prototype } = WebGL2RenderingContext;
      const { drawArrays } = prototype;
      prototype.drawArrays = function () {
        prototype.drawArrays = drawArrays;
        this.getExtension("WEBGL_lose_context").loseContext();
      };
    }`);
    await button("Pick one").click();
    await until(() => text("#train-status")).toMatch(/^webgl.*lost/);
    expect(await text("#prediction")).toBe("?");
    await button("Reset").click();
    await until(() => text("#prediction")).toMatch(/\d/);
  });

  test("the keyboard goes through the examples, and each compiles for every target and fits a phone", async () => {
    await open("", { viewport: PHONE });
    await press("Tab Tab Enter");
    await compiled();
    await press("Tab");
    for (const inputShape of ["64×128", "64×100", "4×6×8", "8×3×28×28", "32×16", "64×8"]) {
      await compiled();
      expect(await text("#graph")).toContain(`input0 ${inputShape}`);
      expect(await text("#kernels")).toContain("out0[");
      expect(await page.locator("#sources article:has(pre) h3").allTextContents()).toEqual(
        TARGETS.map((title) => expect.stringContaining(title)),
      );
      expect(await overflow()).toBe(0);
      await press("ArrowRight");
    }
  });

  test("a typed expression is simplified and leads to the viewer, and a mistake is pointed at", async () => {
    await open("#compile");
    await page.getByRole("radio", { name: "Type an index expression" }).check();
    const field = page.getByRole("textbox");
    await field.fill("(i * 8 + j) // 8 * 5 for i < 4, j < 8");
    await until(() => text("#simplified code")).toBe("i * 5");
    expect(await text("#kernels")).toContain("* 5");

    const opened = page.context().waitForEvent("page");
    await page.getByRole("link", { name: /WebGPU in the viewer/ }).click();
    const viewer = await opened;
    await viewer.waitForSelector('body[aria-busy="false"]');
    expect(await viewer.locator("svg").textContent()).toContain("FLOOR_DIV");

    await field.fill("i + <img src=x onerror=alert(1)>");
    await until(() => text("#mistake mark")).toBe("<");
    expect(await text("#mistake code")).toBe("i + <img src=x onerror=alert(1)>");
    expect(await field.getAttribute("aria-invalid")).toBe("true");
  });
});
