import { spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { printed, program } from "../../../packages/tensor/test/kernel/manual.js";
import { runFirstExample } from "../src/readme.mjs";
import { linkFolder, ROOT } from "../src/workspace.mjs";
import { folder } from "./fixture.mjs";

test("the examples of docs/kernels.md print what they say", () => {
  const dir = folder({ "page.md": `\`\`\`ts\n${program}\`\`\`` });
  expect(runFirstExample(ROOT, join(dir, "page.md"), dir)).toBe(printed);
});

const mistakes = `
const pair = customKernel({
  define(k, x: Floats, n: number) {
    // @ts-expect-error: a float and an integer
    x.load(0).add(k.thread);
    // @ts-expect-error: a condition that is no bool
    k.if(k.thread, () => {});
    // @ts-expect-error: a store of the wrong type
    k.output([n], "int32").store(0, x.load(0));
    // @ts-expect-error: a select on a float
    x.load(0).where(1, 2);
    return [k.output([n], x.dtype), k.output([n], "int32")];
  },
});
const [first, second] = pair(x, 1);
first.add(second);
// @ts-expect-error: there are two results
pair(x, 1)[2];
// @ts-expect-error: a number for a tensor
pair(1, 1);
// @ts-expect-error: an argument is missing
pair(x);`;

test("they typecheck, and mistakes in types do not", () => {
  const compilerOptions = { strict: true, noEmit: true, module: "nodenext", target: "esnext", types: [] };
  const dir = folder({ "page.mts": program + mistakes, "tsconfig.json": { compilerOptions } });
  for (const name of ["tensor", "codegen"])
    linkFolder(join(ROOT, "packages", name), join(dir, "node_modules/@weft", name));
  const compiler = join(dirname(createRequire(import.meta.url).resolve("typescript/package.json")), "bin", "tsc");
  const { stdout, status } = spawnSync(process.execPath, [compiler, "-p", dir], { encoding: "utf8" });
  expect({ stdout, status }).toEqual({ stdout: "", status: 0 });
});
