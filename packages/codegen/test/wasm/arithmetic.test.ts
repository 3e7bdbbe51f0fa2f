import { wasmRenderer } from "@weft/codegen/wasm";
import { convert, type DType, dtypes, limits, type Scalar, toStorage, vectorOf } from "@weft/dtype";
import { type AluOp, execAlu, UOp } from "@weft/uop";
import { arityOf, isComparison, isDefinedOn } from "@weft/uop/internal";
import { describe, expect, test } from "vitest";
import { int, lane, named, program, read, splat, vector, write } from "../programs.js";
import { agree, renderer, runWasm } from "./host.js";

const { bool, int32, float32 } = dtypes;
const { target } = renderer;

function edges(dtype: DType): Scalar[] {
  const { min, max } = limits(dtype);
  const whole = [0, 1, -1, 2, -2, 7, -7, 8, 16, 31, 32, 33, 63, 64, -65, 127, 128, -129, 255, 256, 32768, 123456789];
  const large = [2 ** 24 + 1, 2 ** 31, -(2 ** 31), 2 ** 32, 2n ** 63n, 2n ** 60n + 2n ** 36n + 1n, min, max];
  const fractions = [
    -0,
    0.5,
    -0.5,
    1.5,
    2.5,
    -2.5,
    0.1,
    255.9,
    -128.9,
    1e-40,
    5e-324,
    2 ** 64,
    NaN,
    Infinity,
    -Infinity,
  ];
  const values = [...whole, ...large, ...(dtype.kind === "float" ? fractions : [])].map((x) => convert(dtype, x));
  return values.filter((value, i) => values.findIndex((other) => Object.is(other, value)) === i);
}

// Every pair of edge values, and a few thirds for each.
function operandRows(types: DType[]): Scalar[][] {
  let rows: Scalar[][] = [[]];
  for (const [position, type] of types.entries()) {
    const values = edges(type);
    const choices = (i: number) => (position < 2 ? values : [0, 1, 2].map((k) => values[(3 * i + k) % values.length]));
    rows = rows.flatMap((row, i) => choices(i).map((value) => [...row, value]));
  }
  // An odd count, so that four copies end to end put each row in each lane.
  return rows.length % 2 ? rows : [...rows, rows[0]];
}

/** Checks `build`, applied to loaded operands, against `expected` on every row. */
function check(types: DType[], lanes: number, build: (...src: UOp[]) => UOp, expected: (row: Scalar[]) => Scalar) {
  const rows = Array.from({ length: lanes }, () => operandRows(types)).flat();
  const index = named("i").mul(lanes);
  const value = build(...types.map((type, k) => read(`in${k}`, vectorOf(type, lanes), index)));
  const buffers = { out: value.dtype.element, ...Object.fromEntries(types.map((type, k) => [`in${k}`, type])) };
  const columns = types.map((type, k) =>
    toStorage(
      type,
      rows.map((row) => row[k]),
    ),
  );
  // Storing would hide a narrow result that was not wrapped, so it is widened first.
  const narrow = lanes === 1 && value.dtype.bits < 32;
  if (narrow) buffers.out = int32;
  const code = program(buffers, [write("out", index, narrow ? value.cast(int32) : value)], {
    grid: [{ name: "i", dtype: int32 }],
  });
  const [out] = runWasm(
    code,
    [
      toStorage(
        buffers.out,
        rows.map(() => 1),
      ),
      ...columns,
    ],
    { grid: [rows.length / lanes] },
  );
  const wrong = rows.findIndex((row, i) => !Object.is(out[i], expected(row)));
  if (wrong >= 0) expect(out[wrong], `${value} on ${rows[wrong].join(", ")}`).toBe(expected(rows[wrong]));
  expect(out.length).toBeGreaterThan(1);
}

