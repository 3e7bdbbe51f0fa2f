import { exportProgram, extractWasm } from "@weft/export";
import { Adam, F, Linear, SGD, StepLR } from "@weft/nn";
import { DeviceError, DTypeError, IndexError, loadProgram, ShapeError } from "@weft/run";
import { wasm } from "@weft/runtime-wasm";
import * as weft from "@weft/tensor";
import { guardedRelation, guardedSize, targetOf } from "@weft/tensor/extend";
import { rule, UPat } from "@weft/uop";
import { afterEach, describe, expect, test, vi } from "vitest";

const { arange, cat, dim, jit, manualSeed, ones, rand, randn, TraceError, tensor, withRules, zeros } = weft;

const floats = (...values) => ({ data: Float32Array.from(values), shape: [values.length] });
const inputOf = async (t) => ({ data: await t.data(), shape: t.shape });
const load = async (...args) => loadProgram(await exportProgram(...args));
const first = async (program, ...inputs) => [...(await program.run(inputs))[0].data];

afterEach(() => vi.restoreAllMocks());

describe("inputs and results", () => {
  test("go by position or by name", async () => {
    const fn = ({ a, b }, scale, c) => ({ sum: a.add(b).mul(scale), rest: [c, "dropped"] });
    const x = zeros([2]);
    const program = await load(fn, [{ a: x, b: x }, 10, x]);
    expect(program.inputs.map(({ name }) => name)).toEqual(["a", "b", "input2"]);
    expect(program.outputs.map(({ name }) => name)).toEqual(["sum", "rest.0"]);
    const [a, b, c] = [floats(1, 2), floats(3, 4), floats(5, 6)];
    const results = [floats(40, 60), c].map((each) => ({ ...each, dtype: "float32" }));
    expect(await program.run([a, b, c])).toEqual(results);
    expect(await program.run({ input2: c, b, a })).toEqual({ sum: results[0], "rest.0": results[1] });
  });

  test("are checked by name, dtype and shape", async () => {
    const n = dim("n", { min: 2, max: 9 });
    const options = { dynamic: [{ 0: n }, { 0: n.mul(2).add(1) }], inputNames: ["x", "y"], outputNames: ["z"] };
    const program = await load((x, y) => cat([x, y]), [zeros([2]), zeros([5])], options);
    expect(program.outputs).toEqual([{ name: "z", dtype: "float32", shape: ["n * 3 + 1"] }]);
    const [x, y] = [floats(1, 2, 3), floats(1, 2, 3, 4, 5, 6, 7)];
    const refusals = [
      [{ x }, TypeError, '"y" must be float32 [n * 2 + 1], but is missing'],
      [{ x, y, w: x }, TypeError, '"w" is none of [x, y]'],
      [[x, y, y], TypeError, "got 3 inputs, but the program takes 2"],
      [[{ data: [1, 2], shape: [2] }, y], TypeError, "a typed array"],
      [[{ data: new Int32Array(3), shape: [3] }, y], DTypeError, "its array is of int32"],
      [[{ ...x, dtype: "float16" }, y], DTypeError, "but is float16"],
      [[{ ...x, shape: [4] }, y], ShapeError, "has 3 elements and the shape [4]"],
      [[{ ...x, shape: [3, 1] }, y], ShapeError, "the shape [3, 1]"],
      [[x, x], ShapeError, '"y" must be float32 [n * 2 + 1], but is [3] (in this call n is 3)'],
      [[floats(1), x], RangeError, "the Dim n is from 2 to 9"],
    ];
    for (const [inputs, type, message] of refusals) {
      await expect(program.run(inputs)).rejects.toThrow(type);
      await expect(program.run(inputs)).rejects.toThrow(message);
    }
    expect((await program.run({ x, y })).z.shape).toEqual([10]);
  });

  test.each(["bool", "uint8", "int16", "int64", "uint64", "float16", "bfloat16", "float64"])(
    "of %s are what data() gives",
    async (dtype) => {
      const x = tensor([0, 1, 100], { dtype: "float32" }).to(dtype);
      const program = await load((y) => y.flip([0]), [x]);
      expect(await program.run([await inputOf(x)])).toEqual([{ ...(await inputOf(x.flip([0]))), dtype }]);
    },
  );

  test("a number with a Dim is an input, and a Dim is a result", async () => {
    const n = dim("n", { min: 0, max: 50 });
    const program = await load((x, k) => [x.narrow(0, 0, k), k.add(1)], [zeros([4]), 2], { dynamic: [null, n] });
    expect(await program.run([floats(1, 2, 3, 4), 3])).toEqual([
      { ...floats(1, 2, 3), dtype: "float32" },
      { data: Int32Array.of(4), shape: [], dtype: "int32" },
    ]);
    expect(await first(program, floats(1, 2, 3, 4), 0)).toEqual([]);
    await expect(program.run([floats(1, 2, 3, 4), 5])).rejects.toThrow(/narrow.*in this call n is 5/);
    await expect(program.run([floats(1, 2, 3, 4), 1.5])).rejects.toThrow(ShapeError);
  });

  test("an input is copied at the call, and given back if it is updated", async () => {
    const program = await load((x) => x.add_(1).sum(), [zeros([2])]);
    const input = floats(1, 2);
    const running = program.run({ input0: input });
    input.data.fill(9);
    expect(await running).toMatchObject({ output0: { data: Float32Array.of(5) }, input0: floats(2, 3) });
  });

  test("a function may have no inputs, and no work", async () => {
    const weight = tensor([1, 2]);
    expect((await (await load(() => weight, [])).run())[0]).toMatchObject(floats(1, 2));
    expect(await first(await load(() => arange(3).mul(2), []))).toEqual([0, 2, 4]);
  });

  test("an index out of range is the usual error", async () => {
    const table = tensor([1, 2, 3]);
    const fn = (at) => table.indexSelect(0, at);
    const bad = tensor([0, 7], { dtype: "int32" });
    const error = await (await load(fn, [bad])).run([await inputOf(bad)]).catch((caught) => caught);
    expect(error).toBeInstanceOf(IndexError);
    expect(error).toBeInstanceOf(weft.IndexError);
    expect(String(error)).toBe(await fn(bad).data().catch(String));
  });
});

