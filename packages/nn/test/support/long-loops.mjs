// Runs one long loop with no memory calls, in a process of its own, and prints what grew after its first steps.
import { Adam, F, Linear } from "@weft/nn";
import { jit, stats, tensor } from "@weft/tensor";

function trainer(wrap) {
  const [hidden, output] = [new Linear(64, 128), new Linear(128, 10)];
  const optimizer = new Adam([...hidden.parameters(), ...output.parameters()]);
  const step = wrap((x, y) => {
    optimizer.zeroGrad();
    const loss = F.crossEntropy(output.forward(hidden.forward(x).relu()), y);
    loss.backward();
    optimizer.step();
    return loss;
  });
  const [images, labels] = [Float32Array.from({ length: 32 * 64 }, (_, i) => Math.sin(i)), new Int32Array(32)];
  return () => step(tensor(images, { shape: [32, 64] }), tensor(labels));
}

const large = () => tensor(new Float32Array(2 ** 20));

const loops = {
  jitted: (step = trainer(jit)) => [20_000, () => step().item()],
  eager: (step = trainer((fn) => fn)) => [2000, () => step().item()],
  "rarely read": (step = trainer((fn) => fn)) => [2000, (i, loss = step()) => i % 37 === 0 && loss.item()],
  dropped: (x = large()) => [2000, (i) => x.add(i).realize()],
  total(total = large()) {
    return [
      2000,
      async (i) => {
        const term = await large().add(i).realize();
        total = total.add(term);
      },
    ];
  },
  "total of losses"(step = trainer((fn) => fn), total = tensor(0)) {
    return [
      2000,
      async () => {
        const loss = step();
        total = total.add(loss);
        await loss.item();
      },
    ];
  },
};

const FIRST_STEPS = 50;
const [steps, step] = loops[process.argv[2]]();
const start = process.memoryUsage.rss();
let [peak, compiled] = [start, 0];
for (let i = 0; i < steps * Number(process.argv[3] ?? 1); i++) {
  await step(i);
  if (i === FIRST_STEPS) compiled = stats().kernelsCompiled;
  if (i % 10 === 0) peak = Math.max(peak, process.memoryUsage.rss());
}
console.log(JSON.stringify({ grownMiB: (peak - start) / 2 ** 20, compiledLater: stats().kernelsCompiled - compiled }));
