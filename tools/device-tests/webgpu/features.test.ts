// A whole network, with all that the adapter has and with none of it.
import { wgslRenderer } from "@weft/codegen/wgsl";
import { dtypes } from "@weft/dtype";
import { F } from "@weft/nn";
import { webgpu } from "@weft/runtime-webgpu";
import { inspect, tensor } from "@weft/tensor";
import { expect, test } from "vitest";
import { deviceForFile, host, pattern, subgroupSize } from "../support/device.ts";

const native = await deviceForFile();
const fallback = await webgpu({ device: native.gpuDevice, renderer: wgslRenderer() });
const { subgroups } = native.renderer.target.workgroups;
const hasF16 = native.renderer.target.dtypes.includes(dtypes.float16);

test("the adapter has what it is known to have", () => {
  const features = { subgroups, f16: hasF16, "subgroup matrices": subgroups?.matrices?.length };
  const lacks = Object.keys(features).filter((name) => !features[name]);
  if (lacks.length > 0) console.warn(`Left out on ${host}: ${lacks.join(" and ")}, which ${native.adapter} lacks.`);
  if (subgroupSize) expect(lacks).toEqual(subgroupSize === 8 ? [] : ["subgroup matrices"]);
  if (/swiftshader/i.test(native.adapter)) expect(subgroups).toBeDefined();
});

test.each([
  ["float16", 2 ** -9],
  ["float32", 2 ** -18],
])("a network in %s gives the same with the adapter's features and without", async (dtype, tolerance) => {
  const [own, plain] = [native, fallback].map((device) => {
    const matrix = (rows, columns) => tensor(pattern(rows * columns, rows), { shape: [rows, columns], dtype, device });
    return F.layerNorm(matrix(8, 8).matmul(matrix(8, 520)).mul(0.25), [520]).softmax(1);
  });
  const enables = (x, name) => inspect(x).some(({ source }) => source.includes(`enable ${name};`));
  expect([own, plain].flatMap((x) => [enables(x, "subgroups"), enables(x, "f16")])).toEqual([
    subgroups !== undefined,
    hasF16 && dtype === "float16",
    false,
    false,
  ]);
  const [got, wanted] = [await own.data(), await plain.data()];
  expect(got.reduce((a, b) => a + b)).toBeCloseTo(8, 1);
  expect(got.findIndex((value, i) => !(Math.abs(value - wanted[i]) <= tolerance * (wanted[i] + 2 ** -14)))).toBe(-1);
});