describe("dynamic sizes", () => {
  const dynamic = [{ 0: dim("n", { max: 100_000 }) }];

  test("each way of a branch on them has a plan", async () => {
    const fn = (x) =>
      guardedRelation(x.size(0), "<", 3) ? x.neg() : guardedRelation(x.size(0), "==", 77) ? x : x.add(1);
    const program = await load(fn, [zeros([5])], { dynamic });
    for (const [length, expected] of [
      [2, -1],
      [3, 2],
      [77, 1],
      [78, 2],
    ]) {
      expect(await first(program, await inputOf(ones([length])))).toEqual(Array(length).fill(expected));
    }
  });

  test("numbers that the host works out from them are those of jit", async () => {
    const sizes = [{ 2: dim("height", { max: 12 }), 3: dim("width", { min: 2, max: 40 }) }];
    const fn = (x) => {
      const resized = F.interpolate(x, { size: [x.size(3), 7], mode: "bilinear" });
      return [resized, weft.linspace(-1, 1, x.size(2))];
    };
    const program = await load(fn, [zeros([1, 1, 3, 5])], { dynamic: sizes });
    const jitted = jit(fn, { dynamic: sizes });
    for (const shape of [
      [1, 2],
      [12, 40],
      [5, 17],
    ]) {
      const x = arange(shape[0] * shape[1])
        .sin()
        .reshape([1, 1, ...shape]);
      expect(await program.run([await inputOf(x)])).toMatchObject(await Promise.all(jitted(x).map(inputOf)));
    }
    const wide = exportProgram((x) => weft.linspace(0, 1, x.size(0)), [zeros([5])], { dynamic });
    await expect(wide).rejects.toThrow("a table for every value of n");
  });

  const [n, k] = [dim("n", { max: 64 }), dim("k", { min: 0, max: 64 })];
  test.each([
    ["a product", (x, to) => x.unsqueeze(1).mul(arange(to)).flatten(), [40, 0], [1, 0], [2, 3]],
    ["a difference", (x, from) => x.narrow(0, from, x.size(0).sub(from)), [40, 40], [1, 1], [4, 1]],
    ["a quotient", (x) => x.narrow(0, 0, x.size(0).floorDiv(32)), [1, 0], [31, 0], [32, 0], [64, 0]],
  ])("%s of them may be 0 in any number of ways", async (_, part, ...calls) => {
    const fn = (x, number) => cat([part(x, number), x.sum().unsqueeze(0)]);
    const program = await load(fn, [zeros([33]), 2], { dynamic: [[n], k] });
    for (const [length, number] of calls) {
      const x = arange(length).add(0.5);
      const expected = jit(fn, { dynamic: [[n], k] })(x, number);
      expect(await first(program, await inputOf(x), number)).toEqual([...(await expected.data())]);
    }
  });

  test("those that the function refuses are refused when they are run, with its error", async () => {
    function fn(x) {
      if (guardedRelation(x.size(0), "==", 2)) throw new RangeError("not two");
      return guardedRelation(x.size(0), "==", 3) ? x : x.amax(0, { keepdim: true });
    }
    const program = await load(fn, [zeros([5])], { dynamic: [[k]] });
    expect(program.outputs[0].shape).toEqual(["?"]);
    expect(await first(program, floats(1, 4, 2, 3))).toEqual([4]);
    await expect(program.run([floats(1, 2)])).rejects.toMatchObject({
      name: "RangeError",
      message: "not two (in this call k is 2)",
    });
    await expect(program.run([floats()])).rejects.toThrow(/^amax: .* has no elements/);
  });

  test("a plan for every size is refused", async () => {
    const fn = (x) => x.add(guardedSize(x.size(0)));
    await expect(exportProgram(fn, [zeros([5])], { dynamic })).rejects.toThrow("depends on whether n == 5");
  });
});

