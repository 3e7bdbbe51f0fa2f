// Layers, options and optimizers against what pytorch/record.py recorded.
import { readFileSync } from "node:fs";
import * as exported from "@weft/nn";
import { jit, Tensor, tensor } from "@weft/tensor";
import { expect, test } from "vitest";

const nn = { ...exported };

const cases = readFileSync(new URL("./pytorch/cases.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

const brief = (_, value) => (value?.data ? `${value.shape.join("x")}` : value);
const ofKind = (kind) =>
  cases
    .filter((recorded) => recorded.kind === kind)
    .map((recorded) => [
      JSON.stringify([recorded.name, recorded.settings, recorded.args, recorded.options], brief),
      recorded,
    ]);

function decode(value) {
  if (Array.isArray(value)) return value.map(decode);
  if (value === "Infinity") return Infinity;
  if (typeof value !== "object" || value === null) return value;
  const { data, ...options } = value;
  if (data) return tensor(data.map(Number), options);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, decode(item)]));
}

const tensorsIn = (value) =>
  value instanceof Tensor ? [value] : typeof value === "object" && value ? Object.values(value).flatMap(tensorsIn) : [];

async function expectClose(tensors, recorded) {
  expect(tensors.map(({ shape }) => shape)).toEqual(recorded.map(({ shape }) => shape));
  for (const [i, { data }] of recorded.entries()) {
    const expected = data.map(Number);
    const near = (got, j) => (Math.abs(got - expected[j]) <= 1e-8 * (1 + Math.abs(got)) ? expected[j] : got);
    expect(Array.from(await tensors[i].data(), Number).map(near), `tensor ${i}`).toEqual(expected);
  }
}

async function expectCall(call, recorded, parameters = []) {
  const args = decode(Object.keys(recorded.options).length > 0 ? [...recorded.args, recorded.options] : recorded.args);
  const outputs = tensorsIn(call(...args));
  const cotangent = (y) => tensor(Float64Array.from({ length: y.numel() }, (_, i) => Math.sin(i + 1)));
  const terms = outputs.filter((y) => y.requiresGrad).map((y) => y.flatten().mul(cotangent(y)).sum());
  terms.reduce((a, b) => a.add(b)).backward();
  await expectClose(outputs, recorded.outputs);
  const leaves = [...tensorsIn(args), ...parameters].filter(({ requiresGrad }) => requiresGrad);
  await expectClose(
    leaves.map(({ grad }) => grad),
    recorded.grads,
  );
}

test.each(ofKind("function"))("%s", (_, recorded) => expectCall(nn.F[recorded.name], recorded));

test.each(ofKind("refusal"))("%s is refused", (_, { name, args, options }) => {
  expect(() => nn.F[name](...decode([...args, options]))).toThrow(new RegExp(`^${name}: `));
});

test.each(ofKind("layer"))("%s", async (_, recorded) => {
  const { name, sizes, settings, training, state, buffers } = recorded;
  const layer = new nn[name](...sizes, settings).to("float64").train(training);
  expect(Object.keys(layer.stateDict())).toEqual(Object.keys(state));
  layer.loadStateDict(decode(state));
  await expectCall((...args) => layer.forward(...args), recorded, layer.parameters());
  await expectClose(layer.buffers(), buffers);
});

test.each(ofKind("optimizer"))("%s", async (_, { name, options, schedule, clip, args, outputs }) => {
  for (const wrap of [(f) => f, jit]) {
    const weights = decode(args);
    const optimizer = new nn[name](weights, options);
    const rates = schedule && new nn[schedule[0]](optimizer, ...schedule.slice(1));
    let traces = 0;
    const step = wrap(() => {
      traces++;
      optimizer.zeroGrad();
      for (const w of weights) w.mul(3).tanh().square().sum().backward();
      if (clip) nn[clip[0]](weights, ...decode(clip.slice(1)));
      optimizer.step();
      rates?.step();
    });
    for (let i = 0; i < 6; i++) step();
    await expectClose(weights, outputs);
    expect([traces, rates?.lastEpoch ?? 6]).toEqual([wrap === jit ? 2 : 6, 6]);
  }
});
