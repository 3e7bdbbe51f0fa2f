import { F, LambdaLR, Linear, SGD, StepLR, saveSafetensors } from "@weft/nn";
import { wasm } from "@weft/runtime-wasm";
import { IndexError, jit, ones, stats, TraceError, tensor } from "@weft/tensor";
import { describe, expect, test } from "vitest";
import { testFailedTraining } from "./support/failed-training.ts";

testFailedTraining(wasm({ threads: 1 }));

function setUp(wrap) {
  const model = new Linear(2, 2);
  const optimizer = new SGD(model.parameters(), { lr: 1, momentum: 0.5 });
  const schedule = new StepLR(optimizer, 1, { gamma: 0.5 });
  const step = wrap((labels) => {
    optimizer.zeroGrad();
    const loss = F.crossEntropy(model.forward(ones([1, 2])), labels);
    loss.backward();
    optimizer.step();
    return loss;
  });
  return { model, optimizer, schedule, step: (label) => step(tensor([label], { dtype: "int32" })) };
}

describe.each([
  ["without jit", (fn) => fn],
  ["with jit", jit],
])("%s", (_, wrap) => {
  test("a failure that no loss reported stops one checkpoint", async () => {
    const { model, step } = setUp(wrap);
    const before = await saveSafetensors(model.stateDict());
    step(2);
    await expect(saveSafetensors(model.stateDict())).rejects.toThrow(IndexError);
    expect(await saveSafetensors(model.stateDict())).toEqual(before);
  });

  test("a schedule that steps after each batch waits for one that fails", async () => {
    const { optimizer, schedule, step } = setUp(wrap);
    const loss = step(2);
    schedule.step();
    await expect(loss.item()).rejects.toThrow(IndexError);
    expect([schedule.lastEpoch, optimizer.lr, await optimizer.stateDict().lr.item()]).toEqual([0, 1, 1]);
  });

  test("one that steps after each epoch does not, even if the last batch fails", async () => {
    const { optimizer, schedule, step } = setUp(wrap);
    const losses = [0, 2].map(step);
    schedule.step();
    await expect(losses[1].item()).rejects.toThrow(IndexError);
    expect([schedule.lastEpoch, optimizer.lr, await optimizer.stateDict().lr.item()]).toEqual([1, 0.5, 0.5]);
  });
});

test("a step after a failure that was caught does nothing, and reports nothing", async () => {
  const { model, optimizer } = setUp(jit);
  const before = await model.weight.toArray();
  const loss = F.crossEntropy(model.forward(ones([1, 2])), tensor([2], { dtype: "int32" }));
  loss.backward();
  await expect(loss.item()).rejects.toThrow(IndexError);
  optimizer.step();
  expect(await model.weight.toArray()).toEqual(before);
});

test("failures that nobody reads keep no gradients", async () => {
  const device = await wasm({ threads: 1 });
  const w = ones([1, 2 ** 18], { device, requiresGrad: true });
  const optimizer = new SGD([w]);
  for (let i = 0; i < 400; i++) {
    optimizer.zeroGrad();
    w.gather(1, tensor([[-1]], { dtype: "int32", device }))
      .sum()
      .backward();
    optimizer.step();
    await tensor(0, { device }).item();
  }
  expect(stats(device).peakBytes).toBeLessThan(300 * 2 ** 20);
});

test("inside jit, a rate cannot be read once a schedule has moved it", () => {
  const { optimizer, schedule } = setUp(jit);
  const step = jit(() => {
    schedule.step();
    optimizer.lr = Math.max(optimizer.lr, 0.1);
  });
  expect(step).toThrow(TraceError);
  expect([schedule.lastEpoch, optimizer.lr]).toEqual([0, 1]);
});

test("but it can be read before, and set from that", async () => {
  const { optimizer } = setUp(jit);
  const decay = jit(() => {
    optimizer.lr /= 2;
  });
  for (let i = 0; i < 3; i++) decay();
  expect([optimizer.lr, await optimizer.stateDict().lr.item()]).toEqual([1 / 8, 1 / 8]);
});

test("a rate that is being loaded cannot be read yet", async () => {
  const { optimizer } = setUp(jit);
  const loading = optimizer.loadStateDict({ ...optimizer.stateDict(), lr: tensor(0.25) });
  expect(() => optimizer.lr).toThrow(/await loadStateDict/);
  await loading;
  expect(optimizer.lr).toBe(0.25);
});

test("two schedules may take turns, but not replace each other at each step", () => {
  const { optimizer, schedule, step } = setUp(jit);
  const other = new LambdaLR(optimizer, () => 1);
  for (const each of [schedule, other, schedule, other]) {
    step(0);
    each.step();
  }
  const both = () => {
    step(0);
    for (const each of [schedule, other]) each.step();
  };
  both();
  expect(both).toThrow(/LambdaLR/);
});
