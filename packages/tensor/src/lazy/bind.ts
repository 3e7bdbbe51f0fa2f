// Puts one call's numbers in the place of the dynamic sizes of an origin or a recipe.

import { convert, type DType } from "@weft/dtype";
import { UOp } from "@weft/uop";
import type { Binding } from "../dim/binding.js";
import { Dim, graphSize } from "../dim/dim.js";
import { sizesIn } from "../dim/shape.js";
import { IndexError } from "../errors.js";
import { type Recipe, recipeOf } from "./recipe.js";
import type { Origin } from "./value.js";

function withNumbers(arg: unknown, binding: Binding): unknown {
  if (arg instanceof UOp) return graphSize(binding.sizeOf(Dim.of(arg)));
  if (Array.isArray(arg)) return arg.map((item) => withNumbers(item, binding));
  if (typeof arg !== "object" || arg === null) return arg;
  return Object.fromEntries(Object.entries(arg).map(([key, item]) => [key, withNumbers(item, binding)]));
}

type Check = Extract<Origin, { op: "CHECK" }>;

/** A check whose error, if it names a Dim, also says what that is. */
export function bindCheck(check: Check, binding: Binding): Check {
  if (binding.isEmpty) return check;
  const { arg } = check;
  const explain: Check["arg"] = (report) => {
    const error = typeof arg === "function" ? arg(report) : report[0] ? new IndexError(arg) : undefined;
    const words = new Set(error?.message.split(/[\s,[\]()]+/));
    if (error && [...binding.dims.keys()].some((name) => words.has(name)))
      error.message = binding.explain(error.message);
    return error;
  };
  return { ...check, arg: explain };
}

/** How a value of some dtype comes about in one call. */
export function bindOrigin(origin: Origin, dtype: DType, binding: Binding): Origin {
  if (binding.isEmpty) return origin;
  switch (origin.op) {
    case "SIZE": {
      const size = binding.sizeOf(origin.arg);
      return typeof size === "number" ? { op: "CONST", arg: convert(dtype, size) } : { op: "SIZE", arg: size };
    }
    case "CHECK":
      return bindCheck(origin, binding);
    case "ITERATE":
      return { op: "ITERATE", arg: { ...origin.arg, body: bindRecipe(origin.arg.body, binding) } };
    case "IOTA":
    case "RESHAPE":
    case "EXPAND":
    case "PAD":
    case "SHRINK":
    case "UNWINDOW":
    case "COMPOSITE":
      // A cast, since only sizes change, and a size may be a number.
      return { op: origin.op, arg: withNumbers(origin.arg, binding) } as Origin;
    default:
      return origin;
  }
}

/** The dynamic sizes in the shapes of a recipe, and of the loops within it. */
export const dimsOf = ({ lines }: Recipe): Dim[] =>
  lines.flatMap(({ origin, shape }) => [
    ...sizesIn(shape).flatMap((size) => (typeof size === "number" ? [] : [size])),
    ...(origin?.op === "ITERATE" ? dimsOf(origin.arg.body) : []),
  ]);

/** The recipe with numbers in the place of the Dims that are bound. */
export function bindRecipe({ lines, outputs, checks }: Recipe, binding: Binding): Recipe {
  const bound = lines.map((line) => ({
    ...line,
    // A routine explains its checks for each call itself.
    origin: line.origin && line.origin.op !== "CHECK" ? bindOrigin(line.origin, line.dtype, binding) : line.origin,
    shape: binding.shapeOf(line.shape),
  }));
  return recipeOf(bound, outputs, checks);
}
