// Numbers that matter to one rule, and that chance would hardly bring.
import type { Scalar } from "@weft/dtype";

const LITERAL = /(?<![\w$.])(?:0x[\da-f_]+|\d[\d_]*(?:\.\d+)?(?:e[+-]?\d+)?)/gi;
/** Whole numbers up to this are drawn often enough without a hint. */
const COMMON = 16;

/** The uncommon numbers that are written in a function, such as the limit in a guard. */
export function literalsOf(code: unknown): Scalar[] {
  const texts = new Set(String(code).match(LITERAL));
  return [...texts].flatMap((written) => {
    const text = written.replaceAll("_", "");
    const value = /^(0x.*|\d+)$/i.test(text) ? BigInt(text) : Number(text);
    return value > COMMON || !Number.isInteger(Number(value)) ? [value] : [];
  });
}

/**
 * Whole numbers halfway between two floats: the first that each precision lacks, and a tie of float32 so large that
 * float64 rounds its neighbours to it, which is where rounding twice differs from rounding once.
 */
export const TIES: readonly Scalar[] = [0x101n, 0x801n, 0x1000001n, 0x20000000000001n, 0x1000001000000000n];
