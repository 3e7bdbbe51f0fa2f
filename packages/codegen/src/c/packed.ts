// The operations on packed words: dot products, and float16's conversion. Each is assembly where the processor has an
// instruction for it, and otherwise a loop over the lanes.
import { type DType, dtypes, vectorOf } from "@weft/dtype";
import type { Op } from "@weft/uop";
import { type Code, call } from "../clike/code.js";
import type { Expression } from "../program.js";
import { choosing, type Variant } from "./instructions.js";
import { tag } from "./scalar.js";
import { VectorPrinter } from "./vector.js";

type DotOp = Extract<Op, `DOT_${string}`>;

const isDot = (op: Op): op is DotOp => op.startsWith("DOT_");

/** The macro that says that x86 has integer instructions on so many lanes. */
const x86Macro = (lanes: number): string => `defined(__${lanes === 16 ? "AVX512BW" : lanes === 8 ? "AVX2" : "AVX"}__)`;

/** The bodies of a function that adds to `c` the dot product of `a` and `b`. `ones` has 1 in each 16 bits. */
function dotVariants(op: DotOp, lanes: number, ones: string): Variant[] {
  const variants: Variant[] = [];
  const adding = (condition: string, text: string, register: string): void => {
    variants.push([
      condition,
      `__asm__("${text}" : "+${register}"(c) : "${register}"(a), "${register}"(b));`,
      "return c;",
    ]);
  };
  if (op !== "DOT_I8") {
    const register = lanes === 16 ? "v" : "x";
    const vnni = `${op === "DOT_I16" ? "vpdpwssd" : "vpdpbusd"} %2, %1, %0`;
    adding(`defined(__AVX512VNNI__)${lanes < 16 ? " && defined(__AVX512VL__)" : ""}`, vnni, "v");
    if (lanes < 16) adding("defined(__AVXVNNI__)", `%{vex%} ${vnni}`, "x");
    const step = (name: string, other: string): string =>
      `__asm__("${name} %2, %1, %0" : "=${register}"(a) : "${register}"(a), "${register}"(${other}));`;
    // `vpmaddubsw` saturates a pair of products, which cannot reach its limit with seven bits.
    const steps = op === "DOT_I16" ? [step("vpmaddwd", "b")] : [step("vpmaddubsw", "b"), step("vpmaddwd", ones)];
    if (op !== "DOT_U8") variants.push([x86Macro(lanes), ...steps, "return a + c;"]);
  }
  if (lanes !== 4) return variants;
  if (op === "DOT_I16") {
    const pairs = "smull %0.4s, %2.4h, %3.4h; smull2 %1.4s, %2.8h, %3.8h; addp %0.4s, %0.4s, %1.4s";
    variants.push(
      ["defined(__SSE2__)", '__asm__("pmaddwd %1, %0" : "+x"(a) : "x"(b));', "return a + c;"],
      [
        "defined(__aarch64__)",
        "__typeof__(a) low, high;",
        `__asm__("${pairs.replaceAll("; ", "\\n")}" : "=&w"(low), "=&w"(high) : "w"(a), "w"(b));`,
        "return low + c;",
      ],
    );
  } else if (op !== "DOT_U8") {
    adding("defined(__aarch64__) && defined(__ARM_FEATURE_DOTPROD)", "sdot %0.4s, %1.16b, %2.16b", "w");
  }
  return variants;
}

/** Prints the operations on packed words. */
export abstract class PackedPrinter extends VectorPrinter {
  protected override node(expression: Expression, sources: readonly Code[]): Code {
    const { op, dtype, src } = expression;
    if (op === "WIDEN_HALF") return this.#widenHalf(dtype, sources[0]);
    if (isDot(op)) return this.#dot(op, dtype, [...sources, dtype.lanes > 1 ? this._filled(dtype, 0) : { text: "0" }]);
    // The instructions also add.
    const position = op === "ADD" ? src.findLastIndex((source) => isDot(source.op)) : -1;
    const product = src[position];
    if (!product || !isDot(product.op)) return super.node(expression, sources);
    return this.#dot(product.op, dtype, [...product.src.map((each) => this.expression(each)), sources[1 - position]]);
  }

  /** @internal The bodies of a function that gives the bits of the float32s for the float16s in `halves`, a vector of their width. */
  protected _halfVariants(dtype: DType, halves: string, constraint: "m" | "register"): Variant[] {
    const { lanes } = dtype;
    const variant = (condition: string, text: string, register: string, from: string): Variant => [
      condition,
      `${this.type(dtype)} wide;`,
      `__asm__("${text}" : "=${register}"(wide) : "${from}"(${halves}));`,
      "return wide;",
    ];
    const [macro, register] = lanes === 16 ? ["__AVX512F__", "v"] : ["__F16C__", "x"];
    const x86 = variant(`defined(${macro})`, "vcvtph2ps %1, %0", register, constraint === "m" ? "m" : register);
    return lanes === 4 ? [x86, variant("defined(__aarch64__)", "fcvtl %0.4s, %1.4h", "w", "w")] : [x86];
  }

  /** @internal WIDEN_HALF of one word. */
  protected _widenOneHalf(word: Code): Code {
    return this._apply("widen_half", dtypes.int32, [word], () => [
      "const int size = a & 0x7fff, sign = (int)((a & 0x8000u) << 16);",
      "if (size < 0x400) return sign | (union { float from; int to; }){size * 0x1p-24f}.to;",
      "return sign | (size < 0x7c00 ? (size << 13) + (112 << 23) : size << 13 | (size > 0x7c00 ? 0x7fc00000 : 0x7f800000));",
    ]);
  }

  #widenHalf(dtype: DType, words: Code): Code {
    const { lanes } = dtype;
    if (lanes === 1) return this._widenOneHalf(words);
    const halves = this.helper(
      `packed_${tag(vectorOf(dtypes.uint16, lanes))}`,
      (name) => `typedef unsigned short ${name} __attribute__((__vector_size__(${2 * lanes})));`,
    );
    return this._apply("widen_half", dtype, [words], () =>
      choosing(
        this._halfVariants(dtype, `__builtin_convertvector(a, ${halves})`, "register"),
        `for (int i = 0; i < ${lanes}; i++) a[i] = ${this._widenOneHalf({ text: "a[i]" }).text};`,
        "return a;",
      ),
    );
  }

  /** The third operand plus the dot product of the first two. */
  #dot(op: DotOp, dtype: DType, operands: readonly Code[]): Code {
    const bits = op === "DOT_I16" ? 16 : 8;
    const isSigned = op === "DOT_I16" || op === "DOT_I8";
    const name = op.toLowerCase();
    const field = bits === 16 ? "short" : "signed char";
    const product = `(${isSigned ? field : "unsigned char"})(a >> i) * (${field})(b >> i)`;
    const scalar = this.inline(`${name}_i32`, "int", "int a, int b, int c", () => [
      `for (int i = 0; i < 32; i += ${bits}) c = (int)((unsigned)c + ${product});`,
      "return c;",
    ]);
    if (dtype.lanes === 1) return call(scalar, ...operands);
    return this._apply(name, dtype, operands, () =>
      choosing(
        dotVariants(op, dtype.lanes, this._filled(dtype, 0x10001).text),
        `for (int i = 0; i < ${dtype.lanes}; i++) c[i] = ${scalar}(a[i], b[i], c[i]);`,
        "return c;",
      ),
    );
  }
}
