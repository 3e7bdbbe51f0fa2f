// Quantised matrices with seeded contents, and their values and products by plain arithmetic.
import { PackedMatrix } from "@weft/nn";
import { tensor } from "@weft/tensor";
import { expect } from "vitest";

/** The same numbers from 0 up to 1 for each seed. */
export function randomFrom(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return (state >>> 8) / 2 ** 24;
  };
}

const TABLE = [-128, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 127];

/** Between them they have every width of code, both sizes of group, and each optional part. */
export const schemes = {
  "1 bit in groups of 16": { bits: 1, blockSize: 64, groups: 4, hasOffset: true },
  "2 bits with a table": { bits: 2, blockSize: 32, groups: 1, table: [-7, 0, 3, 90] },
  "3 bits in groups of 16": { bits: 3, blockSize: 64, groups: 4, zero: 4 },
  "4 bits with an offset": { bits: 4, blockSize: 64, groups: 2, hasOffset: true },
  "4 bits with zero points": { bits: 4, blockSize: 32, groups: 2, zero: "each" },
  "4 bits with a table": { bits: 4, blockSize: 32, groups: 1, table: TABLE },
  "5 bits": { bits: 5, blockSize: 32, groups: 1, zero: 16 },
  "6 bits in groups of 16": { bits: 6, blockSize: 64, groups: 4, zero: 32 },
  "7 bits in one long block": { bits: 7, blockSize: 128, groups: 1 },
  "8 bits": { bits: 8, blockSize: 32, groups: 1, zero: 128 },
};

/** A packed matrix of a scheme, and its values as rows. Every value is exact in float32. */
export function matrixOf({ bits, blockSize, groups, table, zero = 0, hasOffset }, rows, columns, device) {
  const random = randomFrom(bits + rows);
  const blocks = columns / blockSize;
  function part(count, dtype, draw) {
    const values = Array.from({ length: rows * blocks * count }, draw);
    return {
      tensor: tensor(values, { shape: [rows, blocks, count], dtype, device }),
      at: (row, column) => values[Math.floor(((row * columns + column) * count) / blockSize)],
    };
  }
  const below = (limit) => () => Math.floor(random() * limit);
  const half = () => (below(63)() - 31) / 64;
  const codes = part(blockSize, "uint8", below(2 ** bits));
  const zeros = zero === "each" ? part(groups, "uint8", below(2 ** bits)) : { tensor: zero, at: () => zero };
  const factors = () => [part(1, "float16", half), part(groups, "int8", () => below(15)() - 7)];
  const scale = factors();
  const offset = hasOffset ? factors() : [];
  const product = (parts, row, column) => parts.reduce((all, { at }) => all * at(row, column), 1);
  const valueAt = (row, column) =>
    ((table?.[codes.at(row, column)] ?? codes.at(row, column)) - zeros.at(row, column)) * product(scale, row, column) +
    (hasOffset ? product(offset, row, column) : 0);
  const matrix = PackedMatrix.from({
    codes: codes.tensor,
    bits,
    ...(table && { table }),
    zero: zeros.tensor,
    scale: scale.map((each) => each.tensor),
    offset: offset.map((each) => each.tensor),
  });
  const values = Array.from({ length: rows }, (_, row) =>
    Array.from({ length: columns }, (_, column) => valueAt(row, column)),
  );
  return { matrix, values };
}

/** Rows of activations that rounding to 8 bits leaves alone: in each 16, whole steps of which the most is 127. */
export function activations(rows, columns) {
  const random = randomFrom(rows);
  return Array.from({ length: rows }, (_, row) =>
    Array.from({ length: columns }, (_, column) => {
      const steps = column % 16 === row % 16 ? (random() < 0.5 ? 127 : -127) : Math.floor(random() * 255) - 127;
      return steps * 2 ** -((row + (column >> 5)) % 5);
    }),
  );
}

/** Holds a product to the exact one. Such activations lose nothing in 8 bits, and half a step of 2,047 in 12. */
export function expectProduct(got, x, values) {
  expect(got.length).toBe(x.length * values.length);
  const wrong = x.flatMap((row, i) =>
    values.flatMap((weights, j) => {
      const exact = weights.reduce((sum, weight, k) => sum + weight * row[k], 0);
      const most = weights.reduce((sum, weight, k) => sum + Math.abs(weight) * 127 * 2 ** -((i + (k >> 5)) % 5), 0);
      const found = got[i * values.length + j];
      return Math.abs(found - exact) <= most / 4000 ? [] : [{ i, j, found, exact }];
    }),
  );
  expect(wrong.slice(0, 3)).toEqual([]);
}

const unsigned = (values) => Array.from(values, (value) => value + 0);

/** Checks a scheme's values, its rows, and its product with each number of rows. */
export async function checkScheme(name, device, { rows = 37, columns = 128, counts = [1, 14] } = {}) {
  const { matrix, values } = matrixOf(schemes[name], rows, columns, device);
  expect(unsigned(await matrix.dequantize().data())).toEqual(unsigned(values.flat()));
  const picked = [rows - 1, 0, 2, 2];
  const index = tensor(picked, { shape: [2, 2], dtype: "int32", device });
  expect(unsigned(await matrix.rows(index).data())).toEqual(unsigned(picked.flatMap((row) => values[row])));
  for (const count of counts) {
    const x = activations(count, columns);
    expectProduct(await matrix.forward(tensor(x, { device })).data(), x, values);
  }
}
