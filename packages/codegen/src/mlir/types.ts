// How weft's types and constants are spelt in MLIR. Its integers have no sign: that is left to each operation.
import { type DType, dtypes, type Scalar, vectorOf } from "@weft/dtype";

/** The type of a value. */
export function typeOf({ element, kind, bits, lanes }: DType): string {
  if (lanes > 1) return `vector<${lanes}x${typeOf(element)}>`;
  if (kind === "index") return "index";
  return kind === "bool" ? "i1" : `${kind === "float" ? "f" : "i"}${bits}`;
}

/** The type in which memory holds a value. A vector of i1 would be packed into bits, so bool takes bytes. */
export function storedAs(dtype: DType): DType {
  const { element, lanes } = dtype;
  if (element === dtypes.bfloat16) return vectorOf(dtypes.uint16, lanes);
  return element === dtypes.bool ? vectorOf(dtypes.uint8, lanes) : dtype;
}

/** The type of flat memory. */
export const memrefOf = (dtype: DType, length: number | "?", space: "global" | "workgroup" = "global"): string =>
  `memref<${length}x${typeOf(storedAs(dtype))}${space === "global" ? "" : ", #gpu.address_space<workgroup>"}>`;

/** How many bits of a type carry its value. */
export const widthOf = ({ kind, bits }: DType): number => (kind === "bool" ? 1 : bits);

/** The bits of the quiet NaN, and of infinity, for each width. */
const NAN: Readonly<Record<number, bigint>> = { 16: 0x7e00n, 32: 0x7fc00000n, 64: 0x7ff8n << 48n };
const INFINITY: Readonly<Record<number, bigint>> = { 16: 0x7c00n, 32: 0x7f800000n, 64: 0x7ffn << 52n };

function floatLiteral(bits: number, value: number): string {
  if (!Number.isFinite(value)) {
    const sign = value < 0 ? 1n << BigInt(bits - 1) : 0n;
    return `0x${(Number.isNaN(value) ? NAN[bits] : sign | INFINITY[bits]).toString(16).toUpperCase()}`;
  }
  if (Object.is(value, -0)) return "-0.0";
  const shorter = bits === 32 ? [6, 7, 8, 9].map((digits) => Number(value.toPrecision(digits))) : [];
  // Without a point, it would be read as an integer.
  return String(shorter.find((each) => Math.fround(each) === value) ?? value).replace(/^-?\d+(?=e|$)/, "$&.0");
}

/** A scalar constant, without its type. */
export function literalOf({ kind, bits }: DType, value: Scalar): string {
  if (kind === "bool") return value ? "true" : "false";
  if (kind === "float") return floatLiteral(bits, Number(value));
  return String(BigInt.asIntN(bits || 64, BigInt(value)));
}

/** Any text as a string literal. Each byte of UTF-8 that is not plain ASCII is written as two hexadecimal digits. */
export function quoted(text: string): string {
  const escaped = Array.from(new TextEncoder().encode(text), (byte) => {
    const character = String.fromCharCode(byte);
    return /[^ -~]|["\\]/.test(character) ? `\\${byte.toString(16).toUpperCase().padStart(2, "0")}` : character;
  });
  return `"${escaped.join("")}"`;
}
