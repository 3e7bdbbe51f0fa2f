import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

test("the network learns the communities of nodes whose labels it never saw", () => {
  const main = fileURLToPath(new URL("../dist/main.js", import.meta.url));
  const output = execFileSync(process.execPath, [main], { encoding: "utf8" });
  expect(Number(/unlabelled nodes: (\S+)%/.exec(output)[1])).toBeGreaterThan(90);
});
