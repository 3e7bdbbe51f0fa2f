// What an op gives. A value is an array that never changes, with its device and four sets:
// - `tape`: the leaves and the ops that a gradient from it would reach;
// - `failures`: the failures that it was computed from, so that every read of it rejects;
// - `notices`: those of the failed steps that would have updated its tensor, for which one read rejects;
// - `passes`: the backward passes whose results it was computed from.
import { areWithin, differentiable, nondifferentiable } from "./arrays.ts";
import { FAILED, isFailed, leafElement, Unsuitable } from "./elements.ts";
import { Failure } from "./failures.ts";

/** The ops whose results cannot be updated in place. */
export const VIEWS = ["detach", "expand", "narrow", "reshape", "slice", "transpose"];
// These are copies in PyTorch, but may be views to weft.
const MOVES = ["cat", "flip", "pad", "repeat", "roll", "to"];
const INDEXED = ["gather", "indexSelect", "scatter", "scatterAdd", "indexCopy"];
const REFUSED = { outOfMemory: "DeviceError", uncompilable: "CompileError" };

export const union = (values, key) => new Set(values.flatMap((value) => [...value[key]]));

export const hasFailed = ({ failures }) => failures.size > 0;

/** The ops on a value's tape. */
export const opsOf = ({ tape }) => [...tape].filter(({ op }) => op);

export const withNotices = (value, notices) => ({ ...value, notices: new Set([...value.notices, ...notices]) });

/** A value with no history. */
export const plain = ({ shape, elements }, device) => ({
  shape,
  elements,
  device,
  tape: new Set(),
  failures: new Set(),
  notices: new Set(),
  passes: new Set(),
});

/** A value of the same shape, all of which has failed. */
export function spoiled(value, failures) {
  if (value.elements.length === 0) throw new Unsuitable("it has no element to fail");
  return { ...value, elements: value.elements.map(() => FAILED), failures: new Set([...value.failures, ...failures]) };
}

export const detached = (value) => ({ ...value, ...nondifferentiable.detach(value), tape: new Set() });

/** The same elements, whose gradient goes to `leaf`. */
export const asLeaf = (value, leaf) => ({
  ...value,
  elements: value.elements.map((each, position) => leafElement(each.value, leaf, position)),
  tape: new Set([leaf]),
});

/** The notices that a result has from its sources. */
function passedOn(op, args, sources) {
  const notices = union(sources, "notices");
  const isSure = op === "clone" || VIEWS.includes(op) || (op === "to" && typeof args[1] === "string");
  if (isSure) return notices;
  // A sum over nothing but axes of one element is a view too.
  const mayBeView = MOVES.includes(op) || ["sum", "amax", "cumsum"].includes(op);
  if (!mayBeView) return new Set();
  for (const notice of notices) notice.relax();
  return notices;
}

/** The value of an op. `args` has values in the place of tensors, and `sources` lists those. */
export function evaluate(op, args, sources, device) {
  if (op in REFUSED) return spoiled(plain({ shape: [], elements: [FAILED] }, device), [new Failure(REFUSED[op])]);

  // The model has one type of number, so `to` only moves a value or ends its tape.
  const name = op === "to" ? (args[1] === "int32" ? "detach" : "clone") : op;
  const array = (differentiable[name] ?? nondifferentiable[name])(...(op === "to" ? sources : args));
  const tape = name in differentiable ? union(sources, "tape") : new Set();
  if (tape.size > 0) tape.add({ op });

  const failures = union(op === "copy" ? sources.slice(1) : sources, "failures");
  if (INDEXED.includes(op) && !hasFailed(args[2]) && !areWithin(...args)) failures.add(new Failure("IndexError"));
  // Weft may or may not compute what no element needs.
  if (failures.size > 0 && !array.elements.some(isFailed)) throw new Unsuitable("the failure might be optimised away");
  return {
    ...plain(array, device),
    tape,
    failures,
    notices: passedOn(op, args, sources),
    passes: union(sources, "passes"),
  };
}