describe("state", () => {
  test.each([
    ["first", (optimizer, step) => [optimizer.zeroGrad(), step()]],
    ["last", (optimizer, step) => [step(), optimizer.zeroGrad()]],
    ["never", (_, step) => step()],
  ])("a training step that zeroes its gradients %s follows the plain one", async (_, order) => {
    const model = new Linear(3, 2);
    const optimizer = new Adam(model.parameters(), { lr: 0.1 });
    const train = (x) => {
      const loss = model.forward(x).square().mean();
      order(optimizer, () => [loss.backward(), optimizer.step()]);
      return loss.detach();
    };
    const x = randn([4, 3]);
    const program = await load(train, [x], { state: model.namedParameters() });
    expect(model.weight.grad).toBeNull();
    const start = await model.weight.data();
    for (let step = 0; step < 4; step++) {
      expect((await first(program, await inputOf(x)))[0]).toBeCloseTo(await train(x).item(), 5);
    }
    const saved = await program.readState();
    const trained = await model.weight.data();
    for (const [i, value] of saved.weight.data.entries()) expect(value).toBeCloseTo(trained[i], 5);
    const next = await first(program, await inputOf(x));
    await program.resetState();
    expect((await program.readState()).weight.data).toEqual(start);
    await program.writeState(saved);
    expect(await first(program, await inputOf(x))).toEqual(next);
  });

  test("fields that each call replaces part from the tensor that they shared", async () => {
    const start = tensor([1]);
    const cell = Object.assign(new Linear(1, 1), { h: start, c: [start], last: start });
    const table = tensor([10]);
    const fn = (at) => {
      cell.last = cell.h;
      [cell.h, cell.c] = [cell.h.add(table.indexSelect(0, at)), [cell.c[0].mul(2)]];
      return cat([cell.h, cell.c[0], start]);
    };
    const program = await load(fn, [tensor([0], { dtype: "int32" })]);
    expect([cell.h, cell.c[0], cell.last]).toSatisfy((all) => all.every((each) => each === start));
    const at = (index) => ({ data: Int32Array.of(index), shape: [1] });
    expect(await first(program, at(0))).toEqual([11, 2, 1]);
    expect(await first(program, at(0))).toEqual([21, 4, 1]);
    await expect(program.run([at(1)])).rejects.toThrow(IndexError);
    expect((await program.readState()).h).toMatchObject(floats(21));
  });

  test("an argument or a constant that is named is state", async () => {
    const [total, step] = [tensor([1]), tensor([2])];
    const program = await load((x, sum) => sum.add_(x.mul(step)), [zeros([1]), total], {
      state: { total, step, tied: step },
    });
    expect([await first(program, floats(1)), await first(program, floats(1))]).toEqual([[3], [5]]);
    await program.writeState({ step: floats(10) });
    expect(await first(program, floats(1))).toEqual([15]);
    await expect(program.writeState({ total: floats(0), step: floats(1, 2) })).rejects.toThrow(ShapeError);
    await expect(program.writeState({ steps: floats(1) })).rejects.toThrow('"steps" is none of [total, step]');
    expect(await first(program, floats(1))).toEqual([25]);
  });

  test("the names of a stateDict go to the tensors that it is a snapshot of", async () => {
    const model = new Linear(1, 1, { bias: false });
    const optimizer = new Adam(model.parameters(), { lr: 0.5 });
    const train = (x) => [optimizer.zeroGrad(), model.forward(x).sum().backward(), optimizer.step()];
    const state = { ...model.stateDict(), ...optimizer.stateDict(), unused: zeros([1]) };
    const program = await load(train, [zeros([1])], { state });
    await program.run([floats(1)]);
    await program.writeState({ lr: { data: Float32Array.of(2), shape: [] } });
    await program.run([floats(1)]);
    const after = await program.readState();
    expect(Object.keys(after).sort()).toEqual(Object.keys(state).slice(0, -1).sort());
    expect(after["state.0.step"].data[0]).toBe(2);
    expect(after.weight.data[0]).toBeCloseTo((await model.weight.item()) - 2.5, 4);
  });

  test("draws differ from load to load until there is a seed", async () => {
    const draws = async (bytes) => first(await loadProgram(bytes));
    const unseeded = await exportProgram(() => rand([4]), []);
    expect(await draws(unseeded)).not.toEqual(await draws(unseeded));
    manualSeed(3);
    expect(await draws(await exportProgram(() => rand([4]), []))).toEqual([...(await rand([4]).data())]);
  });

  test("memory is flat over runs, failed ones too", async () => {
    const cache = zeros([2 ** 16]);
    const fn = (at, x) => cache.indexCopy_(0, at, x).cumsum(0);
    const bytes = await exportProgram(fn, [tensor([0], { dtype: "int32" }), zeros([1])]);
    const program = await loadProgram(bytes, { threads: 1 });
    const run = (index) => program.run([{ data: Int32Array.of(index), shape: [1] }, floats(1)]).catch(String);
    await run(0);
    const grow = vi.spyOn(WebAssembly.Memory.prototype, "grow");
    for (let i = 0; i < 100; i++) await run(i % 2 ? i : 2 ** 20);
    expect(grow).not.toHaveBeenCalled();
    expect((await run(0))[0].data.at(-1)).toBe(51);
    await program.dispose();
    expect(await run(0)).toBe("Error: the program was disposed");
  });
});

