// Turns a kernel into a program. Each value goes to the outermost block that its ranges allow, and gets a name unless
// it is used just once, in that block.

import { type DType, dtypes } from "@weft/dtype";
import { type Range, type Size, UOp } from "@weft/uop";
import { addSizes, identities, multiplySizes, postorder, reductionsOf } from "@weft/uop/internal";
import type { Rendered, Target } from "../backend.js";
import { bodyOf, expectedExtent, extentOf } from "../kernel.js";
import type { Declaration, Expression, Program, Statement } from "../program.js";
import type { Linearizing } from "./matrices.js";
import { Scope } from "./scope.js";
import { writeSharedStage } from "./shared-stage.js";
import { writeUpdate } from "./update.js";

/** A program, with the sizes that a launch of it needs, in terms of its scalars. */
export interface Lowered {
  readonly program: Program;
  readonly grid: readonly Size[];
  readonly locals: readonly Size[];
  readonly work: Size;
  /** The variable that each of the program's scalars is a word of. Left out, each is the variable of its own name. */
  readonly parameters?: readonly (Declaration & { readonly isHigh: boolean })[];
  /** For a kernel that a user wrote in the target's language, what runs in place of the program's body. */
  readonly code?: Rendered;
}

// Longer expressions are hard to read, and some compilers limit their nesting.
const MAX_INLINE_DEPTH = 6;

const isAtom = ({ op }: Expression): boolean => op === "CONST" || op === "VARIABLE" || op === "BUFFER";

class Linearizer {
  readonly #soleUsers = new Map<UOp, UOp | undefined>();
  readonly #depths = new Map<Expression, number>();
  readonly #nameCounts = new Map<string, number>();
  readonly #buffers = new Map<string, Declaration & { written: boolean }>();
  readonly #scalars = new Map<string, Declaration>();
  readonly #locals: (Declaration & { length: Size })[] = [];
  /** The local that each stage being filled writes to. */
  readonly #filling = new Map<string, string>();
  #work: Size = 0;
  #threads = 1;

  constructor(
    private readonly root: UOp,
    private readonly target: Target,
    private readonly indexType: DType,
  ) {
    for (const user of root.toposort()) {
      // A splat names its source once for each lane, and still computes it once.
      const isSplat = user.op === "VECTOR" && user.src.every((source) => source === user.src[0]);
      for (const source of isSplat ? [user.src[0]] : user.src) {
        this.#soleUsers.set(source, this.#soleUsers.has(source) ? undefined : user);
      }
      if (user.is("BUFFER") || user.is("VARIABLE")) this.#nameCounts.set(user.arg.name, 1);
    }
  }

