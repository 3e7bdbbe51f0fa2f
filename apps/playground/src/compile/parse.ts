// Reads an index expression into a graph, in the notation that `print` writes.
//
//   whole     = operators ["for" name "<" number {"," name "<" number}]
//   operators = operand {operator operand}, by the strengths in LEVELS
//   operand   = number | name | name "(" operators {"," operators} ")" | "(" operators ")" | ("-" | "!") operand
import { dtypes } from "@weft/dtype";
import { bounds } from "@weft/symbolic";
import { UOp } from "@weft/uop";
import { plural } from "../words.js";
import { Mistake, type Span, type Token, tokenize } from "./tokens.js";

/** An expression, and how many values each of its names has, counting from 0. */
export interface Expression {
  readonly node: UOp;
  readonly sizes: ReadonlyMap<string, number>;
}

interface Phrase extends Span {
  readonly node: UOp;
}

type Kind = "number" | "condition";
type Operation = readonly [takes: readonly Kind[], make: (...operands: UOp[]) => UOp];

const onNumbers = (make: (a: UOp, b: UOp) => UOp): Operation => [["number", "number"], make];
const onConditions = (make: (a: UOp, b: UOp) => UOp): Operation => [["condition", "condition"], make];
const table = (operations: Record<string, Operation>) => new Map(Object.entries(operations));

/** The binary operators, loosest first. */
const LEVELS = [
  table({ "|": onConditions((a, b) => a.or(b)) }),
  table({ "&": onConditions((a, b) => a.and(b)) }),
  table({
    "<": onNumbers((a, b) => a.lt(b)),
    "<=": onNumbers((a, b) => a.le(b)),
    ">": onNumbers((a, b) => b.lt(a)),
    ">=": onNumbers((a, b) => b.le(a)),
    "==": onNumbers((a, b) => a.eq(b)),
    "!=": onNumbers((a, b) => a.ne(b)),
  }),
  table({ "+": onNumbers((a, b) => a.add(b)), "-": onNumbers((a, b) => a.sub(b)) }),
  table({
    "*": onNumbers((a, b) => a.mul(b)),
    "//": onNumbers((a, b) => a.floorDiv(b)),
    "%": onNumbers((a, b) => a.floorMod(b)),
  }),
];
const PREFIXES = table({ "-": [["number"], (a) => a.neg()], "!": [["condition"], (a) => a.not()] });
const FUNCTIONS = table({
  min: onNumbers((a, b) => a.minimum(b)),
  max: onNumbers((a, b) => a.maximum(b)),
  where: [["condition", "number", "number"], (condition, a, b) => condition.where(a, b)],
});

const DEFAULT_SIZE = 16;
// A kernel counts in int32, and writes an element for each choice of the names' values.
const MAX_VALUE = 2 ** 31 - 1;
const MAX_POINTS = 2 ** 24;

const across = ({ start }: Span, { end }: Span): Span => ({ start, end });

function expected(what: string, token: Token): Mistake {
  return new Mistake(
    `Expected ${what}, but ${token.kind === "end" ? "the text ends" : `found “${token.text}”`}`,
    token,
  );
}

function apply([takes, make]: Operation, operands: readonly Phrase[], span: Span): Phrase {
  for (const [i, operand] of operands.entries()) {
    const kind = operand.node.dtype === dtypes.bool ? "condition" : "number";
    if (kind !== takes[i]) throw new Mistake(`This is a ${kind}, but a ${takes[i]} is needed here`, operand);
  }
  const node = make(...operands.map((operand) => operand.node));
  if (node.op === "FLOOR_DIV" || node.op === "FLOOR_MOD") {
    const { min, max } = bounds(node.src[1]);
    if (min === 0 && max === 0) throw new Mistake("This divides by zero", operands[1]);
  }
  const { min, max } = bounds(node);
  if (min < -MAX_VALUE || max > MAX_VALUE) throw new Mistake("This may not fit the 32 bits of an index", span);
  return { node, ...span };
}

class Parser {
  readonly #sizes = new Map<string, number>();
  readonly #variables = new Map<string, UOp>();
  #position = 0;

  constructor(private readonly tokens: readonly Token[]) {}

