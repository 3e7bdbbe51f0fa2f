import { reference, standardLowering } from "@weft/codegen";
import { glslRenderer } from "@weft/codegen/glsl";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { ConformanceError, checkBackend } from "@weft/conformance";
import { dtypes } from "@weft/dtype";
import { rule, UOp, UPat } from "@weft/uop";
import { describe, expect, test } from "vitest";
import { effort } from "../../../tools/repo/src/effort.mjs";
import { baseOps, baseTypes } from "../../codegen/test/random-target.ts";
import { arithmeticFaults } from "./faults/arithmetic.ts";
import { miscompiling, plant, withRuntime } from "./faults/back-end.ts";
import { castFaults } from "./faults/casts.ts";

const { float16, float32, int32 } = dtypes;
const only = (pattern, rest?) => ({ filter: (name) => pattern.test(name), ...rest });

const matrices = [{ input: float16, result: float32, rows: 8, columns: 4, depth: 2 }];
const { target: wgsl } = wgslRenderer({ f16: true, subgroups: { minSize: 4, maxSize: 8, numbered: true, matrices } });
const gpu = () =>
  reference({ target: { ...wgsl, workgroups: { ...wgsl.workgroups, reduces: [int32], floatAtomics: true } } });

describe("the reference device conforms", () => {
  test("with its own target", async () => {
    const { passed, skipped } = await checkBackend(
      reference(),
      only(/^(?!lowered|intermediate|shortcuts)|: float16/, { runs: 5 }),
    );
    expect(passed).toContain("operations: uint64");
    const lacked = "intrinsics prints release time finish confirm wrap vectors workgroups subgroups".split(" ");
    expect(new Set(skipped.map(({ lacks }) => lacks))).toEqual(new Set(lacked));
  });

  test("with every GPU primitive", async () => {
    expect((await checkBackend(gpu(), only(/^(vectors: (?!widening)|workgroups|subgroups)/))).skipped).toEqual([]);
  });

  test.each([
    ["its own element", reference({ target: { writes: "own-element", maxBuffers: 4, maxLocalBytes: 0 } })],
    ["its own texel", reference({ renderer: glslRenderer() })],
  ])("writing only %s", async (_, device) => {
    const { skipped } = await checkBackend(device, only(/^(statements|grids: three|launches|memory|operations: bool)/));
    expect(skipped).toContainEqual({ name: "memory: reading back", lacks: "writes anywhere" });
  });
});

async function failureOf(device, options?) {
  const error = await checkBackend(device, options).catch((error) => error);
  expect(error).toBeInstanceOf(ConformanceError);
  return error;
}

const swapping = (op, from, to) => ({
  node: (node) => (node.op === op && node.arg === from ? UOp.of(op, node.dtype, node.src, to) : undefined),
});

test.each([
  ["vectors: lanes", swapping("LANE", 2, 0)],
  ["vectors: stores", { statement: (statement) => ({ ...statement, mask: undefined }) }],
  ["vector operations: int32", { node: (n) => (n.op === "MIN" && n.dtype.name === "int32x4" ? n.src[0] : undefined) }],
  ["workgroups: ids", swapping("ID", "workgroups", "workgroup")],
  ["workgroups: barriers", { statement: (each) => (each.kind === "barrier" && !each.buffers ? [] : each) }],
  ["workgroups: atomics", swapping("ATOMIC", "max", "min")],
  ["workgroups: reductions", swapping("WORKGROUP_REDUCE", "prod", "sum")],
  ["subgroups: ids", swapping("ID", "subgroup", "workgroup")],
  ["subgroups: shuffles", swapping("SHUFFLE", "up", "down")],
  ["subgroups: reductions", swapping("SUBGROUP_REDUCE", "min", "max")],
  ["subgroups: matrices", { statement: (each) => (each.op === "subtract" ? { ...each, op: "add" } : each) }],
])("a fault in %s is found there", async (check, fault) => {
  const error = await failureOf(miscompiling(gpu(), fault), only(new RegExp(`^${check.split(":")[0]}:`)));
  expect(error.check).toBe(check);
});

test("a failure has its program, its source and both results", async () => {
  const device = miscompiling(gpu(), {
    node: (node) => (node.op === "SUB" ? node.src[1].sub(node.src[0]) : undefined),
  });
  const error = await failureOf({ ...device, renderer: { ...wgslRenderer(), target: device.renderer.target } });
  expect([error.check, error.program.body.length, error.expected, error.actual]).toEqual([
    "operations: int32",
    1,
    [5],
    [-5],
  ]);
  expect(error.source).toContain("out[i] = a[i] - b[i];");
  expect(error.message).toMatch(/at SUB of int32.*Program:.*Source:.*@compute.*Expected: \[5\]\nActual: {3}\[-5\]$/s);
});

