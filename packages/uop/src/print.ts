// Whole graphs as text. A value that needs a name gets a line of its own, in the outermost loop that its ranges allow.

import { dtypes } from "@weft/dtype";
import { reductionsOf } from "./combiner.js";
import { atom, formatArg, formatNode, type Text } from "./infix.js";
import { type Nested, runNested } from "./nested.js";
import type { Combiner, IntrinsicDefinition, Repeat } from "./ops.js";
import { assertNode, internGraph, UOp } from "./uop.js";

/** The body of a binder, or the whole listing. */
interface Block {
  readonly lines: string[];
  /** The text that stands for each value of this block. */
  readonly values: Map<UOp, Text>;
  /** How many blocks were opened before it. Of two open blocks, the later is the inner. */
  readonly order: number;
}

/** The longest text that is written out at each use of a shared node, and at the one use of any other. */
const [SHARED_WIDTH, INLINE_WIDTH] = [24, 120];

class Listing {
  readonly top: Block = { lines: [], values: new Map(), order: 0 };
  private readonly uses = new Map<UOp, number>();
  private readonly blockOfRange = new Map<string, Block | undefined>();
  private current = this.top;
  private blocks = 0;

  /** The body of a REPEAT goes on with the `names` of the listing around it. */
  constructor(
    private readonly root: UOp,
    private readonly names = { count: 0 },
  ) {
    for (const { src } of root.toposort()) for (const node of src) this.uses.set(node, (this.uses.get(node) ?? 0) + 1);
  }

  /** Writes the lines that a node needs, and gives what stands for it. */
  textOf(root: UOp): Text {
    return runNested<UOp, Text>(
      root,
      (node) => this.known(node),
      (node) => this.write(node),
    );
  }

  private known(node: UOp): Text | undefined {
    return node.is("RANGE") ? atom(node.arg.name) : this.homeOf(node).values.get(node);
  }

  private *write(node: UOp): Nested<UOp, Text> {
    const { op, arg } = node.cases;
    const home = op === "LOOP" || op === "STORE" ? this.current : this.homeOf(node);
    let text: Text;
    if (op === "LOOP" || op === "FOLD" || op === "STAGE") text = yield* this.writeBinder(node, home);
    else {
      const src: Text[] = [];
      for (const source of node.src) src.push(yield source);
      if (op === "RESULT")
        text = node.src[0].src.length - node.src[0].bound.length > 1 ? atom(`${src[0].text}.${arg}`) : src[0];
      else text = this.place(node, src, home);
    }
    if (op !== "LOOP" && op !== "STORE") home.values.set(node, text);
    return text;
  }

  private homeOf(node: UOp): Block {
    let home = this.top;
    for (const { arg } of node.ranges) {
      const block = this.blockOfRange.get(arg.name);
      if (block && block.order > home.order) home = block;
    }
    return home;
  }

  /** Gives the node a line if it needs one. What comes back stands for it, and is empty for a statement. */
  private place(node: UOp, src: readonly Text[], home: Block): Text {
    const inline = formatNode(node, src);
    const type = `${node.dtype}${formatArg(node.shape)}`;
    if (node.op === "SINK" && src.every(({ text }) => text === "")) return atom("");
    if (node.op === "STORE" || node.op === "INPUT") {
      home.lines.push(node.op === "STORE" ? inline.text : `${inline.text}: ${type} = input`);
      return node.op === "STORE" ? atom("") : inline;
    }
    if (node.is("REPEAT")) return this.placeRepeat(node.arg, inline, home);
    const isTensor = node.shape.length > 0;
    const width = (this.uses.get(node) ?? 0) > 1 ? SHARED_WIDTH : INLINE_WIDTH;
    if (!isTensor && (node === this.root || src.length === 0 || inline.text.length <= width)) return inline;
    const name = `$${this.names.count++}`;
    home.lines.push(`${name}${isTensor ? `: ${type}` : ""} = ${inline.text}`);
    return atom(name);
  }

  private placeRepeat({ body, count, iteration, parts, condition }: Repeat, call: Text, home: Block): Text {
    const name = `$${this.names.count++}`;
    const { inputs, outputs } = body;
    const root = internGraph(UOp.of("SINK", dtypes.void, [...inputs, ...outputs]));
    const inner = new Listing(root, this.names);
    const results = root.src.map((node) => inner.textOf(node).text).slice(inputs.length);
    const carried = outputs.length - parts.length;
    const ends = results.map((text, i) => {
      if (i < carried) return `next ${inputs[i]} = ${text}`;
      const { starts, shape } = parts[i - carried];
      return `part ${text} at ${formatArg(starts)} of ${formatArg(shape)}`;
    });
    const limit = count === undefined ? "" : ` < ${count}`;
    const test = condition === undefined ? "" : ` while ${inputs[condition]}`;
    home.lines.push(`${name} = ${call.text} for ${iteration}${limit}${test}:`);
    for (const line of [...inner.top.lines, ...ends]) home.lines.push(`  ${line}`);
    return atom(name);
  }

