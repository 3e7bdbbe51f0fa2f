// Seeded random expressions, with values for their names.
import { convert, dtypes, limits } from "@weft/dtype";
import { IndexOverflow } from "@weft/dtype/internal";
import { evaluate, Ops, range, UOp } from "@weft/uop";
import { arityOf, isAlu, isComparison, isDefinedOn } from "@weft/uop/internal";

export class Random {
  constructor(private state: number) {}

  below(count: number) {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.state / 2 ** 32) * count);
  }

  pick<T>(items: readonly T[]) {
    return items[this.below(items.length)];
  }
}

const types = Object.values(dtypes).filter(({ kind }) => kind !== "void");
const aluOps = Object.values(Ops).filter(isAlu);

function edgeValue(random: Random, dtype) {
  const { min, max } = limits(dtype);
  const edges = dtype.kind === "float" ? [-0, Infinity, -Infinity, 0.5, -2.5, 1e-40, 1e30] : [31, 32, 65536];
  return convert(dtype, random.pick([min, max, 0, 1, -1, random.below(9), random.below(600) - 300, ...edges]));
}

/** Arithmetic of every operation and type, on variables with random limits. */
export function anyExpression(random: Random, depth: number) {
  const variables: UOp[] = [];
  const leaf = (dtype) => {
    const known = variables.filter((variable) => variable.dtype === dtype);
    if (known.length > 0 && random.below(2)) return random.pick(known);
    const [a, b] = [edgeValue(random, dtype), edgeValue(random, dtype)];
    if (random.below(3) === 0) return UOp.const(dtype, dtype.kind === "float" && !random.below(8) ? NaN : a);
    const whole = dtype.kind === "float" && random.below(3) === 0;
    const [min, max] = whole ? [-Infinity, Infinity] : a < b ? [a, b] : [b, a];
    variables.push(UOp.variable(`v${variables.length}`, min, max, dtype));
    return variables.at(-1);
  };
  const build = (dtype, left: number) => {
    if (left === 0) return leaf(dtype);
    const next = (type = dtype) => build(type, random.below(left));
    const op = random.pick(aluOps.filter((op) => (isComparison(op) ? dtype.kind === "bool" : isDefinedOn(op, dtype))));
    if (op === "CAST") return next(random.pick(types)).cast(dtype);
    if (op === "BITCAST") return next(random.pick(types.filter(({ bits }) => bits === dtype.bits))).bitcast(dtype);
    if (op === "WHERE") return next(dtypes.bool).where(next(), next());
    const operands = isComparison(op) ? random.pick(types) : dtype;
    return next(operands).alu(op, ...Array.from({ length: arityOf(op) - 1 }, () => next(operands)));
  };
  return build(random.pick([...types, dtypes.bool, dtypes.bool]), depth);
}

/** The arithmetic of views, padding and tiles, with sizes that are often variables. */
export function indexExpression(random: Random, depth: number) {
  const [n, m] = [UOp.variable("n", random.below(2), 9), UOp.variable("m", 1, 5)];
  const size = () => random.pick([1, 2, 2, 3, 4, 4, 6, 8, 12, n, n, m, n.add(2), n.mul(m), m.mul(4)]);
  const i = range("i", size());
  const tiles = range("tiles", n.add(random.below(4)).floorDiv(4));
  const ranges = [i, range("j", size()), range("k", random.pick([size(), i.add(1)])), tiles];
  const leaves = [...ranges, n, m, UOp.variable("x", -random.below(20), 40)];
  const build = (left: number) => {
    if (left === 0) return random.pick(leaves);
    const next = () => build(random.below(left));
    const [a, by, inner] = [next(), random.below(12) ? size() : random.pick([0, -3]), random.pick(ranges)];
    return random.pick([
      () => a.add(random.below(17) - 8),
      () => a.sub(next()),
      () => a.mul(by).add(next()),
      () => a.mul(inner.src[0]).add(inner),
      () => a.floorDiv(by),
      () => a.floorMod(by),
      () => a.floorDiv(by).mul(by).add(a.floorMod(by)),
      () => a.floorDiv(by).floorMod(size()).mul(by).add(a.floorMod(by)),
      () => a.alu(random.pick(["MAX", "MIN"]), next()),
    ])();
  };
  const root = build(depth);
  return random.below(3) ? root : root.alu(random.pick(["LT", "LE", "EQ", "NE"]), build(random.below(depth)));
}

function valueFor(random: Random, { dtype, arg: { min, max } }) {
  if (min === -Infinity && max === Infinity && random.below(4) === 0) return NaN;
  const near = dtype.kind === "index" ? min + random.below(Math.min(max - min, 60)) : min;
  const value = random.pick([near, near, max, edgeValue(random, dtype), edgeValue(random, dtype)]);
  return value >= min && value <= max ? value : near;
}

/** Values for a graph's names, or undefined if a range is left with none to take. */
export function drawValues(random: Random, root: UOp) {
  const values = {};
  for (const node of root.toposort()) {
    if (node.is("VARIABLE")) values[node.arg.name] = valueFor(random, node);
    if (!node.is("RANGE")) continue;
    const extent = evaluate(node.src[0], values);
    if (extent < 1) return undefined;
    values[node.arg.name] = random.pick([extent - 1, random.below(extent)]);
  }
  return values;
}

/** The node's value, or undefined where an index passes 2^53 and so there is none. */
export function valueUnder(node: UOp, values) {
  try {
    return evaluate(node, values);
  } catch (error) {
    if (error instanceof IndexOverflow) return undefined;
    throw error;
  }
}
