// The engines that run in a page. Each loads the file in the page's input.
import { wasm } from "@weft/runtime-wasm";
import { Wllama } from "@wllama/wllama/esm/index.js";
import { openWeft } from "./weft.mjs";

async function openWllama(file, threads, contextLength) {
  const paths = Object.fromEntries(["single", "multi"].map((kind) => Array(2).fill(`${kind}-thread/wllama.wasm`)));
  const llm = new Wllama(paths, { suppressNativeLog: true });
  await llm.loadModel([file], { n_threads: threads, n_ctx: contextLength });
  if (llm.getNumThreads() !== threads) throw new Error(`wllama started ${llm.getNumThreads()} threads`);
  return {
    async run(prompt, count) {
      await llm.kvClear();
      await llm.samplingInit({ temp: 0, top_k: 1 });
      const times = [performance.now()];
      const tokens = [];
      while (tokens.length <= count) {
        await llm.decode(tokens.length > 0 ? tokens.slice(-1) : prompt, {});
        tokens.push((await llm.samplingSample()).token);
        times.push(performance.now());
      }
      return { times, tokens };
    },
  };
}

export async function open(engine, threads, contextLength) {
  const [file] = document.querySelector("input").files;
  if (engine === "wllama") return openWllama(file, threads, contextLength);
  return openWeft(file, await wasm({ threads }), contextLength);
}
