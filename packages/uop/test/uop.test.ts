import { DTypeError, dtypes } from "@weft/dtype";
import { fold, print, range, UOp } from "@weft/uop";
import { interning } from "@weft/uop/internal";
import { expect, test } from "vitest";
import { chain, diamond, x, y } from "./graphs.js";

const float = (value) => UOp.const(dtypes.float32, value);

test("constants are equal by type and bits", () => {
  expect(float(Number.NaN).equals(float(0 / 0))).toBe(true);
  expect(float(0).equals(float(-0))).toBe(false);
  expect(float(1).equals(UOp.const(dtypes.int32, 1))).toBe(false);
  expect([float(0.1).value, x.value]).toEqual([Math.fround(0.1), undefined]);
});

test("equal nodes share a hash, and are one object only while interning", () => {
  expect(x.add(1)).not.toBe(x.add(1));
  expect(x.add(1).hash).toBe(x.add(1).hash);
  interning(() => expect(x.add(1)).toBe(x.add(1)));
});

test("interning keeps apart the nodes that share a hash", () => {
  const byHash = new Map();
  const make = (value) => UOp.const(dtypes.float64, value / 7);
  let second = 0;
  for (; !byHash.has(make(second).hash); second++) byHash.set(make(second).hash, second);
  const values = [byHash.get(make(second).hash), second];
  interning(() => {
    const nodes = values.map(make);
    expect(nodes.map(({ value }) => value)).toEqual(values.map((value) => value / 7));
    expect(values.map((value, i) => make(value) === nodes[i])).toEqual([true, true]);
  });
});

test("deep graphs compare, sort and substitute", () => {
  expect(chain().equals(chain()) && diamond().equals(diamond())).toBe(true);
  expect(diamond().toposort()).toHaveLength(181);
  const replaced = chain().substitute(new Map([[x, y]]));
  expect(replaced.toposort()[0]).toBe(y);
});

test("substitute replaces equal nodes, all at once", () => {
  const swap = new Map([
    [x, y.add(1)],
    [y.add(1), x],
  ]);
  expect(print(x.mul(y.add(1)).substitute(swap))).toBe("(y + 1) * x");
  const untouched = y.mul(2);
  expect(untouched.substitute(swap)).toBe(untouched);
});

test("a fold binds its own ranges and no others", () => {
  const [i, k] = [range("i", 2), range("k", 3)];
  expect(fold([k], ["sum"], [i.add(k)])[0].ranges).toEqual([i]);
});

test.each([
  [() => x.add(float(1)), DTypeError],
  [() => x.add(0.5), "0.5 is not a whole number"],
  [() => UOp.variable("v", 0, 300, dtypes.uint8), RangeError],
  [() => x.add({ ...y }), "second copy"],
  [() => UOp.variable("byte", 0, 255, dtypes.uint8).lt(256), "LT: uint8 cannot hold 256"],
])("bad input %# is refused", (build, error) => expect(build).toThrow(error));
