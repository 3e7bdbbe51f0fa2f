// The parts of the compiler that only some targets need. A target lists those that it does, so that a program which
// uses no such target does not carry them.
import type { Lowering } from "./backend.js";
import { withCollectives } from "./collectives/lower.js";
import { lowerToWords } from "./decompose/index.js";
import { assignThreads } from "./expand/threads.js";
import { writeProduct } from "./linearize/matrices.js";
import { planForWorkgroups } from "./planners/workgroup/plan.js";

/** For a target with `workgroups`: plans kernels for many threads, and makes the collectives that the target lacks. */
export const workgroupLowering: Lowering = {
  name: "workgroups",
  plan: planForWorkgroups,
  kernel: assignThreads,
  stage: writeProduct,
  program: withCollectives,
};

/** For a target that lacks 8-, 16- or 64-bit integers, or bool in memory: makes them of 32-bit words. It goes last. */
export const wordLowering: Lowering = { name: "words", program: lowerToWords };
