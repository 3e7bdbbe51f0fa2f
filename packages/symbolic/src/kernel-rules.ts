// The rules that the compiler runs, several times, on every kernel. They are kept apart from the rest of `symbolic` so
// that a tensor program neither carries nor waits for rules that its kernels have no use for.
import { PatternMatcher, type UOp } from "@weft/uop";
import { rewriter } from "@weft/uop/internal";
import { arithmeticRules } from "./rules/arithmetic.js";
import { castRules } from "./rules/cast.js";
import { comparisonRules } from "./rules/compare.js";
import { constantRules } from "./rules/constant.js";
import { divisionRules } from "./rules/divmod.js";
import { memoryRules } from "./rules/memory.js";
import { selectRules } from "./rules/select.js";

function build(): PatternMatcher {
  const families = [
    constantRules,
    arithmeticRules,
    divisionRules,
    comparisonRules,
    selectRules,
    castRules,
    memoryRules,
  ];
  return new PatternMatcher(families.flatMap((family) => family()));
}

/** The part of `symbolic` that kernels need. */
export const kernelRules: PatternMatcher = /* @__PURE__ */ build();

/** Simplifies kernels, and remembers its results from call to call. Keep one `interning` scope open round the calls. */
export const simplifier = (): ((node: UOp) => UOp) => rewriter(kernelRules);
