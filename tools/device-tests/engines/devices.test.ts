import { expect, inject, test } from "vitest";
import { runOn } from "../support/engines.mjs";
import { dawnEnvironment } from "../support/hosts.mjs";
import { train } from "./programs/devices.js";

const { host, isFull, seed, runs } = inject("settings");
const devices = { node: ["wasm"], jsc: ["wasm"], firefox: ["wasm", "webgpu"], deno: ["wasm", "webgpu"] }[host];
const run = async (name, ...args) => (await runOn(host, "devices.js", name, args, dawnEnvironment())).result;

test.for(isFull ? devices : devices.slice(-1))("training on %s gives Node's losses", async (device) => {
  const wanted = await train("wasm");
  expect(wanted.at(-1)).toBeLessThan(wanted[0]);
  expect(await run("train", device)).toEqual(wanted.map((loss) => expect.closeTo(loss, 4)));
});

test.runIf(isFull).for(devices)("%s conforms", async (device) => {
  expect(await run("conform", device, ".", { seed, runs })).toContain("operations: float32");
});

test.runIf(devices.includes("webgpu"))(
  "naga compiles atomics and float16, and says what is wrong with a shader",
  async () => {
    expect(await run("conform", "webgpu", "atomic", {})).not.toEqual([]);
    expect(await run("quirks")).toEqual({
      rounded: [0.0999755859375, 2048, -3, 0, 1],
      flags: [1, 1, 0, 0, 1],
      error: expect.stringMatching(/^DeviceError: webgpu: cannot compile neg.*oops/s),
    });
  },
);
