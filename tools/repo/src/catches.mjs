// A `catch` that cannot look at its error swallows bugs along with the failures that it expects.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isCode, syntaxNodesOf } from "./references.mjs";
import { run } from "./run.mjs";

/** Lists each `catch` without a binding in some files, given by their paths from `root`. */
export const bareCatches = (root, paths) =>
  paths.flatMap((path) => {
    const code = readFileSync(join(root, path), "utf8");
    const nodes = code.includes("catch") ? syntaxNodesOf(path, code) : [];
    return nodes
      .filter(({ type, param }) => type === "CatchClause" && !param)
      .map(({ loc }) => `${path}:${loc.start.line}: catch the errors that you expect, and throw the rest again`);
  });

/** Lists them in all the code that git does not ignore. */
export function checkCatches(root) {
  const listed = run(root, "git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  return bareCatches(
    root,
    listed.split("\0").filter((path) => isCode(path) && existsSync(join(root, path))),
  );
}
