import { reference, standardLowering } from "@weft/codegen";
import { cRenderer } from "@weft/codegen/c";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { dtypes } from "@weft/dtype";
import { customKernel, inspect, shard, tensor, withRenderer, withRules } from "@weft/tensor";
import { intrinsic, rule, UPat } from "@weft/uop";
import { expect, test } from "vitest";

const { float16, float32, float64 } = dtypes;
const gpu = wgslRenderer({ maxBuffers: 30, subgroups: { minSize: 8, maxSize: 32 } });
const twice = intrinsic("twice", [float32], (a) => a.add(a));
const asTwice = rule("as-twice", UPat.var("x", float32).sqrt(), ({ x }) => twice(x));
const lowering = standardLowering.withRules([asTwice]);

test("a change within a group keeps the group's other fields, and undefined removes one", () => {
  const own = reference({ renderer: gpu });
  const { workgroups } = gpu.target;
  const changes = { workgroups: { maxThreads: 64, subgroups: { minSize: 16 } }, vectors: undefined };
  expect(withRenderer(own, { target: changes }).renderer.target).toEqual({
    ...gpu.target,
    workgroups: { maxThreads: 64, subgroups: { ...workgroups.subgroups, minSize: 16 } },
    vectors: undefined,
  });
  expect(own.renderer.target).toEqual(gpu.target);
});

test("a device keeps its rules", async () => {
  const device = withRenderer(withRules(reference(), { kernel: [asTwice] }), { target: { maxBuffers: 4 } });
  expect(await tensor([9], { device }).sqrt().item()).toBe(18);
});

test.each([
  ["scalars", undefined],
  ["WGSL's vectors", gpu],
  ["C's vectors", cRenderer()],
])("the reference device runs an intrinsic on %s", async (_, renderer) => {
  const device = withRenderer(reference({ renderer }), { target: { intrinsics: [twice], lowering } });
  const values = Array.from({ length: 64 }, (_, i) => i);
  const y = tensor(values, { device }).sqrt();
  expect(inspect(y)[0].source).toContain("twice(");
  expect(await y.toArray()).toEqual(values.map((value) => 2 * value));
});

test("a definition is lowered like any other arithmetic", async () => {
  const rounded = intrinsic("rounded", [float16], (a) => a.cast(float32).alu("SIN").cast(float16));
  const rules = [rule("as-rounded", UPat.var("x").floor(), ({ x }) => rounded(x.cast(float16)).cast(float32))];
  // It is listed, but the target has no float16.
  const listed = reference({ renderer: gpu, target: { intrinsics: [rounded] } });
  const y = tensor(Array(8).fill(1), { device: withRules(listed, { kernel: rules }) }).floor();
  expect(await y.toArray()).toEqual(Array(8).fill(0.84130859375));
});

test("a name of the program's does not hide an intrinsic", () => {
  const root = customKernel({
    name: "twice",
    define(k, x) {
      const y = k.output(x.shape, "float32");
      k.parallel(x.length, (i) => y.store(i, x.load(i).sqrt()));
      return y;
    },
  });
  const device = reference({ renderer: gpu, target: { intrinsics: [twice], lowering } });
  const [{ source }] = inspect(root(tensor([1, 2], { device })));
  expect(source).toMatch(/fn twice_1\(.*= twice\(/s);
});

test("a back end's rule may not call what its target does not list", async () => {
  const other = intrinsic("twice", [float64], (a) => a.add(a));
  const device = withRenderer(reference(), { target: { intrinsics: [other], lowering } });
  await expect(tensor([9], { device }).sqrt().item()).rejects.toThrow("the target's intrinsics do not include twice");
});

test.each([2, 8])("WGSL refuses vectors of %i lanes by name", (lanes) => {
  const device = withRenderer(reference({ renderer: gpu }), { target: { vectors: { lanes } } });
  const y = tensor(Array(640).fill(1), { device }).sum();
  expect(() => inspect(y)).toThrow(`its vectors must have 4 lanes, not ${lanes}`);
});

test("a mesh is refused by name", () => {
  const devices = [reference(), reference()];
  const { device } = shard(tensor([1, 2], { device: devices[0] }), devices);
  expect(() => withRenderer(device, {})).toThrow("is a mesh; call this on each of its devices");
});

test.each([
  [{ ops: [] }, 'withRenderer: unknown option "ops"; its options are target, render'],
  [{ target: { ops: ["LOG"] } }, "withRenderer: the target's ops must have ADD"],
  [{ render: gpu }, "withRenderer: render must be a function"],
  [{ target: { vectors: 4 } }, "withRenderer: vectors must be an object of fields to change, but is 4"],
  [{ target: { maxbuffers: 8 } }, 'withRenderer: target has no field "maxbuffers"; its fields are dtypes,'],
  [{ target: { subgroups: undefined } }, 'withRenderer: target has no field "subgroups"'],
  [{ target: { workgroups: { subgroups: { size: 8 } } } }, 'withRenderer: subgroups has no field "size"'],
])("a mistake is named: %#", (changes, message) => {
  expect(() => withRenderer(reference(), changes)).toThrow(message);
});
