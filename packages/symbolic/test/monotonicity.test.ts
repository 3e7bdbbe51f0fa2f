import { dtypes } from "@weft/dtype";
import { monotonicity } from "@weft/symbolic";
import { buffer, fold, load, print, range, UOp } from "@weft/uop";
import { expect, test } from "vitest";
import { anyExpression, drawValues, indexExpression, machineExpression, Random, valueUnder } from "./expressions.js";

const { float32, index, uint8 } = dtypes;
const [i, n] = [range("i", 100), UOp.variable("n", 1, 9)];
const j = range("j", i);

test.each([
  ["a multiple", i.mul(n).add(3).floorDiv(4), "increasing"],
  ["a flip", n.sub(i).maximum(0), "decreasing"],
  ["a quotient by it", n.floorDiv(i.add(1)), "decreasing"],
  ["an upper limit", i.lt(n), "decreasing"],
  ["a step", i.lt(5).where(n, 20), "increasing"],
  ["a float", i.cast(float32).mul(-0.5).floor(), "decreasing"],
  ["a byte with room", i.cast(uint8).add(100), "increasing"],
  ["a byte that wraps", i.cast(uint8).add(200), "unknown"],
  ["a remainder", i.floorMod(4), "unknown"],
  ["a load", load(buffer("memory", index), i), "unknown"],
  ["a sum of that many terms", fold([j], ["sum"], [j.mul(j)])[0], "unknown"],
  ["a range within it", j, "constant"],
  ["terms that cancel", i.add(n).sub(i), "constant"],
])("%s", (_, node, goal) => expect(monotonicity(node, i)).toBe(goal));

test.each([anyExpression, indexExpression, machineExpression])(
  "random expressions move as is said (%#)",
  (generate) => {
    const random = new Random(1);
    let compared = 0;
    for (let run = 0; run < 3000; run++) {
      const node = generate(random, 1 + (run % 3));
      const along = random.pick(node.toposort().filter(({ op }) => op === "VARIABLE" || op === "RANGE"));
      const verdict = along ? monotonicity(node, along) : "unknown";
      for (let trial = 0; trial < 4 && verdict !== "unknown"; trial++) {
        const { name } = along.arg;
        const [first, other] = [drawValues(random, node), drawValues(random, node)];
        if (!first || !other || !(first[name] < other[name])) continue;
        const second = { ...first, [name]: other[name] };
        const isOutside = (each) => each.is("RANGE") && second[each.arg.name] >= valueUnder(each.src[0], second);
        const [a, b] = [first, second].map((values) => valueUnder(node, values));
        if (a === undefined || b === undefined || node.toposort().some(isOutside)) continue;
        compared++;
        if ({ constant: a === b || Object.is(a, b), increasing: a <= b, decreasing: a >= b }[verdict]) continue;
        expect.fail(`${print(node)} is not ${verdict} in ${name} from ${Object.entries(first)} to ${other[name]}`);
      }
    }
    expect(compared).toBeGreaterThan(500);
  },
);

test("only a name can grow", () => expect(() => monotonicity(i, i.add(1))).toThrow("expected a variable or a range"));
