// Random tensors. The host holds only a key and a count of draws, and passes them as data: so a new draw compiles
// nothing, and a jitted function draws on each call just what it would without `jit`.

import type { Device } from "@weft/codegen";
import { type DType, DTypeError, dtypes } from "@weft/dtype";
import { wrap } from "../cell.js";
import { sizeProduct } from "../dim/arithmetic.js";
import type { SizeLike, Sizes } from "../dim/dim.js";
import { TraceError } from "../errors.js";
import { currentTrace } from "../jit/current.js";
import { hostInput, iota } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { assertNoExtra, readOptions, shapeArgument, shapeOf, wholeNumber } from "./arguments.js";
import { CREATION_KEYS, type CreationOptions, create, optionsLike } from "./creation.js";
import { alu, cast, reshaped, scalarLike, select } from "./nodes.js";
import { threefry, type Words } from "./threefry.js";

/** A sequence of draws, each of which is a key for `threefry` and a number that no other draw has. */
export interface RandomStream {
  /** Its low 64 bits are the key. */
  readonly seed: bigint;
  /** False if the seed was itself drawn, so that it differs from run to run. */
  readonly isSeeded: boolean;
  draws: number;
}

let generator: RandomStream | undefined;

/** Makes the random tensors that follow the same in every run. Until it is called they differ from run to run. */
export function manualSeed(seed: number | bigint): void {
  assertNoExtra("manualSeed", arguments, 1);
  const trace = currentTrace();
  if (trace) throw new TraceError(`manualSeed: ${trace.subject} cannot replay this; call it outside`);
  const whole = typeof seed === "bigint" ? seed : BigInt(wholeNumber("manualSeed", "the seed", seed));
  generator = { seed: whole, isSeeded: true, draws: 0 };
}

function currentGenerator(): RandomStream {
  generator ??= { seed: BigInt(Math.floor(Math.random() * 2 ** 53)), isSeeded: false, draws: 0 };
  return generator;
}

/** The two words of a stream's key, and the number of a draw. */
export const wordsOfDraw = ({ seed }: RandomStream, draw: number): Uint32Array =>
  Uint32Array.of(Number(BigInt.asUintN(32, seed)), Number(BigInt.asUintN(32, seed >> 32n)), draw);

/** The next draw of the stream that `find` gives, as three uint32: the key, and the number. Each jitted call draws anew. */
export function nextDraw(device: Device, find: () => RandomStream): Tensor {
  const words = hostInput(device, dtypes.uint32, 3, () => {
    const stream = find();
    return wordsOfDraw(stream, stream.draws++);
  });
  const actions = currentTrace()?.ofJit?.actions ?? [];
  const last = actions.at(-1);
  if (last?.kind === "supply") actions[actions.length - 1] = { ...last, stream: find };
  return words;
}

/**
 * The key of `threefry` for the draw of some number. It is `key` itself, except in the body of a loop: that is called
 * once, so there each iteration gets a key of its own.
 */
export const keyForIteration = (key: Words, draw: Tensor): Words =>
  (currentTrace()?.iterations() ?? []).reduce(
    (outer: Words, iteration) => threefry(outer, [cast(wrap(iteration), dtypes.uint32), draw]),
    key,
  );

/** Two random words for each of `length` elements: one draw from the generator. */
export function randomWords(device: Device, length: SizeLike): Words {
  const state = nextDraw(device, currentGenerator);
  const [low, high, draw] = [0, 1, 2].map((i) => state.slice(i));
  return threefry(keyForIteration([low, high], draw), [cast(iota(device, dtypes.int32, length), dtypes.uint32), draw]);
}

/** The top bits of a word as a whole number in a float dtype. Devices convert from int32 quicker than from uint32. */
const topBits = (word: Tensor, bits: number, dtype: DType): Tensor =>
  cast(cast(alu("SHR", word, 32 - bits), dtypes.int32), dtype);

