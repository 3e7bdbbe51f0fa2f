// Reads one expression.
//
//   expression = operand {operator operand} ["as" dtype], by the strengths in LEVELS
//   operand    = ("-" | "!" | "~") operand | primary ["#" tag] ["[" index [":" lanes] ["if" mask] "]" ["#" tag]]
//   primary    = literal | label ["." number] | callee "(" sources, then the argument or its fields ")" | "(" expression ")"
import { type DType, dtypes, vectorOf } from "@weft/dtype";
import { isKind } from "../composites/body.js";
import { type Combiner, type Op, Ops, type Size } from "../ops.js";
import type { UOp } from "../uop.js";
import { dtypeNamed } from "./notation.js";
import type { Label, Scanner, Span } from "./scanner.js";
import type { Scope } from "./scope.js";
import { inContext, MAX_DEPTH, type Phrase, type Typing } from "./typing.js";

/** The binary operators, loosest first. */
const LEVELS: readonly { readonly [symbol: string]: Op }[] = [
  { "|": "OR" },
  { "^": "XOR" },
  { "&": "AND" },
  { "<": "LT", "<=": "LE", ">": "LT", ">=": "LE", "==": "EQ", "!=": "NE" },
  { "<<": "SHL", ">>": "SHR" },
  { "+": "ADD", "-": "SUB" },
  { "*": "MUL", "/": "DIV", "//": "FLOOR_DIV", "%": "FLOOR_MOD" },
];

const OPERATOR = /<<|>>|[<>=!]=|\/\/|[-+/%^<>]|\*(?!\*)|&(?!&)|\|(?!\|)/y;
const CALLEE = /[a-z]\w*(?=\()/iy;
const LAST_WORD = /[\w-]+(?=[^\S\n]*\))/y;

/** A number, or true or false. */
export const LITERAL = /(?:-?(?:\d+(?:\.\d+)?(?:e[-+]?\d+)?|Infinity)|NaN|true|false)(?![\w$])/y;

/** The fields of arguments that hold sizes. In any other, a word is a string. */
const holdsSizes = (field: string): boolean => /^(shape|size|before|after|starts)$/.test(field);

/** Whether the operation's argument is one word or number, which is written after the sources. */
const takesWord = (op: Op): boolean => /^(EXP|BITCAST|LANE|OUTPUT|ID|ATOMIC|SHUFFLE|\w+GROUP_REDUCE)$/.test(op);

/** Whether the operation has a notation of its own, and so is not written as a call. */
const isSpecial = (op: Op): boolean =>
  /^(CONST|VARIABLE|BUFFER|RANGE|INPUT|LOOP|FOLD|STAGE|RESULT|REPEAT|CAST|COMPOSITE|INTRINSIC)$/.test(op);

/** An element of memory, which is a load unless `=` follows. */
type Place = Phrase & { readonly store?: (value: Phrase, span: Span) => UOp };

export class Expressions {
  #depth = 0;

  constructor(
    private readonly scanner: Scanner,
    private readonly typing: Typing,
    private readonly scope: Scope,
  ) {}

  expression(): Place {
    const { scanner } = this;
    const phrase = this.#operators(0);
    if (!scanner.takeKeyword("as")) return phrase;
    return this.typing.closed(phrase.make(scanner.dtype()), scanner.since(phrase.start));
  }

  /** A whole number, or an `index` node. */
  size(): Size {
    const phrase = this.expression();
    return phrase.literal ? Number(phrase.literal) : inContext(phrase, dtypes.index);
  }

  shape(): Size[] {
    this.scanner.need("[");
    return this.scanner.list("]", () => this.size());
  }

  combiner(label: Label): Combiner {
    return this.scope.combiners.get(label.text) ?? this.scanner.fail(`there is no combiner ${label.text}`, label);
  }

  /** Does something that may come back to this class, within the limit of the call stack. */
  #nested<T>(read: () => T): T {
    if (++this.#depth > MAX_DEPTH) this.scanner.fail(`this is nested over ${MAX_DEPTH} deep; name a part of it`);
    const result = read();
    this.#depth--;
    return result;
  }

