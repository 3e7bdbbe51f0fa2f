// Faults in each operation on each type: alone, beside a constant, and inside another.
import { dtypes, limits } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { aluOps, isComparison, isDefinedOn } from "@weft/uop/internal";
import {
  computedIn,
  halfOf,
  intrinsics,
  isFloat,
  isSigned,
  isWhole,
  LANES,
  lossesOf,
  twinOf,
  types,
} from "./back-end.ts";

const { bool, float16, float32, float64, int32, int64, uint64 } = dtypes;
const always = () => true;
const like = (x, value) => UOp.const(x.dtype, value);
const as =
  (op) =>
  ({ src: [first, ...rest] }) =>
    first.alu(op, ...rest);
const leastNormal = (type) => 2 ** (type === float16 ? -14 : type === float64 ? -1022 : -126);
const TRANSCENDENTAL = /^(EXP.*|LOG.*|SIN|COS|TANH|ERF|POW)$/;

/** Each rule is what goes wrong, the operations, the types on which that changes a result, and the wrong node. */
// biome-ignore format: a table
const rules = [
  // The absolute value of an unsigned integer is the integer.
  ["gives its last operand", /^(?!LT|LE|EQ|NE$)/, (type, op) => op !== "ABS" || type.kind !== "unsigned", ({ src }) => src.at(-1)],
  ["gives the opposite", /^(LT|LE|EQ|NE)$/, always, (node) => node.not()],
  // The others commute.
  ["swaps its operands", /^(SUB|I?DIV|POW|MOD|FLOOR_...|SH.|LT|LE|DOT_U8)$/, always, ({ op, src: [a, b] }) => b.alu(op, a)],
  ["swaps its last two operands", /^(WHERE|MUL_ADD|PICK_BYTES)$/, always, ({ op, src: [a, b, c] }) => a.alu(op, c, b)],
  ["swaps its first and last operands", /^MUL_ADD$/, always, ({ src: [a, b, c] }) => c.mulAdd(b, a)],
  ["is LE", /^LT$/, always, as("LE")],
  ["is LT", /^LE$/, always, as("LT")],
  ["is XOR", /^(ADD|OR)$/, (type) => !isFloat(type), as("XOR")],
  ["is TRUNC", /^(FLOOR|ROUND)$/, always, as("TRUNC")],
  ["is FLOOR", /^TRUNC$/, always, as("FLOOR")],
  ["takes a tie up", /^ROUND$/, always, ({ src: [a] }) => a.add(0.5).floor()],
  ["is DOT_U8", /^DOT_I8$/, always, as("DOT_U8")],
  ["is DOT_I8", /^DOT_(U8|I16)$/, always, as("DOT_I8")],
  // Without negative numbers, flooring is truncating.
  ["floors", /^(IDIV|MOD)$/, isSigned, (node) => as(node.op === "MOD" ? "FLOOR_MOD" : "FLOOR_DIV")(node)],
  ["truncates", /^FLOOR_...$/, isSigned, (node) => as(node.op === "FLOOR_MOD" ? "MOD" : "IDIV")(node)],
  // The others give the same bits either way.
  ["has the other signedness", /^(ABS|IDIV|MOD|FLOOR_...|MAX|MIN|SHR|LT|LE)$/, isWhole, (node, type) => computedIn(node, twinOf(type))],
  ["has half the width", /./, (type, op) => halfOf(type) && isDefinedOn(op, halfOf(type)), (node, type) => computedIn(node, halfOf(type))],
  // A float64 holds every narrower integer.
  ["goes by way of float64", /^(ADD|SUB|MAX|MIN|LT|LE|EQ|NE|WHERE)$/, (type) => isWhole(type) && type.bits === 64, (node) => computedIn(node, float64)],
  ["goes by way of float64", /^MUL$/, (type) => isWhole(type) && type.bits === 32, (node) => node.src[0].cast(float64).mul(node.src[1].cast(float64)).cast(uint64).cast(node.dtype.element)],
  ["saturates", /^(ADD|SUB|MUL|NEG|MUL_ADD)$/, isWhole, (node) => computedIn(node, float64)],
  ["saturates", /^ABS$/, isSigned, (node) => computedIn(node, float64)],
  ["saturates", /^(IDIV|FLOOR_DIV)$/, isSigned, (node, type) => node.src[0].eq(limits(type).min).and(node.src[1].eq(-1)).where(limits(type).max, node)],
  ["gives 0 for a divisor of 0", /^(IDIV|FLOOR_DIV|DIV)$/, always, (node) => node.src[1].eq(0).where(0, node)],
  ["gives the dividend for a divisor of 0", /MOD$/, always, (node) => node.src[1].eq(0).where(node.src[0], node)],
  ["shifts everything out", /^SH.$/, always, (node, { bits }) => node.src[1].and(-bits).eq(0).where(node, 0)],
  ["takes its count modulo 32", /^SH.$/, ({ bits }) => bits < 32, (node) => computedIn(node, int32)],
  ["takes its count modulo 32", /^SH.$/, ({ bits }) => bits > 32, ({ op, src: [a, b] }) => a.alu(op, b.and(31))],
  ["ignores a NaN on the left", /^(MAX|MIN)$/, isFloat, (node) => node.src[0].ne(node.src[0]).where(node.src[1], node)],
  ["ignores a NaN on the right", /^(MAX|MIN)$/, isFloat, (node) => node.src[1].ne(node.src[1]).where(node.src[0], node)],
  ["takes the zeros for equal", /^(MAX|MIN)$/, isFloat, (node) => node.src[0].eq(node.src[1]).where(node.src[0], node)],
  ["orders NaN", /^(LT|LE|EQ|NE)$/, isFloat, (node) => node.xor(node.src[0].ne(node.src[0]))],
  // The others never give -0.
  ["loses the sign of 0", /^(NEG|ADD|SUB|MUL|DIV|SQRT|FLOOR|TRUNC|ROUND|MAX|MIN|WHERE)$/, isFloat, (node) => node.add(0)],
  ["keeps the sign of 0", /^ABS$/, isFloat, ({ src: [a] }) => a.lt(0).where(a.neg(), a)],
  ["flushes denormals", /^(NEG|ABS|ADD|SUB|MUL|DIV|MAX|MIN|WHERE)$/, isFloat, (node, type) => node.abs().lt(leastNormal(type)).where(node.mul(0), node)],
  ["multiplies by the reciprocal", /^DIV$/, always, ({ src: [a, b] }) => a.mul(like(b, 1).div(b))],
  ["loses its lowest bit", /^(ADD|SUB|MUL|DIV|SQRT)$/, isFloat, (node, type) => lossesOf(type)["loses its lowest bit"](node)],
  // Errors that small are allowed in 16 bits.
  ["is off by a thousandth", TRANSCENDENTAL, ({ bits }) => bits > 16, (node) => node.mul(1.001)],
  ["gives 0 for NaN", TRANSCENDENTAL, always, (node) => node.src[0].ne(node.src[0]).where(0, node)],
];

