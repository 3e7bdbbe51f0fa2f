import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { printed, program } from "../../../packages/tensor/test/kernel/manual.js";
import { runFirstExample } from "../../repo/src/readme.mjs";
import { ROOT } from "../../repo/src/workspace.mjs";

const onWebGpu = `import { webgpu } from "@weft/runtime-webgpu";
import { setDefaultDevice } from "@weft/tensor";
setDefaultDevice(await webgpu());`;

test("the examples of docs/kernels.md print the same on WebGPU", () => {
  const dir = mkdtempSync(join(tmpdir(), "weft-kernels-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  writeFileSync(join(dir, "page.md"), `\`\`\`ts\n${onWebGpu}\n${program}\`\`\``);
  expect(runFirstExample(ROOT, join(dir, "page.md"), dir)).toBe(printed);
});
