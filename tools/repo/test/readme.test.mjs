import { join } from "node:path";
import { expect, test } from "vitest";
import { tinyFile } from "../../../packages/llm/test/support/tiny.ts";
import { needsCompiler } from "../../../packages/runtime-native/test/support.ts";
import { runFirstExample } from "../src/readme.mjs";
import { ROOT, readPackages } from "../src/workspace.mjs";
import { folder } from "./fixture.mjs";

const readmes = [
  "README.md",
  "docs/pytorch.md",
  "docs/mlir.md",
  ...readPackages(ROOT).map(({ name }) => `packages/${name}/README.md`),
];

test.for(readmes)("the first example of %s runs", (path, context) => {
  if (path.includes("native")) needsCompiler(context);
  const files = { "model.gguf": tinyFile({ shape: { layers: 1, context: 64 } }) };
  expect(() => runFirstExample(ROOT, join(ROOT, path), folder(), { files })).not.toThrow();
});

test("the README's second example trains", () => {
  const losses = runFirstExample(ROOT, join(ROOT, "README.md"), folder(), { skip: 1 }).trim().split("\n").map(Number);
  expect(losses.at(-1)).toBeLessThan(losses[0]);
});

test("the sparse example of docs/mlir.md finds its op", () => {
  expect(runFirstExample(ROOT, join(ROOT, "docs/mlir.md"), folder(), { skip: 1 })).toBe("true\n");
});

function runMarkdown(...blocks) {
  const dir = folder({ "README.md": blocks.map((block) => `\`\`\`${block}\n\`\`\`\n`).join("\n") });
  return runFirstExample(ROOT, join(dir, "README.md"), dir);
}

test("an example may be TypeScript, and import from the root package", () => {
  const example =
    'ts\nimport { dtypes } from "weft/dtype";\nconst name: string = dtypes.int8.name;\nconsole.log(name);';
  expect(runMarkdown("sh\nnpm start", example, "js\nthrow 1;")).toBe("int8\n");
});

test("a broken or missing example fails", () => {
  expect(() => runMarkdown('js\nimport { gone } from "@weft/dtype";\ngone();')).toThrow("gone");
  expect(() => runMarkdown("sh\nnpm start")).toThrow("no js or ts example");
});
