// Turns what the parser has read into nodes. That waits for the phrase around it, which may be what gives it a type.
import { convert, type DType, dtypes, limits, type Scalar } from "@weft/dtype";
import { isAlu, type Op } from "../ops.js";
import { type Draft, nodeOrFault } from "../serial/checked.js";
import { faultOfArgument } from "../serial/forms.js";
import type { Operation } from "../shape.js";
import type { UOp } from "../uop.js";
import type { VerifyOptions } from "../verify/verify.js";
import { firstPeerOf, staysOpen, typeOfLiteral, usualType } from "./notation.js";
import type { Scanner, Span, Word } from "./scanner.js";

/** An expression that has been read. */
export interface Phrase extends Span {
  /** Its node, of the type that the text gives it, or else of its usual type. */
  make(dtype?: DType): UOp;
  /** If it is open: the type of its spelling, and how many operations deep it is. */
  readonly open?: { readonly guess: DType; readonly depth: number } | undefined;
  /** Its text, if it is one literal. */
  readonly literal?: string | undefined;
}

/** How deep brackets and open expressions may go, since those take the call stack. `print` stays far below it. */
export const MAX_DEPTH = 250;

/** The node of a phrase, in a place that gives an open one a type. */
export const inContext = (phrase: Phrase, dtype: DType): UOp => phrase.make(phrase.open && dtype);

/** Makes phrases and their nodes, and points at the text of any that is malformed. */
export class Typing {
  constructor(
    private readonly scanner: Scanner,
    private readonly checks: NonNullable<VerifyOptions["checks"]>,
  ) {}

  node(draft: Draft, span: Span): UOp {
    const node = nodeOrFault(draft);
    if (typeof node === "string") {
      const advice = draft.op === "DIV" && draft.dtype.kind !== "float" ? "; write // to divide integers" : "";
      return this.scanner.fail(`${draft.op}: ${node}${advice}`, span);
    }
    for (const check of this.checks) {
      const fault = check(node);
      if (fault !== undefined) this.scanner.fail(fault, span);
    }
    return node;
  }

  /** A phrase whose type is settled. */
  closed(node: UOp, { start, end }: Span): Phrase {
    const make = (dtype = node.dtype): UOp =>
      dtype === node.dtype ? node : this.scanner.fail(`this is ${node.dtype}, and not ${dtype}`, { start, end });
    return { start, end, make };
  }

  /** The value that a literal stands for in a type. Floats round, and nothing else may change. */
  valueOf(word: Word, dtype: DType): Scalar {
    const { text } = word;
    const spelt = typeOfLiteral(text);
    if (dtype.kind === "float" && spelt !== dtypes.bool) return convert(dtype, Number(text));
    if (dtype.kind === "bool" && spelt === dtypes.bool) return Number(text === "true");
    if (spelt === dtypes.index && /signed|index/.test(dtype.kind)) {
      const { min, max } = limits(dtype);
      const value = BigInt(text);
      if (value >= min && value <= max) return convert(dtype, value);
    }
    return this.scanner.fail(`${text} is not a value of ${dtype}`, word);
  }

  literal(word: Word): Phrase {
    const guess = typeOfLiteral(word.text);
    const make = (dtype = guess): UOp => this.node({ op: "CONST", dtype, arg: this.valueOf(word, dtype) }, word);
    return { start: word.start, end: word.end, make, open: { guess, depth: 0 }, literal: word.text };
  }

  /** An operation on some phrases. `stated` is its type, if the text says. */
  operation(op: Op, operands: readonly Phrase[], span: Span, arg?: unknown, stated?: DType): Phrase {
    const fault = faultOfArgument(op, arg);
    if (fault) this.scanner.fail(`${op}: ${fault}`, span);
    const first = firstPeerOf(op);
    const peers = operands.slice(first);
    const made = operands.map((phrase, i) => (phrase.open && i >= first ? undefined : phrase.make()));
    const known = made.slice(first).find(Boolean)?.dtype;
    const guesses = peers.map(({ open }) => open?.guess);
    const guess = known ?? guesses.find((dtype) => dtype === dtypes.float32) ?? guesses[0];
    const depth = 1 + peers.reduce((most, { open }) => Math.max(most, open?.depth ?? 0), 0);
    const sourcesAs = (dtype: DType | undefined): UOp[] => operands.map((phrase, i) => made[i] ?? phrase.make(dtype));
    const build = (src: readonly UOp[], dtype: DType | undefined): UOp =>
      // A cast, since the argument has just been checked.
      this.node({ op, dtype: dtype ?? usualType({ op, arg } as Operation, src), src, arg }, span);

    if (guess && !known && staysOpen(op) && depth < MAX_DEPTH) {
      return { ...span, open: { guess, depth }, make: (dtype = guess) => build(sourcesAs(dtype), dtype) };
    }
    const src = sourcesAs(guess);
    return stated || isAlu(op)
      ? this.closed(build(src, stated), span)
      : { ...span, make: (dtype) => build(src, dtype) };
  }
}
