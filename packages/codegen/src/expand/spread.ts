// Spreads the turns of one range out into straight code: into a copy of each value for each turn, or into the lanes of
// a vector. Inner loops are not copied but shared, which is how unrolling through a fold makes a register tile.
import { type DType, dtypes, limits, vectorOf } from "@weft/dtype";
import { bounds } from "@weft/symbolic";
import { type Combiner, load, loop, type Range, type Reducer, store, UOp } from "@weft/uop";
import { combineAll, isAlu, isComparison, postorder, reductionsOf, sizeNode } from "@weft/uop/internal";
import { strideOf } from "../access.js";
import type { Target } from "../backend.js";
import { bodyOf, extentOf, foldOver, rebind, substituteRanges } from "../kernel.js";

type Vectors = Target["vectors"];

/** Whether the value lies within int32 whatever its variables are. */
export function fitsInt32(node: UOp): boolean {
  const [{ min, max }, int32] = [bounds(node), limits(dtypes.int32)];
  return min >= int32.min && max <= int32.max;
}

/** Whether a target's vectors can do the arithmetic of a scalar node. */
export function hasVectorForm(vectors: Vectors, { op, dtype, src }: UOp): boolean {
  if (!vectors || !(isAlu(op) ? vectors.ops.includes(op) : op === "INTRINSIC")) return false;
  return [dtype, ...src.map((source) => source.dtype)].every((type) => vectors.dtypes.includes(type));
}

/** Whether a node is a cast of a narrow load that a target's vectors do as one, if the load is dense. */
export function isWideningLoad(vectors: Vectors, { op, dtype, src: [source] }: UOp): boolean {
  if (op !== "CAST" || source.op !== "LOAD" || source.src.length > 2) return false;
  return vectors?.widens?.includes(source.dtype) === true && vectors.dtypes.includes(dtype);
}

/** The values and statements of one binder, across the turns of one of its ranges. */
class Spread {
  readonly #turns: number[];
  readonly #copies = new Map<UOp, readonly UOp[]>();
  readonly #vectors = new Map<UOp, UOp>();
  /** For a fold that is shared by the turns, the copies or the vector of each of its results. */
  readonly #results = new Map<UOp, (readonly UOp[] | UOp)[]>();

  /** `vectors` is undefined when unrolling. */
  constructor(
    private readonly range: Range,
    private readonly vectors: Vectors,
    roots: readonly UOp[],
  ) {
    this.#turns = Array.from({ length: Number(extentOf(range)) }, (_, turn) => turn);
    const sourcesOf = (node: UOp): readonly UOp[] => (node.dependsOn(range) && !this.#isWhole(node) ? node.src : []);
    for (const node of postorder(roots, sourcesOf)) if (node.dependsOn(range)) this.#visit(node);
  }

  /** A value in each turn. */
  copies(node: UOp): readonly UOp[] {
    const vector = this.#vectors.get(node);
    return this.#copies.get(node) ?? this.#turns.map((turn) => (vector ? vector.lane(turn) : node));
  }

  /** The statements that do all the turns' work. */
  statements(body: readonly UOp[]): UOp[] {
    return body.flatMap((statement) => this.#copies.get(statement) ?? [statement]);
  }

  /** Folds terms over other ranges, for every turn in one loop. Each result is a vector, or a copy for each turn. */
  fold(
    ranges: readonly Range[],
    reducers: readonly (Reducer | Combiner)[],
    terms: readonly UOp[],
  ): (readonly UOp[] | UOp)[] {
    const groups = reductionsOf(reducers, terms).map(({ reducer, from, to }) => {
      const own = terms.slice(from, to);
      const isVector = own.every(({ dtype }) => this.#holds(dtype));
      const rows = isVector ? [own.map((term) => this.#vector(term))] : this.byTurn(own);
      return { reducer, own, isVector, rows };
    });
    const results = foldOver(
      ranges,
      groups.flatMap(({ reducer, rows }) => rows.map(() => reducer)),
      groups.flatMap(({ rows }) => rows.flat()),
    );
    return groups.flatMap(({ own, isVector, rows }) => {
      const folded = rows.map(() => results.splice(0, own.length));
      return own.map((_, i) => (isVector ? folded[0][i] : folded.map((row) => row[i])));
    });
  }

  /** For each turn, the nodes' values in it. */
  byTurn(nodes: readonly UOp[]): UOp[][] {
    const copies = nodes.map((node) => this.copies(node));
    return this.#turns.map((turn) => copies.map((each) => each[turn]));
  }

  #holds(dtype: DType): boolean {
    return this.vectors?.dtypes.includes(dtype) ?? false;
  }

  #vector(node: UOp): UOp {
    const dtype = vectorOf(node.dtype, this.#turns.length);
    if (node.is("CONST")) return UOp.const(dtype, node.arg);
    return this.#vectors.get(node) ?? UOp.of("VECTOR", dtype, this.copies(node));
  }

  #mask(mask: UOp | undefined): UOp | undefined {
    return mask?.dependsOn(this.range) ? this.#vector(mask) : mask;
  }

  // Each turn needs a stage of its own, and a loop of its own if the turns differ in how long it is.
  #isWhole(node: UOp): boolean {
    const binder = node.op === "RESULT" ? node.src[0] : node;
    return binder.op === "STAGE" || binder.bound.some((inner) => inner.dependsOn(this.range));
  }

  #visit(node: UOp): void {
    const name = this.range.arg.name;
    if (this.#isWhole(node) || (node.is("RANGE") && node.arg.name === name)) {
      const copies = this.#turns.map((turn) => substituteRanges([node], new Map([[name, sizeNode(turn)]]))[0]);
      this.#copies.set(node, copies);
    } else if (node.is("FOLD")) this.#results.set(node, this.fold(node.bound, node.arg.reducers, bodyOf(node)));
    else if (node.is("RESULT")) this.#set(node, this.#results.get(node.src[0])?.[node.arg] ?? node);
    else if (node.is("LOOP")) this.#copies.set(node, [loop(node.bound, this.statements(bodyOf(node)))]);
    else {
      const vector = this.vectors && this.#vectorize(node);
      if (vector) this.#set(node, node.op === "STORE" ? [vector] : vector);
      // A condition on indices is as cheap to repeat as to take out of a vector.
      const isCondition =
        node.dtype === dtypes.bool && node.src.every((s) => this.#copies.has(s) || !this.#vectors.has(s));
      if (!vector || isCondition)
        this.#copies.set(
          node,
          this.byTurn(node.src).map((src) => node.withSources(src)),
        );
    }
  }

  #set(node: UOp, form: readonly UOp[] | UOp): void {
    if (form instanceof UOp) this.#vectors.set(node, form);
    else this.#copies.set(node, form);
  }

