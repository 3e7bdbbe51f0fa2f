// The reference device, as itself and in the place of other targets. `tools/device-tests` runs the same on real ones.
import { reference } from "@weft/codegen";
import { glslRenderer } from "@weft/codegen/glsl";
import { wasmRenderer } from "@weft/codegen/wasm";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { dtypes } from "@weft/dtype";
import { customKernel, tensor } from "@weft/tensor";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  guardCases,
  kernelCases,
  matmulAndScanCases,
  numbers,
  ownElementCases,
  pointwiseCases,
  read,
} from "./cases.js";
import { cooperativeCases, guardedLoopCases, loopCases } from "./control-cases.js";

/** A device that is given what a real one is, guards and all, and still reports any access that gets past them. */
function guarded(options) {
  const device = reference(options);
  return { ...device, renderer: { ...device.renderer, target: { ...device.renderer.target } } };
}

const { float32 } = dtypes;
// biome-ignore format: a table
const ops = ["ADD", "MUL", "DIV", "SQRT", "IDIV", "AND", "OR", "XOR", "SHL", "SHR", "LT", "EQ", "WHERE", "CAST", "BITCAST"];
const matrices = [{ input: float32, result: float32, rows: 8, columns: 8, depth: 8 }];

describe("the reference device", () => {
  for (const suite of [matmulAndScanCases, kernelCases, loopCases, cooperativeCases]) suite(reference());
});

describe.each([
  ["Wasm's target", { renderer: wasmRenderer() }],
  [
    "a CPU target with fifteen operations, no while and no locals",
    { target: { ops, whileLoops: false, maxLocalBytes: 0 } },
  ],
  ["a GPU with matrices", { renderer: wgslRenderer({ subgroups: { minSize: 4, maxSize: 8, matrices } }) }],
])("%s", (_, options) => {
  const device = guarded(options);
  for (const suite of [matmulAndScanCases, kernelCases, pointwiseCases, guardCases]) suite(device);
  for (const suite of [loopCases, guardedLoopCases, cooperativeCases]) suite(device);
});

describe("a GPU with neither while loops nor float atomics", () => {
  cooperativeCases(guarded({ target: { ops, whileLoops: false, workgroups: { maxThreads: 64 } } }));
});

describe("guards", () => {
  const device = guarded({ renderer: wasmRenderer() });

  test("no index that is made of ids, counters and conditions gets past them", async () => {
    const constant = fc.oneof(fc.integer({ min: -9, max: 20 }), fc.constantFrom(2 ** 31 - 1, -(2 ** 31), 2 ** 30));
    const methods = ["add", "sub", "mul", "idiv", "mod", "floorMod", "minimum", "maximum", "and", "xor", "shl", "shr"];
    const step = fc.tuple(
      fc.constantFrom(...methods, "lt", "ge", "eq", "for"),
      fc.nat(),
      fc.nat(),
      constant,
      fc.boolean(),
    );
    const check = async (steps, lanes) => {
      const op = customKernel({
        define(k, x) {
          const out = k.output([12], "int32", { fill: 0 });
          const from = (at, values) => {
            const latest = values.at(-1);
            out.store(latest, x.load(latest, { lanes }));
            if (at === steps.length) return;
            const [method, i, j, number, isConstant] = steps[at];
            const [a, b] = [values.at(-1 - (i % 2)), isConstant ? number : values[j % values.length]];
            if (method === "for") k.for(a, b, 2 ** 29 + 1, (counter) => from(at + 1, [...values, counter]));
            else if (methods.includes(method)) from(at + 1, [...values, a[method](b)]);
            else k.if(a[method](b), () => from(at + 1, [...values, a]));
          };
          from(0, [x.load(k.grid([3], { threads: 4 })[0]), k.thread, k.global]);
          return out;
        },
      });
      await op(tensor(numbers(12), { dtype: "int32", device })).data();
    };
    await fc.assert(fc.asyncProperty(fc.array(step, { maxLength: 6, size: "max" }), fc.constantFrom(1, 4), check), {
      seed: 1,
      numRuns: 150,
    });
  });

  test("a thread that does not reach a barrier makes none of the accesses around it", async () => {
    const op = customKernel({
      define(k, _) {
        const out = k.output([2], "int32", { fill: 0 });
        k.grid([1], { threads: 8 });
        k.if(k.thread.lt(2), () => {
          k.barrier();
          out.store(k.thread, 5);
        });
        k.for(k.constant(2, "int32").sub(k.thread), (i) => {
          k.barrier();
          out.store(k.thread, out.load(k.thread).add(i));
        });
        return out;
      },
    });
    expect(await read(op(tensor([0], { device })))).toEqual([6, 5]);
  });

  test("nor does one that has left a loop in which the others meet", async () => {
    const op = customKernel({
      define(k, _) {
        const out = k.output([3, 3], "int32", { fill: 0 });
        k.grid([1], { threads: 3 });
        k.for(k.constant(3, "int32").sub(k.thread), (i) => {
          k.barrier();
          out.store([k.thread, i], 1);
          k.if(i.eq(9), () => k.break());
        });
        return out;
      },
    });
    expect(await read(op(tensor([0], { device })))).toEqual([1, 1, 1, 1, 1, 0, 1, 0, 0]);
  });
});

