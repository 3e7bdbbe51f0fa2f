import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runFirstExample } from "../src/readme.mjs";
import { ROOT } from "../src/workspace.mjs";
import { folder } from "./fixture.mjs";

test("the examples of docs/performance.md print what they say", () => {
  const page = readFileSync(join(ROOT, "docs/performance.md"), "utf8");
  const program = [...page.matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => code).join("\n");
  const printed = [...program.matchAll(/; \/\/ (.*)$/gm)].map(([, line]) => `${line}\n`).join("");
  const dir = folder({ "page.md": `\`\`\`ts\n${program}\`\`\`` });
  expect(runFirstExample(ROOT, join(dir, "page.md"), dir)).toBe(printed);
});
