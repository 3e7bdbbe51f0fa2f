// A GPU's division may be 2.5 ULPs off. These devices emulate that on Wasm, and must still give whole quotients exactly.
import { wasmRenderer } from "@weft/codegen/wasm";
import { dtypes } from "@weft/dtype";
import { wasm } from "@weft/runtime-wasm";
import { tensor } from "@weft/tensor";
import { UOp } from "@weft/uop";
import { mapGraph } from "@weft/uop/internal";
import { describe, expect, test } from "vitest";

const shifted = (ulps) => (x, y) => {
  const quotient = x.div(y);
  const isOrdinary = quotient
    .abs()
    .lt(2 ** 127)
    .and(UOp.const(x.dtype, 2 ** -125).lt(quotient.abs()));
  return isOrdinary.where(quotient.bitcast(dtypes.int32).add(ulps).bitcast(dtypes.float32), quotient);
};

const divisions = {
  "by a reciprocal": (x, y) => x.mul(UOp.const(x.dtype, 1).div(y)),
  "2 ULPs low": shifted(-2),
  "2 ULPs high": shifted(2),
};

function emulating(divide) {
  const sound = wasmRenderer();
  const rewrite = (root) => mapGraph(root, (node, src) => (node.op === "DIV" ? divide(...src) : node.withSources(src)));
  const each = (statement) => ({
    ...statement,
    ...(statement.value && { value: rewrite(statement.value) }),
    ...(statement.body && { body: statement.body.map(each) }),
  });
  const render = (program) => sound.render({ ...program, body: program.body.map(each) });
  return wasm({ threads: 1, renderer: { ...sound, target: { ...sound.target, inexactFloats: true }, render } });
}

// Whole multiples and halves, and their neighbours, of divisors of every kind.
const pairs = [1, 3, 7, 41, 47, 255, 0.1, 1 / 3, 16777215, 1e-20, 3e20].flatMap((divisor) =>
  [0, 0.25, 0.5, 1, 1.5, 2, 2.5, 3, 4, 10, 41, 127.5, 4095, 4097, 65537, 1234567, 2 ** 22 + 1, 2 ** 23 - 1].flatMap(
    (times) =>
      [1 - 2 ** -23, 1, 1 + 2 ** -23].flatMap((near) =>
        [1, -1].flatMap((sign) => [divisor, -divisor].map((b) => [sign * times * Math.fround(divisor) * near, b])),
      ),
  ),
);
const columns = [0, 1].map((side) => Float32Array.from(pairs, (pair) => pair[side]));

const ops = {
  "div, truncated": (a, b) => a.div(b, { roundingMode: "trunc" }),
  "div, floored": (a, b) => a.div(b, { roundingMode: "floor" }),
  fmod: (a, b) => a.fmod(b),
  remainder: (a, b) => a.remainder(b),
  "trunc of a quotient": (a, b) => a.div(b).trunc(),
  "floor of a quotient": (a, b) => a.div(b).floor(),
  "ceil of a quotient": (a, b) => a.div(b).ceil(),
  "round of a quotient": (a, b) => a.div(b).round(),
  "a quotient as int32": (a, b) => a.div(b).to("int32"),
  "floor of a quotient by a number": (a) => a.div(41).floor(),
};

describe.each(Object.keys(divisions))("with division %s", async (name) => {
  const device = await emulating(divisions[name]);

  test("a plain quotient is off", async () => {
    expect(
      await tensor([41], { device })
        .div(tensor([41], { device }))
        .item(),
    ).not.toBe(1);
  });

  test.for(["float32", "float16", "bfloat16"])("multiples of 41 in %s", async (dtype) => {
    const x = tensor([41, 82, 123, 164], { device, dtype });
    for (const roundingMode of ["trunc", "floor"])
      expect(await x.div(41, { roundingMode }).toArray()).toEqual([1, 2, 3, 4]);
  });

  test.for(Object.keys(ops))("%s is as on a CPU", async (op) => {
    const [got, wanted] = await Promise.all(
      [{ device }, {}].map((options) => ops[op](...columns.map((data) => tensor(data, options))).data()),
    );
    expect(
      pairs.flatMap((pair, i) => (Object.is(got[i], wanted[i]) ? [] : [[...pair, got[i], wanted[i]]])).slice(0, 5),
    ).toEqual([]);
  });
});

test("on a CPU, a truncated quotient is that of the rounded division, for any bits", async () => {
  const words = (salt) =>
    Int32Array.from({ length: 2 ** 16 }, (_, i) =>
      Math.imul(Math.imul(i + salt, 0x9e3779b1) >>> 3, 0x85ebca6b + 2 * i),
    );
  const edges = [0, -0, 1, 1e-45, 1e-38, 3.4e38, Infinity, -Infinity, Number.NaN];
  const [a, b] = [1, 77_777].map((salt) => new Float32Array(words(salt).buffer));
  a.set(edges.flatMap((x) => edges.map(() => x)));
  b.set(edges.flatMap(() => edges));
  const got = await tensor(a).div(tensor(b), { roundingMode: "trunc" }).data();
  expect(got.findIndex((value, i) => !Object.is(value, Math.trunc(Math.fround(a[i] / b[i]))))).toBe(-1);
});
