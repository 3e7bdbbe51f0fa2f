// Small models with random weights, whose logits transformers or llama.cpp has recorded.
import { loadLlm } from "@weft/llm";
import { expect } from "vitest";
import recorded from "../models/logits.json";
import { randomFolder } from "./folder.mjs";
import { randomGguf } from "./make-gguf.mjs";

export const cases = recorded;

export const sourceOf = (each) => (each.config ? randomFolder(each) : randomGguf(each.shape, each.type, each.seed));

/** The norm of the difference, over the norm of what was recorded. llama.cpp gave probabilities, so its logits have a mean of 0. */
function errorOf({ by }, wanted, all) {
  const logits = [...all.subarray(0, wanted.length)];
  const mean = by === "llama.cpp" ? logits.reduce((a, b) => a + b) / logits.length : 0;
  return Math.hypot(...wanted.map((logit, i) => logits[i] - mean - logit)) / Math.hypot(...wanted);
}

/** Checks a case's logits for its whole prompt, for the prompt in two parts, and token by token. */
export async function checkCase(each, device) {
  const { tokens, positions, logits, type, shape } = each;
  const llm = await loadLlm(sourceOf(each), { device, contextLength: 64 });
  const check = (how, i, found) =>
    expect(errorOf(each, logits[i], found), `${how}, at ${positions[i]}`).toBeLessThan(/Q/.test(type) ? 0.06 : 0.01);

  const whole = await llm.logits(tokens);
  expect([whole.dtype.name, whole.shape]).toEqual(["float32", [tokens.length, shape.vocab]]);
  const data = await whole.data();
  for (const [i, position] of positions.entries()) check("whole", i, data.subarray(position * shape.vocab));

  const { context } = llm;
  for (const [i, position] of positions.entries())
    check("in parts", i, await context.logitsAfter(tokens.slice(0, position + 1), true));
  for (let position = 0; position < tokens.length; position++) {
    const found = await context.logitsAfter(tokens.slice(0, position + 1), false);
    if (positions.includes(position)) check("token by token", positions.indexOf(position), found);
  }
  llm.dispose();
}
