import { coo } from "@weft/sparse";
import { ones, tensor } from "@weft/tensor";
import { expect, test } from "vitest";
import { properties, testProperty } from "../../../packages/sparse/test/cases.js";
import { FORMATS } from "../../../packages/sparse/test/matrices.js";
import { deviceForFile, host, isFull, seed } from "../support/device.js";

const device = await deviceForFile();
const product = (rows) => {
  const [down, across] = [rows, [1, 0]].map((data) => tensor(data, { dtype: "int32", device }));
  return coo(down, across, tensor([3, 4], { device }), [2, 2]).matmul(ones([2], { device }));
};

if (device.renderer.target.writes === "own-element") {
  test("a device that cannot run the kernels says so", () => expect(() => product([1, 0])).toThrow(/^sparse_\w+: /));
} else {
  test("a bad index rejects with its position, and the device goes on", async () => {
    await expect(product([0, 7]).data()).rejects.toThrow("coo: rows[1] is 7");
    expect(await product([1, 0]).toArray()).toEqual([4, 3]);
  });
  // Compiling is slow, so the sample has only the product that takes every kernel. Wasm has the package's own tests.
  const names = Object.keys(properties);
  if (isFull)
    for (const name of names) for (const format of FORMATS) testProperty(format, name, device, { runs: 2, seed });
  else if (host === "dawn") testProperty("csr", names[0], device, { runs: 0, seed });
}
