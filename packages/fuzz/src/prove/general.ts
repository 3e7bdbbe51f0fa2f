// A rule as a finite list of identities, which between them cover every input.
import { type Rule, type UOp, verify } from "@weft/uop";
import { interning } from "@weft/uop/internal";
import { internGraph } from "../apply.js";
import type { Rewrite } from "../check.js";
import { everyOutcome } from "../choices.js";
import { type Form, formsOf } from "../generate/forms.js";
import { LANE_COUNTS } from "../generate/signatures.js";
import { watching } from "./watch.js";

/** What a rule makes of one form. */
export interface Identity extends Rewrite {
  /** The variables that stand for constants. */
  readonly constants: readonly UOp[];
}

/** Why a rule is no finite list of identities. */
class NotGeneral extends Error {}

const MAX_IDENTITIES = 2000;

/** What the rule gives for a form in which some holes are others. */
function resultOf<Context>(
  rule: Rule<Context>,
  context: Context,
  form: Form,
  aliases: ReadonlyMap<UOp, UOp>,
): readonly [before: UOp, after: UOp | undefined] {
  return interning(() => {
    const shared = (root: UOp): UOp => internGraph(root.substitute(aliases));
    const before = shared(form.node);
    const captures = Object.fromEntries([...form.captures].map(([name, node]) => [name, shared(node)]));
    const holes = [...new Set(form.holes.map(shared))];
    try {
      const outcome = watching(before, holes, () => rule.rewrite(captures, context));
      if ("looked" in outcome) throw new NotGeneral("it looks into what it captures");
      const after = outcome.result;
      if (after === undefined) return [before, after];
      verify(after);
      if (after.dtype !== before.dtype) throw new TypeError(`${before.dtype} became ${after.dtype}`);
      return [before, after];
    } catch (error) {
      throw error instanceof NotGeneral ? error : new NotGeneral(`it fails on ${before}: ${error}`);
    }
  });
}

/** No watch can see `x === y`, so each way in which holes can be one node is tried too. */
function aliasesOf({ holes }: Form): Iterable<ReadonlyMap<UOp, UOp>> {
  return everyOutcome((pick) => {
    const aliases = new Map<UOp, UOp>();
    for (const [i, hole] of holes.entries()) {
      const earlier = holes.slice(0, i).filter((other) => other.dtype === hole.dtype && !aliases.has(other));
      const chosen = pick([hole, ...earlier]);
      if (chosen !== hole) aliases.set(hole, chosen);
    }
    return aliases;
  });
}

function identitiesAt<Context>(rule: Rule<Context>, context: Context, lanes: number): Identity[] {
  const identities: Identity[] = [];
  for (const form of formsOf(rule.pattern, lanes)) {
    if (!form.isWhole) throw new NotGeneral("its pattern has no end of forms");
    let general: UOp | undefined;
    for (const aliases of aliasesOf(form)) {
      const [before, after] = resultOf(rule, context, form, aliases);
      if (aliases.size === 0) general = after;
      if (!after || (aliases.size > 0 && general?.substitute(aliases).equals(after))) continue;
      const constants = form.constants.map((hole) => aliases.get(hole) ?? hole);
      identities.push({ before, graph: before.toposort(), after, ulps: rule.ulps ?? 0, tolerance: 0, constants });
    }
    if (identities.length > MAX_IDENTITIES) throw new NotGeneral("its pattern has too many forms");
  }
  return identities;
}

/**
 * The identities that a rule stands for on scalars, or on vectors if it fires on no scalar. If what it gives depends on
 * more than the types of its captures there is no such list, and the result says why.
 */
export function identitiesOf<Context>(rule: Rule<Context>, context: Context): Identity[] | string {
  try {
    const scalar = identitiesAt(rule, context, 1);
    const identities = scalar.length > 0 ? scalar : LANE_COUNTS.flatMap((lanes) => identitiesAt(rule, context, lanes));
    return identities.length > 0 ? identities : "it fires on none of its pattern's plain forms";
  } catch (error) {
    if (error instanceof NotGeneral) return error.message;
    throw error;
  }
}
