// The methods of `Tensor` arrive by a side effect, which a bundler keeps only as far as package.json tells it to.
import { join } from "node:path";
import { runInNewContext } from "node:vm";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { Tensor } from "../../../packages/tensor/dist/index.js";
import { ROOT } from "../src/workspace.mjs";

const PROGRAMS = {
  "the class": 'import { Tensor } from "@weft/tensor"; report(Tensor.prototype);',
  "one function": 'import { zeros } from "@weft/tensor"; report(Object.getPrototypeOf(zeros([1])));',
  "from extend": `import { deviceArgument, hostInput } from "@weft/tensor/extend";
    import { dtypes } from "@weft/dtype";
    report(Object.getPrototypeOf(hostInput(deviceArgument("test"), dtypes.int32, 0, () => new Int32Array(0))));`,
  "one layer": 'import { LayerNorm } from "@weft/nn"; report(Object.getPrototypeOf(new LayerNorm([1]).weight));',
};

test.each(Object.keys(PROGRAMS))("a bundle that imports only %s has every method of Tensor", async (name) => {
  const stdin = { contents: PROGRAMS[name], resolveDir: join(ROOT, "packages/nn") };
  const { outputFiles } = await build({ stdin, bundle: true, write: false, logLevel: "silent" });
  let members;
  const report = (prototype) => (members = Object.getOwnPropertyNames(prototype));
  runInNewContext(outputFiles[0].text, { report, Symbol, performance, TextEncoder, navigator: {} });
  expect(members).toEqual(expect.arrayContaining(["add", "exp", "sum", "backward", "grad", "data"]));
  expect(members.toSorted()).toEqual(Object.getOwnPropertyNames(Tensor.prototype).toSorted());
});
