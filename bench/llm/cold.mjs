// In a new process: the time from the call to load to the first token, and the peak memory then and after many more.
import { openAsBlob } from "node:fs";
import { loadLlm } from "@weft/llm";
import { wasm } from "@weft/runtime-wasm";

const [path, threads, count] = process.argv.slice(2);
const peakBytes = () => process.resourceUsage().maxRSS * 1024;
const [source, device] = [await openAsBlob(path), await wasm({ threads: Number(threads) })];
const start = performance.now();
const llm = await loadLlm(source, { device, contextLength: Number(count) + 8 });
const result = { contextLength: llm.contextLength };
let made = 0;
for await (const _ of llm.generate([1, 300, 301, 302], { maxTokens: Number(count), temperature: 0, ignoreEos: true })) {
  result.firstTokenMs ??= performance.now() - start;
  if (++made === 16) result.earlyPeakBytes = peakBytes();
}
console.log(JSON.stringify({ ...result, peakBytes: peakBytes() }));
