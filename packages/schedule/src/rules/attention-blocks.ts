// Attention a block of scores at a time, in memory that is linear in its lengths. An iteration owns a strip of positions
// on one side, and walks the other side in blocks, past those that a causal mask hides. The strip is the last axis of
// each block, so a softmax needs no reduction across lanes, and the other side is read where it lies.

import { dtypes } from "@weft/dtype";
import { combiner, type Shape, type Size, UOp } from "@weft/uop";
import {
  type Attention,
  addSizes,
  broadcast,
  causalMask,
  elementsOf,
  exponentials,
  factorOf,
  leadOf,
  lengthOf,
  lowestOf,
  matrixProduct,
  reduced,
  repeat,
  resultsOf,
  sameArg,
  scoresOf,
  sizeNode,
  slopesOf,
  transposed,
  weightsOf,
} from "@weft/uop/internal";
import {
  blockOf,
  blocksIn,
  boxOf,
  coordinatesOf,
  counter,
  mostOf,
  type Span,
  settled,
  stored,
  takenFrom,
  widthOf,
  withDenseRows,
} from "./blocks.js";

/** How an attention is cut up. */
export interface Blocking {
  /** How many positions an iteration owns. */
  readonly strip: number;
  /** How many positions of the other side it takes at a time. */
  readonly block: number;
  /**
   * Set for a processor, where each iteration is one thread's. It then has one entry of the batch, and a strip that is
   * short is padded. There are at least so many iterations, if the lengths allow.
   */
  readonly threads?: number;
}

/** The operands of a gradient, beside the attention's own. Each has a row for each query. */
export interface Upstream {
  readonly grad: UOp;
  readonly mean: UOp;
  readonly peak: UOp;
  readonly factor: UOp;
}

/** What one iteration of the outermost loop has of the batch. */
class Share {
  readonly count: Size;
  readonly iteration: UOp<"VARIABLE">;
  /** Which of the entry's pieces it has. */
  readonly piece: Size;
  readonly #batch: Shape;
  readonly #entry: readonly Span[];

