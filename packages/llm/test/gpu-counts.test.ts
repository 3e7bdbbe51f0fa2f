import { loadLlm } from "@weft/llm";
import { expect, test } from "vitest";
import { effort } from "../../../tools/repo/src/effort.mjs";
import { countingDevice, faultsIn } from "../../nn/test/gpu/counting.mjs";
import { randomGguf, SHAPES } from "./support/make-gguf.mjs";

// One layer of a real model. Its other layers would launch the same kernels.
const shape = { ...SHAPES["smollm2-135m"], layers: 1, vocab: 4096 };

test.each(["Q4_0", "Q8_0", "F16", "F32"].slice(0, effort(1, 4)))(
  "a model in %s keeps within the bounds on what a GPU would pay, for a prompt and for a token",
  async (type) => {
    const { device, countsOf } = countingDevice({ packedDot: true });
    const llm = await loadLlm(randomGguf(shape, type), { device, contextLength: 2048 });
    const reply = llm.generate(Array(128).fill(300), { temperature: 0, ignoreEos: true });
    const [prompt, token] = [await countsOf(() => reply.next()), await countsOf(() => reply.next())];
    await reply.return();
    expect([faultsIn(prompt), faultsIn(token)]).toEqual([[], []]);
  },
);
