// The API reference in docs/api: a page for each package, made from the doc comments in its built declarations. It is also
// the report of what is promised, so whatever a user's code can depend on must show in it.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { Declarations, docOf, docOfAlternative } from "./declarations.mjs";
import { filesUnder, publicExports, readPackages, writeFiles } from "./workspace.mjs";

const FOLDER = "docs/api";
const NOTICE = "<!-- Made from the doc comments by `pnpm docs:api`. Edit those, not this page. -->";
const INLINE_IMPORT = /import\("([^"]+)"\)\./g;
const COMMENT = /\/\*[\s\S]*?\*\//g;

const isInternal = (doc) => doc.includes("@internal");
const isType = ({ node }) => node?.type === "TSInterfaceDeclaration" || node?.type === "TSTypeAliasDeclaration";
const code = (text) => (text.includes("`") ? `\`\` ${text} \`\`` : `\`${text}\``);
const byName = (a, b) => (a.name < b.name ? -1 : Number(a.name > b.name));

/** The members of a class, an interface or a constant object, which are listed one by one. */
const bodyOf = (node) =>
  node.body ?? [node.id.typeAnnotation?.typeAnnotation].find((type) => type?.members?.some((member) => docOf(member)));

/** A declaration on one line, without the words that tell a caller nothing. */
const signature = (text) =>
  text
    .replace(COMMENT, "")
    .replace(INLINE_IMPORT, "")
    .replace(/\s+/g, " ")
    .replace(/^(declare )?(function )?/, "")
    .replace(/\(this: \w+(, |(?=\)))/, "(")
    .replace(/; \}/g, " }")
    .replaceAll("( ", "(")
    .replace(/[;: ]+$/, "");

/** The outermost object types and unions within a node that have comments inside, and so are listed part by part. */
function commentedTypesIn(module, node) {
  const hasComment = ({ start, end }) => module.code.slice(start, end).includes("/**");
  if (node.type === "TSTypeLiteral" && hasComment(node)) return [node];
  if (node.type === "TSUnionType" && node.types.some((type) => docOfAlternative(module, type))) return [node];
  const children = Object.values(node).flat();
  return children.flatMap((child) => (child?.type ? commentedTypesIn(module, child) : []));
}

