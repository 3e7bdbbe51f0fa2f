// What the text shows. The native device's tests compile and run it.
import { CompileError } from "@weft/codegen";
import { cRenderer } from "@weft/codegen/c";
import { dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { expect, test } from "vitest";
import { declare, int, named, program, read, repeat, write } from "../programs.ts";

const { float32, int32 } = dtypes;
const render = (...given) => cRenderer().render(program(...given));
const storing = (value) => render({ out: value.dtype }, [write("out", int(0), value)]).source;

test("signed arithmetic is plain where its bounds allow, and unsigned where it may overflow", () => {
  const [i, row] = [named("i"), named("row")];
  const body = [declare("row", i.mul(1000)), write("out", row.add(i), row.mul(row))];
  const { source } = render({ out: int32 }, [repeat("i", int(100), ...body)]);
  expect(source).toContain("const int row = i * 1000;");
  expect(source).toContain("out[row + i] = (int)((unsigned)row * row);");
});

test("a name that is assigned to has no bounds", () => {
  const body = [declare("x", int(0), true), write("out", int(0), named("x").add(1))];
  expect(render({ out: int32 }, body).source).toContain("(int)((unsigned)x + 1)");
});

test.each([
  [float32, 0.1, "0.1f"],
  [float32, -0, "-0.0f"],
  [dtypes.float64, -Infinity, "-__builtin_inf()"],
  // Its shortest digits, 7.038531e-26, lie so near a tie that C and JavaScript round them to different floats.
  [float32, 7.038531e-26, "7.038531308148791e-26f"],
  [int32, -(2 ** 31), "(-2147483647 - 1)"],
  [dtypes.uint64, 2n ** 64n - 1n, "18446744073709551615ull"],
])("the %s %s is written %s", (dtype, value, text) => {
  expect(storing(UOp.const(dtype, value))).toContain(`out[0] = ${text};`);
});

test("names keep clear of C's, and of the renderer's own", () => {
  const value = read("double", float32, int(0)).maximum(read("max_f32", float32, int(0)));
  const code = render({ double: float32, max_f32: float32, out: float32 }, [write("out", int(0), value)]);
  expect(code.source).toContain("out[0] = max_f32_1(double_1[0], max_f32[0]);");
  expect(code.globals).toEqual(["weft_test", "slot", "max_f32_1"]);
});

test("no name is taken for code", () => {
  const { source, entryPoint } = render({}, [], { name: 'a(); "*/\n#b' });
  expect(entryPoint).toBe("weft_a_b");
  expect(source).not.toMatch(/#b|\*\//);
  expect(() => render({ "x; abort()": int32 }, [])).toThrow(CompileError);
});

test.each([
  [{ lanes: 6 }, "cRenderer: lanes must be 4, 8 or 16, but is 6"],
  [{ registers: 2 }, "cRenderer: registers must be a whole number from 8 to 64, but is 2"],
])("refuses %o", (options, message) => {
  expect(() => cRenderer(options)).toThrow(message);
});
