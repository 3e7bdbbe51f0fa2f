// Whole tensor programs, through the scheduler and the planners: a few that every model has, and then random ones.
import type { Target } from "@weft/codegen";
import { UOp } from "@weft/uop";
import { convolve, input, matmul, softmax } from "../build/graph.js";
import { type Agreement, type Case, type Check, upTo } from "../case.js";
import { graphCase } from "../cases/graph.js";
import { choicesFor } from "../random/choices.js";
import { randomGraph } from "../random/graph.js";
import { randomPlanner } from "../random/planner.js";

/** Small whole numbers, whose sums are exact in any order. */
const pattern = (length: number, salt = 0): number[] =>
  upTo(length, (i) => ((Math.imul(i + salt, 0x9e3779b1) >>> 16) % 7) - 3);

const close: Agreement = (actual, expected) => Math.abs(Number(actual) - Number(expected)) <= 1e-4 * Number(expected);

/** Random programs, and with `isTransformed` under random loop transforms in place of the planners'. */
function* randomCases(target: Target, seed: number, runs: number, isTransformed: boolean): Generator<Case> {
  for (let run = 0; run < runs; run++) {
    const stream = 2 * run + Number(isTransformed);
    const planner = isTransformed ? () => randomPlanner(choicesFor(seed, -stream)) : undefined;
    // Every third has sizes that the launch gives.
    const [computation] = randomGraph(choicesFor(seed, stream), target, run % 3 === 2 ? 2 : 1);
    yield { ...graphCase({ ...computation, planner }, target), subject: `program ${run + 1} of seed ${seed}` };
  }
}

/** Programs as the compiler makes them. */
export function fusedChecks(target: Target, seed: number, runs: number): Check[] {
  const check = (name: string, output: UOp, sizes: Record<string, number>, agrees?: Agreement): Check => ({
    name: `fused: ${name}`,
    cases() {
      const inputs = Object.fromEntries(Object.entries(sizes).map(([each, size]) => [each, pattern(size, size)]));
      return [graphCase({ outputs: [output], inputs, variables: { n: 19 } }, target, agrees)];
    },
  });
  const open = input("x", [UOp.variable("n", 2, 1000), 7]);
  return [
    check("matmul", matmul(input("a", [33, 19]), input("b", [19, 34])).maximum(0), { a: 33 * 19, b: 19 * 34 }),
    check("convolution", convolve(input("x", [1, 3, 9, 9]), input("w", [5, 3, 3, 3]), { padding: 1 }), {
      x: 243,
      w: 135,
    }),
    check("softmax", softmax(input("x", [3, 301]), 1), { x: 903 }, close),
    check("a long sum", input("x", [20011]).reduce("sum", [0]), { x: 20011 }),
    check("a size that the launch gives", open.sub(open.reduce("max", [0]).expand(open.shape)), { x: 19 * 7 }),
    { name: "random: planned loops", cases: () => randomCases(target, seed, runs, false) },
    { name: "random: random loops", cases: () => randomCases(target, seed, runs, true) },
  ];
}
