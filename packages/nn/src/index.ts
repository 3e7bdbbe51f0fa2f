export * as F from "./functional/index.js";
export { Conv2d, type Conv2dOptions } from "./layers/conv.js";
export { Linear, type LinearOptions } from "./layers/linear.js";
export { Module, type StateDict } from "./module.js";
export { Adam, type AdamOptions } from "./optim/adam.js";
export type { Optimizer } from "./optim/optimizer.js";
export { SGD, type SGDOptions } from "./optim/sgd.js";