describe("what a program could not repeat is refused, and nothing changes", () => {
  const layer = () => Object.assign(new Linear(1, 1), { calls: 0, past: zeros([1]), log: [] });
  test.each([
    ["a counter", (m, x) => x.add(m.calls++), "changes the field calls"],
    ["a list", (m, x) => x.add(m.log.push(1)), "changes an array, map or set"],
    ["a new field", (m, x) => Object.assign(m, { extra: x }).extra, "changes the field extra"],
    ["a field that grows", (m, x) => Object.assign(m, { past: cat([m.past, x]) }).past, "changes the field past from"],
  ])("%s", async (_, body, message) => {
    const model = layer();
    const before = { ...model, log: [] };
    const exported = exportProgram((x) => body(model, x), [zeros([1])]);
    await expect(exported).rejects.toThrow(TraceError);
    await expect(exported).rejects.toThrow(message);
    expect({ ...model }).toEqual(before);
  });

  test("results that would be lost", async () => {
    const exported = exportProgram((x) => new Map([["y", x.neg()]]), [zeros([1])]);
    await expect(exported).rejects.toThrow("returns tensors in a Map");
  });

  test("a closure's variable, a schedule and an async function", async () => {
    let calls = 0;
    await expect(exportProgram((x) => x.add(calls++), [zeros([1])])).rejects.toThrow("used another number");
    const schedule = new StepLR(new SGD(layer().parameters()), 1);
    await expect(exportProgram(() => schedule.step(), [])).rejects.toThrow("a schedule's step");
    expect(schedule.lastEpoch).toBe(0);
    await expect(exportProgram(async (x) => x, [zeros([1])])).rejects.toThrow("exportProgram");
  });
});

