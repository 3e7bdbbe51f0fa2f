// A rule as a finite list of identities, which between them cover every input.
import { dtypes } from "@weft/dtype";
import { type Rule, UOp, verify } from "@weft/uop";
import { interning } from "@weft/uop/internal";
import { internGraph } from "../apply.js";
import { type Rewrite, rewriteOf } from "../check.js";
import { everyOutcome } from "../choices.js";
import { type Form, formsOf } from "../generate/forms.js";
import { asScalar } from "../generate/lanes.js";
import { LANE_COUNTS } from "../generate/signatures.js";
import type { Settings } from "../options.js";
import { watching } from "./watch.js";

/** What a rule makes of one form. */
export interface Identity extends Rewrite {
  /** The holes that stand for constants. */
  readonly constants: readonly UOp[];
  /** The first side in which lanes may meet, if there is one. The identity then says nothing of other numbers of lanes. */
  readonly mixesLanes?: "before" | "after";
}

/** Why a rule is no finite list of identities. */
class NotGeneral extends Error {}

const MAX_IDENTITIES = 2000;
/** A rule that takes vectors apart is also tried on these, since it may count on few lanes, or on a power of two. */
const FURTHER_LANE_COUNTS = [5, 6, 32];
/** Up to this many holes, every way in which they can be one node is tried. */
const MAX_ALIASED = 6;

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
  if (holes.length > MAX_ALIASED) {
    // The lanes of a long VECTOR, say: each pair, and then all at once.
    const earlier = (hole: UOp, i: number): UOp[] => holes.slice(0, i).filter(({ dtype }) => dtype === hole.dtype);
    const pairs = holes.flatMap((hole, i) => earlier(hole, i).map((other) => [hole, other] as const));
    return [new Map(), ...pairs.map((pair) => new Map([pair])), new Map(pairs.toReversed())];
  }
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

/** The identities found so far. One on vectors is left out if each of its lanes is one that is there already. */
class Identities {
  readonly all: Identity[] = [];
  private readonly perLane = new Map<number, UOp[]>();

  add(identity: Identity, { scalars }: Form): void {
    const holes = new Map(
      [...scalars].map(([hole, scalar]) => [identity.graph.find((node) => node.equals(hole)) ?? hole, scalar]),
    );
    const [before, after] = [identity.before, identity.after].map((side) => asScalar(side, holes));
    if (before && after) {
      const lane = UOp.of("SINK", dtypes.void, [before, after]);
      const alike = this.perLane.get(lane.hash) ?? [];
      if (alike.some((known) => known.equals(lane))) return;
      this.perLane.set(lane.hash, [...alike, lane]);
    }
    const hasVectors = identity.graph.some(({ dtype }) => dtype.lanes > 1);
    const mixesLanes = !hasVectors || (before && after) ? undefined : before ? "after" : "before";
    if (this.all.push({ ...identity, mixesLanes }) > MAX_IDENTITIES)
      throw new NotGeneral("its pattern has too many forms");
  }
}

function addForms<Context>(identities: Identities, rule: Rule<Context>, context: Context, lanes: number): void {
  for (const form of formsOf(rule.pattern, lanes)) {
    if (!form.isWhole) throw new NotGeneral("its pattern has no end of forms");
    let general: UOp | undefined;
    for (const aliases of aliasesOf(form)) {
      const [before, after] = resultOf(rule, context, form, aliases);
      if (aliases.size === 0) general = after;
      if (!after || (aliases.size > 0 && general?.substitute(aliases).equals(after))) continue;
      const constants = form.constants.map((hole) => aliases.get(hole) ?? hole);
      identities.add({ ...rewriteOf(before, after, rule), constants }, form);
    }
  }
}

/**
 * The identities that a rule stands for: on scalars, and on vectors if `vectors` is set or it fires on no scalar. If
 * what it gives depends on more than the types of its captures there is no such list, and the result says why.
 */
export function identitiesOf<Context>(
  rule: Rule<Context>,
  { context, vectors }: Settings<Context>,
): Identity[] | string {
  const identities = new Identities();
  try {
    addForms(identities, rule, context, 1);
    if (vectors || identities.all.length === 0)
      for (const lanes of LANE_COUNTS) addForms(identities, rule, context, lanes);
    if (identities.all.some(({ mixesLanes }) => mixesLanes === "after"))
      for (const lanes of FURTHER_LANE_COUNTS) addForms(identities, rule, context, lanes);
    return identities.all.length > 0 ? identities.all : "it fires on none of its pattern's plain forms";
  } catch (error) {
    if (error instanceof NotGeneral) return error.message;
    throw error;
  }
}

/** What some identities leave out, in words. Only those that treat each lane alike hold for any number of lanes. */
export function lanesLeftOutBy(identities: readonly Identity[]): string[] {
  const mixing = identities.filter(({ mixesLanes }) => mixesLanes);
  const counts = new Set(mixing.flatMap(({ graph }) => graph.map(({ dtype }) => dtype.lanes)));
  const tried = [...counts].filter((lanes) => lanes > 1).sort((a, b) => a - b);
  return tried.length > 0 ? [`vectors whose number of lanes is none of ${tried.join(", ")}`] : [];
}
