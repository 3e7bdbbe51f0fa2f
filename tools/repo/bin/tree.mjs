// Builds the root package's dist/: for `npm install <git URL>`, which runs `prepare`, and for packing.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../src/workspace.mjs";

// `pnpm install` runs `prepare` too, but work in the workspace has no use for the tree.
const isWorkspace = existsSync(join(ROOT, "node_modules/.pnpm"));
if (!(isWorkspace && process.argv.includes("--unless-workspace"))) {
  const { buildTree } = await import("../src/tree.mjs");
  buildTree(ROOT);
}
