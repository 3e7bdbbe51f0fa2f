// docs/kernels.md as one program.
import { readFileSync } from "node:fs";

const page = readFileSync(new URL("../../../../docs/kernels.md", import.meta.url), "utf8");

export const program = [...page.matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => code).join("\n");

/** What its comments say that it prints. */
export const printed = [...program.matchAll(/; \/\/ (.*)$/gm)].map(([, line]) => `${line}\n`).join("");
