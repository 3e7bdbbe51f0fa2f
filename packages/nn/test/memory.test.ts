import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { effort } from "../../../tools/repo/src/effort.mjs";

const script = fileURLToPath(new URL("./support/long-loops.mjs", import.meta.url));

const loops = [
  ["20,000 jitted training steps", "jitted"],
  ["2,000 steps of which few are read", "rarely read"],
  ["2,000 dropped results of 4 MiB, with a changing scalar", "dropped"],
  ["2,000 steps without jit", "eager"],
  ["a running total of 4 MiB that is never read", "total"],
  ["a running total of losses that is never read", "total of losses"],
];

test.each(loops.slice(0, effort(3, loops.length)))(
  "memory stays flat and nothing compiles in %s",
  async (_, loop) => {
    const { stdout } = await promisify(execFile)(process.execPath, [script, loop]);
    const { grownMiB, compiledLater } = JSON.parse(stdout);
    expect(grownMiB).toBeLessThan(400);
    expect(compiledLater).toBe(0);
  },
  180_000,
);
