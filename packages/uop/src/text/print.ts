// Whole graphs as text. A value that needs a name gets a line of its own. `parse` reads the text back.
import { dtypes } from "@weft/dtype";
import { operandsOf, reductionsOf } from "../combiner.js";
import { nodesIn } from "../held.js";
import { atom, formatConstant } from "../infix.js";
import { widestLimits } from "../limits.js";
import { runNested } from "../nested.js";
import { type Combiner, type IntrinsicDefinition, isReducer } from "../ops.js";
import { Canonical } from "../serial/canonical.js";
import { assertNode, UOp } from "../uop.js";
import { type Block, Blocks, nest } from "./blocks.js";
import { Labels } from "./labels.js";
import { spell } from "./notation.js";
import { settled, tagOf, typed, type Written, withTag, writeArg, writeOperation, writeStore } from "./phrases.js";

/** A value to write, or a statement. One that is `alone` is all of the body that it is in. */
type Task = UOp | { readonly statement: UOp; readonly isAlone: boolean };
type Work<Result = Written> = Generator<Task, Result, Written>;

/** The longest text that is written out at each use of a shared node, and at the one use of any other. */
const [SHARED_WIDTH, INLINE_WIDTH] = [24, 120];

const NOTHING = /* @__PURE__ */ atom("");
const WHOLE_FOLD = ".fold";

const isStatement = ({ op, src }: UOp): boolean => op === "LOOP" || (op === "STORE" && src.length > 2);
const untagged = (node: UOp): UOp => node.replace({ tag: undefined });

class Listing {
  /** The combiners and intrinsics, by the label that their uses have. */
  readonly #definitions = new Map<string, string[]>();
  readonly #canonical = new Canonical();
  readonly #blocks: Blocks;
  readonly #uses = new Map<UOp, number>();
  readonly #labels = { nodes: new Labels(), combiners: new Labels(), intrinsics: new Labels() };
  #count = 0;

  constructor(
    private readonly root: UOp,
    private readonly isExact: boolean,
  ) {
    const { of, nodes } = this.#canonical;
    of(root);
    for (const { src } of nodes) for (const node of src.map(of)) this.#uses.set(node, (this.#uses.get(node) ?? 0) + 1);
    this.#blocks = new Blocks(nodes, of);
  }

