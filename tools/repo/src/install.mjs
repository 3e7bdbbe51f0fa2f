// Installs weft with npm outside the repository, as a user does, and runs it there.
import { cpSync, existsSync, mkdtempSync } from "node:fs";
import { join, posix } from "node:path";
import { pathToFileURL } from "node:url";
import { run, runNode, userEnvironment } from "./run.mjs";
import { publicExports, ROOT, readManifest, SCOPE, writeFiles } from "./workspace.mjs";

const TSC = join(ROOT, "node_modules/.bin/tsc");

const USES = {
  "@weft/symbolic": join(ROOT, "tools/repo/uses/pick-a-package.js"),
  "@weft/tensor": join(ROOT, "tools/repo/uses/swap-a-renderer.js"),
  "@weft/fuzz": join(ROOT, "tools/repo/uses/fuzz-a-rule.js"),
};

/** Makes an empty project and installs `specs` in it. */
function newProject(scratch, specs, manifest = {}) {
  const dir = mkdtempSync(join(scratch, "project-"));
  writeFiles(dir, { "package.json": { private: true, type: "module", ...manifest } });
  run(dir, "npm", ["install", "--no-audit", "--no-fund", "--prefer-offline", ...specs], { env: userEnvironment() });
  return dir;
}

/** Makes a project that depends on the packages of these names. Each of `packed` is `{ manifest, tarball }`. */
export function projectWith(packed, names, scratch) {
  const isNamed = ({ manifest }) => names.includes(manifest.name);
  // An override says where a package comes from, and installs it only if something depends on it.
  const others = packed.filter((entry) => !isNamed(entry));
  const overrides = Object.fromEntries(others.map(({ manifest, tarball }) => [manifest.name, `file:${tarball}`]));
  const tarballs = packed.filter(isNamed).map(({ tarball }) => tarball);
  return newProject(scratch, tarballs, { overrides });
}

/** Imports every public subpath, in Node and in a strict TypeScript project that has no other types. */
function importAll(dir, manifest) {
  const source = publicExports(manifest)
    .map(([subpath], i) => `export * as entry${i} from "${posix.join(manifest.name, subpath)}";\n`)
    .join("");
  const compilerOptions = { strict: true, noEmit: true, target: "es2022", module: "nodenext", types: [] };
  writeFiles(dir, {
    "imports.js": source,
    "types.ts": source,
    "tsconfig.json": { compilerOptions, files: ["types.ts"] },
  });
  runNode(dir, "imports.js");
  run(dir, TSC, []);
}

/** Multiplies two matrices on the default device, and two that are large enough to be shared between threads. */
function multiply(dir, prefix) {
  const source = `import { deepStrictEqual, ok } from "node:assert";
    import { wasm } from "${prefix}runtime-wasm";
    import { tensor } from "${prefix}tensor";

    deepStrictEqual(await tensor([[1, 2], [3, 4]]).matmul(tensor([[5, 6], [7, 8]])).toArray(), [[19, 22], [43, 50]]);

    const ones = tensor(new Float32Array(512 * 512).fill(1), { shape: [512, 512], device: await wasm({ threads: 2 }) });
    ok((await ones.matmul(ones).data()).every((value) => value === 512));`;
  writeFiles(dir, { "multiply.js": source });
  runNode(dir, "multiply.js");
}

function problemsOf(label, attempt) {
  try {
    attempt();
    return [];
  } catch (error) {
    return [`${label}: ${error.message}`];
  }
}

/** Lists the packages that do not work with only their own dependencies. Each is `{ manifest, tarball }`. */
export const checkEachAlone = (packed, scratch) =>
  packed.flatMap(({ manifest }) =>
    problemsOf(`${manifest.name} alone`, () => importAll(projectWith(packed, [manifest.name], scratch), manifest)),
  );

/** Lists what goes wrong with the tarballs installed all together, and with the three uses, each of one package. */
export function checkTarballInstalls(packed, scratch) {
  const tarballs = packed.map(({ tarball }) => tarball);
  const together = problemsOf("all tarballs", () => multiply(newProject(scratch, tarballs), SCOPE));
  const uses = Object.entries(USES).flatMap(([name, script]) =>
    problemsOf(`${name} alone`, () => {
      const dir = projectWith(packed, [name], scratch);
      cpSync(script, join(dir, "use.js"));
      runNode(dir, "use.js");
    }),
  );
  return [...together, ...uses];
}

/** Commits a copy of the working tree to a new repository, so that changes are checked before they are committed. */
function snapshot(root, scratch) {
  const dir = mkdtempSync(join(scratch, "repository-"));
  const files = run(root, "git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).split("\0");
  for (const file of files) if (file && existsSync(join(root, file))) cpSync(join(root, file), join(dir, file));
  const git = (...args) => run(dir, "git", args, { env: userEnvironment() });
  git("init");
  git("add", "--all");
  git("-c", "user.name=weft", "-c", "user.email=weft@example.com", "commit", "--no-gpg-sign", "--message=Snapshot");
  return dir;
}

/** Lists what goes wrong with the root package, installed from a git URL. */
export function checkGitInstall(root, scratch) {
  const manifest = readManifest(root);
  return problemsOf("git install", () => {
    const dir = newProject(scratch, [`git+${pathToFileURL(snapshot(root, scratch))}`]);
    importAll(dir, manifest);
    multiply(dir, `${manifest.name}/`);
  });
}
