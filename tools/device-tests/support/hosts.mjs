// Finds which devices can run on this machine.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, dirname, join } from "node:path";
import { chromium } from "playwright";

/** The path of the first program on PATH that has one of the names, if there is any. */
export const findProgram = (...names) =>
  (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find((path) => existsSync(path));

const executablePath = findProgram("chromium", "chromium-browser", "google-chrome");

/** The manifest of the SwiftShader that comes with Chromium. A Vulkan loader lies beside it. */
const swiftShader = ["/usr/lib/chromium", "/usr/lib/chromium-browser", "/opt/google/chrome"]
  .map((folder) => join(folder, "vk_swiftshader_icd.json"))
  .find((path) => existsSync(path));

/** The variables that give Dawn an adapter: the one that VK_DRIVER_FILES names, or else SwiftShader. */
export function dawnEnvironment() {
  const { VK_DRIVER_FILES = swiftShader, LD_LIBRARY_PATH } = process.env;
  if (!swiftShader) return {};
  return { VK_DRIVER_FILES, LD_LIBRARY_PATH: [LD_LIBRARY_PATH, dirname(swiftShader)].filter(Boolean).join(delimiter) };
}

/** How Playwright is to start Chromium. */
export const launchOptions = {
  executablePath,
  args: [
    "--enable-unsafe-webgpu",
    "--enable-unsafe-swiftshader",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ],
};

// No probe uses weft, so that a bug in it cannot pass for a missing adapter.

/** Why native code cannot be compiled, or undefined if it can. */
export const compilerProblem = () =>
  process.env.CC || spawnSync("cc", ["--version"]).status === 0 ? undefined : "no cc is on PATH";

/** Why Dawn has no adapter, or undefined if it has one. */
export function dawnProblem() {
  const probe = `globalThis.gpu = (await import("webgpu")).create([]); process.exit((await gpu.requestAdapter()) ? 0 : 1);`;
  const options = { cwd: new URL("..", import.meta.url), env: { ...process.env, ...dawnEnvironment() } };
  const { status } = spawnSync(process.execPath, ["--input-type=module", "--eval", probe], options);
  return status === 0 ? undefined : "Dawn finds no adapter";
}

/** Why Chromium has no adapter, or undefined if it has one. `probe` is the script that looks for one. */
export async function chromiumProblem(probe = "navigator.gpu?.requestAdapter().then(Boolean)") {
  if (!executablePath) return "no Chromium is on PATH";
  // A blank page has no `navigator.gpu`.
  const server = createServer((_, response) => response.end("<!doctype html>"));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  let browser;
  try {
    browser = await chromium.launch(launchOptions);
    const page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${server.address().port}/`);
    const found = await page.evaluate(probe);
    return found ? undefined : "Chromium finds no adapter";
  } catch (error) {
    return `Chromium does not start (${error.message.split("\n")[0]})`;
  } finally {
    await browser?.close();
    server.close();
  }
}

/** Why Chromium has no WebGL2, or undefined if it has. */
export const webglProblem = () => chromiumProblem('Boolean(new OffscreenCanvas(1, 1).getContext("webgl2"))');