  private *writeBinder(node: UOp, home: Block): Nested<UOp, Text> {
    const own = node.cases;
    const { current } = this;
    const outer = node.bound.map(({ arg }) => this.blockOfRange.get(arg.name));
    // A block for each range, so that a value sits in the very loop that it varies with.
    const loops: { readonly header: string; readonly block: Block }[] = [];
    const open = (header: string): Block => {
      this.current = { lines: [], values: new Map(), order: ++this.blocks };
      loops.push({ header, block: this.current });
      return this.current;
    };
    if (own.op !== "LOOP") open("");
    for (const { arg, src } of node.bound) {
      const extent = yield src[0];
      const kind = arg.kind === "serial" ? "" : ` (${arg.kind})`;
      this.blockOfRange.set(arg.name, open(`for ${arg.name} < ${extent.text}${kind}:`));
    }
    const body: string[] = [];
    for (const source of node.src.slice(node.bound.length)) body.push((yield source).text);
    const reductions = own.op === "FOLD" ? reductionsOf(own.arg.reducers, node.src.slice(node.bound.length)) : [];
    for (const { combiner, from, to } of reductions) {
      this.current.lines.push(`${combiner.name}(${body.slice(from, to).join(", ")})`);
    }

    const name = own.op === "STAGE" ? own.arg.name : own.op === "FOLD" ? `$${this.names.count++}` : "";
    const title = own.op === "STAGE" ? `${name}: ${node.dtype.element}[${own.arg.length}] = stage:` : `${name} = fold:`;
    for (let i = loops.length - 1; i >= 0; i--) {
      const { header, block } = loops[i];
      const { lines } = loops[i - 1]?.block ?? home;
      lines.push(header || title);
      for (const line of block.lines) lines.push(`  ${line}`);
    }
    for (const [i, { arg }] of node.bound.entries()) this.blockOfRange.set(arg.name, outer[i]);
    this.current = current;
    return atom(name);
  }
}

function linesOf(node: UOp): string[] {
  const root = internGraph(node);
  const listing = new Listing(root);
  const { text } = listing.textOf(root);
  // The last line of a tensor graph is its result already.
  return text === "" || root.shape.length > 0 ? listing.top.lines : [...listing.top.lines, text];
}

const combinerTexts = /* @__PURE__ */ new WeakMap<Combiner, string>();

/** A combiner as text: its start, and then its results in terms of `a0`, `b0` and so on. */
export function printCombiner(combiner: Combiner): string {
  let text = combinerTexts.get(combiner);
  if (text === undefined) {
    const start = combiner.start.map((node) => `${node.dtype} ${node}`).join(", ");
    const lines = linesOf(UOp.of("SINK", dtypes.void, combiner.combine)).filter((line) => !line.endsWith("= input"));
    const body = lines.map((line) => `  ${line.replace(/^sink/, "")}`);
    text = [`combiner ${combiner.name} from (${start}):`, ...body].join("\n");
    combinerTexts.set(combiner, text);
  }
  return text;
}

/** An intrinsic as text: its signature, and then its value in terms of `a0`, `a1` and so on. */
function printIntrinsic({ name, operands, result, ulps }: IntrinsicDefinition): string {
  const signature = `@${name}(${operands.map(({ dtype }) => dtype).join(", ")})`;
  const body = linesOf(result).filter((line) => !line.endsWith("= input"));
  return [`intrinsic ${signature} within ${ulps} ulps:`, ...body.map((line) => `  ${line}`)].join("\n");
}

function combinersIn({ cases: { op, arg } }: UOp): readonly Combiner[] {
  if (op === "COMBINE") return [arg.combiner];
  return op === "FOLD" ? arg.reducers.filter((reducer) => typeof reducer !== "string") : [];
}

/**
 * A graph as text: infix for an expression, a line for each tensor, and indented loops for a kernel. A long value that
 * is shared is named once. Equal graphs give the same text.
 */
export function print(node: UOp): string {
  assertNode(node, "print");
  const nodes = node.toposort();
  const combiners = new Set(nodes.flatMap(combinersIn).map(printCombiner));
  const intrinsics = new Set(nodes.flatMap((each) => (each.is("INTRINSIC") ? printIntrinsic(each.arg) : [])));
  return [...combiners, ...intrinsics, ...linesOf(node)].join("\n");
}
