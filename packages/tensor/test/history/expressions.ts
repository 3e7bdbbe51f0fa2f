// The expressions that programs are made of. Each is given a writer and a tensor, finds its other operands, and gives
// its result.
import { broadcastShape, countOf, upTo } from "./arrays.ts";
import { Unsuitable } from "./elements.ts";
import { DEVICES } from "./statements.ts";

const isSame = (a, b) => String(a) === String(b);

/** One of the pool's tensors on the device of `x` whose shape fits, or else a new one of the given shape. */
function partner(w, x, fits, shape) {
  const known = w.existing((other) => other.device === x.device && fits(other.shape));
  return w.below(3) > 0 && known ? known : w.data(shape, x.device);
}

/** A tensor or a number that broadcasts to the shape of `x`. */
export function like(w, x) {
  if (w.below(3) === 0) return w.number();
  const compact = x.shape.map((size) => (w.below(4) === 0 ? 1 : size));
  return partner(w, x, (shape) => isSame(broadcastShape([shape, x.shape]) ?? "none", x.shape), compact);
}

/** Makes an expression of a function that also takes an axis, and gives it a tensor that has one. */
const alongAxis = (make) => (w, given) => {
  const x = given.shape.length > 0 ? given : w.call("reshape", given, [1]);
  return make(w, x, w.below(x.shape.length));
};

const asMatrix = (w, x) =>
  x.shape.length === 2 ? x : w.call("reshape", x, [x.shape[0] ?? 1, countOf(x.shape.slice(1))]);

const detached = (w, x) => (x.requiresGrad ? w.call("detach", x) : x);

/** Indices below `limit`, from the host or computed from data. Those from the host differ along the axis if they can. */
export function indices(w, device, shape, axis, limit) {
  if (limit === 0) throw new Unsuitable("there is no position to name");
  if (w.below(3) === 0) {
    const known = w.existing((other) => other.device === device && isSame(other.shape, shape));
    const source = detached(w, known ?? w.data(shape, device));
    return w.call("to", w.call("remainder", source, limit), "int32");
  }
  const first = w.below(4) + Math.abs(w.constant);
  const inner = countOf(shape.slice(axis + 1));
  const numbers = upTo(countOf(shape), (i) => (first + Math.floor(i / inner) + 2 * (i % inner)) % limit);
  return w.call("tensor", numbers, { shape, device, dtype: "int32" });
}

/** What to write at some indices. Of two writes to one element only the last counts, yet PyTorch gives both a gradient. */
function sourceFor(w, x, shape, axis) {
  const source = partner(w, x, (other) => isSame(other, shape), shape);
  return shape[axis] > 1 ? detached(w, source) : source;
}

/** The arguments of `scatter`, after the tensor. */
export function scatterArguments(w, x, axis, limit = x.shape[axis]) {
  const shape = x.shape.with(axis, w.pick([1, 1, 2, w.size()]));
  const where = indices(w, x.device, shape, axis, limit);
  return [axis, where, w.below(2) ? sourceFor(w, x, shape, axis) : w.number() + 8];
}

/** The arguments of `indexCopy`, after the tensor. */
export function indexCopyArguments(w, x, axis) {
  const count = w.pick([1, 1, 2]);
  return [axis, indices(w, x.device, [count], 0, x.shape[axis]), sourceFor(w, x, x.shape.with(axis, count), axis)];
}

function gather(w, x, axis, limit = x.shape[axis]) {
  return w.call("gather", x, axis, indices(w, x.device, x.shape.with(axis, w.size()), axis, limit));
}

export const pointwise = [
  (w, x) => w.call(w.pick(["add", "sub", "mul"]), x, like(w, x)),
  (w, x) => w.call(w.pick(["mul", "add"]), x, like(w, x)),
  (w, x) => w.call(w.pick(["neg", "abs", "relu", "clone", "detach"]), x),
  (w, x) => w.call("where", x, w.call("gt", x, like(w, x)), like(w, x)),
  (w, x) => w.call("to", w.call("mul", w.call("to", x, "int32"), 2 * w.number() + 1), "float32"),
];

