import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { checkExcerpts } from "../src/excerpts.mjs";
import { ROOT } from "../src/workspace.mjs";
import { folder } from "./fixture.mjs";

test("a block is compiled beside the files before it, and a fault is told by its line on the page", () => {
  const blocks = [
    ["ts file=a.mts", "export const n = 1;"],
    ["ts file=b.mts", 'import { n } from "./a.mjs"; n.toFixed();'],
    ["ts file=a.mts", 'export const n = "one";'],
    ["ts file=b.mts", 'import { n } from "./a.mjs"; n.toFixed();'],
    ["js", "const twice = (x) => 2 * x;"],
    ["ts from=src/c.ts", "const c = 1;"],
    ["ts from=src/c.ts", "const c = 2;"],
    ["js from=d.js", "const d = 1;"],
  ];
  const page = blocks.map(([head, text]) => `\`\`\`${head}\n${text}\n\`\`\`\n`).join("");
  const dir = folder({ "page.md": page, "src/c.ts": "const c = 1;\n", "d.js": "const d = 1;\n" });
  const home = relative(ROOT, dir);
  expect(checkExcerpts(ROOT, dir, [{ path: join(home, "page.md"), home }])).toEqual([
    expect.stringMatching(/page\.md:19: src\/c\.ts does not have this text/),
    expect.stringMatching(/page\.md:22: the build does not compile d\.js/),
    expect.stringMatching(/page\.md:11: .*'toFixed' does not exist/),
    expect.stringMatching(/page\.md:14: .*implicitly has an 'any' type/),
  ]);
});
