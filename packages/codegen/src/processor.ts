import type { Target } from "./backend.js";

/** Whether a target is a CPU with vectors, whose threads each run loops of their own over memory that they cache. */
export const isProcessor = ({ vectors, workgroups, writes }: Target): boolean =>
  !!vectors && !workgroups && writes === "anywhere";
