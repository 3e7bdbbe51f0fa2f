// Writes dist/assets.js: the page's script and style as strings, so that making a page reads no file. It joins the
// modules itself, since a git install builds with no bundler at hand; so their top-level names must differ.
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const read = (url) => readFileSync(url, "utf8");
const here = (path) => new URL(`../${path}`, import.meta.url);
const dagre = (file) =>
  new URL(`dist/${file}`, pathToFileURL(createRequire(import.meta.url).resolve("@dagrejs/dagre/package.json")));

const joined = new Set();

/** A module's code after that of the modules it imports, with no `import` or `export` left. */
function join(url) {
  if (joined.has(url.href)) return "";
  joined.add(url.href);
  let earlier = "";
  const code = read(url).replace(/^import (\{[^}]*\}) from "(.+)";$/gm, (_, names, specifier) => {
    if (specifier === "@dagrejs/dagre") return `const ${names} = dagre;`;
    earlier += join(new URL(specifier, url));
    return "";
  });
  return earlier + code.replace(/^export (\{\};)?/gm, "");
}

// A parser reads every line ending as "\n", and the hash is of what it has read.
const normalise = (text) => text.replace(/\r\n?/g, "\n");
const layout = read(dagre("dagre.min.js")).replace(/^\/(\/#|\*!).*$/gm, "");
const script = normalise(
  [read(dagre("dagre.min.js.LEGAL.txt")), layout, join(here("dist/page/main.js")), "start();"].join("\n"),
);
const style = normalise(read(here("src/page/style.css")));
if (/<\/script|<!--/i.test(script)) throw new Error("the page's script would end its own element");

const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
const policy = `default-src 'none'; script-src ${hash(script)}; style-src ${hash(style)}`;
const lines = Object.entries({ script, style, policy }).map(
  ([name, text]) => `export const ${name} = ${JSON.stringify(text)};\n`,
);
writeFileSync(here("dist/assets.js"), lines.join(""));
