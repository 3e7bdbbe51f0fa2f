// Random sparse matrices in every format, each with a dense twin that is made without this package.
import { bsr, coo, csc, csr, semiStructured } from "@weft/sparse";
import { tensor } from "@weft/tensor";
import fc from "fast-check";

export const FORMATS = ["csr", "csc", "coo", "interleaved", "bsr", "semiStructured"];

/** Seeded whole numbers below a bound. */
export function randomInts(seed) {
  let state = seed;
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return Math.floor(((state >>> 0) / 2 ** 32) * bound);
  };
}

/** Small whole numbers, whose sums and products are exact, so that results can be compared for equality. */
export const smallNumbers = (count, next) => Float32Array.from({ length: count }, () => next(5) - 2);

export const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);

/** Lines of unsorted and repeated indices. About a third are empty, and one has `longest` of them. */
function lines(count, across, longest, next) {
  const long = next(count);
  const lengths = Array.from({ length: count }, (_, i) => (i === long ? longest : Math.max(0, next(8) - 2)));
  const [pointers, majors, minors] = [[0], [], []];
  for (const [line, length] of lengths.entries()) {
    for (let i = 0; i < length && across > 0; i++) {
      majors.push(line);
      minors.push(next(across));
    }
    pointers.push(minors.length);
  }
  return { pointers, majors, minors };
}

/** The places of a matrix's values, and how to build it from them. Both sizes are multiples of 4. */
export function structure(format, shape, longest, next, device) {
  const ints = (data, options?) => tensor(Int32Array.from(data), { device, ...options });
  const [height, width] = shape;
  if (format === "semiStructured") {
    const kept = [height, width / 2];
    const positions = Array.from({ length: sizeOf(kept) }, () => next(4));
    const places = positions.map((position, i) => (i >> 1) * 4 + position);
    return { places, valuesShape: kept, build: (v) => semiStructured(ints(positions, { shape: kept }), v, shape) };
  }
  if (format === "bsr") {
    const [h, w] = [2 ** next(3), 2 ** next(3)];
    const { pointers, majors, minors } = lines(height / h, width / w, Math.ceil(longest / w), next);
    const within = Array.from({ length: h * w }, (_, i) => Math.floor(i / w) * width + (i % w));
    const places = majors.flatMap((row, i) => within.map((offset) => row * h * width + minors[i] * w + offset));
    return { places, valuesShape: [majors.length, h, w], build: (v) => bsr(ints(pointers), ints(minors), v, shape) };
  }
  const { pointers, majors, minors } = lines(...(format === "csc" ? [width, height] : shape), longest, next);
  const pairs = majors.map((major, i) => (format === "csc" ? [minors[i], major] : [major, minors[i]]));
  for (let i = pairs.length - 1; i > 0 && format !== "csr" && format !== "csc"; i--) {
    const other = next(i + 1);
    [pairs[i], pairs[other]] = [pairs[other], pairs[i]];
  }
  const build = {
    csr: (v) => csr(ints(pointers), ints(minors), v, shape),
    csc: (v) => csc(ints(pointers), ints(minors), v, shape),
    coo: (v) => coo(ints(pairs.map(([row]) => row)), ints(pairs.map(([, column]) => column)), v, shape),
    interleaved: (v) => coo(ints(pairs.flat(), { shape: [pairs.length, 2] }), v, shape),
  }[format];
  return { places: pairs.map(([row, column]) => row * width + column), valuesShape: [pairs.length], build };
}

/** A sparse matrix whose values require a gradient, its dense elements, and where among those each value lies. */
export function matrix(format, shape, longest, next, device) {
  const { places, valuesShape, build } = structure(format, shape, longest, next, device);
  const data = smallNumbers(places.length, next);
  const values = tensor(data, { shape: valuesShape, device, requiresGrad: true });
  return { sparse: build(values), values, data, places, dense: scattered(data, places, sizeOf(shape)) };
}

export function scattered(data, places, size) {
  const dense = new Float64Array(size);
  for (const [i, place] of places.entries()) dense[place] += data[i];
  return dense;
}

/** A dense tensor that requires a gradient, and its elements. */
export function operand(shape, next, device) {
  const data = smallNumbers(sizeOf(shape), next);
  return [tensor(data, { shape, device, requiresGrad: true }), data];
}

/** The product of row-major matrices, by its definition. */
export function times(a, b, height, depth, width) {
  const out = new Float64Array(height * width);
  for (let i = 0; i < height; i++) {
    for (let k = 0; k < depth; k++) {
      for (let j = 0; j < width; j++) out[i * width + j] += a[i * depth + k] * b[k * width + j];
    }
  }
  return out;
}

export const turned = (a, height, width) =>
  Float64Array.from(a, (_, i) => a[(i % height) * width + Math.floor(i / height)]);

const side = fc.constantFrom(0, 4, 8, 12, 20, 260);

/** What a property is tried on. The lengths of the longest row lie on both sides of where the kernels change course. */
export const trials = fc.record({
  seed: fc.integer(),
  height: side,
  depth: side,
  width: fc.constantFrom(1, 3, 4, 7, 32, 37, 70),
  longest: fc.constantFrom(0, 1, 256, 257, 700, 5000),
});

/** Always among them: empty rows, and one so long that it holds whole groups of chunks. */
export const LONG_TRIAL = { seed: 5, height: 12, depth: 260, width: 7, longest: 40_000 };
