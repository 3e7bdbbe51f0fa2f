// Follows a tutorial as its reader would: ```ts file=name writes a file and compiles it, and ```console runs a command.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { transformSync } from "esbuild";
import { lexer } from "marked";
import { userEnvironment } from "./run.mjs";
import { linkFolder, readManifest, readPackages, writeFiles } from "./workspace.mjs";

const TIMEOUT_MS = 100_000;

/** Links the named packages and no others into a project, and gives the path of each command that they bring. */
function install(root, dir, names) {
  const packages = readPackages(root);
  const folders = [root, ...packages.map((entry) => entry.dir)].map((folder) => join(folder, "node_modules"));
  const commands = names.flatMap((name) => {
    const own = packages.find(({ manifest }) => manifest.name === name)?.dir;
    const source = own ?? folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
    if (!source) throw new Error(`the tutorial installs ${name}, which the workspace lacks`);
    linkFolder(source, join(dir, "node_modules", name));
    return Object.entries(readManifest(source).bin ?? {}).map(([command, path]) => [command, join(source, path)]);
  });
  return Object.fromEntries(commands);
}

/** Does each step in `dir`, and lists the commands as `{ command, expected, printed, status }`. */
export function followTutorial(root, markdown, dir) {
  let commands = {};
  return lexer(markdown).flatMap(({ type, lang = "", text }) => {
    if (type !== "code") return [];
    const [first, ...rest] = text.split("\n");
    const [, file] = lang.match(/^[jt]s file=(\S+)$/) ?? [];
    if (file) writeFiles(dir, { [file.replace(/ts$/, "js")]: transformSync(text, { loader: "ts" }).code });
    else if (first.startsWith("npm install ")) commands = install(root, dir, first.split(" ").slice(2));
    else if (lang === "console") {
      const [, program, script, ...args] = first.split(" ");
      const options = { cwd: dir, encoding: "utf8", env: userEnvironment(), timeout: TIMEOUT_MS };
      const run = spawnSync(process.execPath, [program === "npx" ? commands[script] : script, ...args], options);
      return { command: first, expected: rest.join("\n"), printed: run.stdout.trimEnd(), status: run.status };
    } else throw new Error(`the tutorial has a block that nothing runs: ${first}`);
    return [];
  });
}
