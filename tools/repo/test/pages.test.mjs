import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runFirstExample } from "../src/readme.mjs";
import { ROOT } from "../src/workspace.mjs";
import { folder } from "./fixture.mjs";

const PAGES = [
  "docs/dynamic.md",
  "docs/extending.md",
  "docs/loops.md",
  "docs/sharding.md",
  "docs/sparse.md",
  "packages/uop/README.md",
];

test.each(PAGES)("the examples of %s, as one program, print what their comments say", (path) => {
  const page = readFileSync(join(ROOT, path), "utf8");
  const program = [...page.matchAll(/^```js\n(.*?)^```/gms)].map(([, code]) => code).join("\n");
  const printed = [...program.matchAll(/^console\.log.*; \/\/ (.*)$/gm)].map(([, line]) => `${line}\n`).join("");
  const dir = folder({ "page.md": `\`\`\`js\n${program}\`\`\`` });
  expect(runFirstExample(ROOT, join(dir, "page.md"), dir)).toBe(printed);
});
