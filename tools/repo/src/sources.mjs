// A package's source files and the links between them.
import { readFileSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { isCode, referencesOf } from "./references.mjs";
import { filesUnder } from "./workspace.mjs";

/** A map from the path of each source file to its `{ code, references }`. */
export function readSources(dir) {
  const files = filesUnder(join(dir, "src")).filter(isCode);
  return new Map(
    files.map((file) => {
      const code = readFileSync(file, "utf8");
      return [file, { code, references: referencesOf(file, code) }];
    }),
  );
}

const asTypeScript = (path) => path.replace(/\.([cm]?)js$/, ".$1ts");

/** The source file that is built into a path of package.json, such as `./dist/index.js`. */
export const sourceOfTarget = (dir, path) => asTypeScript(join(dir, path.replace(/^\.\/dist\//, "src/")));

/** The source file that a relative specifier in `file` means. */
export const sourceOfSpecifier = (file, specifier) => asTypeScript(resolve(dirname(file), specifier));

/** Whether `path` lies somewhere under `folder`. */
export const isInside = (folder, path) => relative(folder, path).split(sep)[0] !== "..";