describe("the reference device reports", () => {
  const device = reference();
  const run = (body, threads = 4, groups = 1) =>
    customKernel({
      name: "faulty",
      define(k, x) {
        const out = k.output([4], "float32", { fill: 0 });
        k.grid([groups], { threads });
        body(k, x, out);
        return out;
      },
    })(tensor([1, 2, 3, 4], { device })).data();
  const swap = (k, x, out, between) => {
    const shared = k.shared([4], "float32");
    shared.store(k.thread, x.load(k.thread));
    between();
    out.store(k.thread, shared.load(k.thread.maximum(2).add(1).minimum(3)));
  };

  test.each([
    [
      "a race on shared memory",
      (k, x, out) => swap(k, x, out, () => {}),
      /faulty: shared0 is read at 3 by thread 2 after thread 3 wrote it/,
    ],
    [
      "a race on an output",
      (k, x, out) => out.store(0, x.load(k.thread)),
      /out0 is written at 0 by thread 2 after thread 3 wrote/,
    ],
    [
      "a barrier in a condition",
      (k, x, out) => swap(k, x, out, () => k.if(k.thread.lt(2), () => k.barrier())),
      /not all threads reach a barrier/,
    ],
    ["a barrier in a loop", (k) => k.for(k.thread, () => k.barrier()), /not all threads reach a barrier/],
    [
      "a barrier in a while that one thread leaves early",
      (k) =>
        k.for(2, (i) => {
          k.if(i.eq(k.thread), () => k.break());
          k.barrier();
        }),
      /not all threads reach a barrier/,
    ],
    [
      "a thread that waits for another in a while",
      (k) => {
        const flag = k.output([1], "int32", { atomic: true });
        k.if(
          k.thread.eq(0),
          () => flag.store(0, 1),
          () =>
            k.while(
              () => flag.load(0).eq(0),
              () => {},
            ),
        );
      },
      /faulty: a while loop changes nothing, so it never ends/,
    ],
    [
      "a while of all threads that never ends",
      (k, x) =>
        k.while(
          () => x.load(0).gt(0),
          () => k.barrier(),
        ),
      /never ends/,
    ],
    [
      "a race between two iterations of a while",
      (k, x, out) => {
        const left = k.variable(2);
        k.while(
          () => left.gt(0),
          () => {
            out.store(k.thread, left);
            k.barrier();
            left.set(left.sub(out.load(k.thread.xor(1)).minimum(x.load(0))));
          },
        );
      },
      /out0 is written at \d by thread \d after thread \d read it/,
    ],
    [
      "a load out of range",
      (k, x, out) => out.store(k.thread, x.load(k.thread.add(1))),
      /in0 is read at 4, outside its 4 elements/,
    ],
    [
      "a store out of range",
      (k, _, out) => out.store(k.thread.sub(1), 1),
      /out0 is written at -1, outside its 4 elements/,
    ],
    [
      "a read of what was never written",
      (k, _, out) => out.store(k.thread, k.shared([4], "float32").load(0)),
      /never written/,
    ],
  ])("%s", (_, body, message) => expect(run(body)).rejects.toThrow(message));

  test("a race between workgroups, whatever barriers they have", async () => {
    const body = (k, _, out) => {
      const old = out.load(0);
      k.barrier();
      out.store(0, old.add(1));
    };
    expect([...(await run(body, 1, 1))]).toEqual([1, 0, 0, 0]);
    await expect(run(body, 1, 2)).rejects.toThrow(/after another workgroup wrote it/);
  });

  test("nothing once the barrier is there", async () => {
    expect([...(await run((k, x, out) => swap(k, x, out, () => k.barrier())))]).toEqual([4, 4, 4, 4]);
  });
});

describe.each([
  ["element", { target: { writes: "own-element", maxLocalBytes: 0 } }],
  ["texel", { renderer: glslRenderer() }],
])("a target that writes only its own %s", (_, options) => {
  const device = guarded(options);
  for (const suite of [ownElementCases, loopCases, guardedLoopCases]) suite(device);
});
