import { CompileError, DeviceError, type Program, printProgram, reference, type Statement } from "@weft/codegen";
import { wasmRenderer } from "@weft/codegen/wasm";
import { dtypes, fromStorage, toStorage, vectorOf } from "@weft/dtype";
import { execAlu, UOp } from "@weft/uop";
import { describe, expect, test } from "vitest";
import { assign, declare, int, lane, named, program, read, runOn, vector, write } from "../programs.js";

const { int32, uint16, float16, float32 } = dtypes;
const i = named("i");
const pointwise = (body: Statement[], rest: Partial<Program> = {}) =>
  program({ out: int32, a: int32 }, body, { grid: [{ name: "i", dtype: int32 }], ...rest });
const run = (code: Program, device = reference(), locals: number[] = []) =>
  runOn(device, code, [3, Int32Array.of(1, 2, 3)], { grid: [3], locals });

test("by default it has every type and operation", async () => {
  const code = program({ out: float16 }, [write("out", int(0), read("out", float16, int(0)).exp())]);
  const device = reference();
  const [out] = await runOn(device, code, [toStorage(float16, [1.5])]);
  expect(fromStorage(float16, out)[0]).toBe(execAlu("EXP", float16, [1.5]));
  expect([device.name, device.renderer.render(code).source]).toEqual(["reference", printProgram(code)]);
});

test("a program may see a buffer as the integers that hold its bits", async () => {
  const { renderer, runtime } = reference();
  const code = program({ out: uint16 }, [write("out", int(0), UOp.const(uint16, 0x3c00))]);
  const launch = { kernel: runtime.compile(renderer.render(code), code), scalars: [], locals: [], grid: [], work: 1 };
  const out = runtime.alloc(float16, 1);
  runtime.run([{ ...launch, buffers: [out] }]);
  expect(fromStorage(float16, await runtime.read(out))[0]).toBe(1);
  expect(() => runtime.run([{ ...launch, buffers: [runtime.alloc(float32, 1)] }])).toThrow("is passed float32");
});

test("it takes a renderer's target, vectors included, and assigns all lanes at once", async () => {
  const wide = vectorOf(int32, 4);
  const v = named("v", wide);
  const reversed = vector([3, 2, 1, 0].map((position) => lane(v, position)));
  const body = [declare("v", read("out", wide, int(0)), true), assign("v", reversed), write("out", int(0), v)];
  const [code, data] = [program({ out: int32 }, body), [Int32Array.of(1, 2, 3, 4)]];
  const [out] = await runOn(reference({ renderer: wasmRenderer() }), code, data);
  expect([...out]).toEqual([4, 3, 2, 1]);
  expect(() => runOn(reference(), code, data)).toThrow(CompileError);
});

test("a masked load reads nothing", async () => {
  const [out] = await run(pointwise([write("out", i, read("a", int32, i.add(1), i.lt(2)))]));
  expect([...out]).toEqual([2, 3, 0]);
});

describe("it throws", () => {
  test.each([
    ["a is read at 3, outside its 3 elements", write("out", i, read("a", int32, i.add(1)))],
    ["a is read at 3, outside its 3 elements", write("out", i, i.lt(2).where(read("a", int32, i.add(1)), 0))],
    ["out is written at -1, outside its 3 elements", write("out", i.sub(1), i)],
    ["out is read at 2, which was never written", write("out", i, read("out", int32, i))],
    [
      "a has an unmasked index of -1 + 1, whose first part is negative",
      write("out", i, read("a", int32, i.sub(1).add(1))),
    ],
  ])("when %s", (problem, statement) => {
    expect(() => run(pointwise([statement]))).toThrow(new DeviceError(`reference: test: ${problem}`));
  });

  test("when a local is read after only another grid point wrote it", () => {
    const body = [
      { kind: "if", condition: i.eq(2), body: [write("tile", int(0), i)] } as const,
      write("out", i, read("tile", int32, int(0))),
    ];
    const code = pointwise(body, { locals: [{ name: "tile", dtype: int32 }] });
    expect(() => run(code, reference(), [1])).toThrow("tile is read at 0, which was never written");
    expect(() => run(code, reference({ target: { maxLocalBytes: 8 } }), [3])).toThrow("its locals take 12 bytes");
  });

  test("when the host reads an element that no kernel wrote", async () => {
    await expect(run(pointwise([write("out", int(0), i)]))).rejects.toThrow("element 1 was never written");
  });

  test("when an own-element kernel writes elsewhere, or reads its output", async () => {
    const device = reference({ target: { writes: "own-element" } });
    expect([...(await run(pointwise([write("out", i, i)]), device))[0]]).toEqual([0, 1, 2]);
    expect(() => run(pointwise([write("out", int(2).sub(i), i)]), device)).toThrow("may write only its own element");
    const rereads = pointwise([write("out", i, i), write("out", i, read("out", int32, i))]);
    expect(() => run(rereads, device)).toThrow("is an output, which this target cannot read");
  });

  test("when a launch breaks its promises", () => {
    const { renderer, runtime } = reference();
    const code = pointwise([], { grid: [{ name: "i", dtype: int32, extent: 2 }] });
    const [out, a] = [runtime.alloc(int32, 2), runtime.alloc(int32, 2)];
    const kernel = runtime.compile(renderer.render(code), code);
    const launch = (changes: object) => () =>
      runtime.run([{ kernel, buffers: [out, a], scalars: [], locals: [], grid: [2], work: 1, ...changes }]);
    expect(launch({})).not.toThrow();
    expect(launch({ buffers: [out, out] })).toThrow("out is written, and is also passed as another buffer");
    expect(launch({ scalars: [1] })).toThrow("the launch's scalars has 1 entries, and the program's 0");
    expect(launch({ grid: [3] })).toThrow("the grid axis i cannot have an extent of 3");
    runtime.free(a);
    expect(launch({})).toThrow("this buffer was freed");
  });

  test("on sizes and targets that make no sense", () => {
    const { runtime } = reference();
    for (const length of [0, 1.5, 2 ** 40]) expect(() => runtime.alloc(int32, length)).toThrow(DeviceError);
    expect(() => runtime.write(runtime.alloc(int32, 2), new Int32Array(3))).toThrow("cannot write Int32Array(3)");
    expect(() => reference({ target: { maxBuffers: 3 } })).toThrow("maxBuffers must be a whole number of at least 4");
  });
});
