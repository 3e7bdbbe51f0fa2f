import { CLikePrinter, CompileError, call } from "@weft/codegen";
import { dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { expect, test } from "vitest";
import { assign, declare, int, named, program, read, repeat, write } from "../programs.js";

const { bool, uint32, float32 } = dtypes;

/** About the least that a user's renderer must write. */
class Printer extends CLikePrinter {
  type = ({ name }) => ({ int32: "int", uint32: "unsigned", float32: "float" })[name] ?? name;
  isReserved = (identifier) => ["int", "float"].includes(identifier);

  node(node, sources) {
    if (node.op !== "IDIV") return super.node(node, sources);
    return call(
      this.helper("divide", (name) => `int ${name}(int a, int b) { return b ? a / b : a; }`),
      ...sources,
    );
  }

  print() {
    const body = this.block(this.program.body);
    return [...this.helpers, ...body].join("\n");
  }
}

const [a, b, c] = ["a", "b", "c"].map((name) => named(name));
const [p, q] = ["p", "q"].map((name) => named(name, bool));
const textOf = (node) => new Printer(program({}, [])).expression(node).text;
const float = (value) => UOp.const(float32, value);

test.each([
  [a.mul(4).add(b).add(1), "a * 4 + b + 1"],
  [a.add(b.add(c)), "a + (b + c)"],
  [a.sub(b).mul(c.mod(3)), "(a - b) * (c % 3)"],
  [a.add(1).lt(b).and(p).and(q), "(a + 1 < b) & p & q"],
  [a.and(b).or(c.shl(a.add(1))), "(a & b) | (c << (a + 1))"],
  [a.shl(1).shl(2), "(a << 1) << 2"],
  [a.lt(b).eq(p), "(a < b) == p"],
  [a.sub(-1), "a - -1"],
  [int(-1).neg(), "-(-1)"],
  [p.not().xor(q), "!p != q"],
  [p.lt(q), "!p & q"],
  [p.where(a.add(1), b).mul(2), "(p ? (a + 1) : b) * 2"],
  [read("x", float32, a, p), "p ? x[a] : 0.0"],
  [a.add(b).cast(float32).sqrt(), "sqrt((float)(a + b))"],
  [UOp.const(uint32, -1), "4294967295u"],
  [float(0.1), "0.1"],
  [float(-0), "-0.0"],
  [float(1e21), "1e+21"],
])("%s is %s", (node, text) => {
  expect(textOf(node)).toBe(text);
});

test("the largest float is not rounded up", () => {
  const largest = 3.4028234663852886e38;
  const printed = Number(textOf(float(largest)));
  expect([Math.fround(printed), printed <= largest]).toEqual([largest, true]);
});

test("blocks are indented, helpers come once, and names keep clear of each other", () => {
  const [sum, i] = [named("int"), named("divide")];
  const body = [
    declare("int", int(0), true),
    repeat("divide", a, assign("int", sum.add(i.idiv(b).idiv(c)))),
    declare("int_1", sum),
    { kind: "if", condition: p, body: [write("out", int(0), named("int_1"))] },
  ];
  expect(new Printer(program({}, body)).print()).toBe(`int divide_1(int a, int b) { return b ? a / b : a; }
  int int_1 = 0;
  for (int divide = 0; divide < a; divide++) {
    int_1 = int_1 + divide_1(divide_1(divide, b), c);
  }
  const int int_1_1 = int_1;
  if (p) {
    out[0] = int_1_1;
  }`);
});

test("what C has no way to say is left to the renderer", () => {
  for (const statement of [{ kind: "barrier" }, declare("x", float(Infinity))]) {
    expect(() => new Printer(program({}, [statement])).print()).toThrow(CompileError);
  }
});
