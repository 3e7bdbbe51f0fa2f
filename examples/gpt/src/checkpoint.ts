// A checkpoint is one safetensors file: the model's tensors, the optimizer's under a prefix, and the run as JSON.
import { open, readFile, rename } from "node:fs/promises";
import { loadSafetensors, type StateDict, saveSafetensors } from "@weft/nn";
import type { Settings } from "./settings.js";

/** All that a run needs in order to go on as if it had never stopped. */
export interface Checkpoint {
  readonly settings: Settings;
  readonly vocabulary: readonly string[];
  readonly textHash: string;
  /** The number of steps taken. */
  readonly step: number;
  readonly model: StateDict;
  readonly optimizer: StateDict;
}

const FORMAT = "weft-gpt-1";
const OPTIMIZER = "optimizer.";

/** The file that a checkpoint is written to before it takes its own name. */
export const draftOf = (path: string): string => `${path}.partial`;

/** Replaces the file in one step, so that a kill or a power cut leaves either the old checkpoint or the new one. */
export async function saveCheckpoint(path: string, { model, optimizer, ...run }: Checkpoint): Promise<void> {
  const prefixed = Object.entries(optimizer).map(([key, tensor]) => [OPTIMIZER + key, tensor]);
  const bytes = await saveSafetensors(
    { ...model, ...Object.fromEntries(prefixed) },
    { metadata: { [FORMAT]: JSON.stringify(run) } },
  );
  const partial = draftOf(path);
  const file = await open(partial, "w");
  try {
    await file.writeFile(bytes);
    await file.sync();
  } finally {
    await file.close();
  }
  await rename(partial, path);
}

/** Reads what `saveCheckpoint` wrote. */
export async function loadCheckpoint(path: string): Promise<Checkpoint> {
  const { tensors, metadata } = loadSafetensors(await readFile(path));
  if (!metadata[FORMAT]) throw new Error(`${path} is not a checkpoint of this program`);
  const [model, optimizer]: StateDict[] = [{}, {}];
  for (const [key, tensor] of Object.entries(tensors)) {
    if (key.startsWith(OPTIMIZER)) optimizer[key.slice(OPTIMIZER.length)] = tensor;
    else model[key] = tensor;
  }
  return { ...JSON.parse(metadata[FORMAT]), model, optimizer };
}
