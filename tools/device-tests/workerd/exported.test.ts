// Cloudflare's runtime compiles no Wasm once a worker has started. `workerd test` calls a worker's `test` handler.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { exportProgram, extractWasm } from "@weft/export";
import { ones, zeros } from "@weft/tensor";
import { build } from "esbuild";
import { expect, onTestFinished, test } from "vitest";

const WORKER = `
  import { loadProgram } from "@weft/run";
  import module from "./model.wasm";
  import bytes from "./model.weft";

  const program = await loadProgram(bytes, { module });
  export default {
    async test() {
      const x = { data: new Float32Array(256 * 256).fill(2), shape: [256, 256] };
      const sums = [];
      for (let i = 0; i < 2; i++) sums.push((await program.run([x]))[0].data[0]);
      console.log("sums:", sums.join(), await loadProgram(bytes).catch(String));
    },
  };`;

const CONFIG = `
  using Workerd = import "/workerd/workerd.capnp";
  const config :Workerd.Config = (services = [(name = "main", worker = (
    compatibilityDate = "2024-09-01",
    modules = [
      (name = "worker.js", esModule = embed "worker.js"),
      (name = "model.wasm", wasm = embed "model.wasm"),
      (name = "model.weft", data = embed "model.weft"),
    ],
  ))]);`;

test.each([false, true])("a program runs from an imported module, with relaxed SIMD: %s", async (relaxedSimd) => {
  const folder = mkdtempSync(join(tmpdir(), "weft-workerd-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [weight, total] = [ones([256, 256]).clone(), zeros([])];
  const bytes = await exportProgram((x) => total.add_(x.matmul(weight).mean()), [zeros([256, 256])]);
  const files = { "model.weft": bytes, "model.wasm": extractWasm(bytes, { relaxedSimd }), "config.capnp": CONFIG };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  await build({
    stdin: { contents: WORKER, resolveDir: import.meta.dirname },
    bundle: true,
    format: "esm",
    conditions: ["workerd", "worker", "browser"],
    external: ["./model.*"],
    outfile: join(folder, "worker.js"),
  });
  const { stdout, stderr, status } = spawnSync("workerd", ["test", "config.capnp"], { cwd: folder, encoding: "utf8" });
  expect(stdout + stderr).toMatch(/sums: 512,1024 DeviceError: .*pass them as \{ module \}/);
  expect(status).toBe(0);
});
