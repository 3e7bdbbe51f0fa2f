// Faults in each cast between two types, in each two casts in a row, and in constants.
import { convert, dtypes, limits } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { halfOf, isFloat, isSigned, isWhole, LANES, lossesOf, twinOf, types } from "./back-end.ts";

const { bfloat16, bool, float16, float32, float64, int64, uint64 } = dtypes;

const SIGNIFICANT_BITS = { float16: 11, bfloat16: 8, float32: 24, float64: 53 };

/** Whether a type has every value of another. */
function holds(type, other) {
  if (type === other || other === bool) return true;
  if (isFloat(other)) return isFloat(type) && type.bits > other.bits;
  if (isFloat(type)) return SIGNIFICANT_BITS[type.name] >= other.bits - Number(isSigned(other));
  return limits(type).min <= limits(other).min && limits(type).max >= limits(other).max;
}

/** Each rule is what goes wrong, the pairs of types for which that changes a result, and the wrong value. */
// biome-ignore format: a table
const rules = [
  ["gives 0", () => true, (x, to) => x.ne(x).and(0).cast(to)],
  // A cast to an integer that is no wider keeps the same bits either way.
  ["has the other signedness", (from, to) => isWhole(from) && (isFloat(to) || to.bits > from.bits), (x, to, from) => x.cast(twinOf(from)).cast(to)],
  // The high half is dropped anyway for a narrower integer.
  ["drops its high half", (from, to) => isWhole(from) && halfOf(from) && (!isWhole(to) || to.bits >= from.bits), (x, to, from) => x.cast(halfOf(from)).cast(to)],
  ["saturates", (from, to) => isWhole(from) && isWhole(to) && !holds(to, from), (x, to) => x.cast(float64).cast(to)],
  ["rounds twice", (from, to) => isWhole(from) && from.bits === 64 && to === float32, (x, to) => x.cast(float64).cast(to)],
  ["goes by way of float32", (from, to) => from.bits >= 32 && !holds(float32, from) && (to === float64 || (isFloat(from) && to.bits >= 32 && isWhole(to))), (x, to) => x.cast(float32).cast(to)],
  ["rounds", (from, to) => isFloat(from) && isWhole(to), (x, to) => x.round().cast(to)],
  // Below 0 an unsigned result is 0 either way.
  ["floors", (from, to) => isFloat(from) && isSigned(to), (x, to) => x.floor().cast(to)],
  ["wraps", (from, to) => isFloat(from) && isWhole(to) && to !== int64, (x, to) => x.cast(int64).cast(to)],
  ["wraps", (from, to) => isFloat(from) && to === int64, (x, to) => x.lt(0).where(x.cast(to), x.cast(uint64).cast(to))],
  ["takes NaN for the greatest", (from, to) => isFloat(from) && isWhole(to), (x, to) => x.ne(x).where(limits(to).max, x.cast(to))],
  ["loses the sign of 0", (from, to) => isFloat(from) && isFloat(to), (x, to) => x.add(0).cast(to)],
  ["loses the lowest bit", (from, to) => isFloat(to) && !holds(to, from), (x, to) => lossesOf(to)["loses its lowest bit"](x.cast(to))],
  ["keeps only the lowest bit", (from, to) => isWhole(from) && to === bool, (x) => x.and(1).cast(bool)],
  ["truncates first", (from, to) => isFloat(from) && to === bool, (x) => x.trunc().cast(bool)],
  ["takes NaN for false", (from, to) => isFloat(from) && to === bool, (x) => x.ne(0).and(x.eq(x))],
  ["takes true for -1", (from) => from === bool, (x, to) => x.cast(to).neg()],
];

