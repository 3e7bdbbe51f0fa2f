// Seeded random expressions, with values for their names.
import { convert, dtypes, limits } from "@weft/dtype";
import { IndexOverflow } from "@weft/dtype/internal";
import { evaluate, fold, Ops, range, UOp } from "@weft/uop";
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
const COMPARISONS = ["LT", "LE", "EQ", "NE"];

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
      () =>
        a
          .add(next())
          .alu(random.pick(["MAX", "MIN"]), a.add(next()))
          .mul(by),
      () =>
        a
          .mul(random.below(31) - 15)
          .add(random.below(9))
          .alu(random.pick(["FLOOR_DIV", "FLOOR_MOD", "IDIV"]), by),
      () => a.floorDiv(by).add(a.add(random.below(4)).floorDiv(by)),
    ])();
  };
  const root = build(depth);
  return random.below(3) ? root : root.alu(random.pick(["LT", "LE", "EQ", "NE"]), build(random.below(depth)));
}

/** Arithmetic in one machine type, with few names and related constants, so that parts recur and guards pass. */
export function machineExpression(random: Random, depth: number) {
  const dtype = random.pick(types.filter(({ kind }) => kind === "signed" || kind === "unsigned"));
  const { min, max } = limits(dtype);
  const low = () => random.pick([0, 0, min, min < 0 ? -20 : 3]);
  const made = ["x", "y"].map((name) => UOp.variable(name, low(), random.pick([3, 7, 30, 127, max]), dtype));
  const build = (left: number) => {
    if (left === 0) return random.pick(made);
    const next = () => build(random.below(left));
    const constant = () => (random.below(6) ? random.pick([1, 2, 3, 4, 6, 8, 12, 15]) : edgeValue(random, dtype));
    const [a, c, d] = [next(), constant(), constant()];
    const [div, mod] = random.pick([
      ["IDIV", "MOD"],
      ["FLOOR_DIV", "FLOOR_MOD"],
    ]);
    const node = random.pick([
      () => a.alu(random.pick(["ADD", "SUB", "MUL", "AND", "OR", "XOR", "MAX", "MIN"]), random.pick([c, next()])),
      () => a.mul(c).add(random.pick([d, next()])),
      () => a.alu(random.pick([div, mod]), c),
      () =>
        a
          .mul(c)
          .add(next())
          .alu(random.pick([div, mod]), d),
      () =>
        a
          .alu(div, c)
          .mul(random.pick([c, d]))
          .add(next())
          .add(a.alu(mod, c)),
      () => a.alu(random.pick(["SHL", "SHR"]), c).alu(random.pick(["SHL", "SHR", "AND"]), random.pick([c, d])),
      () => a.alu(random.pick(["NEG", "NOT", "ABS"])),
      () => a.add(c).alu(random.pick(COMPARISONS), d).where(next(), next()),
    ])();
    made.push(node);
    return node;
  };
  return build(depth);
}

/** Clauses over a few small integers, so that they often imply or contradict each other. */
export function condition(
  random: Random,
  depth: number,
  dtype = random.pick([dtypes.index, dtypes.index, dtypes.int8]),
) {
  const names = ["a", "b", "c"].map((name, i) => UOp.variable(name, i === 2 ? -6 : 0, 12, dtype));
  const term = () => random.pick(names).mul(random.pick([1, 1, 1, 2, 4, 11]));
  const number = () => UOp.const(dtype, random.below(14));
  const side = () => random.pick([term, term, number, () => term().add(term()), () => term().sub(number())])();
  const build = (left: number) => {
    if (left === 0) return side().alu(random.pick(["LT", "LT", ...COMPARISONS]), side());
    const joined = build(left - 1).alu(random.pick(["AND", "AND", "OR"]), build(random.below(left)));
    return random.below(6) ? joined : joined.not();
  };
  return build(Math.min(depth, 3));
}

/** A sum, over a short range, of the selects and comparisons that need no loop and of some that are much like them. */
export function sumExpression(random: Random) {
  const dtype = random.pick(types);
  const [n, k] = [UOp.variable("n", -1, 7), UOp.variable("k", -3, 9)];
  const [r, s] = [range("r", random.pick([0, 1, 5, n, n])), range("s", random.pick([3, n]))];
  const clause = () => {
    const sides = [random.pick([r, r, r.mul(3), r.add(k), n.sub(r.mul(2)), r.mul(r)]), random.pick([k, n, k.add(n)])];
    const type = random.pick([dtypes.index, dtypes.index, dtypes.int32, dtypes.uint8]);
    const [a, b] = (random.below(2) ? sides : sides.toReversed()).map((side) => side.cast(type));
    return a.alu(random.pick(["LT", "LE", "EQ"]), b);
  };
  const { min, max } = dtype.kind === "float" ? { min: -Infinity, max: Infinity } : limits(dtype);
  const v = UOp.variable("v", min, max, dtype);
  const arm = () =>
    random.pick([v, v, r.cast(dtype).mul(v), UOp.const(dtype, 0), UOp.const(dtype, edgeValue(random, dtype))]);
  const test = random.below(4) ? clause() : clause().and(clause());
  const term = random.pick([v, test.cast(dtype), test.where(arm(), 0), test.where(arm(), arm())]);
  return fold(random.pick([[r], [r], [r], [r, s]]), ["sum"], [term])[0];
}

function valueFor(random: Random, { dtype, arg: { min, max } }) {
  if (min === -Infinity && max === Infinity && random.below(4) === 0) return NaN;
  const step = dtype.kind === "float" ? 0 : random.below(Math.min(Number(BigInt(max) - BigInt(min)), 60));
  const near = typeof min === "bigint" ? min + BigInt(step) : step === 0 ? min : min + step;
  const value = random.pick([near, near, max, edgeValue(random, dtype), edgeValue(random, dtype)]);
  return value >= min && value <= max ? value : near;
}

/** Values for a graph's names, or undefined if a range is left with none to take. */
export function drawValues(random: Random, root: UOp) {
  const values = {};
  for (const node of root.toposort()) {
    if (node.is("VARIABLE")) values[node.arg.name] = valueFor(random, node);
    if (!node.is("RANGE") || !root.dependsOn(node)) continue;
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
