// The vector instructions that C has no operator for. They are assembly, since the headers of the intrinsics take longer
// to read than a kernel takes to compile, and the built-in functions behind them differ from compiler to compiler.
import type { DType } from "@weft/dtype";

/** An operation on the vectors of floats `a`, `b` and `c`. */
export type Instruction = "sqrt" | "floor" | "trunc" | "round" | "larger" | "smaller" | "mul_add";

/** Some lines of C, and the preprocessor's condition for using them. */
export type Variant = readonly [condition: string, ...lines: string[]];

// biome-ignore format: a table
const ON_X86: Readonly<Record<Instruction, string>> = {
  sqrt: "vsqrtps %1, %0", floor: "vroundps $9, %1, %0", trunc: "vroundps $11, %1, %0", round: "vroundps $8, %1, %0",
  larger: "vmaxps %2, %1, %0", smaller: "vminps %2, %1, %0", mul_add: "vfmadd231ps %2, %1, %0",
};

// biome-ignore format: a table
const ON_ARM: Readonly<Partial<Record<Instruction, string>>> = {
  sqrt: "fsqrt %0.4s, %1.4s", floor: "frintm %0.4s, %1.4s", trunc: "frintz %0.4s, %1.4s", round: "frintn %0.4s, %1.4s",
  mul_add: "fmla %0.4s, %1.4s, %2.4s",
};

/** `register` is the constraint that names the processor's vector registers. */
function assembly(text: string, register: string): string[] {
  const inputs = text.includes("%2") ? `"${register}"(a), "${register}"(b)` : `"${register}"(a)`;
  const [mode, result] = /fmadd|fmla/.test(text) ? ["+", "c"] : ["=", "a"];
  return [`__asm__("${text}" : "${mode}${register}"(${result}) : ${inputs});`, `return ${result};`];
}

/** The bodies of a function that is one instruction, for each processor that has it on so many lanes. */
export function variantsOf(instruction: Instruction, lanes: number): Variant[] {
  const [x86, arm] = [ON_X86[instruction], lanes === 4 && ON_ARM[instruction]];
  if (lanes === 16) return [["defined(__AVX512F__)", ...assembly(x86.replace("round", "rndscale"), "v")]];
  const variants: Variant[] = [[`defined(__${instruction === "mul_add" ? "FMA" : "AVX"}__)`, ...assembly(x86, "x")]];
  return arm ? [...variants, ["defined(__aarch64__)", ...assembly(arm, "w")]] : variants;
}

/** The same for a move between `value` and the 32-bit lanes at `place`, of those that are on in `mask`. */
export function maskedVariantsOf(access: "load" | "store", lanes: number, place: string): Variant[] {
  const register = lanes === 16 ? "v" : "x";
  const [mask, isLoad] = [`"${register}"(mask)`, access === "load"];
  const operands = isLoad
    ? `"=${register}"(value) : "m"(${place}), ${mask}`
    : `"+m"(${place}) : "${register}"(value), ${mask}`;
  if (lanes < 16) return [["defined(__AVX__)", `__asm__("vmaskmovps %1, %2, %0" : ${operands});`]];
  const text = `vptestmd %2, %2, %%k1; vmovups %1, %0%{%%k1%}${isLoad ? "%{z%}" : ""}`;
  return [["defined(__AVX512F__)", `__asm__("${text}" : ${operands} : "k1");`]];
}

/** The same for a load into `value` of the integers of 8 or 16 bits at `place`, each widened to 32. */
export function wideningVariantsOf({ kind, bits, lanes }: DType, place: string): Variant[] {
  const text = `vpmov${kind === "signed" ? "s" : "z"}x${bits === 8 ? "b" : "w"}d %1, %0`;
  const macro = lanes === 16 ? "AVX512F" : lanes === 8 ? "AVX2" : "AVX";
  return [[`defined(__${macro}__)`, `__asm__("${text}" : "=${lanes === 16 ? "v" : "x"}"(value) : "m"(${place}));`]];
}

/** Lines that take the first variant which suits the processor, and otherwise the portable ones. */
export const choosing = (variants: readonly Variant[], ...portable: readonly string[]): string[] => {
  if (variants.length === 0) return [...portable];
  const chosen = variants.flatMap(([condition, ...lines], i) => [`#${i === 0 ? "if" : "elif"} ${condition}`, ...lines]);
  return [...chosen, "#else", ...portable, "#endif"];
};
