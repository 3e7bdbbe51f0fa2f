// Every decomposition, for whoever wants to read, fuzz or reuse one.
import { dtypes } from "@weft/dtype";
import { PatternMatcher } from "@weft/uop";
import { arithmeticRules } from "./arithmetic.js";
import { dotRules } from "./dot.js";
import { flooringRules } from "./flooring.js";
import { halfRules, widenByInstructionRule, widenHalfRule } from "./half.js";
import { narrowRules } from "./narrow.js";
import { quotientRules } from "./quotient.js";
import { rootRules } from "./root.js";
import { transcendentalRules } from "./transcendental.js";
import { wideRules } from "./wide.js";

/** The rules that make up for what a target lacks. Each keeps a node's type, and is exact unless it declares `ulps`. */
export interface Decompositions {
  /** Every exact operation from ADD, MUL, DIV, SQRT, IDIV, AND, OR, XOR, SHL, SHR, LT, EQ, WHERE, CAST and BITCAST. */
  readonly arithmetic: PatternMatcher;
  /** FLOOR_DIV and FLOOR_MOD from IDIV and MOD. */
  readonly flooring: PatternMatcher;
  /** A float32 quotient that becomes a whole number, correctly rounded although DIV is a few ULPs off. */
  readonly quotient: PatternMatcher;
  /** SQRT, correctly rounded, by Newton's method. */
  readonly root: PatternMatcher;
  /** The exponentials, the logarithms, POW, SIN, COS, TANH and ERF as polynomials. */
  readonly transcendental: PatternMatcher;
  /** Arithmetic on float16 and bfloat16 in float32. */
  readonly half: PatternMatcher;
  /** The dot products, PICK_BYTES and WIDEN_HALF from shifts and products, and float16's conversion from WIDEN_HALF. */
  readonly packed: PatternMatcher;
  /** Arithmetic on 8-bit and 16-bit integers in int32. */
  readonly narrow: PatternMatcher;
  /** Arithmetic on 64-bit integers in pairs of uint32, and their BITCAST to and from float64. */
  readonly wide: PatternMatcher;
}

/** The decompositions as rule sets, to run with `graphRewrite`. Lowering picks from them what a target needs. */
export function decompositions(): Decompositions {
  const { bfloat16, float16, int8, int16, int64, uint8, uint16, uint64 } = dtypes;
  return {
    arithmetic: new PatternMatcher(arithmeticRules()),
    flooring: new PatternMatcher(flooringRules()),
    quotient: new PatternMatcher(quotientRules()),
    root: new PatternMatcher(rootRules()),
    transcendental: new PatternMatcher(transcendentalRules()),
    half: new PatternMatcher([float16, bfloat16].flatMap(halfRules)),
    packed: new PatternMatcher([...dotRules(), widenHalfRule(), widenByInstructionRule()]),
    narrow: new PatternMatcher([int8, int16, uint8, uint16].flatMap(narrowRules)),
    wide: new PatternMatcher([int64, uint64].flatMap(wideRules)),
  };
}
