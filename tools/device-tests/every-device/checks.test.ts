// Ops whose right answer rests on 64-bit integers, unsigned maxima or exact subtraction, which a device may emulate.
import { F } from "@weft/nn";
import { arange, ones, setDefaultDevice, tensor } from "@weft/tensor";
import { beforeAll, expect, test } from "vitest";
import { deviceForFile } from "../support/device.ts";

const device = await deviceForFile();
beforeAll(() => setDefaultDevice(device));

const MAX = 2 ** 31 - 1;
const ints = (data, dtype = "int32") => tensor(data, { dtype });

// biome-ignore format: a case a line
test.each([
  ["a sum that passes the greatest int32 on its way", () => ints([MAX, MAX, -MAX]).sum(), MAX],
  ["a product with a late zero", () => ints([MAX, MAX, MAX, 0]).prod(), 0],
  ["a comparison with a large number", () => arange(2).lt(3e9), [true, true]],
  ["a layer norm of equal elements", () => F.layerNorm(tensor(Array(100).fill(1234.567)), [100]).abs().max(), 0],
  ["a remainder whose quotient overflows", () => tensor([2 ** 100, 7]).fmod(tensor([3 * 2 ** -100, 4])), [2 ** -100, 3]],
])("%s", async (_, build, expected) => {
  expect(await build().toArray()).toEqual(expected);
});

// biome-ignore format: a case a line
test.each([
  ["sum: a result does not fit int32", () => arange(100_000).sum()],
  ["cumprod: a result does not fit int32", () => ints([65536, 65536, 0]).cumprod(0)],
  ["found -2", () => ones([3]).gather(0, ints([1, -2]))],
  ["found 4294967296", () => ones([3]).gather(0, ints([1n, 2n ** 32n], "int64"))],
])("a read rejects with %s", async (message, build) => {
  await expect(build().data()).rejects.toThrow(message);
});
