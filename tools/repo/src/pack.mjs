// Packs a package as publishing would, and checks the tarball.
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { publint } from "publint";
import { formatMessage } from "publint/utils";
import { run } from "./run.mjs";

/** Packs the package in `dir` and gives the tarball's path. pnpm turns `workspace:*` into versions and adds the licence. */
export function pack(dir, destination) {
  const tarball = join(destination, `${basename(dir)}.tgz`);
  run(dir, "pnpm", ["pack", "--out", tarball]);
  return tarball;
}

/** Lists publint's errors and warnings about a tarball, and a missing licence. */
export async function checkTarball(tarball) {
  const bytes = Uint8Array.from(readFileSync(tarball)).buffer;
  const { messages, pkg } = await publint({ pack: { tarball: bytes }, level: "warning" });
  const problems = messages.map((message) => formatMessage(message, pkg, { color: false }));
  const files = run(".", "tar", ["-tzf", tarball]).split("\n");
  if (!files.includes("package/LICENSE")) problems.push("the tarball has no LICENSE");
  return problems.map((problem) => `${pkg.name}: ${problem}`);
}
