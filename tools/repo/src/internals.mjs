// The libraries on top of `tensor` use what a user can, which shows that a user could have written them.
import { relative } from "node:path";
import { readSources } from "./sources.mjs";
import { readPackages, SCOPE, splitSpecifier } from "./workspace.mjs";

const LIBRARIES = ["nn", "onnx", "sparse", "llm"];

const isInternal = ({ specifier = "" }) =>
  specifier.startsWith(SCOPE) && splitSpecifier(specifier).subpath === "./internal";

const passesOn = (code, { start }) => /(^|[;\n])\s*export\s[^;]*from\s*$/.test(code.slice(0, start));

/** Fails if over a tenth of the libraries' source files import an `/internal`, or if one passes it on to the others. */
export function checkInternals(root) {
  const files = readPackages(root)
    .filter(({ name }) => LIBRARIES.includes(name))
    .flatMap(({ dir }) => [...readSources(dir)])
    .map(([file, { code, references }]) => ({ path: relative(root, file), code, uses: references.filter(isInternal) }));
  const problems = files
    .filter(({ code, uses }) => uses.some((reference) => passesOn(code, reference)))
    .map(({ path }) => `${path}: it exports from an /internal; import that where it is used`);
  const users = files.filter(({ uses }) => uses.length > 0).map(({ path }) => path);
  if (users.length * 10 <= files.length) return problems;
  const excess = `${users.length} of ${files.length} files import an /internal, which is over a tenth`;
  return [...problems, `${excess}; use public exports and @weft/tensor/extend:\n${users.join("\n")}`];
}
