// Methods that are made from functions, so that an op is written once: `x.add(y)` is `add(x, y)`.
import { assertNoExtra } from "../ops/arguments.js";
import type { Tensor } from "../tensor.js";

type Op = (first: Tensor, ...rest: never[]) => Tensor;

/** A method for each function. Editors show a function's doc comment for its method, and so does the API reference. */
export type MethodsOf<Functions> = {
  -readonly [Name in keyof Functions]: Functions[Name] extends (first: Tensor, ...rest: infer Rest) => Tensor
    ? (...rest: Rest) => Tensor
    : never;
};

/** The method that passes its tensor to `op`, which must have no default or rest parameter, since its length counts. */
export function methodFrom(name: string, op: Op): (this: Tensor, ...rest: never[]) => Tensor {
  const count = op.length - 1;
  // A computed key gives the method its name.
  const methods = {
    [name](this: Tensor, ...rest: never[]): Tensor {
      assertNoExtra(name, rest, count, this);
      return op(this, ...rest);
    },
  };
  return methods[name];
}
