import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { dtypes } from "@weft/dtype";
import { wasm } from "@weft/runtime-wasm";
import { randn } from "@weft/tensor";
import { expect, test } from "vitest";
import { Executable } from "../dist/device/executable.js";
import { download, Storage } from "../dist/device/storage.js";
import { planFor, plansAsText, program, renderers } from "./support/plans.mjs";

test.each(renderers)("a plan for $name is plain data", (renderer) => {
  const { plan } = planFor(renderer);
  expect(structuredClone(plan)).toStrictEqual(plan);
});

test("a copy of a plan runs, at a size that it was not made for", async () => {
  const device = await wasm({ threads: 1 });
  const { plan, variables } = planFor(device.renderer, 31);
  expect([plan.packs.length, plan.formulas.length]).not.toContain(0);
  const { data, results } = program(31);
  const inputs = data.map((elements) => Storage.upload(device, dtypes.float32, elements, "test"));
  const outputs = new Executable(device, structuredClone(plan)).run(
    inputs.map(({ allocation }) => allocation),
    variables,
  );
  expect(await Promise.all(outputs.map(download))).toEqual(await Promise.all(results.map((result) => result.data())));
});

test("a plan is the same in another process, whatever ran there before", () => {
  const script = fileURLToPath(new URL("support/plans.mjs", import.meta.url));
  expect(execFileSync(process.execPath, [script], { encoding: "utf8", maxBuffer: 2 ** 26 })).toBe(plansAsText());
});

test("a runtime is handed each kernel before the next is rendered, so that it can compile beside that", async () => {
  const own = await wasm({ threads: 1 });
  const events = [];
  const compile = own.runtime.compile.bind(own.runtime);
  own.runtime.compile = (...args) => events.push("compile") && compile(...args);
  const render = (each) => events.push("render") && own.renderer.render(each);
  const x = randn([40, 40], { device: { ...own, renderer: { ...own.renderer, render } } });
  await x.matmul(x).softmax(0).matmul(x).data();
  expect(events.join(" ")).toMatch(/^render compile( render compile){2,}$/);
});
