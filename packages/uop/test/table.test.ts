import { dtypes } from "@weft/dtype";
import { each, opGroups, PatternTable, UOp, UPat, verify, when } from "@weft/uop";
import { expect, test } from "vitest";
import { x, y } from "./graphs.js";

const [a, b, c] = [UPat.var("a"), UPat.var("b"), UPat.cvar("c")];

const lisp = new PatternTable([
  when(c, ({ c }) => `${c.value}`),
  when(UPat.op("VARIABLE").named("v"), ({ v }) => v.arg.name),
  when(
    UPat.op(opGroups.binary, { name: "node", src: [a, b] }),
    ({ node, a, b }, text) => `(${node.op} ${text(a)} ${text(b)})`,
  ),
]);
const render = (table, node) => table.match(node, (source) => render(table, source));

test("a renderer is a table, and rows before it take the place of its own", () => {
  const node = x.mul(8).add(y.mul(3));
  expect(render(lisp, node)).toBe("(ADD (MUL x 8) (MUL y 3))");
  const shifts = when(c.mul(a), ({ a, c }, text) => (c.value === 8 ? `(SHL ${text(a)} 3)` : undefined));
  expect(render(new PatternTable([shifts, lisp]), node)).toBe("(ADD (SHL x 3) (MUL y 3))");
  expect(render(lisp, x.neg())).toBeUndefined();
});

test("so is a verifier", () => {
  const faults = new PatternTable([
    when(UPat.op("VECTOR", { rest: each(c) }), () => "write a constant"),
    when(UPat.var("a", dtypes.int64), () => "no int64"),
  ]);
  const checks = [(node) => faults.match(node)];
  verify(UOp.vector([x, x.constLike(1)]), { checks });
  expect(() => verify(UOp.vector([x.constLike(1), x.constLike(2)]), { checks })).toThrow("write a constant");
  expect(() => verify(x.cast(dtypes.int64).neg(), { checks })).toThrow("CAST: no int64");
});

test.each([0, "", false, null, x])("%s is a result, and only undefined declines", (result) => {
  expect(new PatternTable([when(a, () => undefined), when(a, () => result), when(a, () => 1)]).match(x)).toBe(result);
});

test("what is no row, or no node, is refused", () => {
  expect(() => new PatternTable([[a, () => 1]])).toThrow("item 0 is not a row");
  expect(() => when("name", a, () => 1)).toThrow("a UPat and a function");
  expect(() => lisp.match(3)).toThrow("expected a UOp");
});
