// weft as an engine, in Node and in a page alike.
import { loadLlm } from "@weft/llm";

/** Loads a model. `run` reads a prompt, picks a token, and then generates `count` more. */
export async function openWeft(source, device, contextLength) {
  const llm = await loadLlm(source, { device, contextLength });
  return {
    llm,
    async run(prompt, count) {
      const times = [performance.now()];
      const tokens = [];
      for await (const { token } of llm.generate(prompt, { maxTokens: count + 1, temperature: 0, ignoreEos: true })) {
        times.push(performance.now());
        tokens.push(token);
      }
      return { times, tokens };
    },
    close: () => llm.dispose(),
  };
}
