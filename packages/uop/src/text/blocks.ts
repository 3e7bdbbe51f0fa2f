// Where the lines of a listing go. A value sits in the outermost block that its ranges and staged buffers allow.
import { partsOf } from "../serial/canonical.js";
import type { UOp } from "../uop.js";
import type { Written } from "./phrases.js";

/** The body of a binder, or the whole listing. */
export interface Block {
  readonly lines: string[];
  /** The text that stands for each value of this block. */
  readonly values: Map<UOp, Written>;
  /** How many blocks were opened before it. Of two open blocks, the later is the inner. */
  readonly order: number;
}

/** Adds a block to the end of another, under a header. */
export function nest(outer: Block, header: string, { lines }: Block): void {
  outer.lines.push(header);
  for (const line of lines) outer.lines.push(`  ${line}`);
}

/** For each node, the names of the stages whose unfinished buffers it uses. `nodes` has each after its parts. */
function stagesUsed(nodes: readonly UOp[], canonical: (node: UOp) => UOp): Map<UOp, readonly string[]> {
  const names = new Set(nodes.flatMap((node) => (node.is("STAGE") ? node.arg.name : [])));
  const used = new Map<UOp, readonly string[]>();
  for (const node of names.size > 0 ? nodes : []) {
    const own = new Set(partsOf(node).flatMap((part) => used.get(canonical(part)) ?? []));
    if (node.is("BUFFER") && names.has(node.arg.name)) own.add(node.arg.name);
    if (node.is("STAGE")) own.delete(node.arg.name);
    used.set(node, [...own]);
  }
  return used;
}

const innerOf = (a: Block, b: Block | undefined): Block => (b && b.order > a.order ? b : a);

/** The blocks that are open. */
export class Blocks {
  #count = 0;
  readonly top = this.open();
  /** Where a statement goes. */
  current = this.top;
  /** The outermost block that a value may go in: the body of the innermost REPEAT, or else the top. */
  floor = this.top;
  readonly ofRange = new Map<string, Block | undefined>();
  readonly ofStage = new Map<string, Block | undefined>();
  readonly #stagesUsed: Map<UOp, readonly string[]>;

  constructor(nodes: readonly UOp[], canonical: (node: UOp) => UOp) {
    this.#stagesUsed = stagesUsed(nodes, canonical);
  }

  open(): Block {
    return { lines: [], values: new Map(), order: this.#count++ };
  }

  homeOf(node: UOp): Block {
    let home = node.op === "VARIABLE" || node.op === "BUFFER" ? this.top : this.floor;
    for (const { arg } of node.ranges) home = innerOf(home, this.ofRange.get(arg.name));
    for (const name of this.#stagesUsed.get(node) ?? []) home = innerOf(home, this.ofStage.get(name));
    return home;
  }
}
