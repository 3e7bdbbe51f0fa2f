import { CompileError } from "@weft/codegen";
import { dtypes, limits, toStorage } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { expect, test } from "vitest";
import { assign, declare, int, named, program, read, repeat, write } from "../programs.js";
import { agree, renderer, runWasm } from "./host.js";

const { int32, int64, float32, float16 } = dtypes;

test("a call runs just its run of grid points, with the last axis fastest", () => {
  const [a, b, c] = [named("a"), named("b", int64).cast(int32), named("c")];
  const index = a.mul(3).add(b).mul(4).add(c);
  const grid = [
    { name: "a", dtype: int32 },
    { name: "b", dtype: int64 },
    { name: "c", dtype: int32, extent: 4 },
  ];
  const code = program({ out: int32 }, [write("out", index, read("out", int32, index).add(1))], { grid });
  for (const range of [
    [0, 24],
    [0, 0],
    [3, 4],
    [5, 19],
    [11, 13],
    [23, 24],
  ] as const) {
    const [out] = runWasm(code, [new Int32Array(24)], { grid: [2, 3, 4], range });
    expect([...out]).toEqual([...out].map((_, point) => Number(point >= range[0] && point < range[1])));
  }
});

test.each([int32, int64])("loops of $name run as often as their extent says, even never", async (dtype) => {
  const total = named("total");
  for (const count of [0, 1, 5, -1]) {
    const add = (counter: string) => assign("total", total.add(named(counter, dtype).cast(int32)).add(100));
    const inner = repeat("j", named("i", dtype), { kind: "if", condition: total.ne(200), body: [add("j")] });
    const body = [
      declare("total", int(0), true),
      repeat("i", named("count", dtype), add("i"), inner),
      repeat("k", UOp.const(dtype, count), add("k")),
      write("out", int(0), total),
    ];
    const code = program({ out: int32 }, body, { scalars: [{ name: "count", dtype }] });
    const [out] = await agree(code, [Int32Array.of(7)], { scalars: [dtype === int64 ? BigInt(count) : count] });
    expect(out[0] > 0).toBe(count > 0);
  }
});

test.each(renderer.target.dtypes)("a scalar of $name arrives whole", async (dtype) => {
  const code = program({ out: dtype }, [write("out", int(0), named("x", dtype))], { scalars: [{ name: "x", dtype }] });
  for (const value of [...Object.values(limits(dtype)), ...(dtype.kind === "float" ? [-0, NaN, Infinity] : [])]) {
    expect(runWasm(code, [toStorage(dtype, [1])], { scalars: [value] })[0][0]).toBe(value);
  }
});

test("locals are apart from each other", async () => {
  const [i, j] = [named("i"), named("j")];
  const body = [
    repeat("i", int(3), write("first", i, i.add(1)), write("second", i, i.cast(float32).mul(0.5))),
    repeat(
      "j",
      int(3),
      write(
        "out",
        j,
        read("first", int32, j)
          .cast(float32)
          .add(read("second", float32, j)),
      ),
    ),
  ];
  const locals = [
    { name: "first", dtype: int32 },
    { name: "second", dtype: float32 },
  ];
  const [out] = await agree(program({ out: float32 }, body, { locals }), [new Float32Array(3)], { locals: [3, 3] });
  expect([...out]).toEqual([1, 2.5, 4]);
});

test("a deep expression and a long body need no recursion", async () => {
  let deep = read("out", int32, int(0));
  for (let i = 0; i < 20_000; i++) deep = deep.add(1);
  const body = Array.from({ length: 5000 }, (_, i) => declare(`x${i}`, i === 0 ? deep : named(`x${i - 1}`).add(1)));
  const [out] = await agree(program({ out: int32 }, [...body, write("out", int(0), named("x4999"))]), [
    Int32Array.of(1),
  ]);
  expect(out[0]).toBe(25_000);
});

test.each([
  ["it has no EXP on float32", read("out", float32, int(0)).exp()],
  ["it has no type float16", UOp.const(float16, 1).cast(float32)],
  ["x is not declared", named("x", float32)],
])("a program is refused when %s", (problem, value) => {
  const render = () => renderer.render(program({ out: float32 }, [write("out", int(0), value)]));
  expect(render).toThrow(new CompileError(`wasm: cannot render test: ${problem}`));
});
