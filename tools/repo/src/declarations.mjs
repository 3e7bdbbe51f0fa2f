// Follows names through built declaration files, which hold every type that the compiler inferred and no bodies.
import { readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { parse } from "@babel/parser";
import { readPackages, splitSpecifier, targetsOf } from "./workspace.mjs";

const textOf = (comment) => comment.replace(/^[ \t]*\* ?/gm, "").trim();

/** The text of the doc comment just before a node, or "". */
export function docOf(node) {
  const comment = node.leadingComments?.at(-1);
  return comment?.type === "CommentBlock" && comment.value.startsWith("*") ? textOf(comment.value) : "";
}

/** The same for an alternative of a union, whose comment the parser does not attach to it, since it precedes the `|`. */
export function docOfAlternative({ code }, node) {
  const before = code
    .slice(0, node.extra?.parenStart ?? node.start)
    .trimEnd()
    .replace(/\s*\|$/, "");
  return before.endsWith("*/") ? textOf(before.slice(before.lastIndexOf("/**") + 2, -2)) : "";
}

const nameOf = (node) => node.name ?? node.value;

function parseModule(file) {
  const code = readFileSync(file, "utf8");
  const { program } = parse(code, { sourceType: "module", plugins: [["typescript", { dts: true }]] });
  // A link is `{ from, name }`: `from` is a specifier, or absent for this file, and the name "*" is the whole module.
  const module = { file, code, locals: new Map(), imports: new Map(), exports: new Map(), stars: [] };
  for (const statement of program.body) {
    const from = statement.source?.value;
    if (statement.type === "ExportAllDeclaration") module.stars.push(from);
    for (const specifier of statement.specifiers ?? []) {
      const inner = statement.type === "ImportDeclaration" ? specifier.imported : specifier.local;
      const link = { from, name: inner ? nameOf(inner) : "*", doc: docOf(statement) };
      const isType = statement.exportKind === "type" || specifier.exportKind === "type";
      if (specifier.exported) module.exports.set(nameOf(specifier.exported), { ...link, isType });
      else module.imports.set(specifier.local.name, link);
    }
    const declaration = statement.declaration ?? statement;
    for (const node of declaration.declarations ?? [declaration]) {
      const name = node.id?.name;
      if (name === undefined) continue;
      module.locals.set(name, [...(module.locals.get(name) ?? []), { name, node, doc: docOf(statement), module }]);
      if (statement.declaration) module.exports.set(name, { name });
    }
  }
  return module;
}

/**
 * The declarations of the packages under `root`. A name leads to a list of `{ name, node, doc, module }`, since overloads
 * and merged declarations share one. The list is the same object however it is reached. A namespace has no `node`.
 */
export class Declarations {
  #modules = new Map();
  #packages;

  constructor(root) {
    this.#packages = new Map(readPackages(root).map((entry) => [entry.manifest.name, entry]));
  }

  /** The module that a specifier means in `file`, or undefined if it is another project's. */
  module(specifier, file) {
    const path = specifier.startsWith(".") ? resolve(dirname(file), specifier) : this.#entryPath(specifier);
    if (path === undefined) return undefined;
    if (!this.#modules.has(path)) this.#modules.set(path, parseModule(path.replace(/\.js$/, ".d.ts")));
    return this.#modules.get(path);
  }

  #entryPath(specifier) {
    const { name, subpath } = splitSpecifier(specifier);
    const entry = this.#packages.get(name);
    return entry && join(entry.dir, targetsOf(entry.manifest.exports[subpath]).at(-1).path);
  }

  /** The names that a module exports, in order. */
  exportedNames(module) {
    const passedOn = module.stars.flatMap((from) => this.exportedNames(this.module(from, module.file)));
    return [...new Set([...module.exports.keys(), ...passedOn])].sort();
  }

  /** What a module exports under a name. */
  exported(module, name) {
    if (module.exports.has(name)) return this.follow(module, module.exports.get(name));
    return module.stars.map((from) => this.follow(module, { from, name })).find(Boolean);
  }

  /** What a name means inside a module, or in the module that it calls `from`. */
  follow(module, { from, name, doc }) {
    if (from === undefined) {
      const link = module.imports.get(name);
      return link ? this.follow(module, link) : module.locals.get(name);
    }
    const other = this.module(from, module.file);
    return other && (name === "*" ? [{ name, doc, module: other }] : this.exported(other, name));
  }
}
