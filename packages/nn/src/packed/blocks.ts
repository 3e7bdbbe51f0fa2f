// Packs a matrix from the bytes of a file, a few megabytes at a time, so that it is never in memory twice.
import { dtypes } from "@weft/dtype";
import { dim, empty, ShapeError, Tensor, tensor } from "@weft/tensor";
import { assertFits, hostInput, realizeTogether, show, trustedJit, wholeNumber } from "@weft/tensor/extend";
import { type Packed, pack, type Quantized, tensorsOf, tileRowsOn, withTensors } from "./layout.js";

/** How a file stores the rows of a matrix: each as blocks, one after another. */
export interface BlockFormat {
  /** The elements of one block. */
  readonly blockSize: number;
  readonly blockBytes: number;
  /**
   * Says, in tensor ops, what uint8 `[rows, blocks, blockBytes]` holds: floats `[rows, blocks, blockSize]`, or codes and
   * their scales. The first two sizes are dynamic.
   */
  unpack(blocks: Tensor): Tensor | Quantized;
}

/** A matrix's bytes, or a function that reads those from `start` up to `end`. It is asked for them in order. */
export type MatrixBytes = Uint8Array | ((start: number, end: number) => Uint8Array | Promise<Uint8Array>);

const CHUNK_BYTES = 2 ** 22;

const repackers = /* @__PURE__ */ new WeakMap<BlockFormat, (tiles: Tensor) => Packed>();

/** The function from `[tiles, tileRows, blocks, blockBytes]` to what is packed. One set of kernels serves all shapes. */
function repackerFor(name: string, format: BlockFormat): (tiles: Tensor) => Packed {
  const known = repackers.get(format);
  if (known) return known;
  function repack(tiles: Tensor): Packed {
    const blocks = tiles.flatten(0, 1);
    const matrix = format.unpack(blocks);
    const elements = matrix instanceof Tensor ? matrix : matrix?.codes;
    if (!(elements instanceof Tensor)) {
      throw new TypeError(`${name}: unpack must give a tensor or { codes, bits, scale }, but gave ${show(matrix)}`);
    }
    if (show(elements.size()) === show(blocks.size().with(2, format.blockSize))) return pack(name, matrix);
    throw new ShapeError(
      `${name}: unpack must give [rows, blocks, ${format.blockSize}], but gave ${show(elements.shape)}`,
    );
  }
  const sizes = { 0: dim("tiles", { max: CHUNK_BYTES }), 2: dim("blocks", { max: 2 ** 24 }) };
  const repacker = trustedJit(repack, { dynamic: [sizes] });
  repackers.set(format, repacker);
  return repacker;
}

/** Packs a matrix of `[rows, columns]` that is stored in a format. */
export async function packBlocks(
  name: string,
  format: BlockFormat,
  source: MatrixBytes,
  [rows, columns]: readonly number[],
  device: Tensor["device"],
): Promise<Packed> {
  const blockSize = wholeNumber(name, "the format's blockSize", format?.blockSize, 1);
  const blockBytes = wholeNumber(name, "the format's blockBytes", format.blockBytes, 1);
  if (columns % blockSize !== 0) {
    throw new ShapeError(`${name}: rows of ${columns} elements are not whole blocks of ${blockSize}`);
  }
  const blocks = columns / blockSize;
  const tileRows = tileRowsOn(device, "floats");
  const tiles = Math.ceil(rows / tileRows);
  const tileBytes = tileRows * blocks * blockBytes;
  const length = rows * blocks * blockBytes;

  function sized(bytes: unknown, wanted: number): Uint8Array {
    if (!(bytes instanceof Uint8Array))
      throw new TypeError(`${name}: the matrix's bytes must be a Uint8Array, but are ${show(bytes)}`);
    if (bytes.length === wanted) return bytes;
    throw new RangeError(
      `${name}: expected ${wanted} bytes for a ${show([rows, columns])} matrix, but got ${bytes.length}`,
    );
  }
  const read = typeof source === "function" ? source : Uint8Array.prototype.subarray.bind(sized(source, length));

  /** Packs some tiles, which come after `spare` tiles of zeros, and computes them. */
  async function chunk(first: number, count: number, spare = 0): Promise<Packed> {
    const [start, end] = [first * tileBytes, Math.min((first + count) * tileBytes, length)];
    const given = sized(await read(start, end), end - start);
    const size = (spare + count) * tileBytes;
    const bytes = given.length === size ? given : new Uint8Array(size);
    if (bytes !== given) bytes.set(given, spare * tileBytes);
    const flat = hostInput(device, dtypes.uint8, bytes.length, () => bytes);
    const raw = flat.reshape([spare + count, tileRows, blocks, blockBytes]);
    try {
      const packed = repackerFor(name, format)(raw);
      await realizeTogether(tensorsOf(packed));
      return packed;
    } finally {
      flat.dispose();
      raw.dispose();
    }
  }

  const step = Math.ceil(tiles / Math.ceil(tiles / Math.max(1, Math.floor(CHUNK_BYTES / tileBytes))));
  if (tiles <= step) return chunk(0, tiles);
  let part = await chunk(0, step);
  // A tile here may be several of the packed matrix's own.
  const split = tensorsOf(part)[0].shape[0] / step;
  const wholes: Tensor[] = [];
  try {
    for (const { shape, dtype } of tensorsOf(part)) {
      const whole = shape.with(0, tiles * split);
      assertFits(
        name,
        device,
        dtype,
        whole.reduce((a, b) => a * b),
      );
      wholes.push(empty(whole, { dtype, device }));
    }
    for (let first = 0; first < tiles; first += step) {
      // Pieces of one size share their kernels. The last one's spare tiles go to its first place, and are overwritten.
      const spare = Math.max(0, first + step - tiles);
      if (first > 0) part = await chunk(first, step - spare, spare);
      // Indices from the host are known to be in range, so the update needs no check and no way back.
      const positions = Int32Array.from(
        { length: step * split },
        (_, tile) => first * split + Math.max(0, tile - spare * split),
      );
      const index = tensor(positions, { device });
      for (const [i, own] of tensorsOf(part).entries()) {
        wholes[i].indexCopy_(0, index, own);
        own.dispose();
      }
      index.dispose();
      await realizeTogether(wholes);
    }
  } catch (error) {
    for (const each of [...wholes, ...tensorsOf(part)]) each.dispose();
    throw error;
  }
  return withTensors(part, wholes);
}
