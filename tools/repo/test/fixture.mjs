// Small workspaces for the checks to accept or refuse.
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { run } from "../src/run.mjs";
import { writeFiles } from "../src/workspace.mjs";

/** A folder with these files, removed when the test ends. */
export function folder(files = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "weft-test-")));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  writeFiles(dir, files);
  return dir;
}

/** The manifest of `@weft/<name>`, with `fields` added. */
export const manifestOf = (name, fields) => ({
  name: `@weft/${name}`,
  version: "1.0.0",
  license: "MIT",
  type: "module",
  exports: { ".": "./dist/index.js" },
  ...fields,
});

/** The files of a package in a workspace; `sources` go under its src/. */
export const packageFiles = (name, fields, sources = {}) => ({
  [`packages/${name}/package.json`]: manifestOf(name, fields),
  ...Object.fromEntries(Object.entries(sources).map(([path, code]) => [`packages/${name}/src/${path}`, code])),
});

/** A `dependencies` field that names these packages. */
export const uses = (...names) => Object.fromEntries(names.map((name) => [`@weft/${name}`, "workspace:*"]));

/** A tarball of a manifest and some files, laid out as npm lays them out. */
export function tarballOf(manifest, files) {
  const dir = folder();
  writeFiles(join(dir, "package"), { "package.json": manifest, ...files });
  run(dir, "tar", ["-czf", "package.tgz", "package"]);
  return join(dir, "package.tgz");
}
