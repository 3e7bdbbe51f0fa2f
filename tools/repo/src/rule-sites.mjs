// Finds the places in the built packages that make a rule, to compare with the call stacks that rules record.
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { parse } from "@babel/parser";
import { filesUnder, readPackages } from "./workspace.mjs";

/** A module's calls of plain names. `passedOnBy` is the function whose first parameter is the call's first argument. */
function callsIn(file) {
  const { program } = parse(readFileSync(file, "utf8"), { sourceType: "module" });
  const imports = program.body
    .filter(({ type }) => type === "ImportDeclaration")
    .flatMap(({ specifiers }) => specifiers);
  const originals = new Map(imports.map(({ local, imported }) => [local.name, imported?.name]));
  const calls = [];
  const visit = (node, parent, owner) => {
    const name = node.id?.name ?? parent?.id?.name;
    const inner = node.params && name ? { name, first: node.params[0]?.name } : owner;
    if (node.type === "CallExpression" && node.callee.type === "Identifier" && node.arguments.length >= 2) {
      const { line, column } = node.callee.loc.start;
      const passedOnBy = owner?.first && node.arguments[0].name === owner.first ? owner.name : undefined;
      const isImported = originals.has(node.callee.name);
      calls.push({
        file,
        line,
        column,
        callee: originals.get(node.callee.name) ?? node.callee.name,
        isImported,
        passedOnBy,
      });
    }
    for (const child of Object.values(node).flat()) if (typeof child?.type === "string") visit(child, node, inner);
  };
  visit(program);
  return calls;
}

/** The calls of `rule` and of symbolic's `exact`, and of every function that passes a name on to them or to another such function. */
function sitesIn(dir) {
  const files = filesUnder(join(dir, "dist")).filter((file) => file.endsWith(".js"));
  // Where there is a bundle, that is what Node runs.
  const bundles = files.filter((file) => file.endsWith(".node.js"));
  const calls = (bundles.length > 0 ? bundles : files).flatMap(callsIn);
  const makesRule = ({ callee, isImported }) =>
    (callee === "rule" && isImported) || (callee === "exact" && basename(dir) === "symbolic");
  const sites = new Set(calls.filter(makesRule));
  for (const { passedOnBy, file } of sites) {
    for (const call of calls)
      if (call.callee === passedOnBy && (call.isImported || call.file === file)) sites.add(call);
  }
  return [...sites];
}

/** Every place in the packages that makes a rule. */
export const ruleSites = (root) => readPackages(root).flatMap(({ dir }) => sitesIn(dir));

/** Lists the places that made none of the given rules. */
export function sitesLeftOut(sites, rules) {
  const frames = new Set(rules.flatMap(({ origin }) => origin.stack.match(/file:\/\/\S+:\d+:\d+/g)));
  return sites
    .filter(({ file, line, column }) => !frames.has(`${pathToFileURL(file).href}:${line}:${column + 1}`))
    .map(({ file, line }) => `${file}:${line}`);
}
