import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const run = (...args) =>
  spawnSync(process.execPath, [path("../bin/weft-fuzz.js"), ...args], { cwd: path("modules"), encoding: "utf8" });

test("each export is a set, and progress goes to stderr", () => {
  const { status, stdout, stderr } = run("right.js", "--runs", "30");
  expect(status).toBe(0);
  expect(stdout).toMatch(/^double: passed\n {2}unchecked: any other context\n.*\n3 of 3 rules passed\n$/s);
  expect(stderr).toContain("[3/3] undouble: ok on 30 inputs");
});

test("a wrong rule gives status 1, and JSON on request", () => {
  const { status, stdout } = run("wrong.js", "--seed", "5", "--json");
  expect(status).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    ok: false,
    seed: 5,
    rules: [{ name: "plus-zero", counterexample: { values: { x: "-0" }, seed: 5 } }],
  });
});

test("so does a set that loops", () => {
  const { status, stdout } = run("looping.js", "--runs=30");
  expect(status).toBe(1);
  expect(stdout).toMatch(/^FAILED no fixed point: "double" and "undouble"/);
});

test("and a refuted rule", () => {
  const { status, stdout } = run("wrong.js", "--prove", "--json");
  expect([status, JSON.parse(stdout).rules[0].outcome]).toEqual([1, "refuted"]);
});

test.each([
  [[], /no module is given/],
  [["missing.js"], /Cannot find module/],
  [[path("../dist/index.js")], /exports no rule/],
  [["right.js", "--seed", "one"], /--seed takes a whole number/],
  [["right.js", "--quickly"], /Unknown option/],
])("a command that cannot run gives status 2: %j", (args, message) => {
  const { status, stdout, stderr } = run(...args);
  expect([status, stdout]).toEqual([2, ""]);
  expect(stderr).toMatch(message);
});
