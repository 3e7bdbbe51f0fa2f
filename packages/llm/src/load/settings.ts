// Reads the numbers of a model's settings, and checks that they can describe one.
import { ModelError, quote } from "../errors.js";
import type { Config } from "../models/config.js";

// Far above any real model's, and low enough that nothing made from them is large before a tensor has confirmed it.
const MAX_SIZE = 2 ** 24;

/** Values by key, from GGUF metadata or a config.json. A null counts as missing. */
export class Settings {
  /** `prefix` begins every key, and `where` names the source in an error. */
  constructor(
    private readonly values: Readonly<Record<string, unknown>>,
    private readonly where: string,
    private readonly prefix = "",
  ) {}

  get(key: string): unknown {
    return this.values[this.prefix + key] ?? undefined;
  }

  /** A positive number. */
  number(key: string, otherwise?: number): number {
    const value = this.get(key) ?? otherwise;
    return typeof value === "number" && value > 0 && value < Infinity ? value : this.refuse(key, "a positive number");
  }

  /** A positive whole number. */
  size(key: string, otherwise?: number): number {
    const value = this.get(key) ?? otherwise;
    const isSize = typeof value === "number" && Number.isInteger(value) && value > 0 && value <= MAX_SIZE;
    return isSize ? value : this.refuse(key, `a whole number from 1 to ${MAX_SIZE}`);
  }

  /** Throws unless the setting is missing, or has one of the values for which weft's architecture is right. */
  expect(key: string, ...allowed: readonly unknown[]): void {
    const value = this.get(key);
    if (value !== undefined && !allowed.includes(value)) this.refuse(key, allowed.map(quote).join(" or "));
  }

  refuse(key: string, wanted: string): never {
    const value = this.get(key);
    const found = value === undefined ? "is missing" : `is ${quote(value)}`;
    throw new ModelError(`loadLlm: ${this.prefix}${key} in ${this.where} ${found}, and weft needs ${wanted}`);
  }
}

/** The same, once its sizes are known to agree. */
export function checkedConfig(config: Config): Config {
  const { heads, keyValueHeads, headWidth } = config;
  if (heads % keyValueHeads !== 0) {
    throw new ModelError(`loadLlm: ${keyValueHeads} heads of keys cannot be shared among ${heads} heads of queries`);
  }
  if (headWidth % 2 !== 0) throw new ModelError(`loadLlm: a head of ${headWidth} elements cannot be turned in pairs`);
  return config;
}
