// Random graphs with every kind of node below the tensor level, and the names, values and nestings that could be misread.
import { dtypes, limits, pointerTo, vectorOf } from "@weft/dtype";
import { buffer, combiner, fold, intrinsic, load, loop, opGroups, range, store, UOp } from "@weft/uop";
import { arityOf, isDefinedOn } from "@weft/uop/internal";

const { bool, float32, index, int32 } = dtypes;
const scalars = Object.values(dtypes).filter(({ kind }) => kind !== "void");

// biome-ignore format: one list
const NAMES = [
  "x", "x", "y", "i", "tile", "part$", "max", "int32", "input", "variable", "repeat", "rough", "to", "at", "while", "a0",
  "for", "if", "as", "loop", "fold", "next", "true", "NaN", "Infinity2", "$0", "#0", "=12", " a b", "", "x'1", 'q"\\', "a\nb",
  "é😀\u2028", "\ud800", "__proto__", "1e3", "x.fold", "attention-gradient",
];
const FLOATS = [0, -0, 1, -1, 0.1, 1e21, -1e-7, 5e-324, 65504, Infinity, -Infinity, NaN];

/** A maker of graphs, which draws from `below`. */
export function graphsFrom(below) {
  const pick = (items) => items[below(items.length)];
  const some = (most, make, least = 0) => Array.from({ length: least + below(most - least + 1) }, make);
  const maybeTagged = (node) => (below(12) === 0 ? node.replace({ tag: pick(NAMES) }) : node);
  const edgeOf = (dtype) =>
    dtype.kind === "float" ? pick(FLOATS) : pick([0, 1, 7, -1, limits(dtype).min, limits(dtype).max]);
  const constant = (dtype) => maybeTagged(UOp.const(dtype, edgeOf(dtype)));
  const made = [];
  let count = 0;

  function variable(dtype) {
    const [min, max] = some(2, () => UOp.const(dtype, edgeOf(dtype)).value, 2);
    if (dtype === index && below(3) === 0)
      return UOp.variable(pick(NAMES), pick([0, variable(index)]), variable(index).sub(1));
    return maybeTagged(min <= max ? UOp.variable(pick(NAMES), min, max, dtype) : UOp.variable(pick(NAMES), dtype));
  }

  function arithmetic(dtype, next) {
    const op = pick(opGroups.alu.filter((each) => isDefinedOn(each, dtype)));
    const other = vectorOf(pick(scalars), dtype.lanes);
    if (opGroups.comparison.includes(op)) return dtype.kind === "bool" ? next(other).alu(op, next(other)) : next(dtype);
    if (op === "CAST") return UOp.of(op, dtype, [next(other)]);
    if (op === "WHERE") return next(pick([bool, vectorOf(bool, dtype.lanes)])).where(next(dtype), next(dtype));
    if (op === "EXP") return UOp.of(op, dtype, [next(dtype)], pick([undefined, "rough"]));
    if (op !== "BITCAST") return next(dtype).alu(op, ...Array.from({ length: arityOf(op) - 1 }, () => next(dtype)));
    return UOp.of(op, dtype, [next(other.bits === dtype.bits ? other : dtype)], pick([undefined, "any-nan"]));
  }

  /** New ranges, each of whose extents may use those before it. No two that are in scope share a name. */
  function rangesWithin(scope) {
    const ranges = [];
    for (let left = below(3); left > 0; left--) {
      const inner = { ...scope, ranges: [...scope.ranges, ...ranges] };
      const name = pick(NAMES.filter((each) => !inner.ranges.some(({ arg }) => arg.name === each)));
      const dtype = pick([index, index, int32]);
      const kind = pick(["serial", "serial", "ordered", "grid"]);
      ranges.push(maybeTagged(UOp.of("RANGE", dtype, [value(dtype, inner, 1)], { name, kind })));
    }
    return [ranges, { ...scope, ranges: [...scope.ranges, ...ranges] }];
  }

  function memory(element, scope, depth) {
    const filling = scope.stages.filter(({ dtype }) => dtype.element === element);
    const ordered = scope.ranges.filter(({ arg }) => arg.kind === "ordered");
    const kind = below(5);
    if (kind === 0 && filling.length > 0) return pick(filling);
    const own = buffer(pick(NAMES), element);
    if (kind === 1 && ordered.length > 0) return UOp.of("AFTER", own.dtype, [own, pick(ordered)]);
    if (kind !== 2 || depth <= 0) return maybeTagged(own);
    const [ranges, inner] = rangesWithin({ ...scope, stages: [...scope.stages, own] });
    const body = [store(own, value(index, inner, 1), value(element, inner, 1)), ...statements(inner, depth - 2)];
    const arg = { ranges: ranges.length, name: own.arg.name, length: pick([3, constant(index), variable(index)]) };
    return maybeTagged(UOp.of("STAGE", pointerTo(element), [...ranges, ...body], arg));
  }

  function folded(dtype, scope, depth) {
    const [ranges, inner] = rangesWithin(scope);
    const term = (type) => value(type, inner, depth - 1);
    const kind = dtype.kind === "float" && dtype.bits < 32 ? 0 : below(3);
    if (kind === 0) return fold(ranges, [pick(["sum", "max"])], [term(dtype)])[0];
    const positions = vectorOf(int32, dtype.lanes);
    if (kind === 1) return fold(ranges, ["argmax", "prod"], [term(dtype), term(positions), term(dtype)])[pick([0, 2])];
    const step = ([a], [b]) => [pick([a.maximum(b), a.add(b).mul(constant(a.dtype)), constant(a.dtype)])];
    const own = combiner(pick(["mine", "max", "loop"]), [constant(dtype.element)], step);
    return pick(fold(ranges, [own, "max"], [term(dtype), term(dtype)]));
  }

  function collective(dtype, next, scope) {
    if (dtype === int32 && below(2)) {
      const [how, operands] = pick([
        ["load", 0],
        ["add", 1],
        ["compare-exchange", 2],
      ]);
      const src = [memory(int32, scope, 0), next(index), ...some(operands, () => next(int32), operands)];
      return pick([UOp.of("ATOMIC", dtype, src, how), UOp.of("ID", dtype, [], pick(["thread", "lanes"]))]);
    }
    if (below(2)) return UOp.of("SHUFFLE", dtype, [next(dtype), next(int32)], pick(["xor", "index"]));
    return UOp.of(pick(["SUBGROUP_REDUCE", "WORKGROUP_REDUCE"]), dtype, [next(dtype)], pick(["sum", "min"]));
  }

  function newValue(dtype, scope, depth) {
    const next = (type) => value(type, scope, depth - 1);
    const { element, lanes } = dtype;
    const mask = () => (below(2) ? next(pick([bool, vectorOf(bool, lanes)])) : undefined);
    switch (depth <= 0 ? below(3) : below(16)) {
      case 0:
        return constant(dtype);
      case 1:
        return variable(dtype);
      case 2:
        return pick([constant(dtype), ...scope.ranges.filter((each) => each.dtype === dtype)]);
      case 3:
        return lanes > 1
          ? UOp.vector(some(lanes, () => next(element), lanes))
          : next(vectorOf(dtype, 2)).lane(below(2));
      case 4:
      case 5:
        return load(memory(element, scope, depth), next(pick([index, int32])), mask(), lanes);
      case 6:
        return folded(dtype, scope, depth);
      case 7:
        return lanes > 1 ? next(dtype) : collective(dtype, next, scope);
      case 8: {
        if (element === index) return next(dtype);
        const define = (a) => pick([a.mul(a).cast(element), constant(element)]);
        const ulps = dtype.kind === "float" ? pick([0, 1.5]) : 0;
        return intrinsic(pick(["mine", "loop"]), [float32], define, { ulps })(next(vectorOf(float32, lanes)));
      }
      default:
        return arithmetic(dtype, next);
    }
  }

  /** A new value, or one that has been made before and whose ranges are still in scope. */
  function value(dtype, scope, depth) {
    const fits = (node) => node.dtype === dtype && node.ranges.every((each) => scope.ranges.includes(each));
    const old = below(5) === 0 ? made.findLast(fits) : undefined;
    const node = old ?? newValue(dtype, scope, count++ > 150 ? 0 : depth);
    made.push(node);
    return node.op === "RANGE" ? node : maybeTagged(node);
  }

  const anyType = () => vectorOf(pick([...scalars, index, int32, float32]), pick([1, 1, 1, 4]));

  function statements(scope, depth, least = 0) {
    const statement = () => {
      if (depth > 0 && below(2)) {
        const [ranges, inner] = rangesWithin(scope);
        return loop(ranges, statements(inner, depth - 1));
      }
      const dtype = anyType();
      const gate = below(3) ? undefined : value(pick([bool, vectorOf(bool, dtype.lanes)]), scope, 1);
      return store(memory(dtype.element, scope, depth), value(index, scope, 2), value(dtype, scope, depth + 1), gate);
    };
    return some(2, () => maybeTagged(statement()), least);
  }

  const scope = { ranges: [], stages: [] };
  const free = range(pick(NAMES), variable(index), "lane");
  const expression = () => value(anyType(), { ...scope, ranges: [free] }, 5);
  const kernel = () => statements(scope, 4, 1)[0];
  const gathered = () => {
    const whole = () => fold([free], ["sum"], [free])[0].src[0];
    return maybeTagged(UOp.sink(some(3, () => pick([kernel, kernel, expression, whole, () => UOp.sink([])])())));
  };
  return { expression, kernel, gathered };
}
