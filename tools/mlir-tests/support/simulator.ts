// Runs rendered MLIR with no GPU. MLIR's own pipeline lowers it for NVIDIA, down to the optimised LLVM IR from which it
// would write PTX; that IR and the host function then run on this processor, against gpu.c.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Device, LaunchPlan } from "@weft/codegen";
import { type MlirRendererOptions, mlirRenderer } from "@weft/codegen/mlir";
import { arrayTypeOf, type HostArray } from "@weft/dtype";
import { afterAll } from "vitest";
import { retarget } from "./retarget.ts";
import { lowerForNvidia, runTool } from "./tools.ts";

export const simulatorTools = ["mlir-opt-22", "mlir-translate-22", "llvm-dis-22", "lli-22", "cc"];

let folder: string | undefined;
afterAll(() => folder && rmSync(folder, { recursive: true }));

function workspace(): string {
  if (!folder) {
    folder = mkdtempSync(join(tmpdir(), "weft-mlir-"));
    const source = fileURLToPath(new URL("gpu.c", import.meta.url));
    runTool("cc", ["-O1", "-fno-strict-aliasing", "-shared", "-fPIC", source, "-o", join(folder, "gpu.so")]);
  }
  return folder;
}

/** Calls the host function of a rendered plan, and gives its outputs and what it printed. */
export function simulate(source: string, plan: LaunchPlan, inputs: readonly HostArray[]) {
  const path = (name: string | number) => join(workspace(), String(name));
  const blanks = plan.outputs.map((slot) => new (arrayTypeOf(plan.buffers[slot].dtype))(plan.buffers[slot].length));
  const arrays = [...inputs, ...blanks];
  for (const [i, array] of arrays.entries()) writeFileSync(path(i), array);

  const { host, kernels } = lowerForNvidia(source, "llvm");
  writeFileSync(path("host.ll"), runTool("mlir-translate-22", ["--mlir-to-llvmir"], host));
  const ir = kernels.length > 0 ? runTool("llvm-dis-22", [], kernels) : "";
  writeFileSync(path("kernels.ll"), retarget(ir, arrays.length));
  const flags = ["-O1", `--dlopen=${path("gpu.so")}`, "--extra-module=kernels.ll", "host.ll"];
  const printed = runTool("lli-22", flags, undefined, workspace());

  for (const [i, blank] of blanks.entries()) new Uint8Array(blank.buffer).set(readFileSync(path(inputs.length + i)));
  return { outputs: blanks, printed };
}

/** A device on which every run is a rendered plan of its own. What it prints goes to `console.log`. */
export function simulator(options?: MlirRendererOptions): Device {
  const renderer = mlirRenderer(options);
  const runtime = {
    maxBufferBytes: 2 ** 28,
    alloc(dtype, length) {
      const data = new (arrayTypeOf(dtype))(length);
      new Uint8Array(data.buffer).fill(dtype.kind === "bool" ? 1 : 0xa5);
      return { dtype, length, data };
    },
    free() {},
    write: (buffer, data) => buffer.data.set(data),
    read: async ({ data }) => data.slice(),
    compile: (_, program) => program,
    run(given) {
      if (given.length === 0) return;
      const buffers = [...new Set(given.flatMap((launch) => launch.buffers))];
      const slots = [...buffers.keys()];
      const launches = given.map((launch) => ({ ...launch, buffers: launch.buffers.map((b) => buffers.indexOf(b)) }));
      const plan = { buffers, inputs: slots, outputs: slots, launches };
      const inputs = buffers.map(({ data }) => data);
      const result = simulate(renderer.renderPlan(plan).source, plan, inputs);
      for (const slot of slots) buffers[slot].data = result.outputs[slot];
      for (const line of result.printed.split("\n").slice(0, -1)) console.log(line);
    },
  };
  return { name: "mlir", renderer, runtime };
}
