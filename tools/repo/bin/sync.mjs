// Brings the root package.json up to date with the packages.
import { rootFields } from "../src/manifests.mjs";
import { ROOT, readManifest, readPackages, writeFiles } from "../src/workspace.mjs";

writeFiles(ROOT, { "package.json": { ...readManifest(ROOT), ...rootFields(readPackages(ROOT)) } });
