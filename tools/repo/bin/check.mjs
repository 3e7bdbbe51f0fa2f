// Checks the built repository: `pnpm check`, `pnpm check all` with the slow checks too, or `pnpm check layers size` for only some of it.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { checkApi } from "../src/api.mjs";
import { checkCatches } from "../src/catches.mjs";
import { checkCustomBackend } from "../src/custom-backend.mjs";
import { checkCycles } from "../src/cycles.mjs";
import { checkExcerpts } from "../src/excerpts.mjs";
import { checkEachAlone, checkGitInstall, checkTarballInstalls } from "../src/install.mjs";
import { checkInternals } from "../src/internals.mjs";
import { checkLayers } from "../src/layers.mjs";
import { checkLinks } from "../src/links.mjs";
import { checkManifests } from "../src/manifests.mjs";
import { checkTarball, pack } from "../src/pack.mjs";
import { checkPortability } from "../src/portability.mjs";
import { checkSizes, measurePrograms } from "../src/size.mjs";
import { ROOT, readPackages } from "../src/workspace.mjs";

const scratch = mkdtempSync(join(tmpdir(), "weft-check-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

let packed;
const packAll = () => (packed ??= readPackages(ROOT).map((entry) => ({ ...entry, tarball: pack(entry.dir, scratch) })));

// Each gives a list of problems.
const checks = {
  manifests: () => checkManifests(ROOT),
  layers: () => checkLayers(ROOT),
  cycles: () => checkCycles(ROOT),
  internals: () => checkInternals(ROOT),
  portability: () => checkPortability(ROOT),
  catches: () => checkCatches(ROOT),
  api: () => checkApi(ROOT),
  links: () => checkLinks(ROOT),
  excerpts: () => checkExcerpts(ROOT, scratch),
  async size() {
    const programs = await measurePrograms(ROOT);
    for (const { name, minified, gzipped, limit } of programs) {
      console.log(`${name}: ${minified} kB minified, ${gzipped} kB gzipped of ${limit} allowed`);
    }
    return checkSizes(programs);
  },
  async publint() {
    const tarballs = [...packAll().map(({ tarball }) => tarball), pack(ROOT, scratch)];
    return (await Promise.all(tarballs.map(checkTarball))).flat();
  },
  tarballs: () => checkTarballInstalls(packAll(), scratch),
  // Loading Vite and Playwright would slow the quick checks.
  bundlers: async () => (await import("../src/bundlers.mjs")).checkBundlers(packAll(), scratch),
  detect: async () => (await import("../src/detect-page.mjs")).checkDetectPage(packAll(), scratch),
  example: () => checkCustomBackend(packAll(), scratch),
  alone: () => checkEachAlone(packAll(), scratch),
  git: () => checkGitInstall(ROOT, scratch),
};

const SLOW = ["alone", "git"];
const given = process.argv.slice(2).flatMap((name) => (name === "all" ? Object.keys(checks) : name));
const names = given.length > 0 ? given : Object.keys(checks).filter((name) => !SLOW.includes(name));
const unknown = names.filter((name) => !Object.hasOwn(checks, name));
if (unknown.length > 0) {
  console.error(`no check named ${unknown.join(", ")}; the checks are ${Object.keys(checks).join(", ")}`);
  process.exit(2);
}

for (const name of names) {
  let problems;
  try {
    problems = await checks[name]();
  } catch (error) {
    problems = [error.message];
  }
  console.log(`${problems.length > 0 ? "FAIL" : "ok  "} ${name}`);
  for (const problem of problems) console.log(problem.replace(/^/gm, "     "));
  if (problems.length > 0) process.exitCode = 1;
}
