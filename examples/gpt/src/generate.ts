import { jit, multinomial, noGrad, type Tensor, tensor } from "@weft/tensor";
import type { Gpt } from "./model.js";

/** The tokens that follow a prompt of at least one token, without end. At temperature 0 each is the likeliest. */
export async function* generate(model: Gpt, prompt: Iterable<number>, temperature: number): AsyncGenerator<number> {
  const { context } = model.eval().architecture;
  const cache = model.emptyCache();
  const step = jit((token: Tensor, position: Tensor) =>
    noGrad(() => {
      const logits = model.decode(token, position, cache);
      return temperature === 0 ? logits.argmax() : multinomial(logits.sub(logits.max()).div(temperature).softmax(0), 1);
    }),
  );
  const one = (value: number): Tensor => tensor(Int32Array.of(value), { device: model.head.weight.device });

  let window = [...prompt].slice(-context);
  for (let position = 0; ; position++) {
    const next = await step(one(window[position]), one(position)).item();
    if (position + 1 < window.length) continue;
    yield next;
    if (window.push(next) <= context) continue;
    // Positions are learnt, so a full cache cannot slide. It is filled again from the later half of the text.
    window = window.slice(-Math.ceil(context / 2));
    position = -1;
  }
}
