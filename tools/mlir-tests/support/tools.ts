// The outside programs: MLIR's and LLVM's, from Debian's mlir-22-tools and llvm-22, and a C compiler.
import { spawnSync } from "node:child_process";
import { describe } from "vitest";

/** What a program prints. It throws with the program's own complaint. */
export function runTool(name: string, args: string[], input?: string | Buffer, cwd?: string): string {
  const { error, status, signal, stdout, stderr } = spawnSync(name, args, { input, cwd, maxBuffer: 2 ** 30 });
  if (error && error.code !== "EPIPE") throw new Error(`${name} does not run: ${error.message}`);
  if (status !== 0) throw new Error(`${name} ended with ${signal ?? status}: ${String(stderr).slice(0, 2000)}`);
  return String(stdout);
}

/** A suite that needs some programs. Without one it is skipped, with the reason, except in CI. */
export function describeWith(tools: string[], title: string, body: () => void) {
  const missing = tools.filter((name) => spawnSync(name, ["--version"]).error).join(", ");
  if (missing && process.env.CI) throw new Error(`${title}: not installed: ${missing}`);
  if (missing) console.warn(`Left out: ${title}. Not installed: ${missing}.`);
  describe.skipIf(missing)(title, body);
}

/** A module after MLIR's pipeline for NVIDIA, and its kernels as PTX ("isa") or as LLVM's bitcode ("llvm"). */
export function lowerForNvidia(source: string, format: "isa" | "llvm") {
  const passes = [
    "--test-gpu-subgroup-reduce-lowering=expand-to-shuffles",
    `--gpu-lower-to-nvvm-pipeline=cubin-chip=sm_90 cubin-features=+ptx80 cubin-format=${format}`,
  ];
  const host = runTool("mlir-opt-22", passes, source);
  const escaped = /(?:assembly|offload) = "([^"]*)"/.exec(host)?.[1] ?? "";
  const bytes = escaped.replace(/\\(\\|..)/g, (_, code) =>
    code === "\\" ? code : String.fromCharCode(Number.parseInt(code, 16)),
  );
  return { host, kernels: Buffer.from(bytes, "latin1") };
}
