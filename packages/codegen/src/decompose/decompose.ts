// Picks the rules for what a target lacks, applies them, and reports whatever is still missing.
import { type DType, dtypes } from "@weft/dtype";
import { type Op, PatternMatcher, type Rule, type UOp } from "@weft/uop";
import { interning, isAlu, rewriter } from "@weft/uop/internal";
import type { Target } from "../backend.js";
import { CompileError } from "../errors.js";
import { inlineLackedIntrinsics, isLackedIntrinsic } from "../intrinsics.js";
import { arithmeticRules } from "./arithmetic.js";
import { dotRules } from "./dot.js";
import { flooringRules } from "./flooring.js";
import { halfRules, storeAsBits, widenByInstructionRule, widenHalfRule } from "./half.js";
import { quotientRules } from "./quotient.js";
import { rootRules } from "./root.js";
import { transcendentalRules } from "./transcendental.js";

/** Whether the nodes that `waits` picks are to stay as they are. */
interface Stage {
  readonly isEarly: boolean;
}

interface Lacks {
  readonly halves: readonly DType[];
  readonly matcher: PatternMatcher<Stage>;
}

/**
 * Arithmetic on indices waits for the simplifier's sake. SIN and COS bring a loop with them, which the planners should
 * not see, and which the lanes of a vector are to share.
 */
const waits = ({ op, src }: UOp): boolean =>
  op === "SIN" || op === "COS" || (op !== "CAST" && src.at(-1)?.dtype.kind === "index");

const sparing = (rule: Rule): Rule<Stage> => ({
  ...rule,
  pattern: rule.pattern.named("$"),
  rewrite: (captures, stage) => (stage.isEarly && waits(captures.$) ? undefined : rule.rewrite(captures, stage)),
});

const lacksByTarget = /* @__PURE__ */ new WeakMap<Target, Lacks>();

function lacksOf(target: Target): Lacks {
  let lacks = lacksByTarget.get(target);
  if (!lacks) {
    const halves = [dtypes.float16, dtypes.bfloat16].filter((dtype) => !target.dtypes.includes(dtype));
    const needed = [
      ...(target.lowering?.rules ?? []),
      ...arithmeticRules(),
      ...rootRules(),
      ...dotRules(),
      widenHalfRule(),
      ...transcendentalRules(),
      ...flooringRules(),
    ].filter(({ pattern }) => pattern.ops?.some((op) => lacksOp(target, op)));
    const quotients = target.inexactFloats ? quotientRules() : [];
    const widening =
      halves.includes(dtypes.float16) && !lacksOp(target, "WIDEN_HALF") ? [widenByInstructionRule()] : [];
    lacks = {
      halves,
      matcher: new PatternMatcher([...quotients, ...widening, ...halves.flatMap(halfRules), ...needed.map(sparing)]),
    };
    lacksByTarget.set(target, lacks);
  }
  return lacks;
}

const lacksOp = (target: Target, op: Op): boolean => isAlu(op) && !target.ops.includes(op);

/** The integer types of other than 32 bits that the target lacks, which wait for `lowerToWords`. */
export const integersLackedBy = (target: Target): DType[] =>
  Object.values(dtypes).filter((dtype) => isHeldInWords(dtype) && !target.dtypes.includes(dtype));

const isHeldInWords = ({ kind, bits }: DType): boolean => (kind === "signed" || kind === "unsigned") && bits !== 32;

/** Whether the target's buffers, locals and scalars can have the type. */
export const canStore = (target: Target, dtype: DType): boolean =>
  target.dtypes.includes(dtype) && (dtype !== dtypes.bool || target.boolInMemory !== false);

function check(node: UOp, target: Target, stage: Stage): void {
  const { op, dtype } = node;
  const { element } = dtype;
  if (element.bits > 0 && !target.dtypes.includes(element) && !isHeldInWords(element)) {
    throw new CompileError(`cannot compile ${op} of ${dtype}: the target lacks ${element}, and no rule replaces it`);
  }
  if (lacksOp(target, op) && !(stage.isEarly && waits(node))) {
    const operands = node.src[node.src.length - 1].dtype;
    throw new CompileError(`cannot compile ${op} of ${operands}: the target lacks ${op}, and no rule replaces it`);
  }
}

function lower(root: UOp, target: Target, stage: Stage): UOp {
  const { halves, matcher } = lacksOf(target);
  return interning(() => {
    let result = rewriter(matcher, stage)(root);
    let nodes = result.toposort();
    if (nodes.some((node) => isLackedIntrinsic(target, node))) {
      result = rewriter(matcher, stage)(inlineLackedIntrinsics(result, target));
      nodes = result.toposort();
    }
    if (nodes.some(({ dtype }) => halves.includes(dtype.element))) {
      result = storeAsBits(result, halves);
      nodes = result.toposort();
    }
    // Arithmetic first, since that says more than the buffer of the same type does.
    for (const node of nodes) if (isAlu(node.op)) check(node, target, stage);
    for (const node of nodes) check(node, target, stage);
    return result;
  });
}

/**
 * A kernel or an expression with only the operations and types that the target has, except in `index` arithmetic,
 * for SIN and COS, and for the integer types that `lowerToWords` replaces.
 * Where it lacks a 16-bit float, memory and values of that type become the uint16 with the same bits, the root's too.
 * Throws a `CompileError` for whatever no rule replaces.
 */
export const decompose = (root: UOp, target: Target): UOp => lower(root, target, { isEarly: true });

/**
 * The same for `index` arithmetic, SIN and COS too, and for any missing operation that simplifying has brought back. It comes last,
 * since the simplifier reasons about floored division and not about what this makes of it.
 */
export const decomposeIndices = (root: UOp, target: Target): UOp => lower(root, target, { isEarly: false });
