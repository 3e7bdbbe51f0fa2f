// A user who installed only @weft/fuzz, and no z3, catches a wrong rule from code and from the shell.
import { deepStrictEqual, match, strictEqual } from "node:assert";
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { fuzzRules } from "@weft/fuzz";

writeFileSync(
  "rules.js",
  `import { dtypes } from "@weft/dtype";
  import { rule, UPat } from "@weft/uop";
  const x = UPat.var("x", dtypes.float32);
  export const rules = [rule("plus-zero", x.add(0), ({ x }) => x), rule("minus-zero", x.sub(0), ({ x }) => x)];`,
);

const report = await fuzzRules((await import("./rules.js")).rules, { seed: 1 });
deepStrictEqual(
  report.rules.map(({ counterexample }) => counterexample?.values),
  [{ x: "-0" }, undefined],
);

const { status, stdout } = spawnSync("node_modules/.bin/weft-fuzz", ["rules.js"], { encoding: "utf8" });
strictEqual(status, 1);
match(stdout, /^FAILED plus-zero.*\n1 of 2 rules passed/);
