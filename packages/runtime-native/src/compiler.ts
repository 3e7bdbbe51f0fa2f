// The system's C compiler: finding it, asking it about the processor, and running it. No shell is involved.
import { spawnSync } from "node:child_process";
import { cpus } from "node:os";
import { DeviceError } from "@weft/codegen";
import type { CRendererOptions } from "@weft/codegen/c";

/** A compiler that is known to run. */
export interface Compiler {
  /** Differs if the compiler, its flags or the processor does. */
  readonly identity: string;
  /** The vectors of this processor. */
  readonly vectors: CRendererOptions;
  /** Writes a shared library to `path`. Unless it `needsLibc`, linking is quicker for leaving that out. */
  build(source: string, path: string, needsLibc: boolean): void;
}

// Kernels come vectorised, so the compiler's own attempts would only take time.
const FLAGS = ["-O2", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fno-tree-vectorize", "-fPIC"];

const MAX_MESSAGE = 2000;

function advice(): string {
  if (process.platform === "darwin") return "Install one with `xcode-select --install`";
  return "Install GCC or Clang (`apt install gcc libc6-dev`, `dnf install gcc` or `apk add gcc musl-dev`)";
}

/** Runs a command with `input` as a C file, and gives what it prints. */
function run([program, ...words]: readonly string[], input: string, after: readonly string[] = []): string {
  const { error, status, signal, stdout, stderr } = spawnSync(program, [...words, "-x", "c", "-", ...after], {
    input,
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  if (status === 0) return stdout;
  const how = signal ? `was ended by ${signal}` : status === null ? `did not start (${error?.message})` : "failed";
  throw new Error(`${JSON.stringify(program)} ${how}${stderr ? `:\n${stderr.trim().slice(0, MAX_MESSAGE)}` : ""}`);
}

/** The processor's dot product of bytes, on its widest vectors. */
function byteDotOf(has: (macro: string) => boolean): CRendererOptions["byteDot"] {
  const isWide = has("__AVX512F__");
  if (has(isWide ? "__AVX512VNNI__" : "__AVXVNNI__")) return "DOT_U8";
  if (has(isWide ? "__AVX512BW__" : "__AVX__")) return "DOT_U7";
  return has("__aarch64__") && has("__ARM_FEATURE_DOTPROD") ? "DOT_I8" : undefined;
}

/** Finds the compiler of the given name, or else the system's. Throws a `DeviceError` that says what to install. */
export function findCompiler(name: string | undefined): Compiler {
  if (process.platform === "win32") {
    throw new DeviceError("native: Windows is not supported; run Node under WSL, or use the wasm or webgpu device");
  }
  const command = name ? [name] : (process.env.CC?.match(/\S+/g) ?? ["cc"]);
  const isX86 = process.arch === "x64" || process.arch === "ia32";
  const tuning = isX86 ? ["-march=native", "-mfpmath=sse"] : process.arch === "arm64" ? ["-mcpu=native"] : [];
  // The user's own words come last, so that they win.
  const isFlag = (word: string): boolean => word.startsWith("-");
  const split = command.some(isFlag) ? Math.max(1, command.findIndex(isFlag)) : command.length;
  const words = [...command.slice(0, split), ...tuning, ...FLAGS, ...command.slice(split)];

  let macros: string;
  try {
    macros = run([...words, "-dM", "-E"], "");
    if (!macros.includes("__GNUC__")) throw new Error(`${JSON.stringify(command[0])} is neither GCC nor Clang`);
  } catch (cause) {
    const problem = cause instanceof Error ? cause.message : cause;
    const remedy = `${advice()}, or name one in $CC or the option \`compiler\`.`;
    throw new DeviceError(`native: no working C compiler. ${remedy} ${problem}`, { cause });
  }
  const has = (macro: string): boolean => macros.includes(`#define ${macro} `);
  return {
    // The macros hold the compiler's version and every extension of the processor that it will use.
    identity: JSON.stringify([words, cpus()[0]?.model, macros.split("\n").sort()]),
    vectors: {
      lanes: has("__AVX512F__") ? 16 : has("__AVX2__") ? 8 : 4,
      registers: has("__AVX512F__") || has("__aarch64__") ? 32 : 16,
      byteDot: byteDotOf(has),
      widensHalves: has("__F16C__") || has("__aarch64__"),
    },
    build(source, path, needsLibc) {
      // On Linux, what little a kernel calls is found in the process that loads it.
      const libraries = needsLibc ? ["-pthread"] : process.platform === "linux" ? ["-nostdlib", "-lgcc"] : [];
      try {
        run([...words, "-pipe", "-w", "-shared", "-o", path], source, libraries);
      } catch (cause) {
        // The first thing built is the host, which fails where the C library's headers are missing.
        if (needsLibc && cause instanceof Error) cause.message += `\n${advice()}.`;
        throw cause;
      }
    },
  };
}
