// Turns loads into fetches of whole texels. Loads that lie a constant apart share theirs, however they came about: as
// lanes, as unrolled turns, or as the halves of a 64-bit integer.
import { dtypes } from "@weft/dtype";
import { fromLinear, linearForm } from "@weft/symbolic/internal";
import { load, UOp } from "@weft/uop";
import { mapGraph } from "@weft/uop/internal";
import { TEXEL } from "./layout.js";

/** The words of one buffer that lie at constant offsets from one base. */
interface Cluster {
  readonly offsets: Set<number>;
  /** Whether the base is always the start of a texel. */
  readonly isAligned: boolean;
}

const lanesOf = ({ dtype }: UOp): number[] => Array.from({ length: dtype.lanes }, (_, lane) => lane);

/** Each load's cluster, and the offset in it of its first lane. */
function clustersOf(root: UOp): Map<UOp, { cluster: Cluster; offset: number }> {
  const clusters = new Map<UOp, Cluster>();
  const places = new Map<UOp, { cluster: Cluster; offset: number }>();
  for (const node of root.toposort()) {
    if (node.op !== "LOAD") continue;
    const { terms, constant } = linearForm(node.src[1]);
    const key = load(node.src[0], fromLinear({ terms, constant: 0 }));
    const isAligned = terms.every(({ factor }) => factor % TEXEL === 0);
    const cluster = clusters.get(key) ?? { offsets: new Set(), isAligned };
    for (const lane of lanesOf(node)) cluster.offsets.add(constant + lane);
    clusters.set(key, cluster);
    places.set(node, { cluster, offset: constant });
  }
  return places;
}

/** The word at an offset from the start of a texel. */
function wordAt(memory: UOp, start: UOp, offset: number): UOp {
  const lane = offset & (TEXEL - 1);
  const texel = load(memory, start.add(offset - lane), undefined, TEXEL);
  return texel.lane(lane);
}

/** How to read a cluster's words, given its base. */
function readerOf(memory: UOp, base: UOp, { offsets, isAligned }: Cluster): (offset: number) => UOp {
  if (isAligned) return (offset) => wordAt(memory, base, offset);
  // Where in its texel the first word lies is known only at run time, so each word is one of four.
  const first = Math.min(...offsets);
  const texels = [...offsets].flatMap((offset) => [Math.floor, Math.ceil].map((end) => end((offset - first) / TEXEL)));
  if (new Set(texels).size >= offsets.size) return (offset) => load(memory, base.add(offset));
  const position = base.add(first).cast(dtypes.int32);
  const start = position.and(-TEXEL).cast(dtypes.index);
  const shifted = (by: number, read: (offset: number) => UOp) => (offset: number) =>
    position
      .and(by)
      .eq(0)
      .where(read(offset), read(offset + by));
  return shifted(
    1,
    shifted(2, (offset) => wordAt(memory, start, offset - first)),
  );
}

/** Some words as a vector, which may be a whole texel as it is. */
function joined(words: readonly UOp[]): UOp {
  const [texel] = words[0].src;
  const isWhole = words.every((word, lane) => word.is("LANE") && word.arg === lane && word.src[0] === texel);
  return isWhole ? texel : UOp.vector(words);
}

/** The kernel with no masks on its loads, and in which each vector load is of one texel. Call it inside `interning`. */
export function inFetches(root: UOp): UOp {
  const places = clustersOf(root);
  return mapGraph<UOp>(root, (node, src) => {
    const place = places.get(node);
    if (!place) return node.withSources(src);
    const [memory, index, mask] = src;
    const read = readerOf(memory, fromLinear(linearForm(index.sub(place.offset))), place.cluster);
    const words = lanesOf(node).map((lane) => read(place.offset + lane));
    const value = words.length > 1 ? joined(words) : words[0];
    return mask ? UOp.of("WHERE", node.dtype, [mask, value, UOp.const(node.dtype, 0)]) : value;
  });
}