/** Wrong shortcuts: what goes wrong, the operation, the types, the constant on the right, and the wrong node. */
// biome-ignore format: a table
const shortcuts = [
  ["by 4 shifts", "IDIV", isSigned, 4, ({ src: [a] }) => a.shr(2)],
  ["by 4 masks", "MOD", isSigned, 4, ({ src: [a] }) => a.and(3)],
  ["by 0 gives 0", "IDIV", isWhole, 0, ({ src: [, b] }) => b],
  ["by -1 gives its operand", "MUL", isWhole, -1, ({ src: [a] }) => a],
  ["by a constant past the width gives 0", "SHL", isWhole, -1, (node) => like(node, 0)],
  ["by a constant past the width gives 0", "SHR", isWhole, -1, (node) => like(node, 0)],
  ["by 0 gives 0", "MUL", isFloat, 0, ({ src: [, b] }) => b],
  ["of 0 gives its operand", "ADD", isFloat, 0, ({ src: [a] }) => a],
  ["with 0 loses NaN", "MAX", isFloat, 0, ({ src: [a, b] }) => b.lt(a).where(a, b)],
  ["by 3 multiplies by the reciprocal", "DIV", isFloat, 3, ({ src: [a] }) => a.mul(1 / 3)],
  ["to 0.5 is SQRT", "POW", isFloat, 0.5, ({ src: [a] }) => a.sqrt()],
];

const typeOf = ({ src }) => src.at(-1)?.dtype;

function faultIn(op, type, lanes, what, wrong, scalarCheck = "operations") {
  const isThere = (node) => node.op === op && typeOf(node).element === type && typeOf(node).lanes === lanes;
  return {
    name: `${op} of ${lanes > 1 ? `${type}x${lanes}` : type} ${what}`,
    likely: new RegExp(`^${lanes > 1 ? "vector operations" : scalarCheck}: ${type}$`),
    node: (node) => (isThere(node) ? wrong(node, type) : undefined),
  };
}

