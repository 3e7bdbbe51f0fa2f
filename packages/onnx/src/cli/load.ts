// Loads a model from a file, with the weights that lie beside it.
import { openAsBlob } from "node:fs";
import { realpath } from "node:fs/promises";
import { dirname, isAbsolute, relative, resolve, sep } from "node:path";
import { loadOnnx } from "../load.js";
import type { OnnxModel } from "../model.js";

/** Opens a file of weights, which must lie in the model's own folder or under it. */
async function readBeside(model: string, location: string): Promise<Blob> {
  const folder = await realpath(dirname(model));
  const assertInside = (path: string): string => {
    const route = relative(folder, path);
    if (route.split(sep)[0] === ".." || isAbsolute(route))
      throw new Error(`the external data ${location} is outside the model's folder`);
    return path;
  };
  return openAsBlob(assertInside(await realpath(assertInside(resolve(folder, location)))));
}

/** The model in some bytes, which were read from `path`. */
export const loadFrom = (path: string, bytes: Uint8Array): Promise<OnnxModel> =>
  loadOnnx(bytes, { externalData: (location) => readBeside(path, location) });
