// `weft-onnx --bench`.
import { rand, stats, Tensor } from "@weft/tensor";
import type { ValueInfo } from "../graph.js";
import type { OnnxOutput } from "../model.js";
import type { NestedStrings } from "../strings.js";
import { describeInputs, filledWith } from "./inputs.js";
import { loadFrom } from "./load.js";
import type { Settings } from "./options.js";
import { section } from "./print.js";

function feedsFor(inputs: readonly ValueInfo[], settings: Settings): Record<string, Tensor | NestedStrings> {
  const entries = describeInputs(inputs, settings, "1").map(({ name, kind, dtype, ranges, fill }) => {
    const shape = ranges.map(({ min }) => min);
    if (kind === "strings")
      return [name, shape.reduceRight<NestedStrings>((inner, size) => Array(size).fill(inner), fill ?? "1")];
    return [name, dtype.kind === "float" && !fill ? rand(shape, { dtype }) : filledWith(fill ?? "1", shape, dtype)];
  });
  return Object.fromEntries(entries);
}

/** Prints how long the first result takes, and each run after it. */
export async function bench(
  path: string,
  bytes: Uint8Array,
  inputs: readonly ValueInfo[],
  settings: Settings,
): Promise<void> {
  if (!/^[1-9]\d*$/.test(settings.runs)) throw new Error("--runs must be a positive integer");
  const feeds = feedsFor(inputs, settings);
  for (const feed of Object.values(feeds)) if (feed instanceof Tensor) await feed.realize();
  section(
    "Timed with",
    Object.entries(feeds).map(([name, feed]) => [name, feed instanceof Tensor ? String(feed) : "strings"]),
  );
  const [start, before] = [performance.now(), stats()];
  const model = await loadFrom(path, bytes);
  async function timedRun(since = performance.now()): Promise<number> {
    const outputs = await model.run<Record<string, OnnxOutput>>(feeds);
    for (const output of Object.values(outputs)) if (output instanceof Tensor) output.dispose();
    return performance.now() - since;
  }
  const [loaded, first] = [performance.now() - start, await timedRun(start)];
  const [warm, times]: [ReturnType<typeof stats>, number[]] = [stats(), []];
  while (times.length < Number(settings.runs)) times.push(await timedRun());
  times.sort((a, b) => a - b);
  const ms = (time: number): string => `${time.toFixed(time < 10 ? 2 : 1)} ms`;
  section("Time", [
    ["load", ms(loaded)],
    [
      "first result",
      `${ms(first)} from the bytes, with ${warm.kernelsCompiled - before.kernelsCompiled} kernels compiled`,
    ],
    ["each run", `${ms(times[times.length >> 1])} (median of ${times.length}; least ${ms(times[0])})`],
  ]);
}