  run(name: string): Lowered {
    const { root, indexType } = this;
    const axes = root.bound.filter(({ arg }) => arg.kind === "grid");
    const extents = axes.map(extentOf);
    const top = new Scope(undefined, axes, extents.reduce(multiplySizes, 1));
    const grid = axes.map((axis, i) => {
      const counter = UOp.variable(this.#fresh(axis.arg.name), indexType);
      top.values.set(axis, counter);
      return {
        name: counter.arg.name,
        dtype: indexType,
        ...(typeof extents[i] === "number" && { extent: extents[i] }),
      };
    });
    const thread = root.bound.find(({ arg }) => arg.kind === "thread" && this.target.workgroups);
    if (thread) {
      this.#threads = Number(extentOf(thread));
      top.values.set(thread, this.#declare(top, "t", UOp.of("ID", dtypes.int32, [], "thread").cast(indexType)));
    }
    const serial = root.bound.filter((range) => range !== thread && !axes.includes(range));
    this.#loops(serial, top, (inner) => this.#body(bodyOf(root), inner, top));
    this.#count(top);
    const [buffers, scalars] = [[...this.#buffers.values()], [...this.#scalars.values()]];
    const locals = this.#locals.map(({ length, ...local }) =>
      typeof length === "number" ? { ...local, length } : local,
    );
    const program = { name, buffers, scalars, locals, threads: this.#threads, grid, body: top.statements };
    return { program, grid: extents, locals: this.#locals.map(({ length }) => length), work: this.#work };
  }

  #fresh(stem: string): string {
    const count = this.#nameCounts.get(stem) ?? 0;
    this.#nameCounts.set(stem, count + 1);
    return count === 0 ? stem : `${stem}_${count}`;
  }

  #declare(scope: Scope, stem: string, value: Expression, mutable = false): UOp<"VARIABLE"> {
    const name = this.#fresh(stem);
    scope.statements.push({ kind: "let", name, value, mutable });
    return UOp.variable(name, value.dtype);
  }

  #atom(scope: Scope, value: Expression): Expression {
    return isAtom(value) ? value : this.#declare(scope, "v", value);
  }

  #count({ trips, cost }: Scope): void {
    this.#work = addSizes(this.#work, multiplySizes(trips, cost));
  }

  /** Writes a nest of loops. A loop joins its block only when it is finished, after all that was hoisted out of it. */
  #loops([range, ...inner]: readonly Range[], outer: Scope, fill: (innermost: Scope) => void): void {
    if (!range) {
      fill(outer);
      return;
    }
    // What would be hoisted out of a loop that never runs may lie outside its buffer.
    if (extentOf(range) === 0) return;
    const extent = this.#atom(outer, this.#value(range.src[0], outer));
    const scope = new Scope(outer, [range], multiplySizes(outer.trips, expectedExtent(range)));
    const name = this.#fresh(range.arg.name);
    scope.values.set(range, UOp.variable(name, this.indexType));
    this.#loops(inner, scope, fill);
    this.#count(scope);
    if (scope.statements.length > 0) outer.statements.push({ kind: "for", name, extent, body: scope.statements });
  }

