import { arbitraryExpression } from "@weft/fuzz";
import { bounds } from "@weft/symbolic";
import { evaluate } from "@weft/uop";
import fc from "fast-check";
import { test } from "vitest";

test("a value lies within the bounds of any expression that the fuzzer makes", () => {
  const isWithinBounds = ({ node, values }) => {
    const [value, { min, max, mayBeNaN }] = [evaluate(node, values), bounds(node)];
    return Number.isNaN(value) ? mayBeNaN : value >= min && value <= max;
  };
  fc.assert(fc.property(arbitraryExpression(), isWithinBounds), { seed: 1, numRuns: 5000 });
});
