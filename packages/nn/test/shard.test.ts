import { Adam, Linear, loadSafetensors, saveSafetensors, shardModule } from "@weft/nn";
import { wasm } from "@weft/runtime-wasm";
import { jit, ones, shard, stats } from "@weft/tensor";
import { describe, expect, test } from "vitest";
import { expectOneDeviceLosses, setups } from "./support/sharded-training.ts";

const pair = async () => [await wasm({ threads: 1 }), await wasm({ threads: 1 })];
const devices = await pair();

describe("on two Wasm devices, training follows the losses of one", { timeout: 60_000 }, () => {
  for (const [name, setup] of Object.entries(setups)) {
    test(name, () => expectOneDeviceLosses(setup, devices, true));
    if (name.endsWith("MLP")) test(`${name}, without jit`, () => expectOneDeviceLosses(setup, devices, false));
  }
});

test("a split weight, its gradient and its optimizer's state take half the memory on each device", async () => {
  const own = await pair();
  const layer = shardModule(new Linear(100, 200, { bias: false }), own, { dims: { weight: 0 } });
  const optimizer = new Adam(layer.parameters());
  const x = shard(ones([2, 100]), own);
  const step = jit(() => {
    optimizer.zeroGrad();
    layer.forward(x).square().sum().backward();
    optimizer.step();
  });
  for (let i = 0; i < 3; i++) step();
  // The second wait is for the frees that the steps have queued.
  for (let i = 0; i < 2; i++) await layer.weight.realize();
  for (const device of own) expect(Math.round(stats(device).liveBytes / (4 * 100 * 200 * 0.5))).toBe(4);
});

test("a sharded module is saved whole, loads, and comes back to one device", async () => {
  const layer = new Linear(3, 5);
  const wanted = await layer.weight.toArray();
  shardModule(layer, devices, { dims: { weight: 0 } });
  const { tensors } = loadSafetensors(await saveSafetensors(layer.stateDict()));
  const other = shardModule(new Linear(3, 5), devices, { dims: { weight: 1 } });
  other.loadStateDict(tensors);
  expect(await other.to(devices[0]).weight.toArray()).toEqual(wanted);
});

test("a wrong path or dim is refused before anything moves", () => {
  const layer = new Linear(3, 5);
  const { device } = layer.weight;
  expect(() => shardModule(layer, devices, { dims: { weihgt: 0 } })).toThrow('no parameter or buffer at "weihgt"');
  expect(() => shardModule(layer, devices, { dims: { bias: 1 } })).toThrow(/^shardModule: bias: dim 1/);
  expect(() => shardModule(layer, devices, { dims: [0] })).toThrow("dims must be an object");
  expect(() => shardModule(layer.weight, devices)).toThrow("expected a module");
  expect(layer.weight.device).toBe(device);
});
