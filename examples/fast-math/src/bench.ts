// Times some functions on one thread of Wasm, with and without the rules.
import { wasm } from "@weft/runtime-wasm";
import { jit, rand, type Tensor, withRules } from "@weft/tensor";
import { fastMath } from "./rules.js";

const [ELEMENTS, CALLS, ROUNDS] = [2 ** 18, 4, 21];

const functions: Record<string, (x: Tensor) => Tensor> = {
  exp: (x) => x.exp(),
  log: (x) => x.log(),
  tanh: (x) => x.tanh(),
  erf: (x) => x.erf(),
  "x ** 2.2": (x) => x.pow(2.2),
  "x / 255": (x) => x.div(255),
  mish: (x) => x.mul(x.exp().add(1).log().tanh()),
};

const plain = await wasm({ threads: 1 });
const devices = [plain, withRules(plain, { kernel: fastMath })];
const inputs = await Promise.all(devices.map((device) => rand([ELEMENTS], { device }).mul(4).realize()));

async function nanosecondsEach(run: () => Tensor): Promise<number> {
  const start = performance.now();
  for (let call = 0; call < CALLS; call++) (await run().realize()).dispose();
  return (1e6 * (performance.now() - start)) / (CALLS * ELEMENTS);
}

console.log("| function | ns an element | with the rules | times as fast |\n| --- | --: | --: | --: |");
for (const [name, apply] of Object.entries(functions)) {
  const variants = inputs.map((input) => ({ input, compiled: jit(apply), times: [] as number[] }));
  // The two take turns, so that a change in the machine's speed falls on both.
  for (let round = 0; round < ROUNDS; round++) {
    for (const { input, compiled, times } of variants) times.push(await nanosecondsEach(() => compiled(input)));
  }
  const [before, after] = variants.map(({ times }) => times.sort((a, b) => a - b)[(ROUNDS - 1) / 2]);
  console.log(`| ${name} | ${before.toFixed(2)} | ${after.toFixed(2)} | ${(before / after).toFixed(1)} |`);
}
