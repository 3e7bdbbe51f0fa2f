import { spawnSync } from "node:child_process";
import { existsSync, linkSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { openTrace } from "@weft/viz/node";
import { expect, test, vi } from "vitest";
import { bin, dataOf, scratch, smallTrace } from "./traces.js";

const [program, page] = [join(scratch, "program.mjs"), join(scratch, "page.html")];
const library = pathToFileURL(createRequire(import.meta.url).resolve("@weft/tensor"));
const COMPUTE = `import { tensor } from "${library}";
  await tensor([1, 2]).exp().data();
  await tensor([1, 2]).sum().data();`;

const command = (...args) => spawnSync(process.execPath, [bin, ...args], { encoding: "utf8" });

function run(code, ...args) {
  rmSync(page, { force: true });
  writeFileSync(program, code);
  return command("--no-open", "-o", page, program, ...args);
}

test.each([
  ["ends", "", 0],
  ["calls exit", "process.exit(3)", 3],
  ["throws", 'throw new Error("broken")', 1],
  ["is interrupted", 'setInterval(() => {}, 1000); process.kill(process.pid, "SIGINT")', 130],
])("a program that %s leaves a page of all its reads, and its own status", (_, ending, status) => {
  const result = run(`${COMPUTE}\n${ending}`);
  expect(result.stderr).toContain(`wrote ${page}`);
  expect(result.status).toBe(status);
  const { title, stages, texts } = dataOf(readFileSync(page, "utf8"));
  const listings = stages.filter(({ name }) => name === "source").map(({ text }) => texts[text].split(" ")[0]);
  expect([title, listings]).toEqual(["program.mjs", ["kernel", "kernel"]]);
});

test("a program gets its own arguments", () => {
  const { stdout } = run(`${COMPUTE} console.log(process.argv.slice(2).join(" "))`, "--help", "-o", "x");
  expect(stdout).toBe("--help -o x\n");
});

test("a program that compiles nothing is reported", () => {
  expect(run("")).toMatchObject({ status: 1, stderr: expect.stringContaining("nothing was compiled") });
  expect(existsSync(page)).toBe(false);
});

test.each([
  [[], "name a program"],
  [["missing.js"], "there is no file missing.js"],
  [["--fast", bin], "--fast"],
  [["-o", "missing/page.html", bin], "there is no folder missing"],
])("%j is refused", (args, message) => {
  expect(command(...args)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});

test("the page overwrites neither the program, by any path, nor a file that is no page", () => {
  writeFileSync(program, COMPUTE);
  const [soft, hard, other] = ["soft.html", "hard.html", "other.mjs"].map((name) => join(scratch, name));
  symlinkSync(program, soft);
  linkSync(program, hard);
  writeFileSync(other, COMPUTE);
  for (const out of [program, `${scratch}/./program.mjs`, soft, hard, other]) {
    const stderr = expect.stringContaining(out === other ? "is not a page" : "is the program");
    expect(command("--no-open", "-o", out, program)).toMatchObject({ status: 2, stderr });
    expect(readFileSync(out, "utf8")).toBe(COMPUTE);
  }
  openTrace(smallTrace(), { file: page, open: false });
  expect(command("--no-open", "-o", page, program).status).toBe(0);
});

test("--help shows the usage", () => {
  expect(command("--help")).toMatchObject({ status: 0, stdout: expect.stringContaining("Usage: weft-viz") });
});

test("openTrace starts the browser on the page, or says that it could not", async () => {
  const browser = join(scratch, "browser");
  writeFileSync(browser, '#!/bin/sh\ncp "$1" "$1.opened"\n', { mode: 0o755 });
  vi.stubEnv("BROWSER", browser);
  expect(openTrace(smallTrace(), { file: page })).toBe(page);
  await vi.waitUntil(() => existsSync(`${page}.opened`), { timeout: 30_000 });

  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  vi.stubEnv("BROWSER", join(scratch, "missing"));
  openTrace(smallTrace(), { file: page });
  expect(warn).toHaveBeenCalledWith(expect.stringContaining(`open ${page} in a browser`));
});
