// How a packed matrix lies in memory. Its rows go in tiles, and each of its tensors has the tile's row as its last
// dimension, so that a vector's lanes are rows and a product needs no sum across lanes.
import { dtypes } from "@weft/dtype";
import { DTypeError, ShapeError, type SizeLike, type Tensor } from "@weft/tensor";
import {
  assertKind,
  bordered,
  readOptions,
  show,
  sizeCeilDiv,
  sizeMul,
  sizeSub,
  wholeNumber,
} from "@weft/tensor/extend";
import { packCodes, RUN } from "./codes.js";
import { taintOf, widensSlowly } from "./halves.js";

/**
 * A matrix as whole numbers and their scales. An element is `scale * (code - zero) + offset`.
 *
 * `codes` is `[rows, blocks, blockSize]`, and a block is a multiple of 32 columns. Every other tensor has one value for
 * each block, as `[rows, blocks, 1]`, or one for each group of 16 or 32 columns, as `[rows, blocks, groups]`. Each is
 * kept in its own dtype.
 */
export interface Quantized {
  /** Integers, of which only the low `bits` count. */
  readonly codes: Tensor;
  /** From 1 to 8. */
  readonly bits: number;
  /** For codes of up to 4 bits, the integer from -128 to 127 that takes each code's place. */
  readonly table?: readonly number[];
  /** By default 0. */
  readonly zero?: number | Tensor;
  /** The factors whose product is the scale. */
  readonly scale: readonly Tensor[];
  /** The factors whose product is the offset, if there is one. */
  readonly offset?: readonly Tensor[];
}

/** Floats, as `[tiles, columns, tileRows]`. */
export interface PackedFloats {
  readonly values: Tensor;
  /** Set if the values are the bits of float16s, as int16. It is what `taintOf` gives, as `[tiles, tileRows]`. */
  readonly taint?: Tensor;
}

/** A `Quantized` whose codes are as `packCodes` gives them, and whose other tensors are `[tiles, blocks, n, tileRows]`. */
export interface PackedCodes extends Required<Quantized> {
  readonly groupSize: number;
}

/** What a packed matrix holds. */
export type Packed = PackedFloats | PackedCodes;

const SUBGROUP = 32;

/**
 * The rows of a tile: as many as one pass over the activations serves. On a GPU they are a subgroup's. Codes have fewer
 * than floats, since decoding takes registers. A tile of floats is always whole tiles of codes.
 */
export function tileRowsOn({ renderer: { target } }: Tensor["device"], of: "floats" | "codes"): number {
  const { lanes = 1 } = target.vectors ?? {};
  if (target.workgroups) return SUBGROUP;
  if (target.writes === "own-element") return Math.max(2, lanes);
  return lanes * (of === "codes" ? 2 : 4);
}

/** The same with each tensor changed, in the order of `tensorsOf`. */
export function mapTensors(packed: Packed, change: (tensor: Tensor) => Tensor): Packed {
  if ("values" in packed)
    return { values: change(packed.values), ...(packed.taint && { taint: change(packed.taint) }) };
  const { codes, zero, scale, offset } = packed;
  return {
    ...packed,
    codes: change(codes),
    zero: typeof zero === "number" ? zero : change(zero),
    scale: scale.map((factor) => change(factor)),
    offset: offset.map((factor) => change(factor)),
  };
}

/** The tensors that it holds. */
export function tensorsOf(packed: Packed): Tensor[] {
  if ("values" in packed) return packed.taint ? [packed.values, packed.taint] : [packed.values];
  const { codes, zero, scale, offset } = packed;
  return [codes, ...(typeof zero === "number" ? [] : [zero]), ...scale, ...offset];
}

/** The same with other tensors, which are in the order of `tensorsOf`. */
export function withTensors(packed: Packed, tensors: readonly Tensor[]): Packed {
  let next = 0;
  return mapTensors(packed, () => tensors[next++]);
}

