// Every target that does not contradict itself works: random ones run programs from every layer on the reference device.
// It is here because this package's tests have the last of those layers. WEFT_SEED and WEFT_RUNS draw other targets.
import { reference, verifyProgram } from "@weft/codegen";
import { isProcessor } from "@weft/codegen/internal";
import { dtypes } from "@weft/dtype";
import { schedule } from "@weft/schedule";
import { tensor } from "@weft/tensor";
import { expect, test } from "vitest";
import { effort } from "../../../tools/repo/src/effort.mjs";
import { describeTarget, randomTarget } from "../../codegen/test/random-target.ts";
import { checkBackend } from "../../conformance/dist/index.js";
import { choicesFor } from "../../conformance/dist/random/choices.js";
import { randomGraph } from "../../conformance/dist/random/graph.js";
import { randomPlanner } from "../../conformance/dist/random/planner.js";
import { checkRuns } from "../../schedule/test/support/check.ts";
import { checkProduct, halfProducts } from "../../schedule/test/support/half-products.ts";
import { planAsJit } from "../../schedule/test/support/jit-plan.ts";
import { cores, largeProgram } from "../../schedule/test/support/large-programs.ts";
import { randomLoops } from "../../schedule/test/support/random-loops.ts";
import { programOf } from "../../schedule/test/support/random-programs.ts";
import { compile } from "../../schedule/test/support/run.ts";
import { histogram, pointwise, scan, softmax, tiledMatmul } from "../../tensor/test/kernel/kernels.ts";
import { checkAttention, inBlocks, numbers } from "./support/attention-cases.js";
import { checkScheme, schemes } from "./support/packed-cases.js";

const count = Number(process.env.WEFT_RUNS ?? effort(8, 500));
const seed = Number(process.env.WEFT_SEED ?? 1);

/** The reference device for a target. Its renderer refuses whatever that does not allow, and custom kernels get guards. */
function deviceFor(target, { pick }) {
  const { minSize, maxSize } = target.workgroups?.subgroups ?? {};
  const { runtime, renderer } = reference({ target, subgroupSize: pick([minSize, maxSize]) });
  const render = (program) => {
    verifyProgram(program, target);
    return renderer.render(program);
  };
  return { name: "reference", runtime, renderer: { ...renderer, target, render } };
}

function checkGraph(program, device, planner?) {
  const { target } = device.renderer;
  const plan = (isProcessor(target) ? planAsJit : schedule)(program.graph, target);
  return checkRuns(program, compile(program.graph, device, planner, plan));
}

const graphFor = (choices, { renderer }) => programOf(randomGraph(choices, renderer.target, choices.pick([1, 2])));

/** Holds a function of a tensor to what the default device gives. */
async function checkFunction(f, device, shape, dtype = "float32") {
  const data = numbers(shape).map((value) => Math.round(value * 8));
  const [got, want] = await Promise.all(
    [device, undefined].map((on) => f(tensor(data, { shape, device: on }).to(dtype)).data()),
  );
  const isClose = (value, i) => value === want[i] || Math.abs(value - want[i]) <= 1e-4 * Math.max(1, Math.abs(want[i]));
  expect(
    [...got].map((value, i) => (isClose(value, i) ? want[i] : value)),
    String(f),
  ).toEqual([...want]);
}

const typesOf = ({ renderer }) =>
  Object.values(dtypes).filter(
    (dtype) => dtype.bits > 0 && (dtype !== dtypes.float64 || renderer.target.dtypes.includes(dtype)),
  );

const tensorFunctions = [
  (x) => x.sort(1).indices,
  (x) => x.topk(3).values,
  (x) => x.cumsum(1),
  (x) => x.gt(0).any(0),
  (x) => x.argmax(),
  (x) => x.to("float32").var(1),
  (x) => x.to("float32").logSoftmax(1),
  (x) => x.to("float32").mul(1000).sin().sum(1),
];

/** Custom kernels that need threads or memory, which a target may refuse by name. */
const customKernels = [
  (x) => tiledMatmul(x.narrow(1, 0, 9), x.narrow(1, 9, 9).transpose(0, 1)),
  (x) => scan(x, 16),
  (x) => softmax(x)[0],
  (x) => histogram(x.flatten().abs().to("int32"), 9),
];
const REFUSALS = /cannot run a kernel with|past this device's limit|a workgroup on this device has from/;

/** Each target takes one of these, since they are slower than small graphs. */
const workloads = {
  "a large program": (choices, device) => {
    const { longSum, longColumns, wideProduct, gradientProduct, layer, convolutions } = cores;
    const core = choices.pick([longSum, longColumns, wideProduct, gradientProduct, layer, convolutions]);
    return checkGraph(largeProgram(choices, core), device);
  },
  "a product of float16": ({ pick }, device) => {
    const [, output, variables] = pick(halfProducts.filter(([name]) => !/split|tails|whole/.test(name)));
    return checkProduct(device, output, variables);
  },
  loops: (choices, device) => checkGraph(programOf(randomLoops(choices, 1).computations), device),
  "a quantised product": ({ pick }, device) =>
    checkScheme(pick(Object.keys(schemes)), device, { rows: 17, counts: [pick([1, 5])] }),
  attention: (_, device) => checkAttention({ shapes: Array(3).fill([1, 10, 4]), lead: 0 }, inBlocks(device).device),
  "tensor ops": ({ pick }, device) =>
    checkFunction(
      pick(tensorFunctions),
      device,
      [3, 67],
      pick(typesOf(device).filter(({ name }) => !/bool|float16/.test(name))),
    ),
  "custom kernels": async ({ pick }, device) => {
    const lanes = device.renderer.target.writes === "anywhere" ? pick([1, 4, 8]) : 1;
    const { name } = pick(typesOf(device));
    await checkFunction(
      pointwise((x) => x.abs().add(1).sqrt().cast(name), lanes),
      device,
      [24],
    );
    await checkFunction(
      pointwise((x) => x.cast("float32").sin(), lanes),
      device,
      [24],
      name,
    );
    await checkFunction(pick(customKernels), device, [3, 21]).catch((error) => {
      if (!REFUSALS.test(error.message)) throw error;
    });
  },
  "a type's operations": ({ pick }, device) => {
    const check = `lowered ${pick(["operations", "casts"])}: ${pick(typesOf(device))}`;
    const functions = `lowered functions: ${pick(["float32", "float64"])}`;
    const chosen = pick([check, check, check, functions]);
    return checkBackend(device, { filter: (name) => name === chosen });
  },
  "the checks of a renderer": ({ below }, device) =>
    checkBackend(device, {
      filter: (name) =>
        /^(workgroups|subgroups|vectors|memory)/.test(name) ||
        (!/^(lowered|random|grids: over)/.test(name) && below(12) === 0),
    }),
};

const names = Object.keys(workloads);

test.each(Array.from({ length: count }, (_, number) => [number, names[(number + seed) % names.length]]))(
  "random target %i runs random graphs, and %s",
  async (number, workload) => {
    const choices = choicesFor(seed, number);
    const target = randomTarget(choices);
    try {
      const device = deviceFor(target, choices);
      for (let run = 0; run < 3; run++) await checkGraph(graphFor(choices, device), device);
      await checkGraph(graphFor(choices, device), device, randomPlanner(choices));
      await workloads[workload](choices, device);
    } catch (cause) {
      throw new Error(`seed ${seed}: ${describeTarget(target)}`, { cause });
    }
  },
);
