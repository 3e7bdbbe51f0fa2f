// Reads the lines that `print` writes. A line that ends in a colon opens a block of the more indented lines below it.
import { type DType, dtypes, pointerTo, type Scalar } from "@weft/dtype";
import { faultOfCombiner, operandsOf } from "../combiner.js";
import { ParseError } from "../errors.js";
import { formatArg } from "../infix.js";
import { faultOfIntrinsic, operandAt } from "../intrinsic.js";
import { widestLimits } from "../limits.js";
import { type Combiner, isReducer, type Part, type Reducer, type Shape } from "../ops.js";
import type { Draft } from "../serial/checked.js";
import { mayBeSameShape } from "../sizes.js";
import { assertNode, interning, type UOp } from "../uop.js";
import { isScalarType } from "../verify/check.js";
import type { VerifyOptions } from "../verify/verify.js";
import { Expressions, LITERAL } from "./expressions.js";
import { type Label, Scanner, type Span } from "./scanner.js";
import { Scope } from "./scope.js";
import { inContext, Typing } from "./typing.js";

/** What a line adds to its block: a statement or a result, the terms of a reducer, or loops around any of those. */
interface Item {
  readonly ranges: readonly UOp[];
  readonly body: readonly UOp[];
  readonly reducers: readonly (Reducer | Combiner)[];
  readonly span: Span;
}

interface Block {
  /** That of its header. */
  readonly indent: number;
  readonly items: Item[];
  /** Reads a line that defines nothing and opens no block. */
  readonly read: () => void;
  readonly close: (items: readonly Item[]) => void;
  /** The inputs that it declares. */
  readonly inputs: UOp[];
}

const DECLARATION = /(variable|buffer|input|range|stage)\b/y;

class Parser {
  readonly #scanner: Scanner;
  readonly #typing: Typing;
  readonly #scope: Scope;
  readonly #expressions: Expressions;
  readonly #blocks: Block[] = [];
  #indent = -1;
  #lineStart = 0;
  #lastDefined: UOp | undefined;

  constructor(text: string, { scope = [], checks = [] }: ParseOptions) {
    this.#scanner = new Scanner(text);
    this.#typing = new Typing(this.#scanner, checks);
    this.#scope = new Scope(this.#scanner, this.#typing, scope);
    this.#expressions = new Expressions(this.#scanner, this.#typing, this.#scope);
  }

  graph(): UOp {
    try {
      return this.#lines();
    } catch (error) {
      const { assumed } = this.#scope;
      if (!(error instanceof ParseError && assumed && /\bindex\b/.test(error.fault))) throw error;
      const cause = `${assumed} is not declared, and so is an index: declare it, or print with { exact: true }`;
      throw new ParseError(`${error.fault}; ${cause}`, error.line, error.column, error.start, error.end);
    }
  }

  #lines(): UOp {
    const scanner = this.#scanner;
    const top = this.#open(() => {});
    const indents: number[] = [];
    for (let indent = scanner.nextLine(); indent !== undefined; indent = scanner.nextLine()) {
      this.#closeTo(indent);
      // The first line of a block sets the indentation of the others.
      indents.length = Math.min(indents.length, this.#blocks.length);
      if (indents.length < this.#blocks.length) indents.push(indent);
      if (indent !== indents.at(-1)) scanner.fail("this line is not indented like the others of its block");
      this.#indent = indent;
      this.#lineStart = scanner.start;
      this.#line();
      scanner.endLine("an operator");
    }
    this.#closeTo(0);
    const roots = top.items.flatMap((item) => this.#nodesOf(item));
    if (roots.length < 2) return roots[0] ?? this.#lastDefined ?? scanner.expected("a number or a name");
    const value = roots.findIndex(({ op }) => op !== "LOOP" && op !== "STORE");
    if (value >= 0)
      scanner.fail("a text has one result; name this, or gather them with sink(a, b)", top.items[value].span);
    return this.#typing.node({ op: "SINK", dtype: dtypes.void, src: roots }, top.items[0].span);
  }

  get #block(): Block {
    return this.#blocks[this.#blocks.length - 1];
  }

  /** The line so far. */
  get #span(): Span {
    return this.#scanner.since(this.#lineStart);
  }

