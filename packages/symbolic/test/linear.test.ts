import { fromLinear, isNonNegative, linearForm, simplifier } from "@weft/symbolic/internal";
import { range, UOp } from "@weft/uop";
import { interning } from "@weft/uop/internal";
import { expect, test } from "vitest";

const [n, m] = [UOp.variable("n", 1, 1000), UOp.variable("m", 1, 1000)];
const [i, j, k] = [range("i", m), range("j", n), range("k", 4)];

test("terms come outermost first, with products multiplied out", () => {
  const form = linearForm(
    j
      .add(2)
      .add(k.add(i.mul(4)).mul(n))
      .sub(m),
  );
  expect(form).toEqual({
    terms: [
      { atom: i.mul(n), factor: 4 },
      { atom: k.mul(n), factor: 1 },
      { atom: j, factor: 1 },
      { atom: m, factor: -1 },
    ],
    constant: 2,
  });
  expect(linearForm(fromLinear(form))).toEqual(form);
});

test("a factor past 2^53 is never rounded", () => {
  const node = k.mul(2 ** 40 + 1).mul(2 ** 40 + 1);
  expect(linearForm(node)).toEqual({ terms: [{ atom: node, factor: 1 }], constant: 0 });
});

test("equal expressions are one object from call to call", () => {
  interning(() => {
    const simplify = simplifier();
    expect(simplify(i.add(j).mul(n).add(1))).toBe(simplify(n.mul(j).add(1).add(i.mul(n))));
  });
});

test("an index is shown to be within a buffer of variable size, and no smaller one", () => {
  const room = m.mul(n).sub(i.mul(n).add(j));
  expect([1, 2].map((gap) => isNonNegative(linearForm(room.sub(gap))))).toEqual([true, false]);
});
