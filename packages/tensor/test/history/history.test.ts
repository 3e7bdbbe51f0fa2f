import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { wasm } from "@weft/runtime-wasm";
import { expect, test } from "vitest";
import { effort } from "../../../../tools/repo/src/effort.mjs";
import { differentiable, nondifferentiable } from "./arrays.ts";
import { checkHistories } from "./check.ts";

const seed = Number(process.env.WEFT_SEED ?? 1);
const numRuns = Number(process.env.WEFT_RUNS ?? effort(500, 10_000));

setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");

// A command that the model cannot judge is left out, so the programs are checked to have all of these.
const OPS = Object.keys({ ...differentiable, ...nondifferentiable }).filter((op) => op !== "copy");
const EVENTS = [".add_(", ".copy_(", ".scatter_(", ".indexCopy_(", ".backward(", ".grad;", ".to(second)", "] = f0("];
const FAILURES = ["IndexError", "DeviceError", "CompileError"].map((name) => `rejects with ${name}`);

test(
  "random programs give what the model does, whatever ran before them",
  async () => {
    const host = await wasm({ threads: 1 });
    const unseen = new Set([...OPS.map((op) => `${op}(`), ...EVENTS, ...FAILURES]);
    const inspect = (transcript) => {
      for (const text of unseen) if (transcript.includes(text)) unseen.delete(text);
    };
    await checkHistories([host, host], { seed, numRuns, collect, inspect });
    if (numRuns >= 500) expect([...unseen]).toEqual([]);
  },
  120_000 + 1000 * numRuns,
);
