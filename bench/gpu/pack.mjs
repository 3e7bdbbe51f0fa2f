// Makes a folder that checks and times WebGPU on a Linux machine with no network. See docs/webgpu.md.
import { execFileSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const BENCH = fileURLToPath(new URL("..", import.meta.url));
const MOST_MIB = 60;

// The packages that the report imports. The one file that it takes of onnxruntime-web has that one's dependencies in it.
const WEFT = ["conformance", "nn", "runtime-wasm", "runtime-webgpu", "tensor"];
const PEERS = ["@jax-js/jax", ...["core", "layers", "backend-webgpu"].map((name) => `@tensorflow/tfjs-${name}`)];
const PLATFORM = ["onnx-buf", "onnxruntime-web", "webgpu"];

/** Which files of a package are run, for those that have many more. */
const WANTED = [
  [/^@tensorflow\//, /^dist\/[^/]+\.node\.js$/],
  [/^@weft\//, /^dist\/.*\.js$/],
  [/^onnxruntime-web$/, /^dist\/(ort\.webgpu\.bundle\.min\.mjs|ort-wasm-simd-threaded\.asyncify\.\w+)$/],
  [/^webgpu$/, new RegExp(`^(index\\.js|dist/linux-${process.arch}/.*)$`)],
  [/./, /\.([cm]?js|json)$/],
];

function fail(message) {
  console.error(`gpu:pack: ${message}`);
  process.exit(1);
}

/** The folder of a package, as Node would find it from another. */
function folderOf(name, from) {
  const candidate = join(from, "node_modules", name);
  if (existsSync(candidate)) return realpathSync(candidate);
  return dirname(from) === from ? fail(`${name} is not installed`) : folderOf(name, dirname(from));
}

/** Copies some packages, and all that they depend on, side by side. */
function copyPackages(roots, modules) {
  const folders = new Map();
  const pending = [...roots];
  for (const folder of pending) {
    const { name, dependencies = {} } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    if (folders.get(name) === folder) continue;
    if (folders.has(name)) fail(`two versions of ${name} are needed`);
    folders.set(name, folder);
    const [, wanted] = WANTED.find(([pattern]) => pattern.test(name));
    const filter = (path) => {
      const own = relative(folder, path);
      if (statSync(path).isDirectory()) return !/^(node_modules|test)$/.test(own);
      return wanted.test(own) || /^(package\.json$|licen[cs]e)/i.test(own);
    };
    cpSync(folder, join(modules, name), { recursive: true, filter });
    const needed =
      name === "onnxruntime-web" ? [] : Object.keys(dependencies).filter((each) => !each.includes("types"));
    pending.push(...needed.map((each) => folderOf(each, folder)));
  }
}

/** Copies the first of some files that exists, and says whether any did. */
function copyFirst(paths, to) {
  const found = paths.find((path) => existsSync(path));
  if (found) cpSync(found, to, { dereference: true });
  return found !== undefined;
}

function gather(stage) {
  const git = (...args) => execFileSync("git", args, { cwd: BENCH, encoding: "utf8" }).trim();
  for (const file of git("ls-files", "--cached", "--others", "--exclude-standard", "*.mjs", "package.json").split(
    "\n",
  )) {
    cpSync(join(BENCH, file), join(stage, file));
  }
  writeFileSync(join(stage, "gpu/commit.txt"), git("describe", "--always", "--dirty"));
  const own = WEFT.map((name) => realpathSync(join(BENCH, "../packages", name)));
  copyPackages([...own, ...[...PEERS, ...PLATFORM].map((name) => folderOf(name, BENCH))], join(stage, "node_modules"));

  execFileSync("strip", ["-o", join(stage, "node"), process.execPath]);
  copyFirst([join(process.execPath, "../../LICENSE"), "/usr/share/doc/nodejs/LICENSE"], join(stage, "LICENSE.node"));
  const libraries = [
    `/usr/lib/${process.arch === "x64" ? "x86_64" : "aarch64"}-linux-gnu`,
    "/usr/lib64",
    "/usr/lib",
    "/usr/lib/chromium",
  ];
  const loaders = libraries.map((folder) => join(folder, "libvulkan.so.1"));
  if (!copyFirst(loaders, join(stage, "vulkan/libvulkan.so.1")))
    fail("install Vulkan's loader, which Debian calls libvulkan1");
}

if (process.platform !== "linux") fail("it packs this machine's Node, so it must run on Linux");
const out = resolve(process.argv.slice(2).find((arg) => arg !== "--") ?? "weft-gpu");
const archive = join(out, "files.tar.xz");
const stage = mkdtempSync(join(tmpdir(), "weft-gpu-"));
process.on("exit", () => rmSync(stage, { recursive: true }));
gather(stage);
mkdirSync(out, { recursive: true });
execFileSync("tar", ["-cf", archive, "-I", "xz -1 -T0", "-C", stage, "."]);
cpSync(join(BENCH, "gpu/run"), join(out, "run"));
const mib = statSync(archive).size / 2 ** 20;
if (mib >= MOST_MIB) fail(`${out} has ${mib.toFixed(1)} MiB, and the limit is ${MOST_MIB}`);
console.log(
  `${out} has ${mib.toFixed(1)} MiB. Copy it to a Linux machine (${process.arch}) with a GPU, and there: sh run`,
);
