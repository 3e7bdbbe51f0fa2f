// Only compiled, never run: each expected error must occur, and no other.
import { type DType, dtypes } from "@weft/dtype";
// biome-ignore format: one list
import {
  bindVariables, evaluate, execAlu, graphRewrite, PatternMatcher, PatternTable, print, range, rule, UOp, UPat, when,
} from "@weft/uop";

declare const [plain, dtype, isWide]: [UOp, DType, boolean];
const x = UOp.variable("x", 0, 7);
const [a, c, d] = [UPat.var("a", dtypes.index), UPat.cvar("c", dtypes.index), UPat.cvar("d", dtypes.index)];
const rules = new PatternMatcher([rule("add-twice", a.add(c).add(d), ({ a, c, d }) => a.add(c.value + d.value))]);

[
  evaluate(x.mul(8).add(plain).floorDiv(range("i", 4)), { x: 1 }),
  evaluate(graphRewrite(bindVariables(UOp.variable("n").neg(), { n: 1 }), rules)),
  evaluate(UOp.const(dtypes.index, 1)),
  execAlu("ADD", dtypes.index, [1, 2]),
] satisfies number[];
// @ts-expect-error: a cast may give bigints.
evaluate(x.cast(dtypes.int64)) satisfies number;
// @ts-expect-error: so may a variable of another type.
evaluate(UOp.variable("x", 0, 7, dtype)) satisfies number;
// @ts-expect-error: and one of either type.
evaluate(UOp.variable("x", isWide ? dtypes.int64 : dtypes.index)) satisfies number;
// @ts-expect-error: and a constant of either.
rule("either", UPat.cvar("c", [dtypes.index, dtypes.int64]), ({ c }) => c.add(c.value + 1));

// What knows nothing of these types is not refused.
let [sum, variable, type] = [x.add(1), x, dtypes.index];
[sum, variable, type] = [plain, UOp.variable("f", 0, 1, dtype), dtype];
[sum, variable].map(print);
[x.add(1), x.neg()].reduce((total, node) => total.cast(type).lt(node));
evaluate(JSON.parse("0")) as number[];

const costs = new PatternTable<number, { scale: number }>([
  when(a.gt(c).pad([1], [1], d), ({ c, d }, { scale }) => (c.value + d.value) * scale),
  when(a.permute().named("view"), ({ view }) => view.arg.order.length),
  // @ts-expect-error: this table gives numbers.
  when(a, () => "one"),
]);
costs.match(x, { scale: 2 }) satisfies number | undefined;
// @ts-expect-error: it needs its context.
costs.match(x);
new PatternTable([when(c, ({ c }) => `${c.value}`), when(a, () => "other")]).match(x) satisfies string | undefined;
