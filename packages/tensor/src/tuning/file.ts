// A device's choices as JSON, and back. Nothing in a file is trusted, and nothing wrong with one stops a program.
import type { Device } from "@weft/codegen";
import { readTransforms, type Transform } from "@weft/codegen/internal";
import { hashArg } from "@weft/uop/internal";
import { resolveDevice } from "../device/devices.js";
import { readOptions, show } from "../ops/arguments.js";
import { type Choice, choicesOf, choose, hex } from "./choices.js";

const FORMAT = "weft-tuning";
const VERSION = 1;
// Room for some ten thousand kernels.
const MOST_LENGTH = 2 ** 24;
const MOST_NAMED = 3;

/** Options for `loadTuning`. */
export interface LoadTuningOptions {
  /** The device that is to use the choices. By default, the default one. */
  readonly device?: Device;
  /**
   * Hears of whatever is ignored, and why. That a choice does not apply shows only when its kernel first runs, which is
   * after `loadTuning` has returned. By default `console.warn`.
   */
  readonly onProblem?: (message: string) => void;
}

/** What must be the same for a choice to be worth anything, and safe. */
function identityOf({ name, adapter, renderer }: Device & { readonly adapter?: unknown }): Record<string, string> {
  const { vectors, workgroups, maxLocalBytes } = renderer.target;
  const subgroups = workgroups?.subgroups;
  const limits = {
    lanes: vectors?.lanes,
    threads: workgroups?.maxThreads,
    subgroups: subgroups && `${subgroups.minSize}-${subgroups.maxSize}`,
    matrices: subgroups?.matrices?.length,
    "local bytes": maxLocalBytes,
  };
  const target = Object.entries(limits).flatMap(([what, limit]) => (limit ? [`${what} ${limit}`] : []));
  const device = typeof adapter === "string" ? `${name} (${adapter})` : name;
  return { device, renderer: renderer.name, target: target.join(", ") };
}

/** Shows that an entry is as the search left it, which checked its result. It guards against accidents only. */
const checksumOf = (key: string, transforms: readonly Transform[]): string => hex(hashArg([key, transforms]));

/** The choices that `tune` and `loadTuning` have given a device, or else the default one, as JSON. */
export function saveTuning(options?: { readonly device?: Device }): string {
  const device = resolveDevice(readOptions("saveTuning", options, ["device"]).device, "saveTuning");
  const kernels = [...choicesOf(device)].map(([key, { name, transforms }]) => {
    return { name, key, transforms, checksum: checksumOf(key, transforms) };
  });
  return `${JSON.stringify({ format: FORMAT, version: VERSION, ...identityOf(device), kernels }, undefined, 2)}\n`;
}

/** A value from a file as a message may show it: short, and with no control character. */
const quoted = (value: unknown): string =>
  typeof value === "object" ? "something else" : String(JSON.stringify(value)).slice(0, 120);

/** A file's entries, or else what is wrong with it. */
function entriesOf(data: string | ArrayBuffer | Uint8Array, device: Device): unknown[] | string {
  const length = typeof data === "string" ? data.length : data.byteLength;
  if (length > MOST_LENGTH) return `it is longer than the limit of ${MOST_LENGTH / 2 ** 20} MiB`;
  let file: Record<string, unknown>;
  try {
    // Trimming also takes a byte-order mark away.
    file = Object(JSON.parse((typeof data === "string" ? data : new TextDecoder().decode(data)).trim()));
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return "it is damaged, cut short, or not JSON in UTF-8";
  }
  if (file.format !== FORMAT) return "saveTuning did not write it";
  if (file.version !== VERSION) return `its version is ${quoted(file.version)}, and this weft reads ${VERSION}`;
  for (const [what, own] of Object.entries(identityOf(device))) {
    if (file[what] !== own) return `its ${what} is ${quoted(file[what])}, and this one is ${quoted(own)}`;
  }
  return Array.isArray(file.kernels) ? file.kernels : "it has no list of kernels";
}

function readEntry(entry: unknown): [key: string, choice: Choice] {
  const { name, key, transforms: given, checksum }: Record<string, unknown> = Object(entry);
  if (typeof name !== "string" || typeof key !== "string") throw new TypeError("it has no name or no key");
  const transforms = readTransforms(given);
  if (checksum !== checksumOf(key, transforms)) throw new TypeError("it has changed since it was saved");
  return [key, { name, transforms }];
}

/**
 * Has a device use the choices that `saveTuning` wrote, given as text or bytes, and gives how many it took. A file that
 * is damaged, or is for another device, renderer or version, is reported and ignored, and so is a damaged entry.
 */
export function loadTuning(data: string | ArrayBuffer | Uint8Array, options?: LoadTuningOptions): number {
  const { device: given, onProblem = console.warn } = readOptions("loadTuning", options, ["device", "onProblem"]);
  const device = resolveDevice(given, "loadTuning");
  if (typeof data !== "string" && typeof data?.byteLength !== "number") {
    throw new TypeError(`loadTuning: expected the text or bytes of a file, but got ${show(data)}`);
  }
  if (typeof onProblem !== "function") {
    throw new TypeError(`loadTuning: onProblem must be a function, but is ${show(onProblem)}`);
  }
  const report = (problem: string): void => onProblem(`loadTuning: ${problem}; it is ignored, so tune again`);
  const entries = entriesOf(data, device);
  if (typeof entries === "string") {
    report(`the file cannot be used: ${entries}`);
    return 0;
  }
  let [taken, damaged] = [0, 0];
  for (const [position, entry] of entries.entries()) {
    try {
      const [key, choice] = readEntry(entry);
      choose(device, key, { ...choice, report });
      taken++;
    } catch (error) {
      if (++damaged > MOST_NAMED) {
        report(`the rest of the file, from entry ${position} on, is too damaged to read`);
        break;
      }
      report(`entry ${position} is damaged: ${error instanceof Error ? error.message : error}`);
    }
  }
  return taken;
}
