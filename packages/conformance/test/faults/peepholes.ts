// Faults of a renderer that is too clever: algebra of the real numbers, short immediates and literals, and names that
// it makes one.
import { dtypes } from "@weft/dtype";
import { PatternTable, UOp, UPat, when } from "@weft/uop";
import { isFloat, isSigned, isWhole, types } from "./back-end.ts";

const [b, c, d] = [UPat.var("b"), UPat.cvar("c"), UPat.cvar("d")];
const always = () => true;
const quotient = (a, by) => UPat.op(["DIV", "IDIV"], { src: [a, by] });
const truth = (value) => () => UOp.const(dtypes.bool, value);
const itself = ({ a }) => a;

/** Each rule is what goes wrong, the types on which that changes a result, the pattern around `a`, and the wrong node. */
// biome-ignore format: a table
const algebra = [
  ["a - a is 0", isFloat, (a) => a.sub(a), ({ a }) => a.constLike(0)],
  ["a == a is true", isFloat, (a) => a.eq(a), truth(true)],
  ["a != a is false", isFloat, (a) => a.ne(a), truth(false)],
  ["a / a is 1", always, (a) => quotient(a, a), ({ a }) => a.constLike(1)],
  ["0 - a is -a", isFloat, (a) => UPat.const(0).sub(a), ({ a }) => a.neg()],
  ["!(a < b) is b <= a", isFloat, (a) => a.lt(b).not(), ({ a, b }) => b.le(a)],
  ["a select is MIN", isFloat, (a) => a.lt(b).where(a, b), ({ a, b }) => a.minimum(b)],
  ["a select is MAX", isFloat, (a) => a.lt(b).where(b, a), ({ a, b }) => a.maximum(b)],
  ["a select is ABS", isFloat, (a) => a.lt(0).where(a.neg(), a), ({ a }) => a.abs()],
  ["a select of 0 is a product", isFloat, (a) => b.where(a, 0), ({ a, b }) => b.cast(a.dtype).mul(a)],
  ["a + b - b is a", isFloat, (a) => a.add(b).sub(b), itself],
  ["a + b < a is b < 0", always, (a) => a.add(b).lt(a), ({ b }) => b.lt(0)],
  ["a < a + 1 is true", always, (a) => a.lt(a.add(1)), truth(true)],
  ["a constant crosses a comparison", isWhole, (a) => a.add(c).lt(d), ({ a, c, d }) => a.lt(d.sub(c))],
  ["a * b / b is a", always, (a) => quotient(a.mul(b), b), itself],
  ["a << c >> c is a", isWhole, (a) => a.shl(c).shr(c), itself],
  ["constant terms are gathered", isFloat, (a) => a.add(c).add(d), ({ a, c, d }) => a.add(c.add(d))],
  ["constant factors are gathered", isFloat, (a) => a.mul(c).mul(d), ({ a, c, d }) => a.mul(c.mul(d))],
  ["sqrt(a * a) is abs(a)", isFloat, (a) => a.mul(a).sqrt(), ({ a }) => a.abs()],
  ["a constant is compared as signed", (type) => isWhole(type) && !isSigned(type), (a) => a.lt(c), ({ a, c }) => a.cast(dtypes[`int${a.dtype.bits}`]).lt(c.cast(dtypes[`int${a.dtype.bits}`]))],
];

function faultOf(name, check, pattern, wrong) {
  const table = new PatternTable([when(pattern, wrong)]);
  return {
    name,
    likely: new RegExp(`^${check}$`),
    node: (node) => (node.dtype.lanes > 1 ? undefined : table.match(node)),
  };
}

const algebraIn = (type) =>
  algebra
    .filter(([, matters]) => matters(type))
    .map(([what, , around, wrong]) =>
      faultOf(`in ${type}, ${what}`, `shortcuts: ${type}`, around(UPat.var("a", type)), wrong),
    );

/** A constant that fits so many bits without a sign is read with one. */
const immediatesIn = (type) =>
  [8, 16, 32]
    .filter((bits) => isWhole(type) && bits < type.bits)
    .flatMap((bits) => {
      const extended = ({ value }) => (value >= 0 && value < 2 ** bits ? BigInt.asIntN(bits, BigInt(value)) : value);
      const name = (what) => `${what} of ${type} extends the sign of ${bits} bits`;
      return [
        faultOf(name("a constant"), `constants: ${type}`, UPat.cvar("c", type), ({ c }) => c.constLike(extended(c))),
        ...["ADD", "AND", "LT"].map((op) =>
          faultOf(name(op), `shortcuts: ${type}`, UPat.var("a", type).alu(op, c), ({ a, c }) => a.alu(op, extended(c))),
        ),
      ];
    });

const shortLiteral = (type, digits) =>
  faultOf(`a constant of ${type} has ${digits} digits`, `constants: ${type}`, UPat.cvar("c", type), ({ c }) =>
    Math.abs(c.value) > 1e-30 && Math.abs(c.value) < 1e30 ? c.constLike(Number(c.value.toPrecision(digits))) : c,
  );

/** Where two names are spelt alike, the later declaration overwrites the earlier. */
const merging = (what, spell) => ({
  name: `names are one ${what}`,
  likely: /^statements: names$/,
  node(node, { body }) {
    if (node.op !== "VARIABLE") return undefined;
    const alike = body.filter(({ kind, name }) => kind === "let" && spell(name) === spell(node.arg.name));
    return alike.length > 1 ? alike.at(-1).value : undefined;
  },
});

export const peepholeFaults = () => [
  ...types.filter((type) => type !== dtypes.bool).flatMap((type) => [...algebraIn(type), ...immediatesIn(type)]),
  shortLiteral(dtypes.float32, 8),
  shortLiteral(dtypes.float64, 16),
  merging("in any case", (name) => name.toLowerCase()),
  merging("once a keyword has an underscore after it", (name) => name.replace(/^if$/, "if_")),
  merging("once a keyword has an underscore before it", (name) => name.replace(/^if$/, "_if")),
];
