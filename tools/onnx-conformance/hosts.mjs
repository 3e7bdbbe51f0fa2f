// Where each device runs. A host is `{ run(testCase), close() }`.
import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { runCase } from "./case.mjs";

function inNode(device) {
  return { run: (testCase) => runCase(testCase, device, readFile), close: () => device.destroy?.() };
}

const PAGE = `
  import { webgl } from "@weft/runtime-webgl";
  import { runCase } from "./case.mjs";
  const device = webgl();
  const read = async (path) => Uint8Array.from(atob(await readBase64(path)), (letter) => letter.charCodeAt(0));
  globalThis.open = () => device.then(() => {});
  globalThis.run = async (testCase) => runCase(testCase, await device, read);`;

async function inChromium() {
  const [{ build }, { chromium }, { launchOptions }] = await Promise.all(
    ["esbuild", "playwright", "../device-tests/support/hosts.mjs"].map((name) => import(name)),
  );
  if (!launchOptions.executablePath) throw new Error("no Chromium is on PATH");
  const stdin = { contents: PAGE, resolveDir: fileURLToPath(new URL(".", import.meta.url)) };
  const { outputFiles } = await build({ stdin, bundle: true, write: false, format: "iife", logLevel: "error" });
  const browser = await chromium.launch(launchOptions);
  try {
    const page = await browser.newPage();
    await page.exposeFunction("readBase64", (path) => readFile(path, "base64"));
    await page.addScriptTag({ content: outputFiles[0].text });
    await page.evaluate("open()");
    return {
      run: (testCase) => page.evaluate((given) => globalThis.run(given), testCase),
      close: () => browser.close(),
    };
  } catch (error) {
    await browser.close();
    throw error;
  }
}

/** Starts the host of each device. */
export const hosts = {
  wasm: async () => inNode(await (await import("@weft/runtime-wasm")).wasm({ threads: 1 })),
  webgpu: async () => inNode(await (await import("@weft/runtime-webgpu")).webgpu()),
  webgl: inChromium,
};
