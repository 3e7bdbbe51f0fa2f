// A device with one change to its renderer, by `withRenderer` and the printers.
import { standardLowering } from "@weft/codegen";
import { CPrinter } from "@weft/codegen/c";
import { GlslPrinter } from "@weft/codegen/glsl";
import { WgslPrinter } from "@weft/codegen/wgsl";
import { dtypes } from "@weft/dtype";
import { inspect, tensor, withRenderer, withRules } from "@weft/tensor";
import { intrinsic, rule, UPat } from "@weft/uop";
import { expect, test } from "vitest";
import { deviceForFile, host } from "../support/device.ts";

const { float32, int32 } = dtypes;
const own = await deviceForFile();
const Printer = { native: CPrinter, dawn: WgslPrinter, chromium: WgslPrinter, webgl: GlslPrinter }[host];

// Enough for whole vectors and a tail.
const values = Array.from({ length: 67 }, (_, i) => i - 20.5);
const x = UPat.var("x", float32);
const ceil = intrinsic(host === "native" ? "__builtin_ceilf" : "ceil", [float32], (a) => a.neg().floor().neg());
// The tests multiply by 77 to ask for it, so that a result shows whether the rule ran.
const asCeil = rule("as-ceil", x.mul(77), ({ x }) => ceil(x));

test("a change keeps all that was found on the machine", async () => {
  const { ops, vectors } = own.renderer.target;
  const without = (list) => list.filter((op) => op !== "FLOOR");
  const device = withRenderer(own, { target: { ops: without(ops), vectors: { ops: without(vectors.ops) } } });
  const { target } = device.renderer;
  expect({ ...target, ops, vectors: { ...target.vectors, ops: vectors.ops } }).toEqual(own.renderer.target);
  const [usual, y] = [own, device].map((each) => tensor(values, { device: each }).floor());
  expect([usual, y].map((each) => /floorf?\(/.test(inspect(each)[0].source))).toEqual([true, false]);
  expect(await y.toArray()).toEqual(values.map(Math.floor));
});

test("an intrinsic that the target lacks is computed by its definition", async () => {
  const y = tensor(values, { device: withRules(own, { kernel: [asCeil] }) })
    .mul(77)
    .add(100);
  expect(inspect(y)[0].source).not.toContain("ceil");
  expect(await y.toArray()).toEqual(values.map((value) => Math.ceil(value) + 100));
});

test.runIf(Printer)("one that it lists is called, whichever kind of rule gives it", async () => {
  const listed = withRenderer(own, { target: { intrinsics: [ceil] } });
  const lowering = standardLowering.withRules([asCeil]);
  const devices = [
    withRenderer(listed, { target: { lowering } }),
    withRules(listed, { kernel: [asCeil] }),
    withRules(listed, { tensor: [asCeil] }),
  ];
  for (const device of devices) {
    const y = tensor(values, { device }).mul(77).add(100);
    expect(inspect(y)[0].source).toContain(`${ceil.definition.name}(`);
    expect(await y.toArray()).toEqual(values.map((value) => Math.ceil(value) + 100));
  }
});

test.runIf(Printer)("an operation that is added to the target is the language's own", async () => {
  const { ops, vectors } = own.renderer.target;
  const device = withRenderer(own, { target: { ops: [...ops, "LOG2"], vectors: { ops: [...vectors.ops, "LOG2"] } } });
  const y = tensor(values, { device }).add(0.5).exp2().log2();
  expect(inspect(y)[0].source).toMatch(/log2f?\(/);
  for (const [i, value] of (await y.toArray()).entries()) expect(value).toBeCloseTo(values[i] + 0.5, 3);
});

test.runIf(Printer)("a printer of one's own reuses the casts, division, shifts and wrapping", async () => {
  class Odd extends Printer {
    node(node, sources) {
      if (node.op !== "INTRINSIC") return super.node(node, sources);
      const [a, b] = sources.map((code, i) => this.operation("CAST", node.dtype, [code], node.src[i].dtype));
      const apply = (op, ...operands) => this.operation(op, node.dtype, operands);
      return apply("ADD", apply("IDIV", a, b), apply("SHL", a, b));
    }
  }
  const odd = intrinsic("odd", [float32, float32], (...floats) => {
    const [a, b] = floats.map((each) => each.cast(int32));
    return a.idiv(b).add(a.shl(b));
  });
  const rules = [rule("as-odd", x.sub(UPat.var("y")).cast(int32), ({ x, y }) => odd(x, y))];
  const device = withRenderer(own, {
    target: { intrinsics: [odd], lowering: standardLowering.withRules(rules) },
    render: Odd.render,
  });
  const [a, b] = [
    [7, 7, 3e9, -3e9, -9],
    [2, 0, 0, -1, 33],
  ].map((data) => tensor(data, { device }));
  expect(await a.sub(b).to("int32").toArray()).toEqual([31, 14, -2, -(2 ** 31), -18]);
});