  #open(close: Block["close"], read = (): void => this.#statement()): Block {
    if (this.#blocks.length > 0) this.#scanner.need(":");
    this.#blocks.push({ indent: this.#indent, items: [], read, close, inputs: [] });
    return this.#block;
  }

  #closeTo(indent: number): void {
    while (this.#block.indent >= indent) {
      const { close, items } = this.#block;
      this.#blocks.pop();
      close(items);
    }
  }

  #add(body: readonly UOp[], span = this.#span, reducers: Item["reducers"] = []): void {
    this.#block.items.push({ ranges: [], body, reducers, span });
  }

  #nodesOf({ ranges, body, span }: Item): readonly UOp[] {
    if (ranges.length === 0) return body;
    const arg = { ranges: ranges.length };
    return [this.#typing.node({ op: "LOOP", dtype: dtypes.void, src: [...ranges, ...body], arg }, span)];
  }

  /** The items of a block as one. If a `for` is all that there is, it gives its ranges to the binder around it. */
  #joined(items: readonly Item[]): Omit<Item, "span"> {
    if (items.length === 1) return items[0];
    const body = items.flatMap((item) => this.#nodesOf(item));
    return { ranges: [], body, reducers: items.flatMap(({ reducers }) => reducers) };
  }

  #line(): void {
    const scanner = this.#scanner;
    if (scanner.takeKeyword("for")) this.#for();
    else if (scanner.takeKeyword("combiner")) this.#combiner();
    else if (scanner.takeKeyword("intrinsic")) this.#intrinsic();
    else if (scanner.takeKeyword("loop")) {
      const header = this.#span;
      this.#binder({ op: "LOOP", dtype: dtypes.void }, (node) => this.#add([node], header));
    } else {
      const { at } = scanner;
      const label = scanner.label();
      if (label && scanner.peek(/:|=(?!=)/y)) this.#definition(label);
      else {
        scanner.at = at;
        this.#block.read();
      }
    }
  }

  #statement(): void {
    const phrase = this.#expressions.expression();
    const isStore = phrase.store && this.#scanner.take("=");
    this.#add([isStore ? phrase.store(this.#expressions.expression(), this.#span) : phrase.make()]);
  }

  readonly #readTerms = (): void => {
    const scanner = this.#scanner;
    const label = scanner.label() ?? scanner.expected("a reducer");
    const reducer = isReducer(label.text) ? label.text : this.#expressions.combiner(label);
    scanner.need("(");
    const terms = scanner.list(")", () => this.#expressions.expression().make());
    this.#add(terms, this.#span, [reducer]);
  };

  #label(): Label {
    return this.#scanner.label() ?? this.#scanner.expected("a name");
  }

  #range({ name }: Label, extent: UOp, kind = "serial"): UOp {
    return this.#typing.node({ op: "RANGE", dtype: extent.dtype, src: [extent], arg: { name, kind } }, this.#span);
  }

  #for(): void {
    const scanner = this.#scanner;
    const label = this.#label();
    const tag = scanner.tag();
    scanner.need("<");
    const extent = this.#expressions.expression().make();
    const kind = scanner.take(/\(\w+\)/y)?.text.slice(1, -1);
    const range = this.#range(label, extent, kind);
    const unbind = this.#scope.bind(label, range);
    const span = this.#span;
    const read = this.#block.read === this.#readTerms ? this.#readTerms : undefined;
    this.#open((items) => {
      unbind();
      const inner = this.#joined(items);
      this.#block.items.push({ ...inner, ranges: [range.replace({ tag }), ...inner.ranges], span });
    }, read);
  }

  /** Opens the block of a LOOP, FOLD or STAGE, whose keyword has been read. */
  #binder({ op, dtype, arg }: Draft & { readonly arg?: object }, finish: (node: UOp) => void): void {
    const tag = this.#scanner.tag();
    const span = this.#span;
    const close = (items: readonly Item[]): void => {
      const { ranges, body, reducers } = this.#joined(items);
      const whole = { ranges: ranges.length, ...arg, ...(op === "FOLD" && { reducers }) };
      finish(this.#typing.node({ op, dtype, src: [...ranges, ...body], arg: whole, tag }, span));
    };
    this.#open(close, op === "FOLD" ? this.#readTerms : undefined);
  }

  #define(label: Label, node: UOp): UOp {
    this.#scope.bind(label, node);
    this.#lastDefined = node;
    return node;
  }

  #definition(label: Label): void {
    const scanner = this.#scanner;
    const dtype = scanner.take(":") && scanner.dtype();
    const shape = dtype && scanner.peek("[") && this.#expressions.shape();
    scanner.need("=");
    const define = (node: UOp): UOp => this.#define(label, node);
    // After a number, these words are names like any other.
    const declared = dtype && !label.text.startsWith("$") && scanner.take(DECLARATION);
    if (declared) this.#declaration(declared.text, label, dtype, shape);
    else if (scanner.takeKeyword("fold")) this.#binder({ op: "FOLD", dtype: dtypes.void }, define);
    else if (scanner.takeKeyword("loop")) this.#binder({ op: "LOOP", dtype: dtypes.void }, define);
    else if (scanner.take("repeat(")) this.#repeat(define);
    else {
      const node = this.#expressions.expression().make(dtype);
      if (shape && !mayBeSameShape(shape, node.shape)) {
        scanner.fail(`the shape is ${formatArg(node.shape)}, and not ${formatArg(shape)}`, this.#span);
      }
      define(node);
    }
  }

  #declaration(keyword: string, label: Label, dtype: DType, shape: Shape = []): void {
    const scanner = this.#scanner;
    const { name } = label;
    const define = (draft: Draft): UOp => this.#define(label, this.#typing.node(draft, this.#span));
    if (dtype.kind === "void") scanner.fail(`${label.text} cannot be void`, this.#span);
    if (shape.length > 0 && keyword !== "input" && keyword !== "stage") {
      scanner.fail(`a ${keyword} has no shape`, this.#span);
    }
    if (keyword === "variable") define(this.#variable(name, dtype));
    else if (keyword === "input") {
      this.#block.inputs.push(define({ op: "INPUT", dtype, arg: { name, shape }, tag: scanner.tag() }));
    } else if (keyword === "range") {
      scanner.need("(");
      const extent = this.#expressions.expression().make(dtype);
      const kind = scanner.take(",") && scanner.need(/\w+/y, "a kind of range").text;
      scanner.need(")");
      this.#define(label, this.#range(label, extent, kind));
    } else {
      if (dtype.lanes > 1) scanner.fail(`a ${keyword} holds scalars, and not ${dtype}`, this.#span);
      const memory = define({ op: "BUFFER", dtype: pointerTo(dtype), arg: { name } });
      if (keyword === "buffer") return;
      // Within a stage, its label stands for the buffer that it fills.
      if (shape.length !== 1) scanner.fail("a stage has one length", this.#span);
      const stage = { op: "STAGE", dtype: memory.dtype, arg: { name, length: shape[0] } } as const;
      this.#binder(stage, (node) => this.#define(label, node));
    }
  }

  #variable(name: string, dtype: DType): Draft {
    const scanner = this.#scanner;
    const limit = (): Scalar => this.#typing.valueOf(scanner.need(LITERAL, "a number"), dtype);
    const symbolicLimit = (): UOp => inContext(this.#expressions.expression(), dtype);
    let { min, max } = widestLimits(dtype);
    if (scanner.take("(")) {
      min = limit();
      scanner.need(",");
      max = limit();
      scanner.need(")");
    }
    const src: UOp[] = [];
    if (scanner.takeKeyword("from")) {
      src.push(symbolicLimit());
      scanner.need("to");
      src.push(symbolicLimit());
    }
    this.#scope.isClosed = true;
    return { op: "VARIABLE", dtype, src, arg: { name, min, max } };
  }

  #repeat(define: (node: UOp) => void): void {
    const scanner = this.#scanner;
    const expressions = this.#expressions;
    const src = scanner.list(")", () => expressions.expression().make());
    const tag = scanner.tag();
    scanner.need("for");
    const counter = this.#scope.node(this.#label());
    const iteration = counter.replace({ tag: scanner.tag() });
    const count = scanner.take("<") && expressions.size();
    const flag = scanner.takeKeyword("while") && this.#label();
    const parallel = scanner.take("(parallel") && { name: this.#label().name };
    if (parallel) scanner.need(")");
    const span = this.#span;

    const carried: UOp[] = [];
    const values: UOp[] = [];
    const parts: Part[] = [];
    const read = (): void => {
      if (scanner.takeKeyword("next")) {
        const label = this.#label();
        if (this.#scope.node(label) !== inputs[carried.length]) {
          scanner.fail("the carries are the first inputs, and come in their order", label);
        }
        scanner.need("=");
        carried.push(expressions.expression().make());
      } else {
        scanner.need("part", 'a definition, "next" or "part"');
        values.push(expressions.expression().make());
        scanner.need("at");
        const starts = expressions.shape();
        scanner.need("of");
        parts.push({ starts, shape: expressions.shape() });
      }
    };
    const { inputs } = this.#open(() => {
      const condition = flag && inputs.indexOf(this.#scope.node(flag));
      const arg = { body: { inputs, outputs: [...carried, ...values] }, count, iteration, parts, condition, parallel };
      define(this.#typing.node({ op: "REPEAT", dtype: dtypes.void, src, arg, tag }, span));
    }, read);
  }

  /** Opens the body of a combiner or an intrinsic, in which only its operands have names. */
  #function(operands: readonly UOp[], read: () => void, finish: (results: readonly UOp[]) => string | undefined): void {
    const span = this.#span;
    const leave = this.#scope.enter(operands);
    this.#open((items) => {
      leave();
      if (items.length !== 1) this.#scanner.fail("its body must end in one line that gives its result", span);
      const fault = finish(this.#nodesOf(items[0]));
      if (fault) this.#scanner.fail(fault, span);
    }, read);
  }

  #scalarType(): DType {
    const scanner = this.#scanner;
    const { start } = scanner;
    const dtype = scanner.dtype();
    return isScalarType(dtype)
      ? dtype
      : scanner.fail(`expected a scalar type, but found ${dtype}`, scanner.since(start));
  }

  #combiner(): void {
    const scanner = this.#scanner;
    const { text, name } = this.#label();
    scanner.need("from");
    scanner.need("(");
    const start = scanner.list(")", () => {
      const dtype = this.#scalarType();
      return this.#expressions.expression().make(dtype);
    });
    const read = (): void => {
      scanner.need("(");
      this.#add(scanner.list(")", (i) => this.#expressions.expression().make(start[i]?.dtype)));
    };
    this.#function(operandsOf(start).flat(), read, (combine) => {
      const combiner = { name, start, combine };
      this.#scope.combiners.set(text, combiner);
      return faultOfCombiner(combiner);
    });
  }

  #intrinsic(): void {
    const scanner = this.#scanner;
    scanner.need("@");
    const { text, name } = this.#label();
    scanner.need("(");
    const operands = scanner.list(")", (position) => operandAt(this.#scalarType(), position));
    scanner.need("within");
    const ulps = Number(scanner.need(LITERAL, "a number").text);
    scanner.need("ulps");
    const read = (): void => this.#add([this.#expressions.expression().make()]);
    this.#function(operands, read, ([result]) => {
      const definition = { name, operands, result, ulps };
      this.#scope.intrinsics.set(text, definition);
      return faultOfIntrinsic(definition);
    });
  }
}

/** What `parse` knows beside the text. */
export interface ParseOptions {
  /** Graphs whose variables, buffers, inputs and ranges the text may name without declaring them. */
  readonly scope?: readonly UOp[];
  /** Further checks of each node, as for `verify`. A fault is reported at the node's text. */
  readonly checks?: VerifyOptions["checks"];
}

/**
 * The graph of a text in the notation of `print`. For an exact text, that equals the graph which was printed. In a text
 * that declares no variable, a name that is not in `scope` is an `index` variable with no limits. Each node is verified,
 * and a `ParseError` gives the line and the column of the first fault.
 */
export function parse(text: string, options: ParseOptions = {}): UOp {
  if (typeof text !== "string") throw new TypeError(`parse: expected a string, but got ${String(text)}`);
  const { scope = [] } = options;
  if (!Array.isArray(scope)) throw new TypeError("parse: scope must be an array of graphs");
  for (const node of scope) assertNode(node, "parse");
  return interning(() => new Parser(text, options).graph());
}