  whole(): Expression {
    // The sizes come last, but the nodes need them first.
    const clause = this.tokens.findIndex(({ text }) => text === "for");
    if (clause >= 0) this.#readSizes(clause + 1);
    this.#position = 0;
    const { node } = this.#operators(0);
    const after = this.#take();
    if (after.text === ")") throw new Mistake("Nothing opens this parenthesis", after);
    if (after.kind !== "end" && after.text !== "for") throw expected("an operator", after);
    return { node, sizes: this.#sizes };
  }

  #take(): Token {
    return this.tokens[Math.min(this.#position++, this.tokens.length - 1)];
  }

  #accept(text: string): boolean {
    const isNext = this.tokens[this.#position].text === text;
    if (isNext) this.#position++;
    return isNext;
  }

  #readSizes(position: number): void {
    this.#position = position;
    do {
      const [name, less, size] = [this.#take(), this.#take(), this.#take()];
      if (name.kind !== "name" || name.text === "for" || FUNCTIONS.has(name.text)) throw expected("a name", name);
      if (this.#sizes.has(name.text)) throw new Mistake(`“${name.text}” has a size already`, name);
      if (less.text !== "<") throw expected("“<”", less);
      if (size.kind !== "number" || Number(size.text) === 0) throw expected("a size of 1 or more", size);
      this.#declare(name.text, Number(size.text), across(name, size));
    } while (this.#accept(","));
    const after = this.#take();
    if (after.kind !== "end") throw expected("a comma", after);
  }

  #declare(name: string, size: number, span: Span): UOp {
    this.#sizes.set(name, size);
    if ([...this.#sizes.values()].reduce((points, each) => points * each) > MAX_POINTS) {
      throw new Mistake(`With this name, the sizes multiply to more than ${MAX_POINTS.toLocaleString("en")}`, span);
    }
    const variable = UOp.variable(name, 0, size - 1);
    this.#variables.set(name, variable);
    return variable;
  }

  #operators(level: number): Phrase {
    if (level === LEVELS.length) return this.#operand();
    let left = this.#operators(level + 1);
    for (;;) {
      const operation = LEVELS[level].get(this.tokens[this.#position].text);
      if (!operation) return left;
      this.#position++;
      const right = this.#operators(level + 1);
      left = apply(operation, [left, right], across(left, right));
    }
  }

  #operand(): Phrase {
    const token = this.#take();
    const { kind, text, start, end } = token;
    const prefix = PREFIXES.get(text);
    if (prefix) {
      const operand = this.#operand();
      return apply(prefix, [operand], across(token, operand));
    }
    if (text === "(") return { node: this.#operators(0).node, ...across(token, this.#close(token)) };
    if (kind === "number") {
      if (Number(text) > MAX_VALUE) throw new Mistake("This does not fit the 32 bits of an index", token);
      return { node: UOp.const(dtypes.index, Number(text)), start, end };
    }
    if (kind !== "name" || text === "for") throw expected("a number or a name", token);
    if (FUNCTIONS.has(text) || this.tokens[this.#position].text === "(") return this.#call(token);
    return { node: this.#variables.get(text) ?? this.#declare(text, DEFAULT_SIZE, token), start, end };
  }

  #call(name: Token): Phrase {
    const operation = FUNCTIONS.get(name.text);
    if (!operation) throw new Mistake(`The functions are ${[...FUNCTIONS.keys()].join(", ")}`, name);
    const open = this.#take();
    if (open.text !== "(") throw expected("“(”", open);
    const operands: Phrase[] = [];
    do operands.push(this.#operators(0));
    while (this.#accept(","));
    const span = across(name, this.#close(open));
    const { length } = operation[0];
    if (operands.length !== length) throw new Mistake(`${name.text} takes ${plural(length, "argument")}`, span);
    return apply(operation, operands, span);
  }

  #close(open: Token): Token {
    const token = this.#take();
    if (token.kind === "end" || token.text === "for") throw new Mistake("Nothing closes this parenthesis", open);
    if (token.text !== ")") throw expected("an operator or “)”", token);
    return token;
  }
}

/** The graph of an index expression. Throws a `Mistake`, which says where it is. */
export const parse = (source: string): Expression => new Parser(tokenize(source)).whole();
