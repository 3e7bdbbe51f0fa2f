// These tests need no GPU. They read the source and, where nvcc is on the PATH, compile it.
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { arrayTypeOf } from "@weft/dtype";
import { Adam, Conv2d, F, Flatten, Linear, MaxPool2d, ReLU, Sequential } from "@weft/nn";
import { customKernel, jit, setDefaultDevice, tensor } from "@weft/tensor";
import { expect, test } from "vitest";
import { folder } from "../../../tools/repo/test/fixture.mjs";
import { renderer } from "../dist/renderer.js";

const hasNvcc = spawnSync("nvcc", ["--version"]).status === 0;
if (!hasNvcc) console.warn("Left out: compiling the CUDA example's kernels, since there is no nvcc.");

/** The source of each kernel that `work` needs, on a device that runs nothing. */
async function kernelsOf(work: () => Promise<unknown>): Promise<string[]> {
  const sources: string[] = [];
  const runtime = {
    maxBufferBytes: 2 ** 30,
    alloc: (dtype, length) => ({ dtype, length }),
    free() {},
    write() {},
    read: async ({ dtype, length }) => new (arrayTypeOf(dtype))(length),
    compile: ({ source }) => sources.push(source),
    run() {},
  };
  setDefaultDevice({ name: "cuda", renderer, runtime });
  await work();
  return sources;
}

/** One step with the network, batch and optimizer of examples/mnist. */
function mnistStep(): Promise<unknown> {
  const stage = (from, to) => [new Conv2d(from, to, 5), new ReLU(), new MaxPool2d(2)];
  const head = [new Flatten(), new Linear(256, 128), new ReLU(), new Linear(128, 10)];
  const model = new Sequential(...stage(1, 8), ...stage(8, 16), ...head);
  const optimizer = new Adam(model.parameters(), { lr: 4e-3 });
  const step = jit((images, labels) => {
    optimizer.zeroGrad();
    const loss = F.crossEntropy(model.forward(images), labels);
    loss.backward();
    optimizer.step();
    return loss;
  });
  return step(tensor(new Float32Array(60 * 784), { shape: [60, 1, 28, 28] }), tensor(new Int32Array(60))).item();
}

const together = customKernel({
  name: "together",
  define(k, x) {
    const total = k.output([1], "float32", { atomic: true });
    const count = k.shared([1], "int32", { atomic: true });
    k.grid([2], { threads: [2, 4, 8] });
    k.if(k.thread.eq(0), () => count.store(0, 0));
    k.barrier();
    const value = k.variable(x.load(k.threadCoordinates[1]));
    const halve = () => {
      k.if(count.atomic("add", 0, 1).gt(999), () => k.break());
      value.set(value.div(2));
    };
    k.while(() => value.gt(1), halve);
    const sum = k.subgroupReduce("sum", k.shuffle("xor", value, 1));
    k.barrier();
    k.if(k.lane.eq(0), () => total.atomic("add", 0, sum.add(count.load(0).cast("float32"))));
    return total;
  },
});

const customStep = () => together(tensor([1, 2, 3, 4])).item();

test("the renderer is under 150 lines", () => {
  expect(readFileSync(new URL("../src/renderer.ts", import.meta.url), "utf8").split("\n").length).toBeLessThan(150);
});

test("a custom kernel has CUDA's own threads, shuffles and atomics", async () => {
  const source = (await kernelsOf(customStep)).join("");
  const parts = ["__launch_bounds__(64)", "__shared__ int", "__syncthreads();", "while (", "__shfl_xor_sync(~0u, "];
  for (const part of parts) expect(source).toContain(part);
  expect(source).toMatch(/const float \w+ = atomicAdd\(&/);
});

test.runIf(hasNvcc).each([
  ["that kernel", customStep, 1],
  ["every kernel of the MNIST step", mnistStep, 20],
])("nvcc compiles %s", async (_, step, least) => {
  const sources = await kernelsOf(step);
  expect(sources.length).toBeGreaterThanOrEqual(least);
  // One file, since nvcc is slow to start. Kernels may share their names.
  const apart = sources.map((source, i) => `namespace k${i} {\n${source.replace(" weft_", ` weft_${i}_`)}}\n`);
  const cwd = folder();
  writeFileSync(join(cwd, "kernels.cu"), apart.join(""));
  const { status, stderr } = spawnSync("nvcc", ["--fmad=false", "--cubin", "kernels.cu"], { cwd, encoding: "utf8" });
  expect(status, stderr).toBe(0);
  const binary = readFileSync(join(cwd, "kernels.cubin"), "latin1");
  for (const i of sources.keys()) expect(binary).toContain(`.text.weft_${i}_`);
});
