// Only compiled, never run: each expected error must occur, and no other.
import type { Scalar } from "@weft/dtype";
import { each, graphRewrite, PatternMatcher, rule, UOp, UPat } from "@weft/uop";

const [a, c] = [UPat.var("a"), UPat.cvar("c")];
const loaded = UPat.op("LOAD", { name: "load", src: [UPat.op("BUFFER").named("memory"), 0] });

rule("typed", a.lt(1).where(c, loaded), ({ a, c, load, memory }) =>
  memory.arg.name === "m" ? a.add(c.value satisfies Scalar).add(load) : undefined,
);
// @ts-expect-error: nothing is captured as `b`.
rule("misspelt", a.add(1).neg().add(UPat.op("ADD")), ({ b }) => b);
// @ts-expect-error: only a constant surely has a value.
rule("no-value", a.add(c), ({ a, c }) => c.add(a.value));

const scaled = new PatternMatcher([rule("scale", a.alu("ADD", c), ({ a, c }, by: number) => a.mul(by).add(c))]);
graphRewrite(UOp.variable("x", 0, 1), scaled, { context: 2 });
// @ts-expect-error: these rules take a number.
graphRewrite(UOp.variable("x", 0, 1), scaled, { context: "2" });

const either = UPat.any(a.add(c), a.neg()).mul(UPat.op("RANGE", { name: "r", arg: { kind: "lane" } }));
rule("in-every-alternative", either, ({ a, r }) => a.add(r));
// @ts-expect-error: one alternative does not capture `c`.
rule("in-one-alternative", either, ({ c }) => c);
// @ts-expect-error: a range has no such kind.
UPat.op("RANGE", { arg: { kind: "fast" } });
// @ts-expect-error: a name that only `rest` has is not captured.
rule("rest", UPat.op("VECTOR", { src: [a], rest: each(c) }), ({ c }) => c);
