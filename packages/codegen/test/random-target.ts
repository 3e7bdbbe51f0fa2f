// Random targets, in which every field is drawn by itself. None contradicts itself, so all must work.
import { standardLowering } from "@weft/codegen";
import { dtypes } from "@weft/dtype";
import { intrinsic, PatternMatcher, rule, UPat } from "@weft/uop";
import { aluOps } from "@weft/uop/internal";

const { bool, int32, uint32, float32 } = dtypes;

/** The types and the operations that every target has. */
export const baseTypes = [bool, int32, uint32, float32];
export const baseOps = "ADD MUL DIV IDIV AND OR XOR SHL SHR LT EQ WHERE CAST BITCAST".split(" ");

const allTypes = Object.values(dtypes).filter(({ bits }) => bits > 0);
const isNarrow = ({ kind, bits }) => kind.endsWith("signed") && bits < 32;

const x = UPat.var("x", int32);
const lowering = standardLowering.withRules([rule("complement-by-product", x.not(), ({ x }) => x.mul(-1).add(-1))]);
const atLeast = intrinsic("at_least", [float32, float32], (a, b) => a.neg().minimum(b.neg()).neg());
// These bring in operations that the target may lack, after those have first been decomposed.
const kernelRules = new PatternMatcher([
  rule("triple-by-shift", x.mul(3), ({ x }) => x.shl(2).sub(x)),
  rule("maximum-by-intrinsic", UPat.var("a", float32).maximum(UPat.cvar("b")), ({ a, b }) => atLeast(a, b)),
]);

/** A target for a source of choices. */
export function randomTarget({ below, pick, shuffle }) {
  const flag = () => pick([undefined, false, true]);
  /** None, a few, about half, most or all of some items. */
  function some(items) {
    const tenths = pick([0, 2, 5, 8, 10]);
    return shuffle(items.filter(() => below(10) < tenths));
  }
  const including = (base, others) => shuffle([...new Set([...base, ...some(others)])]);

  const types = including(baseTypes, allTypes);
  const numbers = types.filter((dtype) => dtype !== bool);
  const writes = pick(["anywhere", "anywhere", "anywhere", "own-element"]);
  const texels = writes === "own-element" && below(2) ? { maxOutputs: pick([1, 2, 3, 4, 8]) } : undefined;
  const vectors = () => ({
    lanes: texels ? 4 : pick([2, 3, 4, 4, 4, 5, 8, 16]),
    dtypes: including(texels ? [int32, uint32, float32] : pick([[], [float32], baseTypes]), types),
    ops: including(pick([[], ["ADD", "MUL"], ["SIN", "COS"]]), aluOps),
    widens: pick([undefined, some(types.filter(isNarrow))]),
    registers: pick([1, 3, 8, 14, 16, 32, 64]),
  });
  function matrix() {
    const [input, result] = pick([
      [pick(numbers), pick(numbers)],
      [types.includes(dtypes.float16) ? dtypes.float16 : float32, float32],
      [float32, float32],
    ]);
    const side = () => pick([1, 2, 3, 4, 8, 8, 16]);
    return { input, result, rows: side(), columns: side(), depth: side() };
  }
  function subgroups() {
    const minSize = pick([1, 2, 4, 8, 32]);
    return {
      minSize,
      maxSize: minSize * pick([1, 1, 2, 8]),
      dtypes: including(pick([[], [int32]]), types),
      numbered: below(2) === 0,
      matrices: pick([undefined, [matrix()], [matrix(), matrix()]]),
    };
  }
  const workgroups = () => ({
    maxThreads: pick([1, 2, 3, 7, 16, 24, 64, 100, 256, 1024]),
    globalIds: flag(),
    reduces: pick([undefined, some(types)]),
    launchSizedLocals: flag(),
    floatAtomics: flag(),
    subgroups: below(2) ? subgroups() : undefined,
  });
  return {
    dtypes: types,
    boolInMemory: flag(),
    ops: including(baseOps, aluOps),
    vectors: texels || below(4) ? vectors() : undefined,
    workgroups: below(writes === "anywhere" ? 2 : 4) === 0 ? workgroups() : undefined,
    maxBuffers: pick([4, 4, 5, 6, 8, 31, 256]),
    maxLocalBytes: pick([0, 0, 1, 4, 30, 256, 1000, 16384, 2 ** 22]),
    writes,
    texels,
    inexactFloats: flag(),
    whileLoops: flag(),
    prints: flag(),
    sparseProducts: pick([undefined, [float32]]),
    language: pick([undefined, "wgsl"]),
    intrinsics: pick([undefined, [], [atLeast]]),
    lowering: pick([undefined, standardLowering, lowering]),
    kernelRules: pick([undefined, undefined, kernelRules]),
  };
}

/** A target as text, for the message of a failure. */
export const describeTarget = (target) =>
  JSON.stringify(target, (key, value) => {
    if (key === "lowering" || key === "kernelRules") return value?.rules.length;
    if (key === "intrinsics") return value?.length;
    return Object.values(dtypes).includes(value) ? value.name : value;
  }).replaceAll('"', "");
