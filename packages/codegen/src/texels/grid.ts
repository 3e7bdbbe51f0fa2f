// Turns a kernel with a grid point for each element into one with a grid point for each texel. The texel's elements
// are the lanes of a vector, so they share each fold's loop and whatever else they have in common.
import { type DType, dtypes } from "@weft/dtype";
import { simplifier } from "@weft/symbolic/internal";
import { buffer, load, loop, range, store, UOp } from "@weft/uop";
import { elementsOf, mapGraph, multiplySizes, sizeNode } from "@weft/uop/internal";
import type { Target } from "../backend.js";
import { CompileError } from "../errors.js";
import { expand } from "../expand/expand.js";
import { bodyOf, extentOf, substituteRanges } from "../kernel.js";
import { inFetches } from "./fetches.js";
import { coordinatesOf, countOf, TEXEL, wordsOf } from "./layout.js";

// No buffer has 2^31 words, and saying so keeps the indices of a kernel with variable sizes in 32 bits.
const MAX_TEXELS = 2 ** 29 - 1;

const isWord = ({ bits }: DType): boolean => bits === 32;
const wordsIn = (memory: UOp): UOp => (memory.is("BUFFER") ? buffer(memory.arg.name, dtypes.uint32) : memory);

/** The type itself or, for a float of 16 or 64 bits, the integer that holds its bits. */
const bitsTypeOf = (dtype: DType): DType =>
  dtype.kind !== "float" ? dtype : dtype.bits === 64 ? dtypes.uint64 : dtypes.uint16;

/** A load of a narrow or a 64-bit type as loads of words. */
export function loadWords(node: UOp): UOp {
  const { op, dtype, src } = node;
  const [memory, index, mask] = src;
  if (op !== "LOAD" || isWord(dtype)) return node;
  const { element, lanes } = dtype;
  const bits = bitsTypeOf(element);
  const words = wordsIn(memory);
  if (wordsOf(dtype) === 1) return load(words, index, mask, lanes).cast(bits).bitcast(element);
  const values = Array.from({ length: lanes }, (_, lane) => {
    const own = mask && mask.dtype.lanes > 1 ? mask.lane(lane) : mask;
    const [low, high] = [0, 1].map((word) => load(words, index.mul(2).add(2 * lane + word), own).cast(bits));
    return low.or(high.shl(32)).bitcast(element);
  });
  return UOp.vector(values);
}

/** The word of an element that lies in a lane. */
export function wordOf(element: UOp, lane: UOp): UOp {
  if (isWord(element.dtype)) return element;
  const value = element.bitcast(bitsTypeOf(element.dtype));
  const low = value.cast(dtypes.uint32);
  return wordsOf(value.dtype) === 1 ? low : lane.floorMod(2).lt(1).where(low, value.shr(32).cast(dtypes.uint32));
}

/** The kernel in texels. Its grid is its outputs' elements, in row-major order, and it has no lane ranges left. */
export function inTexels(root: UOp, target: Target): UOp {
  const stores = bodyOf(root);
  if (root.bound.some(({ arg }) => arg.kind !== "grid") || stores.some(({ op, src }) => op !== "STORE" || src[3])) {
    throw new CompileError("the target writes only its own texel, so a kernel's loops must all be its grid");
  }
  if (root.toposort().some(({ op }) => op === "STAGE")) throw new CompileError("a target with texels has no stages");
  const words = wordsOf(stores[0].src[2].dtype);
  const length = elementsOf(root.bound.map(extentOf));
  const texel = range("texel", sizeNode(countOf(multiplySizes(length, words), TEXEL)).minimum(MAX_TEXELS), "grid");
  const lane = range("lane", TEXEL, "lane");
  const word = texel.mul(TEXEL).add(lane);

  // Lanes past the end compute what nobody reads, which is harmless unless data tells them how long to loop.
  const readsData = (node: UOp): boolean => node.toposort().some(({ op }) => op === "LOAD");
  const loopsByData = root.toposort().some((node) => node.op === "RANGE" && readsData(node));
  const element = loopsByData ? word.floorDiv(words).minimum(sizeNode(length).sub(1)) : word.floorDiv(words);
  const flat = (node: UOp, src: UOp[]): UOp => {
    // Where a load is at the store's own position, there is no need to take that apart and put it together again.
    const isOwn = node.op === "LOAD" && node.src[1] === stores[0].src[1] && node.src[1].ranges.length > 0;
    return loadWords(node.withSources(isOwn ? src.with(1, element) : src));
  };
  const sources = stores.map(({ src }) => src[2]);
  const inWords = mapGraph<UOp>(UOp.sink(sources), flat);
  const values = substituteRanges(inWords.src, coordinatesOf(element, root.bound));
  const body = stores.map(({ src: [memory] }, i) =>
    store(isWord(values[i].dtype) ? memory : wordsIn(memory), word, wordOf(values[i], lane)),
  );
  const simplify = simplifier();
  return inFetches(simplify(expand(simplify(loop([texel, lane], body)), target)));
}
