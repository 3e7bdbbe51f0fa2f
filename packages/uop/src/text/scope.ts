// What the labels of a text stand for, as the parser goes through it.
import { dtypes } from "@weft/dtype";
import { widestLimits } from "../limits.js";
import type { Combiner, IntrinsicDefinition } from "../ops.js";
import { partsOf } from "../serial/canonical.js";
import { postorder } from "../traverse.js";
import type { UOp } from "../uop.js";
import { spell } from "./notation.js";
import type { Label, Scanner } from "./scanner.js";
import type { Typing } from "./typing.js";

type Nodes = Map<string, UOp | undefined>;

/** The named nodes of some graphs, by their labels. */
function namedIn(graphs: readonly UOp[]): Nodes {
  const nodes: Nodes = new Map();
  // The inputs of a function in an argument are its own, but a size may have a variable that is nowhere else.
  const outer = new Set(postorder(graphs, ({ src }) => src));
  for (const node of postorder(graphs, partsOf)) {
    const { op, arg } = node.cases;
    if (op !== "VARIABLE" && op !== "BUFFER" && op !== "RANGE" && !(op === "INPUT" && outer.has(node))) continue;
    if (!nodes.has(spell(arg.name))) nodes.set(spell(arg.name), node.replace({ tag: undefined }));
  }
  return nodes;
}

export class Scope {
  readonly combiners = new Map<string, Combiner>();
  readonly intrinsics = new Map<string, IntrinsicDefinition>();
  /** Whether an unknown name is a fault, and not a new variable. */
  isClosed = false;
  /** The first unknown name that was taken for a new variable. */
  assumed: string | undefined;
  #nodes: Nodes;

  constructor(
    private readonly scanner: Scanner,
    private readonly typing: Typing,
    graphs: readonly UOp[],
  ) {
    this.#nodes = namedIn(graphs);
  }

  node(label: Label): UOp {
    const { text, name } = label;
    const known = this.#nodes.get(text);
    if (known) return known;
    if (this.isClosed || text !== spell(name)) this.scanner.fail(`${text} is not defined`, label);
    this.assumed ??= text;
    return this.typing.node(
      { op: "VARIABLE", dtype: dtypes.index, arg: { name, ...widestLimits(dtypes.index) } },
      label,
    );
  }

  /** Gives a label a meaning, and returns a function that takes it back. */
  bind({ text }: Label, node: UOp): () => void {
    const nodes = this.#nodes;
    const outer = nodes.get(text);
    nodes.set(text, node);
    return () => nodes.set(text, outer);
  }

  /** Hides every name but those of a function's operands, and returns a function that brings them back. */
  enter(operands: readonly UOp[]): () => void {
    const nodes = this.#nodes;
    const { isClosed } = this;
    this.#nodes = namedIn(operands);
    this.isClosed = true;
    return () => {
      this.#nodes = nodes;
      this.isClosed = isClosed;
    };
  }
}