  constructor(
    private readonly attention: Attention,
    private readonly blocking: Blocking,
    pieces: Size,
  ) {
    this.#batch = attention.query.shape.slice(0, -2);
    const shape = [...(blocking.threads ? this.#batch : []), pieces];
    this.count = settled(elementsOf(shape));
    this.iteration = counter("share", this.count);
    const coordinates = coordinatesOf(this.iteration, shape);
    this.piece = coordinates[shape.length - 1];
    this.#entry = this.#batch.map((length, axis) =>
      blocking.threads ? { start: coordinates[axis], length: 1 } : { start: 0, length },
    );
  }

  /** Some rows of an operand. */
  rows(x: UOp, rows: Span): UOp {
    const box = boxOf(x, [...this.#entry, rows]);
    return broadcast(box, box.shape.with(-2, widthOf(rows)));
  }

  /** The positions that are computed for a strip. */
  widened(strip: Span): Span {
    return this.blocking.threads ? { ...strip, padded: this.blocking.strip } : strip;
  }

  /** A copy of a strip's rows of an operand, as columns. */
  packed(x: UOp, strip: Span): UOp {
    return stored(transposed(this.rows(x, strip)));
  }

  /** The scores of a block, from the products of its queries and keys. `turn` lays a mask out as those are. */
  scores(products: UOp, queries: Span, keys: Span, turn: (x: UOp) => UOp): UOp {
    const { attention } = this;
    const { shape } = turn(products);
    const [given, lead] = [attention.mask, leadOf(attention)];
    const aligned = given?.reshape([...shape.slice(given.shape.length).map(() => 1), ...given.shape]);
    const mask =
      aligned && takenFrom(aligned, (x) => turn(broadcast(boxOf(x, [...this.#entry, queries, keys]), shape)));
    const ahead = lead === undefined ? undefined : settled(sizeNode(queries.start).add(lead).sub(keys.start));
    const isSeen = ahead === undefined ? undefined : takenFrom(causalMask(shape, ahead), turn);
    return scoresOf(products, attention, mask, isSeen);
  }

  /** The tensors that the iterations fill. Each value is some rows, from `start`, of one that has `length` of them. */
  results(name: string, parts: readonly { value: UOp; start: Size; length: Size }[]): UOp[] {
    if (this.count === 1 && !this.blocking.threads) return parts.map(({ value }) => value);
    const placed = parts.map(({ value, start, length }) => ({
      value,
      starts: [...this.#entry.map((span) => span.start), start, 0],
      shape: [...this.#batch, length, value.shape[value.shape.length - 1]],
    }));
    const parallel = this.blocking.threads ? { name } : undefined;
    return resultsOf(repeat({ count: this.count, iteration: this.iteration, carries: [], parts: placed, parallel }));
  }
}

const firstRows = (x: UOp, length: Size): UOp =>
  boxOf(x, [...x.shape.slice(2).map(() => undefined), { start: 0, length }]);

// Quicker than MAX. A NaN that it passes over still makes its own weight NaN.
const greater = (a: UOp, b: UOp): UOp => a.lt(b).where(b, a);

function greatest(x: UOp, axes: readonly number[]): UOp {
  const own = combiner("greatest", [UOp.const(x.dtype, -Infinity)], ([a], [b]) => [greater(a, b)]);
  return UOp.of("COMBINE", x.dtype, [x], { combiner: own, axes, result: 0 });
}

/** What one block adds to a walk. `rows` are the block's own rows of some tensors that have a row for each position. */
interface Progress {
  readonly state: readonly UOp[];
  readonly rows?: readonly UOp[];
}

/** Walks a span in blocks. A step is given the state so far, unless it is the only one. */
function walk(
  name: string,
  span: Span,
  block: number,
  first: readonly UOp[],
  step: (block: Span, state?: readonly UOp[]) => Progress,
): Required<Progress> {
  if (mostOf(span.length) <= block) return { rows: [], ...step(span) };
  const count = blocksIn(span.length, block);
  const iteration = counter(name, count);
  const inputs = first.map(({ dtype, shape }, i) => UOp.input(` ${name} ${i}`, shape, dtype));
  const { state, rows = [] } = step(blockOf(span, block, iteration), inputs);
  const carries = inputs.map((input, i) => ({ input, first: first[i], next: state[i] }));
  const parts = rows.map((value) => ({
    value,
    starts: value.shape.map((): Size => 0).with(-2, iteration.mul(block)),
    shape: value.shape.with(-2, span.length),
  }));
  const results = resultsOf(repeat({ count, iteration, carries, parts }));
  return { state: results.slice(0, first.length), rows: results.slice(first.length) };
}

/**
 * The three results of an attention. Each query keeps its greatest score so far and the total of its exponentials, and
 * what it has summed is scaled down whenever a block of keys raises that score.
 */
export function attentionInBlocks(attention: Attention, blocking: Blocking): UOp[] {
  const { query } = attention;
  const [key, value] = [attention.key, attention.value].map(withDenseRows);
  const [queries, keys, lead] = [lengthOf(query), lengthOf(key), leadOf(attention)];
  const share = new Share(attention, blocking, blocksIn(queries, blocking.strip));
  const own = blockOf({ start: 0, length: queries }, blocking.strip, share.piece);
  const strip = share.widened(own);
  const packed = share.packed(query, strip);
  const last = lead === undefined ? keys : sizeNode(own.start).add(widthOf(strip)).add(lead).maximum(1).minimum(keys);
  const lowest = broadcast(lowestOf(query.dtype), packed.shape.with(-2, 1));
  const none = broadcast(UOp.const(query.dtype, 0), [
    ...packed.shape.slice(0, -2),
    widthOf(strip),
    ...value.shape.slice(-1),
  ]);

  const seen = { start: 0, length: settled(last) };
  const { state } = walk("keys", seen, blocking.block, [lowest, lowest.constLike(0), none], (block, earlier) => {
    const scores = share.scores(matrixProduct(share.rows(key, block), packed), strip, block, transposed);
    const axes = [scores.shape.length - 2];
    const peak = greater(earlier?.[0] ?? lowest, greatest(scores, axes));
    const weights = exponentials(scores, peak);
    const total = reduced("sum", weights, axes);
    const sums = matrixProduct(transposed(weights), share.rows(value, block));
    if (!earlier) return { state: [peak, total, sums] };
    const decay = exponentials(earlier[0], peak);
    const kept = earlier[2].mul(broadcast(transposed(decay), sums.shape));
    return { state: [peak, earlier[1].mul(decay).add(total), kept.add(sums)] };
  });

  const [peak, total, sums] = state;
  const factor = transposed(factorOf(total, attention));
  const results = [sums.mul(broadcast(factor, sums.shape)), transposed(peak), factor];
  return share.results(
    "attention",
    results.map((each) => ({ value: firstRows(each, own.length), start: own.start, length: queries })),
  );
}

/** A tensor with some rows added to its last ones. A scatter leaves the others where they are. */
function withRowsAdded(whole: UOp, rows: UOp, start: Size, scatters: boolean): UOp {
  const axis = whole.shape.length - 2;
  if (!scatters) {
    const none = whole.shape.map((): Size => 0);
    const margins = { before: none.with(axis, start), after: none };
    return whole.add(rows.pad(margins.before, margins.after).reshape(whole.shape));
  }
  const positions = UOp.of("IOTA", dtypes.int32, [], { size: lengthOf(rows) }).add(sizeNode(start).cast(dtypes.int32));
  const index = broadcast(positions.reshape([lengthOf(rows), 1]), rows.shape);
  return UOp.of("SCATTER", whole.dtype, [whole, index, rows], { axis, mode: "add" });
}

/** What a strip of keys gives: a term of the queries' gradient from `start` on, and its own and its values' gradients. */
interface StripGradients {
  readonly start: Size;
  readonly ofQuery: UOp;
  readonly ofStrip: readonly UOp[];
}

function gradientsOfStrip(
  attention: Attention,
  upstream: Upstream,
  share: Share,
  own: Span,
  block: number,
): StripGradients {
  const [query, key, value] = [attention.query, attention.key, attention.value].map(withDenseRows);
  const [queries, lead, strip] = [lengthOf(query), leadOf(attention), share.widened(own)];
  const [keys, values] = [key, value].map((x) => share.packed(x, strip));
  const start =
    lead === undefined ? 0 : settled(sizeNode(own.start).sub(lead).minimum(addSizes(queries, -1)).maximum(0));
  const seeing = { start, length: start === 0 ? queries : settled(sizeNode(queries).sub(start).maximum(1)) };
  const first = [keys, values].map((x) => transposed(x).constLike(0));

  const { state, rows } = walk("queries", seeing, block, first, (span, earlier) => {
    const { grad, mean, peak, factor } = upstream;
    const at = (x: UOp): UOp => share.rows(x, span);
    const scores = share.scores(matrixProduct(at(query), keys), span, strip, (x) => x);
    const weights = weightsOf(scores, at(peak), at(factor));
    const slopes = slopesOf(weights, matrixProduct(at(grad), values), at(mean), attention);
    const terms = [matrixProduct(transposed(slopes), at(query)), matrixProduct(transposed(weights), at(grad))];
    const ofQuery = matrixProduct(transposed(firstRows(transposed(slopes), own.length)), share.rows(key, own));
    return { state: terms.map((term, i) => earlier?.[i].add(term) ?? term), rows: [ofQuery] };
  });
  return { start, ofQuery: rows[0], ofStrip: state.map((each) => firstRows(each, own.length)) };
}

/**
 * The gradients of the query, key and value. An iteration owns some strips of keys, and sums a gradient of the queries
 * over them. Where a small batch has to be cut into more pieces than entries, those sums are added up afterwards.
 */
export function gradientsInBlocks(attention: Attention, upstream: Upstream, blocking: Blocking): UOp[] {
  const { query, key } = attention;
  const { strip, block, threads } = blocking;
  const [batch, queries, keys] = [query.shape.slice(0, -2), lengthOf(query), lengthOf(key)];
  const wanted = blocksIn(threads ?? 1, elementsOf(batch));
  const perPiece = wanted === 1 ? keys : settled(sizeNode(blocksIn(blocksIn(keys, strip), wanted)).mul(strip));
  const pieces = wanted === 1 ? 1 : blocksIn(keys, perPiece);
  const share = new Share(attention, blocking, pieces);
  const all = { start: 0, length: keys };
  const piece = pieces === 1 ? all : blockOf(all, perPiece, share.piece);
  const none = share.rows(query, { start: 0, length: queries }).constLike(0);

  const { state, rows } = walk("keys", piece, strip, [none], (own, earlier) => {
    const { start, ofQuery, ofStrip } = gradientsOfStrip(attention, upstream, share, own, block);
    const isAll = !earlier && sameArg(ofQuery.shape, none.shape);
    const sum = isAll ? ofQuery : withRowsAdded(earlier?.[0] ?? none, ofQuery, start, !!threads && !!earlier);
    return { state: [sum], rows: ofStrip };
  });

  const stacked = settled(sizeNode(pieces).mul(queries));
  const [sums, ...others] = share.results("attention_backward", [
    { value: state[0], start: settled(sizeNode(share.piece).mul(queries)), length: stacked },
    ...rows.map((value) => ({ value, start: piece.start, length: keys })),
  ]);
  const ofQuery = reduced("sum", sums.reshape(query.shape.toSpliced(-2, 0, pieces)), [batch.length]);
  return [ofQuery.reshape(query.shape), ...others];
}