/** Those whose sizes are computed from other sizes. */
export const resizing = [
  alongAxis((w, x, axis) => {
    const span = [w.pick([0, 0, 1]), w.pick([null, null, -1, 4]), w.pick([2, 2, 3, 1])];
    return w.call("slice", x, ...upTo(axis, () => null), span);
  }),
  alongAxis((w, x, axis) => {
    const length = Math.min(w.size(), x.shape[axis]);
    return w.call("narrow", x, axis, w.below(x.shape[axis] - length + 1), length);
  }),
  alongAxis((w, x, axis) => {
    const fits = (shape) => shape.length === x.shape.length && isSame(shape.with(axis, 0), x.shape.with(axis, 0));
    const others = upTo(w.pick([1, 1, 2]), () => partner(w, x, fits, x.shape.with(axis, w.size())));
    return w.call("cat", others.toSpliced(w.below(2), 0, x), { dim: axis });
  }),
  alongAxis((w, x) => {
    const widths = upTo(2 * x.shape.length, () => w.pick([0, 0, 1, w.sizes[1], Math.abs(w.constant)]));
    return w.call("pad", x, widths, { value: w.number() });
  }),
  alongAxis((w, x, axis) => w.call("repeat", x, x.shape.map(() => 1).with(axis, w.pick([2, w.sizes[2]])))),
  (w, x) => w.call("reshape", x, w.pick([[countOf(x.shape)], x.shape.toReversed()])),
];

export const views = [
  alongAxis((w, x, axis) => w.call("transpose", x, axis, (axis + 1) % x.shape.length)),
  alongAxis((w, x, axis) => w.call("flip", x, [axis])),
  alongAxis((w, x, axis) => w.call("roll", x, w.number(), { dims: axis })),
  (w, x) => w.call("expand", x, x.shape.length < 3 ? [w.size(), ...x.shape] : x.shape),
  (w, x) => w.call("tril", asMatrix(w, x), w.number()),
];

export const reducing = [
  (w, x) => w.call("sum", x),
  alongAxis((w, x, axis) => w.call("sum", x, axis, { keepdim: w.below(2) === 1 })),
  alongAxis((w, x, axis) => w.call("cumsum", x, axis)),
  alongAxis((w, x, axis) => {
    if (x.shape[axis] === 0) throw new Unsuitable("nothing has no greatest");
    // Ties share a gradient, which would leave the whole numbers.
    if (w.below(2)) return w.call("amax", detached(w, x), axis, { keepdim: true });
    return w.call("gather", x, axis, w.call("argmax", x, axis, { keepdim: true }));
  }),
  (w, x) => {
    const left = asMatrix(w, x);
    const inner = left.shape[1];
    const fits = (shape) => shape.length === 2 && shape[0] === inner;
    return w.call("matmul", left, partner(w, left, fits, [inner, w.size()]));
  },
];

export const scattering = [
  alongAxis((w, x, axis) => w.call("scatter", x, ...scatterArguments(w, x, axis))),
  alongAxis((w, x, axis) => w.call("indexCopy", x, ...indexCopyArguments(w, x, axis))),
  alongAxis((w, x, axis) => {
    const shape = x.shape.with(axis, w.size());
    const where = indices(w, x.device, shape, axis, x.shape[axis]);
    const source = partner(w, x, (other) => isSame(other, shape), shape);
    return w.call("scatterAdd", x, axis, where, source);
  }),
];

export const indexing = [
  alongAxis(gather),
  alongAxis((w, x, axis) => w.call("indexSelect", x, axis, indices(w, x.device, [w.size()], 0, x.shape[axis]))),
  ...scattering,
];

export const moving = [(w, x) => w.call("to", x, DEVICES[1 - DEVICES.indexOf(x.device)])];

/** Those that fail. An index is out of range only for some data, so one plan sees good and bad batches. */
export const failing = [
  alongAxis((w, x, axis) => gather(w, x, axis, x.shape[axis] + 1)),
  (w, x) => w.call("mul", x, w.call("sum", gather(w, w.data([2], x.device), 0, 3))),
  (w, x) => w.call("mul", x, w.call("outOfMemory", x.device)),
  (w, x) => w.call("mul", x, w.call("uncompilable", x.device)),
];