  /** The lines of the whole graph. */
  lines(): string[] {
    const { root, isExact } = this;
    const { lines } = this.#blocks.top;
    if (isExact) for (const node of this.#canonical.nodes.filter(({ op }) => op === "VARIABLE")) this.#run(node);
    const statements = root.op === "SINK" && root.tag === undefined && root.src.length > 1 ? root.src : [root];
    if (statements.every(isStatement)) for (const statement of statements) this.#run({ statement, isAlone: false });
    else {
      const text = this.#run(root);
      // The last line of a tensor graph is its result already.
      if (root.shape.length === 0) lines.push((isExact || !text.isOpen ? settled(text, root) : text).text);
    }
    return [...this.#definitions.values(), lines].flat();
  }

  /** The lines of a function whose results are the root's sources. `end` makes its last line from their texts. */
  #function(operands: readonly UOp[], end: (results: readonly Written[]) => string): string[] {
    const { top } = this.#blocks;
    for (const node of operands) top.values.set(this.#canonical.of(node), atom(String(node)));
    const last = end(this.root.src.map((node) => this.#run(node)));
    return [...top.lines, last].map((line) => `  ${line}`);
  }

  #combinerLabel(reducer: string | Combiner): string {
    if (typeof reducer === "string") return reducer;
    const { name, start, combine } = reducer;
    const { combiners } = this.#labels;
    // The plain name is the named reducer's.
    if (isReducer(name)) combiners.of(name, name);
    const label = combiners.of(name, reducer);
    if (!this.#definitions.has(label)) {
      const from = start.map((node) => `${node.dtype} ${writeOperation(node, [], String).text}`).join(", ");
      const body = new Listing(UOp.sink(combine), true).#function(
        operandsOf(start).flat(),
        (results) => `(${results.map(({ text }) => text).join(", ")})`,
      );
      this.#definitions.set(label, [`combiner ${label} from (${from}):`, ...body]);
    }
    return label;
  }

  #intrinsicLabel(definition: IntrinsicDefinition): string {
    const { name, operands, result, ulps } = definition;
    const label = `@${this.#labels.intrinsics.of(name, definition)}`;
    if (!this.#definitions.has(label)) {
      const types = operands.map(({ dtype }) => dtype).join(", ");
      const body = new Listing(UOp.sink([result]), true).#function(operands, ([text]) => settled(text, result).text);
      this.#definitions.set(label, [`intrinsic ${label}(${types}) within ${ulps} ulps:`, ...body]);
    }
    return label;
  }

  /** Writes the lines that a task needs, and gives what stands for its value. */
  #run(first: Task): Written {
    const { of } = this.#canonical;
    return runNested<Task, Written>(
      first,
      (task) => (task instanceof UOp ? this.#blocks.homeOf(of(task)).values.get(of(task)) : undefined),
      (task) => (task instanceof UOp ? this.#value(of(task)) : this.#statement(task.statement, task.isAlone)),
    );
  }

  *#texts(nodes: readonly UOp[]): Work<Written[]> {
    const texts: Written[] = [];
    for (const node of nodes) texts.push(yield node);
    return texts;
  }

  /** Writes the sizes in some arguments, and gives a function that makes text of any part of those. */
  *#formatter(args: unknown): Work<(arg: unknown) => string> {
    const sizes = new Map<object, string>();
    for (const size of nodesIn(args)) {
      const text = yield size;
      // A bare literal would be read as a number, and not as a node.
      sizes.set(size, (size.op === "CONST" ? typed(text, size.dtype) : settled(text, size)).text);
    }
    // A cast, since all that an argument holds besides plain data is sizes and combiners.
    return (arg) => writeArg(arg, (part) => sizes.get(part) ?? this.#combinerLabel(part as Combiner));
  }

  *#statement(node: UOp, isAlone: boolean): Work {
    const { current } = this.#blocks;
    if (node.op === "LOOP") {
      // A loop that is alone in another would be read as one more range of that.
      const hasHeader = isAlone || node.tag !== undefined || node.bound.length === 0;
      yield* this.#binder(node, current, hasHeader ? `loop${tagOf(node)}:` : undefined);
    } else if (isStatement(node) && node.tag === undefined) {
      current.lines.push(writeStore(node, yield* this.#texts(node.src)));
    } else current.lines.push((yield node).text);
    return NOTHING;
  }

  *#value(node: UOp): Work {
    const home = this.#blocks.homeOf(node);
    const text = yield* this.#newValue(node, home);
    home.values.set(node, text);
    return text;
  }

  *#newValue(node: UOp, home: Block): Work {
    const own = node.cases;
    switch (own.op) {
      case "VARIABLE":
      case "BUFFER":
      case "RANGE": {
        if (node.tag !== undefined) return withTag(yield untagged(node), node);
        const label = this.#labels.nodes.of(own.arg.name, node);
        if (this.isExact) home.lines.push(`${label}: ${yield* this.#declaration(own)}`);
        return atom(label);
      }
      case "INPUT": {
        const label = this.#labels.nodes.of(own.arg.name, node);
        home.lines.push(`${label}: ${yield* this.#type(node)} = input${tagOf(node)}`);
        return atom(label);
      }
      case "STAGE": {
        const label = this.#labels.nodes.of(own.arg.name, node);
        const length = (yield* this.#formatter(own.arg.length))([own.arg.length]);
        yield* this.#binder(node, home, `${label}: ${node.dtype.element}${length} = stage${tagOf(node)}:`, label);
        return atom(label);
      }
      case "LOOP":
      case "FOLD": {
        const name = yield* this.#binder(node, home, `= ${own.op.toLowerCase()}${tagOf(node)}:`);
        // The plain name of a fold of one term stands for its result.
        return atom(own.op === "FOLD" && node.src.length === node.bound.length + 1 ? name + WHOLE_FOLD : name);
      }
      case "RESULT": {
        const { text } = yield node.src[0];
        return withTag(
          atom(text.endsWith(WHOLE_FOLD) ? text.slice(0, -WHOLE_FOLD.length) : `${text}.${own.arg}`),
          node,
        );
      }
      case "REPEAT":
        return yield* this.#repeat(own, home);
      default:
        return yield* this.#operation(node, home);
    }
  }

  *#type({ dtype, shape }: UOp): Work<string> {
    return `${dtype}${(yield* this.#formatter(shape))(shape)}`;
  }

  *#declaration(node: UOp<"VARIABLE"> | UOp<"BUFFER"> | UOp<"RANGE">): Work<string> {
    const { op, arg, dtype, src } = node;
    if (op === "BUFFER") return `${dtype.element}[] = buffer`;
    const [first, second] = (yield* this.#texts(src)).map(({ text }) => text);
    if (op === "RANGE") return `${dtype} = range(${first}${arg.kind === "serial" ? "" : `, ${arg.kind}`})`;
    const { min, max } = widestLimits(dtype);
    const ends = [arg.min, arg.max].map((end) => formatConstant(dtype, end)).join(", ");
    const isWidest = arg.min === min && arg.max === max;
    return `${dtype} = variable${isWidest ? "" : `(${ends})`}${src.length > 0 ? ` from ${first} to ${second}` : ""}`;
  }

