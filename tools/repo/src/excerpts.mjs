// Compiles the code on the pages for compiler engineers as strict TypeScript, each block beside the files that the page
// has written so far. A block that is marked `from=path` must stand in that source file, which the build compiles.
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { linkFolder, readPackages, writeFiles } from "./workspace.mjs";

/** Each page, with the folder in which its commands run if that is one of the repository's. */
const PAGES = [{ path: "docs/backends.md", home: "examples/custom-backend" }, { path: "docs/rules.md" }];

const BLOCK = /^```(?<language>\w+)(?: (?<use>file|from)=(?<name>\S+))?\n(?<text>.*?)^```$/gms;
const isCode = (language) => /^(js|ts|javascript|typescript)$/.test(language);

const compilerOptions = {
  strict: true,
  noEmit: true,
  skipLibCheck: true,
  module: "nodenext",
  target: "esnext",
  types: ["node"],
};

function blocksOf(markdown) {
  return [...markdown.matchAll(BLOCK)].map(({ groups, index }) => ({
    ...groups,
    line: markdown.slice(0, index).split("\n").length,
  }));
}

function problemsOfQuote(file, { language, name, text }) {
  if (!existsSync(file) || !readFileSync(file, "utf8").includes(text)) return [`${name} does not have this text`];
  return isCode(language) && !/(^|\/)src\/.*\.ts$/.test(name) ? [`the build does not compile ${name}`] : [];
}

/** What is wrong with the code on the pages, each problem with its line. The packages must be built. */
export function checkExcerpts(root, scratch, pages = PAGES) {
  const dir = mkdtempSync(join(scratch, "excerpts-"));
  const problems = [];
  const files = [];
  for (const [number, { path, home = "." }] of pages.entries()) {
    const written = {};
    for (const block of blocksOf(readFileSync(join(root, path), "utf8"))) {
      const { language, use, name = "excerpt.ts", text, line } = block;
      if (use === "from") {
        problems.push(...problemsOfQuote(join(root, home, name), block).map((each) => `${path}:${line}: ${each}`));
      } else if (isCode(language)) {
        const file = name.replace(/js$/, "ts");
        const folder = `${number}/${line}`;
        // Blank lines in front make the compiler's line numbers the page's.
        written[file] = "\n".repeat(line) + text;
        writeFiles(join(dir, folder), written);
        linkFolder(join(root, home, "dist"), join(dir, folder, "dist"));
        files.push(`${folder}/${file}`);
      }
    }
  }
  writeFiles(dir, { "package.json": { type: "module" }, "tsconfig.json": { compilerOptions, files } });
  for (const entry of readPackages(root)) linkFolder(entry.dir, join(dir, "node_modules", entry.manifest.name));
  for (const name of ["vitest", "@types"])
    linkFolder(join(root, "node_modules", name), join(dir, "node_modules", name));

  const compiler = join(root, "node_modules/typescript/bin/tsc");
  const { stdout, stderr, status } = spawnSync(process.execPath, [compiler], { cwd: dir, encoding: "utf8" });
  if (status === 0) return problems;
  const errors = `${stdout}${stderr}`.trim().split(/\n(?=\S)/);
  const onPage = (error) => error.replace(/^(\d+)\/.*?\((\d+),\d+\)/, (_, page, line) => `${pages[page].path}:${line}`);
  return [...problems, ...new Set(errors.map(onPage))];
}