function uniform([first, second]: Words, dtype: DType): Tensor {
  if (dtype === dtypes.float64) {
    const whole = alu("ADD", alu("MUL", topBits(first, 27, dtype), 2 ** 26), topBits(second, 26, dtype));
    return alu("MUL", whole, 2 ** -53);
  }
  // No more bits than the dtype holds, or rounding could give 1.
  const bits = dtype === dtypes.float16 ? 11 : dtype === dtypes.bfloat16 ? 8 : 24;
  return cast(alu("MUL", topBits(first, bits, dtypes.float32), 2 ** -bits), dtype);
}

// The polynomials of Giles, "Approximating the erfinv function" (2010), highest power first.
// biome-ignore format: a row of coefficients
const CENTRE = [
  2.81022636e-8, 3.43273939e-7, -3.5233877e-6, -4.39150654e-6, 2.1858087e-4, -1.25372503e-3, -4.17768164e-3,
  0.246640727, 1.50140941,
];
// biome-ignore format: a row of coefficients
const TAIL = [
  -2.00214257e-4, 1.00950558e-4, 1.34934322e-3, -3.67342844e-3, 5.73950773e-3, -7.6224613e-3, 9.43887047e-3,
  1.00167406, 2.83297682,
];

const polynomial = (x: Tensor, [leading, ...rest]: readonly number[]): Tensor =>
  rest.reduce((sum, coefficient) => alu("ADD", alu("MUL", sum, x), coefficient), scalarLike(x, leading));

function normal([word]: Words, dtype: DType): Tensor {
  const working = dtype === dtypes.float64 ? dtype : dtypes.float32;
  // The midpoints of 2^24 equal steps from -1 to 1, so that neither end, whose quantile is infinite, is drawn.
  const u = alu("MUL", alu("ADD", alu("SUB", topBits(word, 24, working), 2 ** 23), 0.5), 2 ** -23);
  const w = alu("NEG", alu("LOG", alu("MUL", alu("SUB", scalarLike(u, 1), u), alu("ADD", u, 1))));
  const [centre, tail] = [polynomial(alu("SUB", w, 2.5), CENTRE), polynomial(alu("SUB", alu("SQRT", w), 3), TAIL)];
  return cast(alu("MUL", alu("MUL", select(alu("LT", w, 5), centre, tail), u), Math.SQRT2), dtype);
}

function draw(name: string, sizes: Sizes, options: CreationOptions | undefined, from: typeof uniform): Tensor {
  const shape = shapeArgument(name, sizes);
  return create(name, shape, dtypes.float32, readOptions(name, options, CREATION_KEYS), (device, dtype) => {
    if (dtype.kind !== "float") throw new DTypeError(`${name}: the dtype must be float, but is ${dtype}`);
    return reshaped(from(randomWords(device, sizeProduct(shape)), dtype), shape);
  });
}

/** Uniform random floats from 0 up to but without 1. A seed gives the same ones on every device. */
export function rand(shape: Sizes, options?: CreationOptions): Tensor {
  assertNoExtra("rand", arguments, 2);
  return draw("rand", shape, options, uniform);
}

/** Normal random floats with mean 0 and variance 1. Each is one of 2^24 quantiles, which reach ±5.4. */
export function randn(shape: Sizes, options?: CreationOptions): Tensor {
  assertNoExtra("randn", arguments, 2);
  return draw("randn", shape, options, normal);
}

/** `rand` with the shape of `x`, and its dtype and device unless others are given. */
export function randLike(x: Tensor, options?: CreationOptions): Tensor {
  assertNoExtra("randLike", arguments, 2);
  return draw("randLike", shapeOf("randLike", x), optionsLike("randLike", x, options), uniform);
}

/** `randn` with the shape of `x`, and its dtype and device unless others are given. */
export function randnLike(x: Tensor, options?: CreationOptions): Tensor {
  assertNoExtra("randnLike", arguments, 2);
  return draw("randnLike", shapeOf("randnLike", x), optionsLike("randnLike", x, options), normal);
}
