// Measures the hardware's limit for a workload, with limits.c.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { sizeOf, workloads } from "../workloads.mjs";

/** For each workload that has a rate, the most GFLOP/s or GB/s that plain C reaches on as much work. */
export function measureLimits(threads) {
  const dir = mkdtempSync(join(tmpdir(), "weft-limits-"));
  try {
    const [source, program] = [fileURLToPath(new URL("limits.c", import.meta.url)), join(dir, "limits")];
    execFileSync("cc", ["-O2", "-ffp-contract=off", "-pthread", source, "-o", program]);
    const limit = (...args) => Number(execFileSync(program, [threads, ...args].map(String)));
    const arithmetic = limit();
    const limits = Object.entries(workloads).map(([name, { flops, bytes, inputs }]) => {
      if (!bytes) return [name, flops && arithmetic];
      const sizes = Object.values(inputs).map(({ shape }) => 4 * sizeOf(shape));
      const reads = sizes.filter((size) => size === Math.max(...sizes)).length;
      return [name, limit(reads, bytes / Math.max(...sizes) - reads, bytes)];
    });
    return Object.fromEntries(limits);
  } finally {
    rmSync(dir, { recursive: true });
  }
}
