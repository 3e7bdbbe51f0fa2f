// What needs no outside program. tools/mlir-tests has MLIR's own tools judge the text, and runs it.
import { mlirRenderer } from "@weft/codegen/mlir";
import { dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { expect, test } from "vitest";
import { int, program, write } from "../programs.js";

const { int32, uint32, uint64, float16, float32, float64 } = dtypes;
const { render, renderPlan } = mlirRenderer();

test.each([
  [float32, 0.1, "0.1 : f32"],
  [float32, -0, "-0.0 : f32"],
  [float64, 1e21, "1.0e+21 : f64"],
  [float16, -Infinity, "0xFC00 : f16"],
  [float64, Number.NaN, "0x7FF8000000000000 : f64"],
  [uint32, 2 ** 32 - 2, "-2 : i32"],
  [uint64, 2n ** 63n, "-9223372036854775808 : i64"],
])("the %s %s is written as %s", (dtype, value, text) => {
  const code = program({ out: dtype }, [write("out", int(0), UOp.const(dtype, value))]);
  expect(render(code).source).toContain(`arith.constant ${text}\n`);
});

test("a user's text stays text", () => {
  const code = program({}, [{ kind: "print", format: '" }\\\né', values: [] }]);
  expect(render(code).source).toContain(String.raw`gpu.printf "\22 }\5C\0A\C3\A9\0A"`);
  expect(() => render({ ...code, name: "a() {" })).toThrow("not a plain identifier");
});

test("a program's own clusters come before the renderer's", () => {
  const [code, renderer] = [program({}, []), mlirRenderer({ cluster: 4 })];
  const clusters = [render(code), renderer.render(code), renderer.render({ ...code, cluster: 1 })];
  expect(clusters.map(({ cluster, source }) => [cluster, source.includes("gpu.cluster_id")])).toEqual([
    [1, false],
    [4, true],
    [1, false],
  ]);
});

test("a plan's kernels get names of their own, and one with too many workgroups is refused", () => {
  const kernel = program({}, [], { grid: [{ name: "g", dtype: int32 }] });
  const launch = { kernel, buffers: [], scalars: [], locals: [], grid: [1], work: 1 };
  const planOf = (...launches) => ({ buffers: [], inputs: [], outputs: [], launches });
  const { source } = renderPlan(planOf(launch, { ...launch, kernel: { ...kernel } }, launch));
  expect(source.match(/(?<=gpu.func |::)@[\w$]+/g)).toEqual(["@test", "@test$1", "@test", "@test$1", "@test"]);
  expect(() => renderPlan(planOf({ ...launch, grid: [2 ** 31] }))).toThrow("2147483648 workgroups");
  expect(() => renderPlan(kernel)).toThrow("expected a plan");
});

test.each([
  [{ cluster: 9 }, "cluster must be a whole number from 1 to 8, but is 9"],
  [{ subgroupSize: 24 }, "power of two"],
  [{ maxThreads: 0 }, "maxThreads"],
  [{ matrices: [{ input: dtypes.int8, result: int32, rows: 16, columns: 16, depth: 16 }] }, "not int8"],
])("%j is refused", (options, message) => expect(() => mlirRenderer(options)).toThrow(message));