/** One item of a list, with its members below it. A comment with a table, a list or an example keeps its lines. */
function item({ text, doc, members = [] }, indent = "") {
  const lines = /\n(\n|[-|]|```)/.test(doc) ? doc : doc.replaceAll("\n", " ");
  const own = `${indent}- ${code(text)}${doc && ` ${lines.replace(/\n(?=.)/g, `\n${indent}  `)}`}`;
  return [own, ...members.map((member) => item(member, `${indent}  `))].join("\n");
}

/** Writes one package's page, and notes the exports that lack a doc comment. */
class Page {
  undocumented = [];
  /** The declarations that signatures name and nothing exports, such as most options. */
  #mentioned = new Set();
  #namespaces = [];

  constructor(declarations, entry, exported) {
    Object.assign(this, { declarations, entry, exported });
  }

  #isPrivate(parts) {
    return parts !== undefined && !this.exported.has(parts);
  }

  #print(module, start, end, elided = []) {
    let text = module.code.slice(start, end);
    for (const type of elided.toReversed()) {
      text = `${text.slice(0, type.start - start)}${type.members ? "{ … }" : "…"}${text.slice(type.end - start)}`;
    }
    text = text.replace(COMMENT, "");
    for (const [, from, name] of text.matchAll(/(?:import\("([^"]+)"\)\.)?\b([A-Z]\w*|(?<=typeof )\w+)/g)) {
      const parts = this.declarations.follow(module, { from, name });
      if (this.#isPrivate(parts) && parts[0].node) this.#mentioned.add(parts);
    }
    return signature(text);
  }

  /** A node up to `end` as `{ text, members }`. The members are the fields and alternatives that the text shows as "…". */
  #outline(module, node, end = node.end) {
    const elided = commentedTypesIn(module, node)
      .filter((type) => type.end <= end)
      .sort((a, b) => a.start - b.start);
    const members = elided
      .flatMap(
        (type) =>
          type.members?.map((member) => [member, docOf(member)]) ??
          type.types.map((each) => [each, docOfAlternative(module, each)]),
      )
      .filter(([, doc]) => !isInternal(doc))
      .map(([member, doc]) => ({ ...this.#outline(module, member), doc }));
    return { text: this.#print(module, node.start, end, elided), members };
  }

  /** The members of `MethodsOf<typeof namespace>`: each function of the namespace, with `this` for its first parameter. */
  #methodsOf(module, namespace) {
    const [{ module: functions }] = this.declarations.follow(module, { name: namespace });
    return this.declarations.exportedNames(functions).map((key) => {
      const [{ node, doc, module: home }] = this.declarations.exported(functions, key);
      const type = node.id.typeAnnotation?.typeAnnotation ?? node;
      const [first, ...rest] = type.params ?? type.parameters;
      const result = (type.returnType ?? type.typeAnnotation).typeAnnotation;
      const print = ({ start, end }) => this.#print(home, start, end);
      const receiver = new RegExp(`\\b${first.name}\\b`, "g");
      return {
        key,
        text: `${key}(${rest.map(print).join(", ")}): ${print(result)}`,
        doc: doc.replace(/`[^`]*`/g, (span) => span.replace(receiver, "this")),
      };
    });
  }

  /** A declaration's members, then those of each base that has no entry of its own, and the bases that have one. */
  #flatten({ node, module }, isReachable) {
    const body = bodyOf(node);
    const members = (body?.body ?? body?.members ?? [])
      .filter((member) => member.key?.type !== "PrivateName" && isReachable(member) && !isInternal(docOf(member)))
      .map((member) => ({ key: member.key?.name, ...this.#outline(module, member), doc: docOf(member) }));
    const bases = [];
    const superClass = node.superClass && {
      expression: node.superClass,
      start: node.superClass.start,
      end: (node.superTypeParameters ?? node.superClass).end,
    };
    for (const base of superClass ? [superClass] : (node.extends ?? [])) {
      if (base.expression.name === "MethodsOf") {
        members.push(...this.#methodsOf(module, base.typeParameters.params[0].exprName.name));
        continue;
      }
      const parts = this.declarations.follow(module, { name: base.expression.name });
      const isFolded = this.#isPrivate(parts) && parts.every((part) => part.node.body);
      if (!isFolded) bases.push(this.#print(module, base.start, base.end));
      for (const inherited of isFolded ? parts.map((part) => this.#flatten(part, isReachable)) : []) {
        const own = [...members];
        for (const member of inherited.members) {
          const override = member.key && own.find(({ key }) => key === member.key);
          if (override) override.doc ||= member.doc;
          else members.push(member);
        }
        bases.push(...inherited.bases);
      }
    }
    return { members, bases };
  }

  /** `isValue` is false for a name that is exported only as a type, whose class users can neither make nor extend. */
  #items(name, parts, isValue = false) {
    // An interface that merges with a class adds to the class's members, and has no entry of its own.
    const hasClass = parts.some(({ node }) => node.type === "ClassDeclaration");
    const merged = hasClass ? parts.filter(isType) : [];
    return parts.flatMap((part) => {
      const { node, module, doc } = part;
      if (merged.includes(part)) return [];
      if (isInternal(doc)) return [];
      // Protected members are listed for a class that is abstract, or whose comment says that it is there to extend.
      const isBase = isValue && (node.abstract || /\bto extend\b/.test(doc));
      const isReachable = ({ accessibility, kind, static: isStatic }) =>
        accessibility !== "private" &&
        (accessibility !== "protected" || isBase) &&
        (isValue || !(isStatic || kind === "constructor"));
      const flattened = [part, ...merged].map((each) => this.#flatten(each, isReachable));
      const members = flattened.flatMap((each) => each.members);
      const bases = flattened.flatMap((each) => each.bases);
      const body = bodyOf(node);
      const end = node.body ? (node.typeParameters ?? node.id).end : (body?.start ?? node.end);
      const outline = this.#outline(module, node, end);
      const head = outline.text
        .replace(new RegExp(`\\b${part.name}\\b`), name)
        .replace(/^(abstract )?class /, (text) => (isValue ? text : "interface "))
        // A constant that holds a function reads as a function.
        .replace(/^[\w.]+: [(<].*/, (text) => asFunction(text, node));
      const text = bases.length > 0 ? `${head} extends ${bases.join(", ")}` : head;
      return item({ text, doc, members: [...outline.members, ...members] });
    });
  }

  #section(title, module, prefix = "", doc = "") {
    // A subpath that exports what a namespace has, and nothing else, is not listed a second time.
    const members = this.declarations.exportedNames(module).map((name) => this.declarations.exported(module, name));
    const same = this.#namespaces.find(
      (each) => each.members.length === members.length && each.members.every((parts, i) => parts === members[i]),
    );
    if (same) return [`## ${title}`, `Each member of \`${same.name}\`, as an export of its own.`];
    if (prefix) this.#namespaces.push({ name: prefix.slice(0, -1), members });
    const groups = { Classes: [], "Functions and values": [], Types: [] };
    const namespaces = [];
    for (const name of this.declarations.exportedNames(module)) {
      const parts = this.declarations.exported(module, name);
      if (parts === undefined) continue;
      const [first] = parts;
      if (!parts.some((part) => part.doc)) this.undocumented.push(`${title}: ${name} has no doc comment`);
      if (!first.node) namespaces.push(...this.#section(`${title}: ${name}`, first.module, `${name}.`, first.doc));
      else {
        const isValue = !parts.every(isType) && !module.exports.get(name)?.isType;
        const isClass = parts.some((part) => part.node.type === "ClassDeclaration");
        const group = !isValue ? "Types" : isClass ? "Classes" : "Functions and values";
        groups[group].push(...this.#items(isValue ? prefix + name : name, parts, isValue));
      }
    }
    const lists = Object.entries(groups).flatMap(([group, items]) =>
      items.length > 0 ? [`### ${group}`, items.join("\n")] : [],
    );
    return [`## ${title}`, ...(doc ? [doc] : []), ...lists, ...namespaces];
  }

  text() {
    const { manifest, name } = this.entry;
    const sections = specifiersOf(this.entry).flatMap((from) => this.#section(from, this.declarations.module(from)));
    const types = [];
    // The set grows while it is read, as these types name others.
    for (const parts of this.#mentioned) types.push({ name: parts[0].name, items: this.#items(parts[0].name, parts) });
    const items = types.sort(byName).flatMap((type) => type.items);
    if (items.length > 0) sections.push("## Named above, but not exported", items.join("\n"));
    const start = `${manifest.description}. The [README](../../packages/${name}/README.md) has an example.`;
    return `${[NOTICE, `# ${manifest.name}`, start, ...sections].join("\n\n")}\n`;
  }
}

/** `f: (x: A) => B` as `f(x: A): B`. */
function asFunction(text, node) {
  if (node.id.typeAnnotation?.typeAnnotation.type !== "TSFunctionType") return text;
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    depth += Number(text[at] === "(") - Number(text[at] === ")");
    if (depth === 0 && text.startsWith(") => ", at)) {
      return `${text.slice(0, at).replace(": ", "")}): ${text.slice(at + ") => ".length)}`;
    }
  }
  return text;
}

const specifiersOf = ({ manifest }) => publicExports(manifest).map(([subpath]) => manifest.name + subpath.slice(1));

/** The reference as `{ pages, undocumented }`, with the pages by file name. The packages must be built. */
export function makeApi(root) {
  const declarations = new Declarations(root);
  const packages = readPackages(root).sort(byName);
  const exportsOf = (module) =>
    declarations.exportedNames(module).flatMap((name) => {
      const parts = declarations.exported(module, name);
      return parts && !parts[0].node ? exportsOf(parts[0].module) : [parts];
    });
  const exported = new Set(packages.flatMap(specifiersOf).flatMap((from) => exportsOf(declarations.module(from))));
  const rows = packages.map(({ name, manifest }) => `| [${manifest.name}](${name}.md) | ${manifest.description} |`);
  const pages = {
    "README.md": `${NOTICE}\n\n# API reference\n\n| package | job |\n| --- | --- |\n${rows.join("\n")}\n`,
  };
  const undocumented = [];
  for (const entry of packages) {
    const page = new Page(declarations, entry, exported);
    pages[`${entry.name}.md`] = page.text();
    undocumented.push(...page.undocumented);
  }
  return { pages, undocumented };
}

/** Replaces the pages under docs/api. */
export function writeApi(root) {
  const { pages } = makeApi(root);
  rmSync(join(root, FOLDER), { recursive: true, force: true });
  writeFiles(join(root, FOLDER), pages);
}

/** The public exports that have no doc comment, and the pages that are stale, missing or left over. */
export function checkApi(root) {
  const { pages, undocumented } = makeApi(root);
  const names = new Set([...Object.keys(pages), ...filesUnder(join(root, FOLDER)).map((file) => basename(file))]);
  const stale = [...names].filter((name) => {
    const file = join(root, FOLDER, name);
    return !existsSync(file) || readFileSync(file, "utf8").replaceAll("\r\n", "\n") !== pages[name];
  });
  return [...undocumented, ...stale.map((name) => `${FOLDER}/${name} is out of date; run \`pnpm docs:api\``)];
}
