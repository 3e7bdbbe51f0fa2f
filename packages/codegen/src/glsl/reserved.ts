// The identifiers that a program's names must stay clear of.

// The keywords, the reserved words, and then the names that the printer writes, which a name would hide.
const WORDS = `bool break case centroid const continue default discard do else false flat float for highp if in inout int
invariant layout lowp mediump out precision return smooth struct switch true uint uniform void while
active asm atomic_uint attribute buffer cast class coherent common double enum extern external filter fixed goto half
inline input interface long namespace noinline noperspective output partition patch precise public readonly resource
restrict sample shared short sizeof static subroutine superp template this typedef union unsigned using varying volatile
writeonly
abs clamp equal exp floatBitsToInt floatBitsToUint floor inputs intBitsToFloat lessThan lessThanEqual main max min mix not
notEqual params roundEven sqrt texelFetch trunc uintBitsToFloat cos exp2 log log2 pow sin tanh`;

const TYPES = /^([bdfhiu]?vec\d|mat\d(x\d)?|[iu]?(sampler|image)[A-Z\d][A-Za-z]*)$/;

let words: ReadonlySet<string> | undefined;

/** Whether GLSL forbids the identifier, or the renderer needs its own meaning of it. */
export function isReservedInGlsl(identifier: string): boolean {
  words ??= new Set(WORDS.split(/\s/));
  return words.has(identifier) || TYPES.test(identifier);
}
