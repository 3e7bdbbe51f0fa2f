// The command line.
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { DEFAULTS, type Settings } from "./settings.js";

const defaultsOf = (names: readonly (keyof Settings)[]): string =>
  names.map((name) => `[--${name} ${DEFAULTS[name]}]`).join(" ");

/** What `--help` prints. */
export const USAGE = `usage: main.js train FILE [--checkpoint gpt.safetensors] [--encoding utf-8] [--stop-at STEP]
                [--save-every 200] [--log-every 50]
                ${defaultsOf(["steps", "batch", "lr", "dropout", "seed"])}
                ${defaultsOf(["context", "width", "heads", "layers"])}
       main.js generate [--checkpoint gpt.safetensors] [--prompt TEXT] [--length 500] [--temperature 0.8] [--seed N]

If the checkpoint exists, train goes on from it, with its settings.`;

/** The options of `train`. */
export interface TrainOptions {
  readonly file: string;
  readonly checkpoint: string;
  readonly encoding: string | undefined;
  readonly stopAt: number;
  readonly saveEvery: number;
  readonly logEvery: number;
  /** Only those that were given. */
  readonly settings: Partial<Settings>;
}

/** The options of `generate`. */
export interface GenerateOptions {
  readonly checkpoint: string;
  readonly prompt: string;
  readonly length: number;
  readonly temperature: number;
  readonly seed: number | undefined;
}

const FRACTIONAL = ["lr", "dropout", "temperature"];

// A package script runs in the package's folder, and a path is meant from where the command was typed.
const pathOf = (given: string): string =>
  resolve(process.env.npm_package_name === "@weft/example-gpt" ? (process.env.INIT_CWD ?? "") : "", given);

function parse(args: string[], names: readonly string[], allowPositionals: boolean) {
  const options = Object.fromEntries(["checkpoint", ...names].map((name) => [name, { type: "string" } as const]));
  const { values, positionals } = parseArgs({ args, options, allowPositionals });

  function number(name: string): number | undefined {
    const text = values[name];
    if (text === undefined) return undefined;
    const [value, isWhole] = [text.trim() === "" ? NaN : Number(text), !FRACTIONAL.includes(name)];
    const least = isWhole && name !== "seed" ? 1 : 0;
    if (value >= least && (isWhole ? Number.isSafeInteger(value) : Number.isFinite(value))) return value;
    throw new Error(`--${name} must be a ${isWhole ? "whole " : ""}number of at least ${least}, but is "${text}"`);
  }
  return { values, positionals, number, checkpoint: pathOf(values.checkpoint ?? "gpt.safetensors") };
}

/** Reads the arguments that follow `train`. */
export function trainOptions(args: string[]): TrainOptions {
  const names = Object.keys(DEFAULTS);
  const { values, positionals, number, checkpoint } = parse(
    args,
    ["encoding", "stop-at", "save-every", "log-every", ...names],
    true,
  );
  if (positionals.length !== 1) throw new Error(`train takes one text file\n${USAGE}`);
  return {
    file: pathOf(positionals[0]),
    checkpoint,
    encoding: values.encoding,
    stopAt: number("stop-at") ?? Infinity,
    saveEvery: number("save-every") ?? 200,
    logEvery: number("log-every") ?? 50,
    settings: Object.fromEntries(names.filter((name) => name in values).map((name) => [name, number(name)])),
  };
}

/** Reads the arguments that follow `generate`. */
export function generateOptions(args: string[]): GenerateOptions {
  const { values, number, checkpoint } = parse(args, ["prompt", "length", "temperature", "seed"], false);
  const [length, temperature] = [number("length") ?? 500, number("temperature") ?? 0.8];
  return { checkpoint, prompt: values.prompt ?? "", length, temperature, seed: number("seed") };
}