function faultIn(op, from, to, lanes, what, wrong) {
  const isThere = ({ op: own, dtype, src }) =>
    own === op && dtype.element === to && dtype.lanes === lanes && src[0].dtype.element === from;
  return {
    name: `${op} of ${lanes > 1 ? `${from}x${lanes}` : from} to ${to} ${what}`,
    likely: new RegExp(`^${lanes > 1 ? "vector operations" : "casts"}: ${from}$`),
    node: (node) => (isThere(node) ? wrong(node.src[0], to, from) : undefined),
  };
}

const pairs = types.flatMap((from) => types.filter((to) => to !== from).map((to) => [from, to]));

const single = ([from, to]) =>
  rules
    .filter(([, matters]) => matters(from, to))
    .flatMap(([what, , wrong], i) =>
      (i === 0 ? [1, LANES] : [1]).map((lanes) => faultIn("CAST", from, to, lanes, what, wrong)),
    );

/** Between integers a cast keeps the bits too, so there a bit is lost. No program makes a bool of bits. */
function reinterpreting([from, to]) {
  if (from.bits !== to.bits || to === bool) return [];
  const converts = isFloat(from) || isFloat(to);
  const wrong = (x) => (converts ? x.cast(to) : lossesOf(to)["loses its lowest bit"](x.cast(to)));
  return [1, LANES].map((lanes) => faultIn("BITCAST", from, to, lanes, converts ? "converts" : "loses a bit", wrong));
}

/** A cast that loses something is left out before a widening one, or before one that undoes it. */
const skipping = ([from, middle]) =>
  types
    .filter((to) => to !== middle && !holds(middle, from) && (holds(to, middle) || to === from))
    // Between integers of one width, there and back changes nothing; nor by way of a wider one.
    .filter((to) => !(to === from && isWhole(from) && isWhole(middle) && middle.bits >= from.bits))
    .map((to) => ({
      name: `CAST of ${from} to ${middle} is left out before one to ${to}`,
      likely: new RegExp(`^shortcuts: ${from}$`),
      node({ op, dtype, src: [inner] }) {
        const isThere = op === "CAST" && dtype === to && inner.op === "CAST" && inner.dtype === middle;
        return isThere && inner.src[0].dtype === from ? inner.src[0].cast(to) : undefined;
      },
    }));

function constantsOf(type) {
  const changes = {
    "has half the width": halfOf(type) && ((value) => convert(type, convert(halfOf(type), value))),
    "is printed as a float64": isWhole(type) && type.bits === 64 && ((value) => convert(type, BigInt(Number(value)))),
    "is printed with six digits":
      [float32, float64].includes(type) && ((value) => convert(type, Number(value.toPrecision(6)))),
    "is printed with two digits":
      [float16, bfloat16].includes(type) && ((value) => convert(type, Number(value.toPrecision(2)))),
    "loses the sign of 0": isFloat(type) && ((value) => value + 0),
    "loses infinity": isFloat(type) && ((value) => (value === Infinity ? convert(type, 60000) : value)),
    "loses NaN": isFloat(type) && ((value) => (Number.isNaN(value) ? 0 : value)),
    "is one less at its greatest":
      !isFloat(type) && ((value) => (value === limits(type).max ? convert(type, BigInt(value) - 1n) : value)),
  };
  const fault = (lanes, what, change) => ({
    name: `a constant of ${lanes > 1 ? `${type}x${lanes}` : type} ${what}`,
    likely: lanes > 1 ? /^vectors: lanes/ : new RegExp(`^constants: ${type}$`),
    node: ({ op, dtype, arg }) =>
      op === "CONST" && dtype.element === type && dtype.lanes === lanes ? UOp.const(dtype, change(arg)) : undefined,
  });
  return [
    ...Object.entries(changes).flatMap(([what, change]) => (change ? fault(1, what, change) : [])),
    fault(LANES, "is 0", () => 0),
  ];
}

export const castFaults = () => [
  ...pairs.flatMap(single),
  ...pairs.flatMap(reinterpreting),
  ...pairs.flatMap(skipping),
  ...types.flatMap(constantsOf),
];
