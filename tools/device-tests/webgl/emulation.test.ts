// Shaders as a faulty driver would run them.
import { glslRenderer } from "@weft/codegen/glsl";
import { F } from "@weft/nn";
import { tensor, where } from "@weft/tensor";
import { expect, test } from "vitest";
import { deviceWithContext } from "../support/context.ts";

// On older Apple devices, ANGLE makes arithmetic of a `mix` whose third argument is a bool.
const ARITHMETIC_MIX = `precision highp float;
float blend(float x, float y, bool c) { return x * (1.0 - float(c)) + y * float(c); }
vec4 blend(vec4 x, vec4 y, bvec4 c) { return x * (1.0 - vec4(c)) + y * vec4(c); }
`;

test.for([
  ["where", (x) => where(x.gt(0), x, 7)],
  ["relu", (x) => x.relu()],
  ["minimum", (x) => x.neg().minimum(x.abs().clamp(0, 1))],
  ["exp", (x) => x.exp()],
  ["a cast", (x) => x.to("int32")],
  ["amax", (x) => x.amax()],
  ["softmax", (x) => x.softmax(0)],
  ["pooling", (x) => F.maxPool2d(x.reshape([1, 1, 2, 3]), 2, { padding: 1 })],
])("%s beside an infinity does not lean on mix", async ([, op]) => {
  const sound = glslRenderer();
  const render = (program) => ({
    source: sound
      .render(program)
      .source.replaceAll(/\bmix\(/g, "blend(")
      .replace("precision highp float;", ARITHMETIC_MIX),
  });
  const { device } = await deviceWithContext({ renderer: { ...sound, render } });
  const data = [1, -Infinity, 2, -3, -Infinity, 0.5];
  const [got, wanted] = [await op(tensor(data, { device })).data(), await op(tensor(data)).data()];
  expect([...got]).toEqual([...wanted].map((value) => expect.closeTo(value, 4)));
});