  /** Gives the node a line if it is a tensor, or if its text is long. */
  *#operation(node: UOp, home: Block): Work {
    const src = yield* this.#texts(node.src);
    const format = yield* this.#formatter(node.op === "COMBINE" || node.op === "INTRINSIC" ? [] : node.arg);
    const inline = writeOperation(node, src, format, node.is("INTRINSIC") ? this.#intrinsicLabel(node.arg) : undefined);
    const isTensor = node.shape.length > 0;
    const width = (this.#uses.get(node) ?? 0) > 1 ? SHARED_WIDTH : INLINE_WIDTH;
    if (!isTensor && (node === this.root || src.length === 0 || inline.text.length <= width)) return inline;
    const definition = isTensor ? `: ${yield* this.#type(node)} = ${inline.text}` : ` = ${settled(inline, node).text}`;
    const name = `$${this.#count++}`;
    home.lines.push(name + definition);
    return atom(name);
  }

  *#repeat(node: UOp<"REPEAT">, home: Block): Work {
    const { body, count, iteration, parts, condition, parallel } = node.arg;
    const call = writeOperation(node, yield* this.#texts(node.src), String).text;
    const counter = (yield iteration).text;
    const limit = count === undefined ? "" : ` < ${(yield* this.#formatter(count))(count)}`;
    const name = `$${this.#count++}`;

    const blocks = this.#blocks;
    const { floor } = blocks;
    const inner = blocks.open();
    blocks.floor = inner;
    const inputs = (yield* this.#texts(body.inputs)).map(({ text }) => text);
    const outputs = (yield* this.#texts(body.outputs)).map((text, i) => settled(text, body.outputs[i]).text);
    const format = yield* this.#formatter(parts);
    blocks.floor = floor;

    const carried = outputs.length - parts.length;
    for (const [i, text] of outputs.entries()) {
      const part = parts[i - carried];
      inner.lines.push(
        part ? `part ${text} at ${format(part.starts)} of ${format(part.shape)}` : `next ${inputs[i]} = ${text}`,
      );
    }
    const test = condition === undefined ? "" : ` while ${inputs[condition]}`;
    const kernel = parallel ? ` (parallel ${spell(parallel.name)})` : "";
    nest(home, `${name} = ${call} for ${counter}${limit}${test}${kernel}:`, inner);
    return atom(name);
  }

  /**
   * Writes a binder, with a block for each range so that a value sits in the very loop that it varies with. A `title`
   * goes above them. One that begins with `=` gets a new name in front, which is the result.
   */
  *#binder(node: UOp, home: Block, title: string | undefined, stageLabel = ""): Work<string> {
    const blocks = this.#blocks;
    const { of } = this.#canonical;
    const { current } = blocks;
    const opened: { readonly header: string; readonly block: Block }[] = [];
    const restorers: (() => void)[] = [];
    const open = (header: string): void => {
      blocks.current = blocks.open();
      opened.push({ header, block: blocks.current });
    };
    const bind = (scope: Map<string, Block | undefined>, name: string, bound: UOp, label: string): void => {
      const outer = scope.get(name);
      restorers.unshift(() => scope.set(name, outer));
      scope.set(name, blocks.current);
      blocks.current.values.set(of(bound), atom(label));
    };

    if (title !== undefined) open(title);
    if (node.is("STAGE")) {
      const { name } = node.arg;
      bind(blocks.ofStage, name, UOp.of("BUFFER", node.dtype, [], { name }), stageLabel);
    }
    for (const range of node.bound) {
      const { name, kind } = range.arg;
      const extent = settled(yield range.src[0], range.src[0]).text;
      const label = this.#labels.nodes.of(name, untagged(range));
      open(`for ${label}${tagOf(range)} < ${extent}${kind === "serial" ? "" : ` (${kind})`}:`);
      bind(blocks.ofRange, name, untagged(range), label);
    }
    const body = node.src.slice(node.bound.length);
    if (node.is("FOLD")) {
      const terms = (yield* this.#texts(body)).map((text, i) => settled(text, body[i]).text);
      for (const { reducer, from, to } of reductionsOf(node.arg.reducers, body)) {
        blocks.current.lines.push(`${this.#combinerLabel(reducer)}(${terms.slice(from, to).join(", ")})`);
      }
    } else for (const statement of body) yield { statement, isAlone: body.length === 1 };
    for (const restore of restorers) restore();
    blocks.current = current;

    const name = title?.startsWith("=") ? `$${this.#count++}` : "";
    for (let i = opened.length - 1; i >= 0; i--) {
      const { header, block } = opened[i];
      nest(opened[i - 1]?.block ?? home, i === 0 && name ? `${name} ${header}` : header, block);
    }
    return name;
  }
}

/** How much `print` says. */
export interface PrintOptions {
  /**
   * Whether to declare the variables, buffers and free ranges, and to give the type of a constant result, so that `parse`
   * needs nothing else. By default a kernel or a tensor graph is exact, and an expression is not.
   */
  readonly exact?: boolean;
}

/**
 * A graph as text: infix for an expression, a line for each tensor, and indented loops for a kernel. A long value that
 * is shared is named once. Equal graphs give the same text. `parse` reads it, but for an expression needs either the
 * option `exact` here or its own `scope`.
 */
export function print(node: UOp): string;
export function print(node: UOp, options: PrintOptions): string;
export function print(node: UOp, { exact }: PrintOptions = {}): string {
  assertNode(node, "print");
  const isTensor = ({ op, shape }: UOp): boolean => op === "INPUT" || shape.length > 0;
  return new Listing(node, exact ?? (node.dtype === dtypes.void || node.toposort().some(isTensor))).lines().join("\n");
}
