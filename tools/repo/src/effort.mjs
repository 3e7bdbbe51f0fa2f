// How much the tests do. `npm test` has to be quick on a slow machine; `pnpm test:full` does not.

/** Whether this is the longer run. */
// biome-ignore lint/suspicious/noUndeclaredEnvVars: Vitest sets it from --mode, and no Turborepo task reads it
export const isFull = import.meta.env.MODE === "full";

/** One amount for the ordinary run, and another for the longer one. */
export const effort = (ordinary, full) => (isFull ? full : ordinary);
