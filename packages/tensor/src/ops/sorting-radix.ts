// Sorting on a processor, by a radix sort of integer keys. The first few of a long line need only a part of it sorted.
import type { Target } from "@weft/codegen";
import { isProcessor, RADIX, radixSort } from "@weft/codegen/internal";
import { dtypes, limits } from "@weft/dtype";
import { Call } from "@weft/schedule/internal";
import { ShapeError } from "@weft/uop";
import { heldBy, wrap } from "../cell.js";
import {
  leastOf,
  mostOf,
  sizeAdd,
  sizeCeilDiv,
  sizeMax,
  sizeMin,
  sizeMul,
  sizeProduct,
  sizeSub,
} from "../dim/arithmetic.js";
import { requireSizes } from "../dim/conditions.js";
import type { SizeLike } from "../dim/dim.js";
import { areFixed } from "../dim/shape.js";
import { targetOf } from "../jit/current.js";
import { derive } from "../lazy/realize.js";
import { constant, iota, primitive, upload } from "../primitive.js";
import { isMesh } from "../shard/mesh.js";
import type { Tensor } from "../tensor.js";
import { alu, cast, reduced, reshaped, scalarLike, select } from "./nodes.js";
import { along, padded } from "./regions.js";
import { keysOf } from "./sorting-keys.js";

const { int32 } = dtypes;
// Up to this length a sorting network is quicker.
const SHORT_LINE = 16;
const GRID_POINTS = 256;
const INSTRUCTIONS_PER_KEY = 64;
const LEAST_BLOCK = 4;
// The kernel has four words of memory for each key, and its addresses are int32.
const MOST_KEYS = 5e8;
// Custom kernels count from 0.
const CALL_ID = -1;

const calls = /* @__PURE__ */ new WeakMap<Target, Call>();

function callFor(target: Target): Call {
  let call = calls.get(target);
  if (!call) {
    const kernel = radixSort(target);
    call = new Call(kernel.key, CALL_ID, kernel, (other) => (other === target ? kernel : radixSort(other)));
    calls.set(target, call);
  }
  return call;
}

const pick = (rows: Tensor, at: Tensor): Tensor => primitive("GATHER", rows.dtype, [rows, at], { axis: 1 });

/** The positions that sort each row of a matrix of keys. */
function orderOf(keys: Tensor): Tensor {
  const { device, dtype, sizes } = keys;
  if (dtype !== int32) {
    // The low words have no sign. The sort by the high words is stable, and so keeps their order among equals.
    const byLow = orderOf(alu("XOR", cast(keys, int32), -(2 ** 31)));
    return pick(byLow, orderOf(pick(cast(alu("SHR", keys, 32), int32), byLow)));
  }
  const [rows, length] = sizes;
  const count = sizeProduct(sizes);
  // No buffer of a call may be empty, whatever a dynamic size comes to.
  const room = sizeMax(count, 1);
  const points = sizeMin(sizeMax(rows, 1), GRID_POINTS);
  const number = (size: SizeLike): Tensor => constant(device, int32, size);
  const order = iota(device, int32, room);
  const sources = [
    room === count ? keys : padded(reshaped(keys, [count]), [0], [sizeSub(room, count)]),
    areFixed(sizes)
      ? upload(device, int32, [2], Int32Array.from(sizes), "sort")
      : select(alu("LT", iota(device, int32, 2), 1), number(rows), number(length)),
    order,
    iota(device, int32, sizeMul(points, sizeAdd(sizeMul(length, 4), RADIX))),
    number(mostOf(points)),
    constant(device, dtypes.float32, Math.min(mostOf(count), MOST_KEYS) * INSTRUCTIONS_PER_KEY),
  ].map((source) => heldBy(source, "sort"));
  const launch = derive(device, dtypes.void, { op: "CALL", arg: callFor(targetOf(device)) }, sources);
  const output = wrap(derive(device, int32, { op: "OUTPUT", arg: 0 }, [launch, heldBy(order, "sort")]));
  return reshaped(room === count ? output : along(output, 0, 0, count), sizes);
}

/**
 * The positions of the least `count` keys of each row, in order. They all lie in the `count` blocks whose own least keys
 * are least, so only those blocks are sorted.
 */
function leastOfRows(keys: Tensor, count: SizeLike): Tensor {
  const [rows, length] = keys.sizes;
  // With this size there are about as many blocks as keys in the chosen ones.
  const block = 2 ** Math.round(Math.log2(mostOf(length) / Math.max(mostOf(count), 1)) / 2);
  if (block < LEAST_BLOCK) return along(orderOf(keys), 1, 0, count);
  const blocks = sizeCeilDiv(length, block);
  // A dynamic row may turn out shorter than a block.
  const width = sizeMin(length, block);
  const { max } = limits(keys.dtype);
  const whole = padded(keys, [0, 0], [0, sizeSub(sizeMul(blocks, width), length)], max);
  const minima = reshaped(reduced("min", reshaped(whole, [rows, blocks, width]), [2]), [rows, blocks]);
  const kept = sizeMin(count, blocks);
  const best = along(orderOf(minima), 1, 0, kept);
  // The blocks go back into their own order, for the sort to be stable.
  const starts = reshaped(alu("MUL", pick(best, orderOf(best)), block), [rows, kept, 1]);
  const places = reshaped(starts.add(iota(keys.device, int32, width)), [rows, sizeMul(kept, width)]);
  const candidates = select(alu("LT", places, length), pick(keys, places), scalarLike(keys, max));
  return pick(places, along(orderOf(candidates), 1, 0, count));
}

/** Whether the lines along an axis are best sorted by radix. A mesh would have to gather them on one device for that. */
export function suitsRadix({ device, sizes }: Tensor, axis: number): boolean {
  const fits = leastOf(sizeProduct(sizes)) <= MOST_KEYS;
  return isProcessor(targetOf(device)) && !isMesh(device) && mostOf(sizes[axis]) > SHORT_LINE && fits;
}

/** The positions of the first `count` elements of each line, once it is sorted. */
export function rankingByRadix(x: Tensor, axis: number, count: SizeLike, descending: boolean): Tensor {
  const refusal = (): Error => new ShapeError(`sort: dynamic sizes may come to at most ${MOST_KEYS} elements`);
  requireSizes(sizeProduct(x.sizes), "<=", MOST_KEYS, refusal);
  const keys = keysOf(x, descending).transpose(axis, -1);
  const others = keys.sizes.slice(0, -1);
  const order = leastOfRows(reshaped(keys, [sizeProduct(others), x.sizes[axis]]), count);
  return reshaped(order, [...others, count]).transpose(axis, -1);
}