describe("the file", () => {
  const weight = randn([256, 256]);
  const fn = (x) => x.matmul(weight.transpose(0, 1));
  const example = [zeros([64, 256])];

  test("holds a weight once for both kinds of Wasm, and is the same each time", async () => {
    const bytes = await exportProgram(fn, example);
    expect(bytes.length / (4 * 256 * 256)).toBeLessThan(1.1);
    expect(Buffer.compare(bytes, await exportProgram(jit(fn), example))).toBe(0);
  });

  test("has the weights as they were at the call", async () => {
    const scale = tensor([2]);
    const exporting = exportProgram((x) => x.mul(scale), [zeros([1])]);
    await scale.indexCopy_(0, tensor([0], { dtype: "int32" }), tensor([5])).data();
    expect(await first(await loadProgram(await exporting), floats(1))).toEqual([2]);
  });

  test("is traced for each kind of kernels, whatever this engine has", async () => {
    const seen = new Set();
    function note(x) {
      const { ops, workgroups } = targetOf(x.device);
      seen.add(workgroups ? "webgpu" : ops.includes("DOT_U7") ? "relaxed" : "plain");
      return x;
    }
    await exportProgram(note, [zeros([1])], { targets: ["wasm", "webgpu"] });
    expect([...seen]).toEqual(["relaxed", "plain", "webgpu"]);
  });

  test("has just its targets", async () => {
    const bytes = await exportProgram(fn, example, { targets: ["webgpu"] });
    expect(Buffer.from(bytes).includes("@compute")).toBe(true);
    await expect(loadProgram(bytes)).rejects.toThrow("no kernels for wasm");
    await expect(loadProgram(bytes, { target: "webgpu" })).rejects.toThrow('"target" is none of [device,');
    await expect(loadProgram(bytes, "webgpu")).rejects.toThrow("is none of [device,");
    await expect(exportProgram(fn, example, { targets: ["cuda"] })).rejects.toThrow("targets must list");
  });

  test("runs from an imported module where nothing may be compiled", async () => {
    const bytes = await exportProgram((x) => x.add(1), [zeros([2])]);
    const module = new WebAssembly.Module(extractWasm(bytes));
    const other = new WebAssembly.Module(extractWasm(await exportProgram((x) => x.add(2), [zeros([2])])));
    vi.spyOn(WebAssembly, "compile").mockRejectedValue(new Error("disallowed by embedder"));
    await expect(loadProgram(bytes)).rejects.toThrow(DeviceError);
    await expect(loadProgram(bytes, { module: other })).rejects.toThrow("not that of this file");
    expect(await first(await loadProgram(bytes, { module }), floats(1, 2))).toEqual([2, 3]);
  });

  test("follows the rules of the examples' device, and leaves out moves to others", async () => {
    const y = UPat.var("y");
    const device = withRules(await wasm({ threads: 1 }), { kernel: [rule("no-root", y.sqrt(), ({ y }) => y)] });
    const far = tensor([1]);
    const program = await load((x) => x.sqrt().to(far.device).add(far), [zeros([1], { device })]);
    expect(await first(program, floats(9))).toEqual([10]);
  });
});
