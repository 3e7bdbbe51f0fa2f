export { differentiable } from "./autograd/tape.js";
export { guarded } from "./jit/trace.js";