  /** Writes stores and loops. A store is hoisted as a value is, but no further than `outermost`. */
  #body(statements: readonly UOp[], scope: Scope, outermost: Scope): void {
    // Loads come before any store, so that an engine which cannot tell that they are apart may interleave the work.
    for (const { op, src } of statements) if (op === "STORE") this.#value(src[2], scope);
    for (const statement of statements) {
      if (statement.op === "LOOP") {
        this.#loops(statement.bound, scope, (inner) => this.#body(bodyOf(statement), inner, scope));
      } else {
        const home = scope.homeOf(statement);
        this.#store(statement, home.depth < outermost.depth ? outermost : home);
      }
    }
  }

  #store({ src: [memory, ...operands] }: UOp, scope: Scope): void {
    const [index, value, gate] = operands.map((operand) => this.#value(operand, scope));
    const written = memory.op === "AFTER" ? memory.src[0] : memory;
    const name = written.is("BUFFER") ? written.arg.name : "";
    const local = this.#filling.get(name);
    if (!local) this.#buffers.set(name, { name, dtype: written.dtype.element, written: true });
    const plain: Statement = { kind: "store", buffer: local ?? name, index, value };
    scope.cost++;
    if (!gate) scope.statements.push(plain);
    else if (gate.dtype.lanes > 1) scope.statements.push({ ...plain, mask: gate });
    else scope.statements.push({ kind: "if", condition: gate, body: [plain] });
  }

  /** The expression for a node, as seen from a block. Whatever it needs is written first. */
  #value(root: UOp, scope: Scope): Expression {
    const known = (node: UOp): Expression | undefined => scope.homeOf(node).values.get(node);
    const neededBy = (node: UOp): readonly UOp[] =>
      node.op === "RESULT" || node.op === "STAGE" ? [] : node.src.filter((source) => !known(source));
    if (!known(root)) for (const node of postorder([root], neededBy)) this.#compute(node, scope, node === root);
    return known(root) ?? root;
  }

  /** Writes a node whose sources are known, unless a fold or a stage on the way has done so. */
  #compute(node: UOp, scope: Scope, isRoot: boolean): void {
    const home = scope.homeOf(node);
    if (home.values.has(node)) return;
    if (node.is("RESULT")) this.#fold(node.src[0], home);
    else if (node.is("STAGE")) home.values.set(node, this.#stage(node, home));
    else {
      const src = node.src.map((source) => scope.homeOf(source).values.get(source) ?? source);
      const user = this.#soleUsers.get(node);
      const isLocal = user !== undefined && (isRoot ? scope : scope.homeOf(user)) === home;
      home.values.set(node, this.#place(this.#expression(node, src), home, isLocal));
    }
  }

  #place(expression: Expression, home: Scope, isLocal: boolean): Expression {
    if (isAtom(expression)) return expression;
    home.cost++;
    const depth = 1 + expression.src.reduce((most, source) => Math.max(most, this.#depths.get(source) ?? 0), 0);
    // What all threads must reach is never moved into the condition of a store.
    if (!isLocal || depth > MAX_INLINE_DEPTH || expression.op === "WORKGROUP_REDUCE")
      return this.#declare(home, "v", expression);
    this.#depths.set(expression, depth);
    return expression;
  }

  #expression(node: UOp, src: readonly Expression[]): Expression {
    const dtype = node.dtype === dtypes.index ? this.indexType : node.dtype;
    const { op, arg } = node.cases;
    switch (op) {
      case "CONST":
        return UOp.const(dtype, arg);
      case "VARIABLE":
        this.#scalars.set(arg.name, { name: arg.name, dtype });
        return UOp.variable(arg.name, dtype);
      case "BUFFER":
        if (!this.#buffers.has(arg.name)) this.#buffers.set(arg.name, { ...arg, dtype: dtype.element, written: false });
        return node;
      case "AFTER":
        return src[0];
      case "CAST":
        return src[0].cast(dtype);
      default:
        return UOp.of(op, dtype, src, arg);
    }
  }

  #stage(node: UOp<"STAGE">, home: Scope): Expression {
    const name = this.#fresh(node.arg.name);
    this.#locals.push({ name, dtype: node.dtype.element, length: node.arg.length });
    this.#filling.set(node.arg.name, name);
    const fill = (): void => this.#loops(node.bound, home, (inner) => this.#body(bodyOf(node), inner, home));
    if (this.target.workgroups) writeSharedStage(node, name, home, this.#lend(), fill);
    else fill();
    return UOp.of("BUFFER", node.dtype, [], { name });
  }

  #lend(): Linearizing {
    return {
      target: this.target,
      threads: this.#threads,
      fresh: this.#fresh.bind(this),
      declare: this.#declare.bind(this),
      value: this.#value.bind(this),
      loops: this.#loops.bind(this),
    };
  }

  #fold(node: UOp, home: Scope): void {
    const reducers = node.is("FOLD") ? node.arg.reducers : [];
    const terms = bodyOf(node);
    const accumulators = identities(reducers, terms).map((start) => this.#declare(home, "acc", start, true));
    this.#loops(node.bound, home, (scope) => {
      for (const reduction of reductionsOf(reducers, terms)) {
        const { from, to } = reduction;
        const values = terms.slice(from, to).map((term) => this.#value(term, scope));
        writeUpdate(reduction, accumulators.slice(from, to), values, scope, this.#lend(), reducers.length === 1);
      }
    });
    for (const [i, accumulator] of accumulators.entries()) {
      home.values.set(UOp.of("RESULT", accumulator.dtype, [node], i), accumulator);
    }
  }
}

/** The program for an expanded kernel. Call it inside `interning`, with equal nodes of the kernel as one object. */
export const linearize = (name: string, root: UOp, target: Target, indexType: DType): Lowered =>
  new Linearizer(root, target, indexType).run(name);
