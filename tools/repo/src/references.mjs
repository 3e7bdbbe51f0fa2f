// Finds what a module refers to, by parsing it.
import { parse } from "@babel/parser";

/** Whether a file is JavaScript or TypeScript, declarations included. */
export const isCode = (file) => /\.[cm]?[jt]s$/.test(file);

const isString = (node) =>
  node?.type === "StringLiteral" || (node?.type === "TemplateLiteral" && node.expressions.length === 0);

/** The name that an import or a re-export takes from the other module; `*` stands for all of them. */
function takenName(specifier) {
  if (specifier.type === "ImportSpecifier") return specifier.imported.name;
  if (specifier.type === "ExportSpecifier") return specifier.local.name;
  return specifier.type === "ImportDefaultSpecifier" ? "default" : "*";
}

/** What a syntax node refers to, if anything, with `literal` the node that names it. */
function describe(node) {
  switch (node.type) {
    case "ImportDeclaration":
    case "ExportNamedDeclaration":
    case "ExportAllDeclaration": {
      const kind = (node.importKind ?? node.exportKind) === "type" ? "type" : "import";
      return node.source && { literal: node.source, kind, names: node.specifiers?.map(takenName) };
    }
    case "ImportExpression":
      return { literal: node.source, kind: "import" };
    case "TSImportType":
      return { literal: node.argument, kind: "type", names: node.qualifier?.name && [node.qualifier.name] };
    case "NewExpression": {
      const [literal, base] = node.arguments;
      const isBeside = node.callee.name === "URL" && base?.object?.type === "MetaProperty" && isString(literal);
      return isBeside ? { literal, kind: "url" } : undefined;
    }
    default:
      return undefined;
  }
}

/** Every node of a module's syntax tree, each before those within it. */
export function syntaxNodesOf(file, code) {
  const plugins = [["typescript", { dts: /\.d\.[cm]?ts$/.test(file) }]];
  const options = { sourceType: "module", plugins, createImportExpressions: true, allowUndeclaredExports: true };
  const nodes = [parse(code, { ...options, attachComment: false }).program];
  for (const node of nodes) {
    for (const child of Object.values(node).flat()) if (typeof child?.type === "string") nodes.push(child);
  }
  return nodes;
}

/**
 * A module's references in source order, as `{ kind, specifier, names, line, start, end }`. The kind is `import`,
 * `type` (gone at run time) or `url` (`new URL("./x.js", import.meta.url)`). A computed import has no specifier.
 */
export function referencesOf(file, code) {
  const references = [];
  for (const node of syntaxNodesOf(file, code)) {
    const found = describe(node);
    if (!found) continue;
    const { literal, kind, names = ["*"] } = found;
    const specifier = isString(literal) ? (literal.value ?? literal.quasis[0].value.cooked) : undefined;
    references.push({ kind, specifier, names, line: literal.loc.start.line, start: literal.start, end: literal.end });
  }
  return references.sort((a, b) => a.start - b.start);
}
