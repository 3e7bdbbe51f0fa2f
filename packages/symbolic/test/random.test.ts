// `pnpm test:long` runs this file in the mode "long": a million expressions, in pieces that `-t` can pick out.
import { bounds, simplify } from "@weft/symbolic";
import { print, verify } from "@weft/uop";
import { describe, expect, test } from "vitest";
import { effort } from "../../../tools/repo/src/effort.mjs";
import {
  anyExpression,
  condition,
  drawValues,
  indexExpression,
  machineExpression,
  Random,
  sumExpression,
  valueUnder,
} from "./expressions.js";

const [PIECES, COUNT] = effort([1, 5000], [20, 50_000]);

describe.each(Array.from({ length: PIECES }, (_, i) => i + 1))("piece %i:", (seed) => {
  test.each([
    ["of every operation and type", anyExpression, 0.4],
    ["of indices", indexExpression, 0.3],
    ["of machine integers", machineExpression, 0.2],
    ["that are conditions", condition, 0.05],
    ["that are sums", sumExpression, 0.05],
  ])("random expressions %s stay within bounds, and keep their values when simplified", (_, generate, share) => {
    const [random, count] = [new Random(seed), COUNT * share];
    let [compared, changed] = [0, 0];
    for (let run = 0; run < count; run++) {
      const node = generate(random, 1 + (run % 5));
      const simple = simplify(node);
      verify(simple);
      if (!simple.equals(node)) changed++;
      if (!simplify(simple).equals(simple)) expect.fail(`not a fixed point: ${print(simple)}`);
      const { min, max, mayBeNaN } = bounds(node);
      for (let trial = 0; trial < 6; trial++) {
        const values = drawValues(random, node);
        const [before, after] = [node, simple].map((each) => values && valueUnder(each, values));
        if (before === undefined || after === undefined) continue;
        compared++;
        const isWithin = Number.isNaN(before) ? mayBeNaN : before >= min && before <= max;
        if (isWithin && Object.is(before, after)) continue;
        expect.fail(`${print(node)} is ${before} at ${Object.entries(values)}, in ${min}..${max}, and then ${after}`);
      }
    }
    expect(compared).toBeGreaterThan(count * 3);
    expect(changed).toBeGreaterThan(count / 4);
  });
});