  #operators(least: number): Place {
    const { scanner } = this;
    let left = this.#nested(() => this.#operand());
    for (;;) {
      const symbol = scanner.peek(OPERATOR)?.text ?? "";
      const level = LEVELS.findIndex((row) => Object.hasOwn(row, symbol));
      if (level < least) return left;
      scanner.take(symbol);
      const right = this.#operators(level + 1);
      const operands = symbol === ">" || symbol === ">=" ? [right, left] : [left, right];
      left = this.typing.operation(LEVELS[level][symbol], operands, scanner.since(left.start));
    }
  }

  #operand(): Place {
    const { scanner, typing } = this;
    const { start } = scanner;
    const prefix = scanner.peek(LITERAL) ? undefined : scanner.take(/[-!~]/y);
    if (prefix) {
      const operand = this.#nested(() => this.#operand());
      return typing.operation(prefix.text === "-" ? "NEG" : "NOT", [operand], scanner.since(start));
    }
    const phrase = this.#tagged(this.#primary());
    return scanner.takeJoined("[") ? this.#tagged(this.#place(phrase)) : phrase;
  }

  #tagged(phrase: Place): Place {
    const tag = this.scanner.tag();
    if (tag === undefined) return phrase;
    const make = (dtype?: DType): UOp => phrase.make(dtype).replace({ tag });
    return { make, open: phrase.open, ...this.scanner.since(phrase.start) };
  }

  #primary(): Phrase {
    const { scanner, typing } = this;
    const { start } = scanner;
    const literal = scanner.take(LITERAL);
    if (literal) return typing.literal(literal);
    const open = scanner.take("(");
    if (open) {
      const { make, open: openness } = this.expression();
      scanner.close(")", open);
      return { make, open: openness, ...scanner.since(start) };
    }
    if (scanner.take("@")) return this.#intrinsic(start);
    // In `a-b(c)` the hyphen is a minus, unless the whole is a kind of composite.
    const kind = scanner.peek(/[a-z-]+(?=\()/y)?.text;
    const callee = scanner.take(kind && isKind(kind) ? kind : CALLEE);
    if (callee) return this.#call(callee.text, start);
    const label = scanner.label() ?? scanner.expected("a number or a name");
    return typing.closed(this.#named(label), scanner.since(start));
  }

  /** The node of a label. That of a fold may be followed by the number of a result, and needs none if it has one term. */
  #named(label: Label): UOp {
    const { scanner } = this;
    const node = this.scope.node(label);
    if (node.op !== "FOLD" || scanner.takeJoined(".fold")) return node;
    const terms = node.src.slice(node.bound.length);
    const position = scanner.takeJoined(/\.\d+/y)?.text.slice(1);
    if (position === undefined && terms.length !== 1) return node;
    const arg = Number(position ?? 0);
    const dtype = terms[arg]?.dtype ?? dtypes.void;
    return this.typing.node({ op: "RESULT", dtype, src: [node], arg }, scanner.since(label.start));
  }

  #place(base: Phrase): Place {
    const { scanner, typing } = this;
    const open = scanner.since(scanner.at - 1);
    const memory = base.make();
    if (memory.dtype.kind !== "pointer")
      scanner.fail("this is not a buffer; declare one as m: float32[] = buffer", base);
    const index = this.expression().make();
    const lanes = scanner.take(":") && Number(scanner.need(/[1-9]\d{0,8}/y, "a number of lanes").text);
    const mask = scanner.takeKeyword("if") ? [this.expression().make()] : [];
    scanner.close("]", open);
    const dtype = vectorOf(memory.dtype.element, lanes ?? 1);
    const span = scanner.since(base.start);
    const load = (): UOp => typing.node({ op: "LOAD", dtype, src: [memory, index, ...mask] }, span);
    const store = (value: Phrase, whole: Span): UOp => {
      const stored = lanes ? value.make(dtype) : inContext(value, dtype);
      return typing.node({ op: "STORE", dtype: dtypes.void, src: [memory, index, stored, ...mask] }, whole);
    };
    return { ...span, make: (given) => typing.closed(load(), span).make(given), store };
  }

  #intrinsic(start: number): Phrase {
    const { scanner } = this;
    const label = scanner.label() ?? scanner.expected("a name");
    const definition =
      this.scope.intrinsics.get(label.text) ?? scanner.fail(`there is no intrinsic @${label.text}`, label);
    scanner.need("(");
    const operands = scanner.list(")", () => this.expression());
    return this.typing.operation("INTRINSIC", operands, scanner.since(start), definition);
  }

  #call(callee: string, start: number): Phrase {
    const { scanner } = this;
    let stated: DType | undefined = dtypeNamed(callee);
    const isComposite = isKind(callee);
    const plain = Object.values(Ops).find((each) => each.toLowerCase() === callee && !isSpecial(each));
    const op = stated ? "CAST" : isComposite ? "COMPOSITE" : plain;
    if (!op) return scanner.fail(`there is no operation ${callee}`, scanner.since(start));
    const operands: Phrase[] = [];
    const fields: [string, unknown][] = isComposite ? [["kind", callee]] : [];
    let word: string | number | undefined;
    scanner.need("(");
    scanner.list(")", (position) => {
      if (scanner.peek(/[a-z]\w*:/iy)) fields.push(this.#field());
      else if (op === "BITCAST" && position === 1) stated = scanner.dtype();
      else if (takesWord(op) && (position > 0 || op === "ID") && scanner.peek(LAST_WORD)) {
        const { text } = scanner.need(LAST_WORD);
        word = /^\d+$/.test(text) ? Number(text) : text;
      } else operands.push(this.expression());
    });
    const span = scanner.since(start);
    const arg = Object.fromEntries(fields);
    if (Object.keys(arg).length < fields.length) scanner.fail(`${callee} has a field twice`, span);
    if (op === "BITCAST" && !stated) scanner.fail("bitcast takes a value and a dtype", span);
    return this.typing.operation(op, operands, span, fields.length > 0 ? arg : word, stated);
  }

  #field(): [string, unknown] {
    const field = this.scanner.need(/\w+/y, "the name of a field").text;
    this.scanner.need(":");
    return [field, this.#value(field)];
  }

  #value(field: string): unknown {
    const { scanner } = this;
    if (scanner.take("[")) return this.#nested(() => scanner.list("]", () => this.#value(field)));
    if (scanner.take("{")) return this.#nested(() => Object.fromEntries(scanner.list("}", () => this.#field())));
    if (holdsSizes(field)) return this.size();
    if (field === "combiner") return this.combiner(scanner.label() ?? scanner.expected("a combiner"));
    const literal = scanner.take(LITERAL)?.text;
    if (literal) return literal === "true" || literal === "false" ? literal === "true" : Number(literal);
    return scanner.quoted() ?? scanner.need(/[a-z][\w-]*/iy, "a value").text;
  }
}
