import { defineConfig } from "vitest/config";

/** The compiler makes much short-lived garbage, and the other core is busy with a test of its own. */
export const execArgv = ["--min-semi-space-size=32", "--max-semi-space-size=32", "--single-threaded-gc"];

export default defineConfig({
  test: {
    include: ["{packages,apps,examples,tools}/*/test/**/*.test.{ts,mjs}"],
    // A process for each file: the runtimes start threads of their own.
    pool: "forks",
    execArgv,
    // By default vitest leaves a core idle, which is half of a small machine.
    maxWorkers: "100%",
    // These only catch a hang, so they leave room for a busy machine.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Node loads the built code itself, as it does for a user. Vite would make a slower, second copy of each module.
    server: { deps: { external: [/\/(packages|examples)\/[^/]+\/dist\//] } },
  },
});