/** `[rows, ...]` as `[tiles, ..., tileRows]`. Zeros fill the last tile. */
function inTiles(x: Tensor, tileRows: number): Tensor {
  const [rows, ...rest] = x.size();
  const tiles = sizeCeilDiv(rows, tileRows);
  const none: SizeLike[] = x.size().map(() => 0);
  const whole = bordered(x, none, none.with(0, sizeSub(sizeMul(tiles, tileRows), rows)));
  return whole.reshape([tiles, tileRows, ...rest]).permute([0, ...rest.map((_, axis) => axis + 2), 1]);
}

/** The size of the groups, once the parts are known to fit together. */
function checkedGroupSize(name: string, { codes, bits, table, zero = 0, scale, offset = [] }: Quantized): number {
  assertKind(name, "codes", codes, "integer");
  if (wholeNumber(name, "bits", bits, 1) > 8) throw new RangeError(`${name}: bits must be from 1 to 8, but is ${bits}`);
  if (typeof zero === "number" && !Number.isFinite(zero))
    throw new RangeError(`${name}: zero must be finite, but is ${zero}`);
  const isByte = (value: number): boolean => Number.isInteger(value) && value >= -128 && value <= 127;
  if (table && (bits > 4 || table.length !== 2 ** bits || !table.every(isByte))) {
    throw new RangeError(`${name}: a table needs codes of up to 4 bits, and an integer from -128 to 127 for each code`);
  }
  const [rows, blocks, blockSize] = codes.size();
  if (codes.shape.length !== 3 || typeof blockSize !== "number" || blockSize % RUN !== 0 || blockSize === 0) {
    throw new ShapeError(`${name}: codes must be [rows, blocks, a multiple of ${RUN}], but is ${show(codes.shape)}`);
  }
  if (!Array.isArray(scale) || scale.length === 0 || !Array.isArray(offset)) {
    throw new TypeError(`${name}: scale must be an array of at least one tensor, and offset an array`);
  }
  const factors: Tensor[] = [...(typeof zero === "number" ? [] : [zero]), ...scale, ...offset];
  for (const factor of factors) assertKind(name, "each factor", factor, "numeric");
  const groups = factors.some((factor) => factor.size().at(-1) === blockSize / 16) ? blockSize / 16 : blockSize / RUN;
  const fits = (factor: Tensor): boolean =>
    [1, groups].some((count) => show(factor.size()) === show([rows, blocks, count]));
  const odd = factors.find((factor) => !fits(factor));
  if (!odd) return blockSize / groups;
  throw new ShapeError(
    `${name}: a factor must have one value for each block of the codes ${show(codes.shape)}, or like the others one for ` +
      `each 16 or 32 codes, but is ${show(odd.shape)}`,
  );
}

/** Lays out a float tensor `[rows, ...]`, whose other dimensions are its columns, or a quantised matrix. */
export function pack(name: string, matrix: Tensor | Quantized): Packed {
  if (!("codes" in matrix)) {
    if (matrix.dtype.kind !== "float") throw new DTypeError(`${name}: the matrix must be float, but is a ${matrix}`);
    const values = inTiles(matrix.flatten(1), tileRowsOn(matrix.device, "floats"));
    const isSlow = matrix.dtype === dtypes.float16 && widensSlowly(matrix.device);
    return isSlow ? { values: values.bitcast("int16"), taint: taintOf(values, 1) } : { values };
  }
  readOptions(name, matrix, ["codes", "bits", "table", "zero", "scale", "offset"]);
  const groupSize = checkedGroupSize(name, matrix);
  const { codes, bits, table = [], zero = 0, scale, offset = [] } = matrix;
  const tiled = (x: Tensor): Tensor => inTiles(x, tileRowsOn(codes.device, "codes"));
  return {
    codes: packCodes(tiled(codes), bits, groupSize),
    bits,
    table: [...table],
    groupSize,
    zero: typeof zero === "number" ? zero : tiled(zero),
    scale: scale.map(tiled),
    offset: offset.map(tiled),
  };
}
