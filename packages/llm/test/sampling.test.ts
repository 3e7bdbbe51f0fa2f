import fc from "fast-check";
import { expect, test } from "vitest";
import { createSampler } from "../src/sampling/sampler.ts";
import { StopStrings } from "../src/sampling/stop.ts";

/** Each token's probability, by sorting. */
function probabilities(logits, { temperature = 1, topK = 0, topP = 1, minP = 0 }) {
  let ids = [...logits.keys()].filter((id) => logits[id] > -Infinity).sort((a, b) => logits[b] - logits[a] || a - b);
  const weight = (id, t) => Math.exp((logits[id] - logits[ids[0]]) / t);
  const sum = (some, t) => some.reduce((total, id) => total + weight(id, t), 0);
  if (topK > 0) ids = ids.slice(0, topK);
  if (topP < 1) ids = ids.filter((_, i) => i === 0 || sum(ids.slice(0, i), 1) < topP * sum(ids, 1));
  ids = ids.filter((id) => weight(id, 1) >= minP);
  return Array.from(logits, (_, id) => (ids.includes(id) ? weight(id, temperature) / sum(ids, temperature) : 0));
}

function frequencies(logits, options, draws) {
  const sample = createSampler(options);
  const counts = new Array(logits.length).fill(0);
  for (let i = 0; i < draws; i++) counts[sample(logits)]++;
  return counts.map((count) => count / draws);
}

test("the filters keep just the tokens that sorting would, ties and impossible tokens too", () => {
  const logit = fc.oneof(
    fc.integer({ min: -12, max: 12 }).map((n) => n / 4),
    fc.constantFrom(-Infinity, 1),
  );
  const options = fc.record(
    { topK: fc.nat(20), topP: fc.constantFrom(0, 0.137, 0.531, 0.937, 1), minP: fc.constantFrom(0, 0.05, 0.4, 1) },
    { requiredKeys: [] },
  );
  const property = fc.property(fc.array(logit, { maxLength: 24, size: "max" }), options, (values, filters) => {
    const logits = Float32Array.of(...values, 0);
    // At this temperature, all that are kept are equally likely.
    const seen = frequencies(logits, { ...filters, temperature: 1e6, seed: 1 }, 300);
    expect(seen.map(Boolean)).toEqual(probabilities(logits, filters).map(Boolean));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test.each([{}, { temperature: 0.5 }, { temperature: 2, topK: 4 }, { temperature: 1.5, topP: 0.9, minP: 0.1 }])(
  "%j draws by the probabilities",
  (options) => {
    const logits = Float32Array.of(1001, 998, 1002, -Infinity, 1000, 1001.5, 999);
    const draws = 20_000;
    const seen = frequencies(logits, { ...options, seed: 3 }, draws);
    for (const [id, p] of probabilities(logits, options).entries())
      expect(Math.abs(seen[id] - p)).toBeLessThanOrEqual(4 * Math.sqrt((p * (1 - p)) / draws));
  },
);

test("a seed always draws the same tokens, and other seeds draw others", () => {
  const logits = new Float32Array(1000);
  function run(seed) {
    const sample = createSampler({ seed });
    return String(Array.from({ length: 8 }, () => sample(logits)));
  }
  expect(run(0)).toBe(run(0));
  expect(new Set([0, 1, -1, 2 ** 32, undefined, undefined].map(run)).size).toBe(6);
  // SplitMix64's first output for the seed 0 is 0xe220a8397b1dcdaf.
  expect(createSampler({ seed: 0 })(logits)).toBe(Math.floor((0xe220a839 / 2 ** 32) * 1000));
});

test("at 0 the first of the likeliest is taken, and so it is at a tiny temperature or an infinite logit", () => {
  expect(createSampler({ temperature: 0 })(Float32Array.of(-3, -1, -1))).toBe(1);
  expect(createSampler({ temperature: 1e-320 })(Float32Array.of(-3, -1, -2))).toBe(1);
  expect(createSampler()(Float32Array.of(0, Infinity, 5))).toBe(1);
});

test("bad options and logits are refused", () => {
  expect(() => createSampler({ temperature: -1 })).toThrow("temperature must be finite and at least 0");
  expect(() => createSampler({ topP: 1.5 })).toThrow("topP must be from 0 to 1");
  expect(() => createSampler({ topK: 0.5 })).toThrow("topK must be a whole number");
  expect(() => createSampler({ top_k: 1 })).toThrow('unknown option "top_k"');
  expect(() => createSampler()(Float32Array.of(1, NaN))).toThrow("the logit of token 1 is NaN");
  expect(() => createSampler()(Float32Array.of(-Infinity))).toThrow("no token has a logit above -Infinity");
  expect(() => new StopStrings(["a", ""])).toThrow("none of them empty");
});

test("a text stops before the first stop string to be completed, however it is cut", () => {
  const word = (minLength) => fc.string({ unit: fc.constantFrom("a", "b", "😀"), minLength, maxLength: 4 });
  const property = fc.property(fc.array(word(0)), fc.array(word(1), { maxLength: 3 }), (pieces, stops) => {
    const text = pieces.join("");
    const [first] = stops
      .map((stop) => ({ start: text.indexOf(stop), end: text.indexOf(stop) + stop.length }))
      .filter(({ start }) => start >= 0)
      .sort((a, b) => a.end - b.end || a.start - b.start);
    const filter = new StopStrings(stops);
    const shown = pieces.map((piece) => filter.push(piece));
    const held = filter.flush();
    expect([shown.join("") + held, filter.isStopped]).toEqual([text.slice(0, first?.start), first !== undefined]);
    expect(held === "" || stops.some((stop) => stop.startsWith(held))).toBe(true);
    expect(shown.every((piece) => piece.isWellFormed())).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
