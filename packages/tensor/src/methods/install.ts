// Puts the methods on `Tensor`. This is the package's one side effect: every entry file imports this one, and
// `sideEffects` in package.json lists it and the way to it, so that no bundler leaves it out.
import * as pointwise from "../ops/pointwise.js";
import { Tensor } from "../tensor.js";
import { DimensionalMethods } from "./dimensional.js";
import { methodFrom } from "./from-functions.js";
import { GradientMethods } from "./gradients.js";
import { PointwiseMethods } from "./pointwise.js";
import { ReadingMethods } from "./reading.js";

for (const { prototype } of [GradientMethods, ReadingMethods, DimensionalMethods, PointwiseMethods]) {
  for (const [name, member] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
    if (name !== "constructor") Object.defineProperty(Tensor.prototype, name, member);
  }
}

for (const [name, op] of Object.entries(pointwise)) {
  // Not enumerable, like any method of a class.
  Object.defineProperty(Tensor.prototype, name, { value: methodFrom(name, op), writable: true, configurable: true });
}
