// Writes the statements of a program in words. Formulas share their parts, and a renderer's expressions are trees, so
// whatever is used twice gets a name.
import { type DType, limits } from "@weft/dtype";
import { simplifier } from "@weft/symbolic/internal";
import { UOp } from "@weft/uop";
import { mapGraph } from "@weft/uop/internal";
import type { Target } from "../backend.js";
import { allStatements } from "../collectives/statements.js";
import type { Expression, Program, Statement } from "../program.js";
import { decomposeIndices } from "./decompose.js";

// Longer expressions are hard to read, and some compilers limit their nesting.
const MAX_INLINE_DEPTH = 6;

/** A use of a name, which may hold any value of the type `within`. */
export function variable(name: string, dtype: DType, within = dtype): UOp<"VARIABLE"> {
  const { min, max } = dtype.kind === "float" ? { min: -Infinity, max: Infinity } : limits(within);
  return UOp.of("VARIABLE", dtype, [], { name, min, max });
}

/** The block that is being written, and the names that are taken. */
export class Writer {
  #statements: Statement[] = [];
  #count = 0;
  readonly #simplify = simplifier();
  readonly #taken: ReadonlySet<string>;

  /** The names of `program` are taken. */
  constructor(
    private readonly target: Target,
    { buffers, scalars, locals, grid, body }: Program,
  ) {
    const declared = [...buffers, ...scalars, ...locals, ...grid, ...allStatements(body)];
    this.#taken = new Set(declared.flatMap((each) => ("name" in each ? each.name : [])));
  }

  /** A name that nothing else has. */
  fresh(stem = "w"): string {
    let name: string;
    do name = `${stem}_${this.#count++}`;
    while (this.#taken.has(name));
    return name;
  }

  push(statement: Statement): void {
    this.#statements.push(statement);
  }

  /** The statements that `fill` writes. */
  block(fill: () => void): Statement[] {
    const outer = this.#statements;
    const inner: Statement[] = [];
    this.#statements = inner;
    fill();
    this.#statements = outer;
    return inner;
  }

  /** Writes what `fill` writes, to run only where the condition holds, if there is one. */
  guard(condition: Expression | undefined, fill: () => void): void {
    if (condition) this.push({ kind: "if", condition, body: this.block(fill) });
    else fill();
  }

  /** Names an expression as it is. */
  declare(value: Expression, mutable = false, name = this.fresh()): UOp<"VARIABLE"> {
    this.push({ kind: "let", name, value, mutable });
    return variable(name, value.dtype);
  }

  /** Formulas as simplified trees in the target's operations. They hold no LOAD, whose address must keep its form. */
  trees(formulas: readonly UOp[]): Expression[] {
    const root = decomposeIndices(this.#simplify(UOp.sink(formulas)), this.target);
    const uses = new Map<UOp, number>();
    for (const { src } of root.toposort()) for (const source of src) uses.set(source, (uses.get(source) ?? 0) + 1);
    const { tree } = mapGraph<{ tree: UOp; depth: number }>(root, (node, sources) => {
      const tree = node.withSources(sources.map((source) => source.tree));
      const depth = Math.max(0, ...sources.map((source) => source.depth + 1));
      const isInline = node === root || depth === 0 || (uses.get(node) === 1 && depth <= MAX_INLINE_DEPTH);
      return isInline ? { tree, depth } : { tree: this.declare(tree), depth: 0 };
    });
    return [...tree.src];
  }

  /** Formulas as constants and names. */
  atoms(formulas: readonly UOp[]): Expression[] {
    return this.trees(formulas).map((tree) => (tree.src.length === 0 ? tree : this.declare(tree)));
  }
}
