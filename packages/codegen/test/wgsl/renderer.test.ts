// What the text looks like. tools/device-tests runs it.
import { wgslRenderer } from "@weft/codegen/wgsl";
import { dtypes, vectorOf } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { expect, test } from "vitest";
import { declare, int, named, program, read, splat, vector, write } from "../programs.js";

const { int32, float16, float32 } = dtypes;
const float4 = vectorOf(float32, 4);
const g = named("g");
const render = (body, rest = {}, dtype = float32) =>
  wgslRenderer().render(
    program({ out: dtype, a: dtype }, body, { grid: [{ name: "g", dtype: int32, extent: 8 }], ...rest }),
  );

test("a whole module", () => {
  const body = [declare("at", g.mul(4)), write("out", named("at"), read("a", float4, named("at").add(8)).mul(0.5))];
  expect(render(body).source).toBe(`struct Params { zero: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> out: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read> a: array<vec4<f32>>;

@compute @workgroup_size(1)
fn test(@builtin(workgroup_id) workgroup_id: vec3<u32>) {
  let point = i32(workgroup_id.x);
  let g = point;
  let at: i32 = g * 4;
  out[at >> 2u] = a[(at + 8) >> 2u] * vec4<f32>(0.5);
}
`);
});

const lanes = vector([0, 1, 2, 3].map(int)).lt(splat(g));
const copy = (to, from, mask?) => write("out", to, read("a", float4, from, mask), mask);

test.each([
  ["aligned accesses", [copy(g.shl(2), g.mul(8).minimum(12))], ["out", "a"]],
  ["an odd offset", [copy(g.mul(4), g.mul(4).add(2))], ["out"]],
  ["a name that may change", [declare("i", int(0), true), copy(named("i"), int(4))], ["a"]],
  ["one mask for all lanes", [copy(int(0), int(0), splat(g.lt(1)))], ["out", "a"]],
  ["a mask of lanes, which only a load may have", [copy(int(0), int(0), lanes)], ["a"]],
  ["a scalar beside vectors", [copy(int(0), int(0)), write("out", int(4), read("a", float32, int(4)))], ["a"]],
])("memory is of vec4 with %s", (_, body, names) => {
  expect([...render(body).source.matchAll(/(\w+): array<vec4/g)].map(([, name]) => name)).toEqual(names);
});

test("only a module that reads components of vectors needs padding", () => {
  expect(render([copy(int(0), int(0))]).unpadded).toBeUndefined();
  expect(render([copy(int(0), int(0), lanes)]).unpadded().source).toContain("a: array<f32>");
});

test("only a grid that may pass one axis is guarded", () => {
  const isGuarded = (extent) => render([], { grid: [{ name: "g", dtype: int32, extent }] }).source.includes("return;");
  expect([65535, 65536, undefined].map(isGuarded)).toEqual([false, true, true]);
});

test("an infinity comes from the uniform, and f16 is enabled where it is used", () => {
  const { source } = render([write("out", g, UOp.const(float16, -Infinity))], {}, float16);
  expect(source).toMatch(/^enable f16;.*params.zero \| 0xff800000u/s);
});

test("limits are checked", () => {
  expect(() => wgslRenderer({ maxBuffers: 3 })).toThrow("maxBuffers must be a whole number of at least 4");
  expect(() => wgslRenderer({ subgroups: { minSize: 8, maxSize: 4 } })).toThrow("subgroups.maxSize");
});
