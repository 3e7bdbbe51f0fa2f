import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT } from "./workspace.mjs";

/** Imports a module of a built package, whether or not the package exports it. */
export const built = (name, file = "index.js") =>
  import(pathToFileURL(join(ROOT, "packages", name, "dist", file)).href);