  #vectorize(node: UOp): UOp | undefined {
    const lanes = this.#turns.length;
    const { op, src } = node;
    if (op === "LOAD" || op === "STORE") {
      const [memory, index] = src;
      const dtype = op === "LOAD" ? node.dtype : src[2].dtype;
      const mask = src[op === "LOAD" ? 2 : 3];
      const isDense = !memory.dependsOn(this.range) && strideOf(index, this.range) === 1;
      if (!isDense || !this.#holds(dtype) || (mask?.dependsOn(this.range) && !this.#holds(mask.dtype)))
        return undefined;
      const [first] = this.copies(index);
      return op === "LOAD"
        ? load(memory, first, this.#mask(mask), lanes)
        : store(memory, first, this.#vector(src[2]), this.#mask(mask));
    }
    if (isWideningLoad(this.vectors, node)) {
      const [memory, index] = src[0].src;
      if (memory.dependsOn(this.range) || strideOf(index, this.range) !== 1) return undefined;
      return load(memory, this.copies(index)[0], undefined, lanes).cast(node.dtype);
    }
    if (src[0]?.dtype === dtypes.index) return this.#vectorizeIndexUse(node);
    if (!hasVectorForm(this.vectors, node)) return undefined;
    const operands = src.map((source) => this.#vector(source));
    return UOp.of(op, vectorOf(node.dtype, lanes), operands, node.arg);
  }

  // Index arithmetic stays scalar, for addresses. Where data is made from it, it is rebuilt in int32 lanes.
  #vectorizeIndexUse(node: UOp): UOp | undefined {
    const { op, dtype, src } = node;
    if (!isComparison(op) && op !== "CAST") return undefined;
    const strides = src.map((source) => strideOf(source, this.range));
    const narrow = UOp.of(
      op,
      dtype,
      src.map((source) => source.cast(dtypes.int32)),
    );
    if (!strides.every(Number.isFinite) || !src.every(fitsInt32) || !hasVectorForm(this.vectors, narrow))
      return undefined;
    const operands = src.map((source, i) => {
      const first = this.copies(source)[0].cast(dtypes.int32);
      const repeated = this.#turns.map(() => first);
      const steps = this.#turns.map((turn) => UOp.const(dtypes.int32, turn * strides[i]));
      const start = UOp.vector(repeated);
      return strides[i] === 0 ? start : start.add(UOp.vector(steps));
    });
    return op === "CAST" ? operands[0].cast(dtype) : UOp.of(op, vectorOf(dtype, this.#turns.length), operands);
  }
}

/**
 * A binder without one of its ranges, whose turns are in the lanes of `vectors` or, with none, unrolled. It gives what
 * `rebind` gives.
 */
export function spread(binder: UOp, range: Range, vectors: Vectors): UOp[] {
  // Ranges whose extents use this one cannot be shared by its turns, so they become a loop of their own inside it.
  const inner = binder.bound.filter((other) => other !== range && other.dependsOn(range));
  const outer = binder.bound.filter((other) => !other.dependsOn(range));
  if (!binder.is("FOLD")) {
    const body = inner.length > 0 ? [loop(inner, bodyOf(binder))] : bodyOf(binder);
    return rebind(binder, outer, new Spread(range, vectors, body).statements(body));
  }
  const { reducers } = binder.arg;
  const terms = foldOver(inner, reducers, bodyOf(binder));
  const turns = new Spread(range, vectors, terms);
  if (!vectors) return foldOver(outer, reducers, combineAll(reducers, turns.byTurn(terms)));
  // Each lane keeps its own accumulator, and they meet once, after the loop.
  const results = turns.fold(outer, reducers, terms);
  const inLane = (lane: number): UOp[] => results.map((form) => (form instanceof UOp ? form.lane(lane) : form[lane]));
  return [
    ...combineAll(
      reducers,
      Array.from({ length: vectors.lanes }, (_, lane) => inLane(lane)),
    ),
  ];
}