// No written program assigns a float.
const lateFault = {
  statement: (statement) =>
    statement.kind === "assign" && statement.value.dtype.element === float32
      ? { ...statement, value: statement.value.add(1) }
      : statement,
};

test.each(["fused: convolution", "random: planned loops"])("a failure in %s is cut down", async (name) => {
  const { message, program } = await failureOf(miscompiling(reference(), lateFault), only(new RegExp(name)));
  const count = (body) => body.reduce((sum, statement) => sum + 1 + count(statement.body ?? []), 0);
  expect(count(program.body), message).toBeLessThanOrEqual(10);
  expect(message).toContain("Lowered from:");
});

test("a wrong last rule is told from a wrong renderer", async () => {
  const x = UPat.var("x", float32);
  const lowering = standardLowering.withRules([rule("wrong", x.floor(), ({ x }) => x.trunc())]);
  const { message } = await failureOf(reference({ target: { lowering } }), only(/operations: float32/));
  expect(message).toMatch(/at FLOOR of float32\.\nWith a = -2\.5, .* gives -2, but should give -3.*own rules/s);
});

test("so is a target that cannot be lowered for", async () => {
  const ops = reference().renderer.target.ops.filter((op) => op !== "DIV");
  const lowering = standardLowering.withRules([rule("halve", UPat.var("x").div(2), ({ x }) => x.mul(0.5))]);
  const { message } = await failureOf(reference({ target: { ops, lowering } }), only(/^lowered operations: float32/));
  expect(message).toMatch(/at DIV of float32\.\nLowering for it threw .*the target lacks DIV/);
});

test("a device that an error breaks is not narrowed down further", async () => {
  let isBroken = false;
  const device = withRuntime(reference(), (runtime) => ({
    compile(code, program) {
      isBroken ||= program.body.length > 5;
      if (isBroken) throw new Error("lost");
      return runtime.compile(code, program);
    },
  }));
  const error = await failureOf(device);
  expect([error.check, error.cause.message]).toEqual(["operations: int32", "lost"]);
  expect(error.message).toContain("could not be narrowed down");
});

test("a fault that needs several programs in one list says so", async () => {
  const device = withRuntime(reference(), (runtime) => ({
    run: (launches) => runtime.run(launches.filter(({ kernel }) => kernel === launches[0].kernel)),
  }));
  expect((await failureOf(device)).message).toContain("in one list with other programs");
});

test("a read of the wrong kind of array is named", async () => {
  const device = withRuntime(reference(), (runtime) => ({ read: async (buffer) => [...(await runtime.read(buffer))] }));
  expect((await failureOf(device)).message).toContain("for a buffer of bool, not a Uint8Array(2)");
});

test.each([
  [undefined, {}, "expected a device"],
  [Promise.resolve(reference()), {}, "await it first"],
  [withRuntime(reference(), () => ({ free: undefined })), {}, "the runtime has no method free"],
  [{ ...reference(), renderer: { render() {}, target: { dtypes: [] } } }, {}, "dtypes must have bool"],
  [reference(), { printed: "" }, "printed must be a function"],
  [reference(), { runs: 0 }, "runs must be"],
  [reference(), { seed: "1" }, "seed must be"],
  [reference(), { filter: /x/ }, "filter must be a function"],
  [reference(), only(/nothing/), "picks no check"],
])("what cannot be checked is refused: %#", async (device, options, message) => {
  await expect(checkBackend(device, options)).rejects.toThrow(message);
});

test("the least target conforms, with skips", async () => {
  const target = { dtypes: baseTypes, ops: [...baseOps, "SQRT"], maxBuffers: 4, maxLocalBytes: 0 };
  const sample = /^(?!lowered|nested|intermediate|grids: over|fused)|lowered casts: (int64|float16)/;
  const { passed, skipped } = await checkBackend(
    reference({ target }),
    only(effort(sample, /./), { runs: effort(4, 50) }),
  );
  expect(passed).toContain("lowered casts: float16");
  expect(skipped).toContainEqual({ name: "memory: locals", lacks: "locals" });
});

test.each([
  ["MUL of uint16 keeps its excess for a CAST to int32", "at CAST of uint16 to int32"],
  ["CAST of int32 to float32 is left out before one to float64", "at CAST of float32 to float64"],
])("a back end in which %s is rejected", async (name, subject) => {
  const fault = [...arithmeticFaults(), ...castFaults()].find((each) => each.name === name);
  const { message } = await failureOf(plant(fault), only(fault.likely));
  expect(message).toContain(subject);
  expect(message).toContain("wrapped and rounded by itself");
});