describe.each([
  { lanes: 1, types: target.dtypes, ops: target.ops },
  { lanes: 4, types: target.vectors.dtypes, ops: target.vectors.ops.filter((op) => target.ops.includes(op)) },
])("with $lanes lanes", ({ lanes, types, ops }) => {
  const cases = (chosen: readonly AluOp[]) =>
    chosen.flatMap((op) => types.filter((type) => isDefinedOn(op, type)).map((type) => [op, type.name, type] as const));
  const plain = ops.filter((op) => op !== "CAST" && op !== "BITCAST");

  test.each(cases(plain))("%s on %s equals execAlu", (op, _, type) => {
    const operands = Array.from({ length: arityOf(op) }, (_, k) => (op === "WHERE" && k === 0 ? bool : type));
    check(
      operands,
      lanes,
      (a, ...rest) => a.alu(op, ...rest),
      (row) => execAlu(op, type, row),
    );
  });

  const special = plain.filter((op) => ["IDIV", "MOD", "SHL", "SHR", "MAX", "MIN"].includes(op));
  test.each(cases(special))("%s on %s equals execAlu with a constant on either side", (op, _, type) => {
    for (const value of edges(type)) {
      const constant = UOp.const(vectorOf(type, lanes), value);
      check(
        [type],
        lanes,
        (a) => a.alu(op, constant),
        ([a]) => execAlu(op, type, [a, value]),
      );
      check(
        [type],
        lanes,
        (a) => constant.alu(op, a),
        ([a]) => execAlu(op, type, [value, a]),
      );
    }
  });

  test.each(cases(["CAST", "BITCAST"]))("%s from %s equals execAlu", (op, _, from) => {
    for (const to of types.filter(({ bits }) => op === "CAST" || bits === from.bits)) {
      check(
        [from],
        lanes,
        (a) => UOp.of(op, vectorOf(to, lanes), [a]),
        (row) => execAlu(op, to, row, from),
      );
    }
  });

  test("a computed NaN has the bits that execAlu gives it", () => {
    const bits = ([a, b]: Scalar[]) => execAlu("BITCAST", int32, [-Math.fround(Number(a) / Number(b))], float32);
    check([float32, float32], lanes, (a, b) => a.div(b).neg().bitcast(int32), bits);
  });

  test("selects that look like a maximum or a minimum keep their meaning", () => {
    const types = [float32, float32];
    check(
      types,
      lanes,
      (a, b) => a.lt(b).where(b, a),
      ([a, b]) => execAlu("WHERE", float32, [a < b, b, a]),
    );
    check(
      types,
      lanes,
      (a, b) => b.lt(a).where(b, a),
      ([a, b]) => execAlu("WHERE", float32, [b < a, b, a]),
    );
    check(
      types,
      lanes,
      (a, b) => a.lt(b).where(b, b.neg()),
      ([a, b]) => (a < b ? b : -b),
    );
  });

  test("operations that need temporaries nest", () => {
    const types = [int32, int32];
    const on = (op: AluOp, ...values: Scalar[]) => execAlu(op, int32, values);
    check(
      types,
      lanes,
      (a, b) => a.shl(b).abs().maximum(b.shr(a).minimum(a)),
      ([a, b]) => on("MAX", on("ABS", on("SHL", a, b)), on("MIN", on("SHR", b, a), a)),
    );
  });

  test("comparisons give masks that other operations can use", () => {
    for (const op of plain.filter(isComparison)) {
      const expected = (row: Scalar[]) => 1 - Number(execAlu(op, float32, row));
      check([float32, float32], lanes, (a, b) => a.alu(op, b).not().cast(float32), expected);
    }
  });
});

describe.each(target.vectors.dtypes.map((type) => [type.name, type] as const))("vectors of %s", (_, type) => {
  const wide = vectorOf(type, 4);
  const at = (index: number) => read("input", type, int(index));
  const [u, v, w] = [0, 4, 8].map((index) => read("input", wide, int(index)));
  const [zero, one] = [0, 1].map((value) => UOp.const(type, value));
  const input = toStorage(type, [3, 0, 0, 5, 0, 7, 8, 0, 9, 10, 0, 0]);
  const [yes, no] = [int(0).lt(1), int(1).lt(0)];

  test.each([
    ["constants", vector([one, zero, zero, one])],
    ["a constant", UOp.const(wide, 1)],
    ["one load", splat(at(3))],
    ["one value", splat(at(3).maximum(zero))],
    ["one lane", splat(lane(v, 2))],
    ["loads", vector([at(9), at(0), at(1), at(5)])],
    ["loads and values", vector([one, at(1), at(6).maximum(zero), at(8)])],
    ["masked loads", vector([read("input", type, int(99), no), at(0), read("input", type, int(5), yes), zero])],
    ["lanes of one vector", vector([3, 2, 1, 1].map((position) => lane(u, position)))],
    ["lanes of two", vector([lane(u, 0), lane(v, 0), lane(u, 1), lane(v, 1)])],
    ["lanes of three", vector([lane(u, 3), lane(v, 3), lane(w, 0), lane(u, 2)])],
    ["a choice by a true scalar", yes.where(u, v)],
    ["a choice by a false scalar", no.where(u, v)],
  ])("made of %s", async (_, value) => {
    const lanes = [0, 1, 2, 3].map((position) => write("out", int(4 + position), lane(value, position)));
    const code = program({ out: type, input: type }, [write("out", int(0), value), ...lanes]);
    const [out] = await agree(code, [toStorage(type, Array(8).fill(0)), input]);
    expect(out.slice(4)).toEqual(out.slice(0, 4));
  });

  if (isDefinedOn("SHL", type)) {
    test("shift by one count that is known only at run time", async () => {
      const body = [write("out", int(0), w.shl(splat(at(0)))), write("out", int(4), w.not().shr(splat(at(3))))];
      await agree(program({ out: type, input: type }, body), [toStorage(type, Array(8).fill(0)), input]);
    });
  }
});

test("the relaxed multiply-add is used only when asked for, and by default only where it validates", () => {
  const x = read("out", vectorOf(float32, 4), int(0));
  const code = program({ out: float32 }, [write("out", int(0), x.mulAdd(x, x))]);
  const [plain, relaxed, detected] = [false, true, undefined].map(
    (relaxedSimd) => wasmRenderer({ relaxedSimd }).render(code).binary,
  );
  expect([plain, relaxed].map((binary) => binary.join().includes([0xfd, 0x85, 0x02].join()))).toEqual([false, true]);
  expect(detected).toEqual(WebAssembly.validate(relaxed) ? relaxed : plain);
});
