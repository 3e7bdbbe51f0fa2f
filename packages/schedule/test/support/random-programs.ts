// Random tensor programs and random loop transforms, drawn through fast-check so that a failure replays from its seed.
import { CompileError } from "@weft/codegen";
import { applyTransform } from "@weft/codegen/internal";
import { convert, dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { elementsOf, interning } from "@weft/uop/internal";
import fc from "fast-check";
import { expand } from "../../../codegen/dist/expand/expand.js";
import { assignThreads } from "../../../codegen/dist/expand/threads.js";
import * as g from "./graph.ts";

/** A source of choices. */
export const chooser = fc.noShrink(fc.infiniteStream(fc.noBias(fc.nat()))).map((stream) => {
  const below = (n) => stream.next().value % n;
  const pick = (items) => items[below(items.length)];
  const shuffle = (items) => {
    const rest = [...items];
    return items.map(() => rest.splice(below(rest.length), 1)[0]);
  };
  return { below, pick, shuffle };
});

const SIZES = [1, 2, 3, 3, 4, 5, 5, 6, 7, 8, 9, 11, 12, 13, 17];
const TYPES = ["float32", "float32", "float32", "int32", "int32", "uint8", "int64", "float64", "float16", "int16"];
const WORD_TYPES = [...TYPES.filter((name) => name !== "float64"), "int8", "uint16", "uint64"];
const MAX_ELEMENTS = 4000;

/**
 * A graph and data for it. Every sum is of small whole numbers, which no order of adding rounds, so results must equal
 * the oracle's exactly.
 */
export function randomProgram({ below, pick, shuffle }, target?) {
  // Only float64 cannot be made of other types.
  const types = !target || target.dtypes.includes(dtypes.float64) ? TYPES : WORD_TYPES;
  const bindings = {};
  const axesOf = ({ shape }) => shape.map((_, axis) => axis);
  const fresh = (shape, dtype, low = -3, span = 7) => {
    const name = `x${Object.keys(bindings).length}`;
    bindings[name] = Array.from({ length: elementsOf(shape) }, () => convert(dtype, low + below(span)));
    return g.input(name, shape, dtype);
  };
  const size = () => (below(60) === 0 ? 0 : pick(SIZES));
  const pool = [fresh(Array.from({ length: 1 + below(3) }, size), dtypes[pick(types)])];
  const small = (x) => x.maximum(x.dtype.kind === "unsigned" ? 0 : -3).minimum(3);
  const like = ({ shape, dtype }) => {
    const same = pool.filter((other) => String(other.shape) === String(shape));
    if (same.length > 0 && below(2)) return small(pick(same)).cast(dtype);
    const compact = shape.map((each) => (below(3) === 0 ? 1 : each));
    return g.expand(fresh(compact, dtype), shape);
  };
  const windowsOn = (x) =>
    shuffle(axesOf(x))
      .slice(0, 1 + below(2))
      .map((axis) => ({ axis, size: 1 + below(3), stride: 1 + below(3), dilation: 1 + below(2) }))
      .filter(({ axis, size, dilation }) => (size - 1) * dilation < x.shape[axis]);
  // Some of the indices are out of range.
  const indices = (x, axis) => fresh(x.shape.with(axis, size()), dtypes.int32, -1, x.shape[axis] + 2);
  const wide = (x) => (x.dtype === dtypes.float16 ? small(x).cast(dtypes.float32) : small(x));

  const steps = [
    (x) => small(x)[pick(["add", "sub", "mul", "maximum", "minimum"])](like(x)),
    (x) => small(x).add(like(x)),
    (x) => x.lt(like(x)).where(x, like(x)),
    (x) => small(x).cast(dtypes[pick(types)]),
    (x) =>
      small(x)
        .cast(dtypes.int32)
        [pick(["idiv", "floorMod", "xor", "shl"])](pick([2, 3])),
    (x) => g.permute(x, shuffle(axesOf(x))),
    (x) => g.reshape(x, shuffle(x.shape)),
    (x) => g.reshape(x, [x.shape[0] * (x.shape[1] ?? 1), ...x.shape.slice(2)]),
    (x) => g.expand(g.reshape(x, [...x.shape, 1]), [...x.shape, size()]),
    (x) => UOp.of("FLIP", x.dtype, [x], { axes: axesOf(x).filter(() => below(2)) }),
    (x) => g.pad(x, ...[0, 1].map(() => x.shape.map(() => below(3))), below(3)),
    (x) => {
      const starts = x.shape.map((each) => below(Math.ceil(each / 2) || 1));
      const shape = x.shape.map((each, axis) => each - starts[axis] - Math.min(below(2), Math.floor(each / 3)));
      return g.shrink(x, starts, shape);
    },
    (x) => g.window(x, windowsOn(x)),
    (x) => {
      const windows = windowsOn(x);
      const windowed = g.window(wide(x), windows);
      return UOp.of("UNWINDOW", windowed.dtype, [small(windowed.add(like(windowed)))], { windows, shape: x.shape });
    },
    (x) => {
      const axes = axesOf(x).filter((axis) => x.shape[axis] > 0 && below(2));
      return g.reduce(small(x), pick(["max", "min", "argmax", "argmin"]), axes);
    },
    (x) =>
      g.reduce(
        wide(x),
        "sum",
        axesOf(x).filter(() => below(2)),
      ),
    (x) => small(x).sub(small(g.expand(g.reduce(small(x), pick(["sum", "max"]), [pick(axesOf(x))]), x.shape))),
    (x) => g.reduce(small(x).cast(dtypes.int32), "prod", [pick(axesOf(x))]),
    (x) => UOp.of("SCAN", x.dtype, [small(x)], { reducer: pick(["sum", "max", "min"]), axis: pick(axesOf(x)) }),
    (x, axis = pick(axesOf(x))) => UOp.of("GATHER", x.dtype, [x, indices(x, axis)], { axis }),
    (x, axis = pick(axesOf(x)), where = indices(x, axis)) =>
      UOp.of("SCATTER", x.dtype, [small(x), where, like({ ...where, dtype: x.dtype })], {
        axis,
        mode: pick(["set", "add"]),
      }),
    (x, axis = pick(axesOf(x))) =>
      UOp.of(
        "CONCAT",
        x.dtype,
        shuffle([x, ...Array.from({ length: below(5) }, () => like(x)), fresh(x.shape.with(axis, size()), x.dtype)]),
        { axis },
      ),
    (x, iota = UOp.of("IOTA", x.dtype, [], { size: x.shape[0] })) =>
      small(x).add(
        g.expand(
          g.reshape(
            iota,
            x.shape.map((each, axis) => (axis ? 1 : each)),
          ),
          x.shape,
        ),
      ),
    ...[false, true].map((isTransposed) => (x) => {
      const a = wide(g.reshape(x, [x.shape[0], elementsOf(x.shape.slice(1))]));
      const left = isTransposed ? g.permute(a, [1, 0]) : a;
      const right = below(2) ? fresh([left.shape[1], size()], a.dtype) : g.permute(left, [1, 0]);
      return elementsOf([...left.shape, right.shape[1]]) > 8 * MAX_ELEMENTS ? x : g.matmul(left, right);
    }),
    (x) => {
      if (x.shape.length !== 3 || x.shape.includes(0) || elementsOf(x.shape) > 400) return x;
      const images = wide(g.reshape(x, [1, ...x.shape]));
      return g.convolve(images, fresh([1 + below(9), x.shape[0], 2, 2], images.dtype), {
        padding: 1,
        stride: 1 + below(2),
      });
    },
  ];

  for (let count = 1 + below(9); count > 0; count--) {
    const next = pick(steps)(below(4) ? pool.at(-1) : pick(pool));
    if (elementsOf(next.shape) <= MAX_ELEMENTS && next.shape.length <= 6) pool.push(next);
  }
  return { graph: g.graphOf(pool.at(-1), ...Array.from({ length: below(3) }, () => pick(pool))), bindings };
}

/** A planner that applies random transforms, and counts them by kind in `applied`. */
export const randomPlanner =
  ({ below, pick, shuffle }, applied) =>
  (root, target) => {
    const transforms = [];
    let kernel = root;
    let copies = 1;
    const attempt = (transform) => {
      try {
        const next = interning(() => applyTransform(kernel, transform));
        // Whether one workgroup can be all these threads is only seen when they are assigned.
        if (target.workgroups) interning(() => assignThreads(expand(next, target), target));
        kernel = next;
      } catch (error) {
        if (error instanceof CompileError) return false;
        throw error;
      }
      const kind = [transform.kind, transform.tail ?? transform.to ?? []].flat().join(" ");
      applied[kind] = (applied[kind] ?? 0) + 1;
      return transforms.push(transform);
    };
    const isOwnElement = target.writes === "own-element";
    if (isOwnElement) for (const { arg } of root.bound) attempt({ kind: "bind", range: arg.name, to: "grid" });

    for (let count = below(7); count > 0; count--) {
      const binders = kernel.toposort().filter(({ op, bound }) => bound.length > 0 && (op === "FOLD" || !isOwnElement));
      if (binders.length === 0) break;
      const { bound } = pick(binders);
      const range = pick(bound).arg.name;
      const some = shuffle(bound.map(({ arg }) => arg.name));
      const factor = pick([2, 3, 4, 4, 5]);
      const split = { kind: "split", range, factor, tail: pick(["mask", "shift", "peel"]) };
      const splitAndBind = (to) => {
        if (copies <= 16 && attempt(split) && attempt({ kind: "bind", range: `${range}i`, to })) copies *= factor;
      };
      pick([
        () => attempt(split),
        () => splitAndBind("lane"),
        () => splitAndBind("lane"),
        () => splitAndBind("unrolled"),
        () => attempt({ kind: "bind", range, to: pick(["grid", "grid", "thread"]) }),
        () => attempt({ kind: "reorder", ranges: some }),
        () => attempt({ kind: "split-reduction", ranges: some.slice(below(some.length)) }),
        () => target.maxLocalBytes > 0 && attempt({ kind: "stage", name: `local${count}`, ranges: some.slice(0, 2) }),
      ])();
    }
    return transforms;
  };
