// Joins the kernels of a nest into one program. Each has been planned and lowered on its own, so what is left is to
// put their statements in order, under the nest's loops, with names that do not collide.
import { type DType, dtypes } from "@weft/dtype";
import { bounds } from "@weft/symbolic";
import { type Size, UOp } from "@weft/uop";
import { addSizes, mapGraph, sizeNode } from "@weft/uop/internal";
import type { Target } from "./backend.js";
import { mapExpressions, mapLeaves } from "./custom/statements.js";
import { kernelsIn, type Nest, type NestedLoop, typicalIterations } from "./kernel.js";
import { indexTypeOf } from "./linearize/indices.js";
import { type Lowered, linearize } from "./linearize/linearize.js";
import type { Declaration, Expression, Program, Statement } from "./program.js";

/** The passes that a nest's pieces go through before they are joined. */
export interface NestPasses {
  kernel(root: UOp): UOp;
  count(size: UOp): UOp;
}

const countsIn = ({ body }: NestedLoop): UOp[] =>
  body.flatMap((each) => (each instanceof UOp ? [] : [sizeNode(each.count), ...countsIn(each)]));

function renamed(statements: readonly Statement[], rename: (name: string) => string): Statement[] {
  const renameLeaf = (leaf: UOp): UOp | undefined =>
    leaf.is("VARIABLE") || leaf.is("BUFFER")
      ? leaf.replace({ arg: { ...leaf.arg, name: rename(leaf.arg.name) } })
      : undefined;
  return statements.map((statement) => ({
    ...mapExpressions(statement, (expression) => mapLeaves(expression, renameLeaf)),
    ...("name" in statement && { name: rename(statement.name) }),
    ...("buffer" in statement && { buffer: rename(statement.buffer) }),
    ...("body" in statement && { body: renamed(statement.body, rename) }),
  }));
}

class Joiner {
  readonly #buffers = new Map<string, Program["buffers"][number]>();
  readonly #scalars = new Map<string, Declaration>();
  readonly #locals: Nest["locals"][number][];
  readonly #counters = new Set<string>();
  #parts = 0;

  constructor(
    private readonly nest: Nest,
    private readonly target: Target,
    private readonly loweredOf: (node: UOp) => UOp,
    private readonly indexType: DType,
  ) {
    this.#locals = [...nest.locals];
  }

  run(name: string): Lowered {
    const { counter, count } = this.nest;
    const { body, work } = this.#body(this.nest);
    const program = {
      name,
      buffers: [...this.#buffers.values()].filter(
        (buffer) => !this.#locals.some((local) => local.name === buffer.name),
      ),
      scalars: [...this.#scalars.values()].filter((scalar) => !this.#counters.has(scalar.name)),
      locals: this.#locals.map(({ length, ...local }) => (typeof length === "number" ? { ...local, length } : local)),
      threads: 1,
      grid: [{ name: counter, dtype: this.indexType, ...(typeof count === "number" && { extent: count }) }],
      body,
    };
    return { program, grid: [count], locals: this.#locals.map(({ length }) => length), work };
  }

  /** The statements of one iteration, and about the work of all of them. */
  #body({ counter, count, body: parts }: NestedLoop): { body: Statement[]; work: Size } {
    this.#counters.add(counter);
    const joined = parts.map((part) => (part instanceof UOp ? this.#kernel(part) : this.#loop(part)));
    const each = joined.reduce((sum: Size, { work }) => addSizes(sum, work), 0);
    const workAt = (iteration: UOp): UOp =>
      mapLeaves(sizeNode(each), (leaf) => (leaf.is("VARIABLE") && leaf.arg.name === counter ? iteration : undefined));
    const [early, late] = typicalIterations(count).map(workAt);
    return { body: joined.flatMap(({ body }) => body), work: early.add(late).floorDiv(2).mul(count) };
  }

  #loop(loop: NestedLoop): { body: Statement[]; work: Size } {
    const value = this.#expression(this.loweredOf(sizeNode(loop.count)));
    const name = `${loop.counter}_count`;
    const start: Statement[] = value.op === "CONST" ? [] : [{ kind: "let", name, value, mutable: false }];
    const extent = value.op === "CONST" ? value : UOp.variable(name, this.indexType);
    const { body, work } = this.#body(loop);
    return { body: [...start, { kind: "for", name: loop.counter, extent, body }], work };
  }

  #expression(size: UOp): Expression {
    return mapGraph<Expression>(size, (node, src) => {
      const dtype = node.dtype === dtypes.index ? this.indexType : node.dtype;
      if (node.is("CONST")) return UOp.const(dtype, node.arg);
      if (node.op === "CAST") return src[0].cast(dtype);
      if (!node.is("VARIABLE")) return node.replace({ dtype, src });
      this.#scalars.set(node.arg.name, { name: node.arg.name, dtype });
      return UOp.variable(node.arg.name, dtype);
    });
  }

  #kernel(root: UOp): { body: Statement[]; work: Size } {
    const { program, locals, work } = linearize("", this.loweredOf(root), this.target, this.indexType);
    const shared = new Set([...program.buffers, ...program.scalars].map(({ name }) => name));
    const prefix = `s${this.#parts++}_`;
    for (const scalar of program.scalars) this.#scalars.set(scalar.name, scalar);
    for (const buffer of program.buffers) {
      if (!this.#buffers.get(buffer.name)?.written) this.#buffers.set(buffer.name, buffer);
    }
    for (const [i, { name, dtype }] of program.locals.entries()) {
      // A stage's length may follow a counter, which a launch does not know.
      this.#locals.push({ name: prefix + name, dtype, length: Number(bounds(sizeNode(locals[i])).max) });
    }
    return { body: renamed(program.body, (name) => (shared.has(name) ? name : prefix + name)), work };
  }
}

/** The program for a nest. Call it inside `interning`. */
export function joinNest(name: string, nest: Nest, target: Target, passes: NestPasses): Lowered {
  const lowered = new Map([
    ...kernelsIn(nest).map((root) => [root, passes.kernel(root)] as const),
    ...countsIn(nest).map((count) => [count, passes.count(count)] as const),
  ]);
  const indexType = indexTypeOf(UOp.sink([...lowered.values()]));
  return new Joiner(nest, target, (node) => lowered.get(node) ?? node, indexType).run(name);
}
