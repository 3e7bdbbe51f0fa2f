// Whether one rewrite is right for all values of its variables.
import type { UOp } from "@weft/uop";
import { postorder } from "@weft/uop/internal";
import { compare, type Rewrite } from "../check.js";
import type { Values } from "../generate/bindings.js";
import { hasChoice, isTranscendental } from "../latitude.js";
import type { Encoding } from "./smt/alu.js";
import { Query } from "./smt/query.js";
import { Unsupported } from "./smt/theory.js";
import type { Solver } from "./solver.js";

/** What the solver made of a rewrite. Values that refute one have been confirmed by `evaluate`. */
export type Verdict =
  | { readonly kind: "holds" }
  | { readonly kind: "fails"; readonly values: Values }
  | { readonly kind: "undecided" | "inexpressible"; readonly reason: string };

/** A step in the theory of integers takes several times as long as one on bits. */
const INTEGER_SHARE = 0.2;

const HOLDS: Verdict = { kind: "holds" };

/** The encodings that are worth trying, the likelier first. */
function encodingsFor(nodes: readonly UOp[]): Encoding[] {
  const has = (test: (node: UOp) => boolean): boolean => nodes.some(test);
  const isWhole = ({ dtype }: UOp): boolean => dtype.kind !== "float" && dtype.kind !== "bool";
  const multiplies = has((node) => isWhole(node) && /MUL|DIV|MOD/.test(node.op));
  // Bits are good at all but products and quotients, and floats are made of them.
  if (!multiplies && has(({ dtype }) => dtype.kind === "float")) return ["bits"];
  const isBitwise = has(({ op, dtype }) => dtype.kind === "float" || (dtype.kind !== "bool" && op === "OR"));
  const isArithmetic = has(({ op, dtype }) => dtype.kind === "index" || (/DIV|MOD/.test(op) && dtype.bits > 8));
  return isArithmetic && !isBitwise ? ["integers", "bits"] : ["bits", "integers"];
}

/** Asks the solver about rewrites, and never twice about the same. */
export class Judge {
  private readonly proved = new Set<string>();

  constructor(
    private readonly solver: Solver,
    private readonly effort: number,
  ) {}

  async decide(rewrite: Rewrite): Promise<Verdict> {
    const { before, after, ulps } = rewrite;
    const nodes = postorder([before, after], ({ src }) => src);
    const opaque = nodes.find((node) => isTranscendental(node) && node.src.some(({ op }) => op !== "CONST"));
    const unknownFunction: Verdict = { kind: "inexpressible", reason: `the solver does not know ${opaque?.op}` };
    if (opaque && ulps > 0) return unknownFunction;
    const inexact = [...rewrite.latitude.taken].find((node) => !hasChoice(node));
    if (inexact) return { kind: "inexpressible", reason: `the solver does not know a device's error in ${inexact}` };
    let queries: Query[];
    try {
      queries = encodingsFor(nodes).map((encoding) => new Query(before, after, ulps, encoding));
    } catch (error) {
      if (error instanceof Unsupported)
        return { kind: "inexpressible", reason: `there is no encoding of ${error.message}` };
      throw error;
    }
    if (queries[0].isTrivial || this.proved.has(queries[0].script)) return HOLDS;
    // What one encoding cannot do at all the other often does at once, so each first gets a short turn.
    for (const share of queries.length > 1 ? [0.2, 1] : [1]) {
      for (const query of queries) {
        const { script, smallBuffers } = query;
        const effort = this.effort * share * (query.encoding === "integers" ? INTEGER_SHARE : 1);
        let answer = await this.solver.check(script, effort);
        if (answer === "unsatisfiable") {
          this.proved.add(queries[0].script);
          return HOLDS;
        }
        if (answer !== "unknown" && smallBuffers) answer = await this.solver.check(script + smallBuffers, this.effort);
        if (typeof answer === "string") continue;
        const values = query.values(answer);
        if (typeof compare(rewrite, values) === "object") return { kind: "fails", values };
        return opaque ? unknownFunction : { kind: "undecided", reason: `the solver's values do not refute ${before}` };
      }
    }
    return { kind: "undecided", reason: `the solver gave up on ${before.dtype} ${before}` };
  }
}