const opsOn = (type, names) => aluOps.filter((op) => isDefinedOn(op, type) && !op.endsWith("CAST") && names.test(op));

/** Every rule on scalars, and the first two, which between them have every operation, on vectors too. */
const aloneIn = (type) =>
  rules.flatMap(([what, names, matters, wrong], position) =>
    opsOn(type, names)
      .filter((op) => matters(type, op))
      .flatMap((op) => (position < 2 ? [1, LANES] : [1]).map((lanes) => faultIn(op, type, lanes, what, wrong))),
  );

const besideConstantIn = (type) =>
  shortcuts
    .filter(([, , matters]) => matters(type))
    .flatMap(([what, op, , constant, wrong]) => {
      const taken = (node) => (node.src[1].value === UOp.const(type, constant).value ? wrong(node) : undefined);
      return [1, LANES].map((lanes) => faultIn(op, type, lanes, what, taken, "shortcuts"));
    });

/** The operations whose exact result may lie outside a type. */
const overflowing = (type) =>
  opsOn(
    type,
    isFloat(type)
      ? /^(ADD|SUB|MUL|DIV|SQRT)$/
      : isSigned(type)
        ? /^(NEG|ABS|ADD|SUB|MUL|IDIV|SHL|MUL_ADD)$/
        : /^(NEG|NOT|ADD|SUB|MUL|SHL|MUL_ADD)$/,
  );

/** An operation's result goes unwrapped or unrounded to its user, as where a register is wider than the type. */
function excessesIn(type) {
  if (type === bool || type.bits === 64) return [];
  const wide = isFloat(type) ? float64 : int64;
  const wider = types.filter((to) => to.bits > type.bits && isFloat(to) === isFloat(type));
  const users = isFloat(type) ? [...wider, "SUB"] : [...wider, float32, "LT", "EQ", "SHR", "IDIV", "MAX"];
  return overflowing(type).flatMap((op) =>
    users.map((user) => ({
      name: `${op} of ${type} keeps its excess for ${typeof user === "string" ? user : `a CAST to ${user}`}`,
      likely: new RegExp(`^intermediate results: ${type}$`),
      node(node) {
        const [inner, other] = node.src;
        const isUser = node.op === "CAST" ? node.dtype === user : node.op === user;
        if (!isUser || inner.op !== op || inner.dtype !== type) return undefined;
        const widened = (of, x, i) => (of.startsWith("SH") && i === 1 ? x.and(type.bits - 1) : x).cast(wide);
        const [first, ...rest] = inner.src.map((x, i) => widened(op, x, i));
        const kept = first.alu(op, ...rest);
        return (other ? kept.alu(user, widened(user, other, 1)) : kept).cast(node.dtype);
      },
    })),
  );
}

/** Parentheses are left out, so that `(a op b) outer c` becomes `a op (b outer c)`. None of these pairs associates. */
const groupingsIn = (type) =>
  [
    ["ADD", "MUL"],
    ["SUB", "SUB"],
    ["OR", "AND"],
    ["XOR", "AND"],
    ["AND", "EQ"],
    ["SHL", "ADD"],
    ["DIV", "DIV"],
  ]
    .filter((pair) => pair.every((op) => isDefinedOn(op, type)) && (type === bool || !isComparison(pair[1])))
    .map(([op, outer]) => {
      const regrouped = ({ src: [inner, c] }) =>
        inner.op === op ? inner.src[0].alu(op, inner.src[1].alu(outer, c)) : undefined;
      return faultIn(outer, type, 1, `binds more tightly than an inner ${op}`, regrouped, "nested operations");
    });

/** A float is four times as far off as the intrinsic allows, and an integer's last operands are swapped. */
const callsOf = ({ definition: { name, ulps } }) =>
  [1, LANES].map((lanes) => ({
    name: `the intrinsic ${name} is wrong on ${lanes} lanes`,
    likely: /^intrinsics/,
    node(node) {
      if (node.op !== "INTRINSIC" || node.arg.name !== name || node.dtype.lanes !== lanes) return undefined;
      const [a, b, c] = node.src;
      return ulps > 0 ? node.mul(1 + 4 * ulps * 2 ** -23) : node.withSources([a, c, b]);
    },
  }));

export const arithmeticFaults = () => [
  ...intrinsics.flatMap(callsOf),
  ...types.flatMap(aloneIn),
  ...types.flatMap(besideConstantIn),
  ...types.flatMap(excessesIn),
  ...[bool, int32, float32].flatMap(groupingsIn),
];
