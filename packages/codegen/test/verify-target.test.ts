import { DeviceError, lowerKernel, reference, verifyTarget } from "@weft/codegen";
import { dtypes } from "@weft/dtype";
import { buffer, loop, store, UOp } from "@weft/uop";
import { expect, test } from "vitest";
import { words } from "./decompose/targets.ts";
import { baseOps, baseTypes } from "./random-target.ts";

const { bool, float16, float32, int8, int32 } = dtypes;
const vectors = (changes) => ({ vectors: { ...words.vectors, ...changes } });
const subgroups = (changes) => ({
  workgroups: { maxThreads: 8, subgroups: { minSize: 4, maxSize: 8, dtypes: [int32], numbered: true, ...changes } },
});
const matrices = (changes) =>
  subgroups({ matrices: [{ input: float32, result: float32, rows: 8, columns: 8, depth: 8, ...changes }] });
const texels = { writes: "own-element", texels: { maxOutputs: 1 } };

test.each([
  ...baseTypes.map((dtype) => [`dtypes must have ${dtype}`, { dtypes: baseTypes.filter((each) => each !== dtype) }]),
  ...baseOps.map((op) => [`ops must have ${op},`, { ops: baseOps.filter((each) => each !== op) }]),
  ["dtypes must be an array", { dtypes: undefined }],
  ["dtypes has int8, which is not a scalar type", { dtypes: [...baseTypes, "int8"] }],
  ["dtypes has index, which is not a scalar type", { dtypes: [...baseTypes, dtypes.index] }],
  ["ops has LOAD, which is not an arithmetic operation", { ops: [...baseOps, "LOAD"] }],
  ["intrinsics has rsqrt, which is not a result of intrinsic()", { intrinsics: ["rsqrt"] }],
  ["vectors.lanes must be 2 or more", vectors({ lanes: 1 })],
  ["vectors.registers must be a whole number", vectors({ registers: Number.NaN })],
  ["vectors.dtypes has float16, which is not among its dtypes", vectors({ dtypes: [float16] })],
  ["vectors.ops has add,", vectors({ ops: ["add"] })],
  ["vectors.widens has int8, which is not among its dtypes", vectors({ widens: [int8] })],
  ["vectors.widens has int32, which is not an integer of 8 or 16 bits", vectors({ widens: [int32] })],
  ["workgroups.maxThreads must be a whole number of at least 1", { workgroups: { maxThreads: 0 } }],
  ["workgroups.reduces has int8", { workgroups: { maxThreads: 4, reduces: [int8] } }],
  ["subgroups must have sizes from one power of two up to another, not from 4 to 6", subgroups({ maxSize: 6 })],
  ["subgroups must have sizes from one power of two up to another, not from 4 to 2", subgroups({ maxSize: 2 })],
  ["subgroups.dtypes has float16", subgroups({ dtypes: [float16] })],
  ["subgroups.matrices has float16", matrices({ input: float16 })],
  ["subgroups.matrices has bool", matrices({ result: bool })],
  ["size of a matrix must be", matrices({ depth: 0 })],
  ["maxBuffers must be a whole number of at least 4", { maxBuffers: 3 }],
  ["maxLocalBytes must be a whole number of at least 0", { maxLocalBytes: -1 }],
  ["writes must be", { writes: "own" }],
  ["texels.maxOutputs must be", { ...texels, texels: { maxOutputs: 0 } }],
  ['texels need writes: "own-element"', { ...texels, writes: "anywhere" }],
  ["texels need vectors of four", { ...texels, vectors: undefined }],
  ["texels need vectors of four", { ...texels, ...vectors({ lanes: 8 }) }],
  ["texels need vectors of four", { ...texels, ...vectors({ dtypes: [float32] }) }],
])("a device is refused when it is made: %s", (reason, changes) => {
  const make = () => reference({ target: { ...words, ...changes } });
  expect(make).toThrow(DeviceError);
  expect(make).toThrow(`reference: the target's ${reason}`);
});

test("a renderer that no factory has seen is refused by name at its first kernel", () => {
  const kernel = loop([], [store(buffer("out", int32), UOp.const(dtypes.index, 0), UOp.const(int32, 1))]);
  const renderer = { name: "mine", target: { ...words, maxBuffers: 2 }, render: () => ({}) };
  expect(() => lowerKernel(kernel, renderer)).toThrow("mine: the target's maxBuffers must be");
  expect(() => verifyTarget(undefined)).toThrow("verifyTarget: undefined is not a target");
});
