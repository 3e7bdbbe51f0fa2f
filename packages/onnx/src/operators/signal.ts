// Fourier transforms, and the windows and filter banks that go with them.
import { dtypes } from "@weft/dtype";
import { cat, ShapeError, stack, type Tensor, tensor } from "@weft/tensor";
import { assertFits, bordered, patches } from "@weft/tensor/extend";
import { Constant } from "../constant.js";
import { OnnxError } from "../errors.js";
import { axisIn, type Call, type Implementation, type Table } from "../run/call.js";
import { filled, isBelow, upTo } from "../shapes.js";
import { widestFloat } from "./precision.js";

// A transform up to this long is one product with a matrix. A longer one is split by its factors.
const DIRECT_LENGTH = 64;
/** The greatest prime factor of a transform's length. */
const MAX_PRIME = 4096;

type Complex = readonly [real: Tensor, imaginary: Tensor];

/** The matrix of `exp(sign * 2πi * row * column / length)`. */
function roots({ dtype, device }: Tensor, rows: number, columns: number, length: number, sign: number): Complex {
  const part = (wave: (angle: number) => number): Tensor => {
    const circle = upTo(length).map((k) => wave((sign * 2 * Math.PI * k) / length));
    // A quarter turn gives exactly 0, which π in floating point does not.
    const exact = circle.map((value, k) => ((4 * k) % length === 0 ? Math.round(value) : value));
    const table = Float64Array.from(
      { length: rows * columns },
      (_, i) => exact[(Math.floor(i / columns) * (i % columns)) % length],
    );
    return tensor(table, { shape: [rows, columns], dtype, device });
  };
  return [part(Math.cos), part(Math.sin)];
}

const times = ([a, b]: Complex, [c, d]: Complex, by: "mul" | "matmul"): Complex => [
  a[by](c).sub(b[by](d)),
  a[by](d).add(b[by](c)),
];
const both = ([a, b]: Complex, apply: (part: Tensor) => Tensor): Complex => [apply(a), apply(b)];

/** The transform along the last axis, by Cooley and Tukey's splitting. */
function transformed(x: Complex, sign: number): Complex {
  const shape = x[0].size();
  const length = x[0].shape[shape.length - 1];
  let rows = length > DIRECT_LENGTH ? Math.floor(Math.sqrt(length)) : 1;
  while (length % rows !== 0) rows--;
  if (rows === 1) {
    if (length > MAX_PRIME)
      throw new OnnxError(`the length's factor ${length} is past the limit of ${MAX_PRIME} for a prime`);
    return times(x, roots(x[0], length, length, length, sign), "matmul");
  }
  const turn = (part: Tensor): Tensor => part.transpose(-1, -2);
  const columns = transformed(
    both(x, (part) => turn(part.reshape([...shape.slice(0, -1), rows, length / rows]))),
    sign,
  );
  const twiddled = times(columns, roots(x[0], length / rows, rows, length, sign), "mul");
  return both(transformed(both(twiddled, turn), sign), (part) => turn(part).reshape(shape));
}

/** A tensor whose last axis holds a real part, and perhaps an imaginary one. The widest float keeps small bins right. */
function complexOf(x: Tensor): Complex {
  const parts = x.shape.at(-1);
  if (parts !== 1 && parts !== 2)
    throw new ShapeError(`the last size of a ${x} must be 1, for real, or 2, for complex`);
  const part = (i: number): Tensor => x.narrow(-1, i, 1).squeeze(-1).to(widestFloat(x.device));
  const real = part(0);
  return [real, parts === 2 ? part(1) : filled(x.device, real.dtype, real.shape, 0)];
}

/** The last axis cut, or padded with zeros, to a length. */
function fitted(x: Tensor, length: number): Tensor {
  const none = x.size().map(() => 0);
  return bordered(x, none, none.with(-1, length - x.shape[x.shape.length - 1]));
}

const firstHalf = (x: Complex, length: number): Complex => both(x, (part) => fitted(part, Math.floor(length / 2) + 1));

function dft(n: Call): Tensor {
  const { shape, dtype } = n.peek(0);
  const axis = axisIn(n.opset < 20 ? n.number("axis", 1) : n.scalar(2, -2), shape.length);
  const [isInverse, isOneSided] = [n.flag("inverse"), n.flag("onesided")];
  const length = n.scalar(1, isInverse && isOneSided ? 2 * (shape[axis] - 1) : shape[axis]);
  if (shape[axis] === 0 && !n.has(1))
    return filled(n.device, dtype, n.shapeOf(0).with(-1, isInverse && isOneSided ? 1 : 2), 0);
  if (length < 1) throw new ShapeError(`a transform cannot have the length ${length}`);
  assertFits("DFT", n.device, dtype, length);
  let signal = both(complexOf(n.input(0)), (part) => part.transpose(axis, -1));
  if (isInverse && isOneSided) {
    // The other half of a real signal's spectrum is the mirror image of this one, conjugated.
    const [real, imaginary] = firstHalf(signal, length);
    const mirror = (part: Tensor): Tensor => part.narrow(-1, 1, Math.ceil(length / 2) - 1).flip([-1]);
    signal = [cat([real, mirror(real)], { dim: -1 }), cat([imaginary, mirror(imaginary).neg()], { dim: -1 })];
  }
  const whole = transformed(
    both(signal, (part) => fitted(part, length)),
    isInverse ? 1 : -1,
  );
  const parts = isInverse
    ? whole.slice(0, isOneSided ? 1 : 2).map((part) => part.div(length))
    : isOneSided
      ? firstHalf(whole, length)
      : whole;
  return stack(
    parts.map((part) => part.transpose(axis, -1)),
    { dim: -1 },
  ).to(dtype);
}

function stft(n: Call): Tensor {
  // Some exporters leave out the last axis of a real signal.
  const x = n.peek(0).shape.length === 2 ? n.input(0).unsqueeze(2) : n.input(0);
  const [stride, window] = [n.scalar(1), n.optional(2)];
  const size = (n.has(3) ? n.values(3)[0] : undefined) ?? window?.shape[0] ?? x.shape[1];
  if (stride < 1 || size < 1 || isBelow(x.size(1), size))
    throw new ShapeError(`frames of ${size}, ${stride} apart, do not fit a ${x}`);
  const frames = both(complexOf(x), (part) => {
    const cut = patches(part, [{ axis: 1, size, stride, dilation: 1, before: 0, after: 0 }]);
    return window ? cut.mul(window.to(cut.dtype)) : cut;
  });
  const spectrum = transformed(frames, -1);
  return stack(n.flag("onesided", true) ? firstHalf(spectrum, size) : spectrum, { dim: -1 }).to(x.dtype);
}

/** A window that is a sum of cosines, with these amplitudes. */
const cosineWindow =
  (...amplitudes: number[]): Implementation =>
  (n) => {
    const size = n.scalar(0);
    const period = n.flag("periodic", true) ? size : size - 1;
    const at = (i: number): number =>
      amplitudes.reduce((sum, amplitude, k) => sum + amplitude * Math.cos((2 * Math.PI * k * i) / period), 0);
    return Constant.of(n.dtype("output_datatype", dtypes.float32), upTo(size).map(at));
  };

function melWeightMatrix(n: Call): Constant {
  const [bands, length, rate, lowest, highest] = upTo(5).map((index) => n.scalar(index));
  const [low, high] = [lowest, highest].map((hertz) => Math.log1p(hertz / 700));
  const edges = upTo(bands + 2).map((i) =>
    Math.floor(((length + 1) * 700 * Math.expm1(low + ((high - low) * i) / (bands + 2))) / rate),
  );
  const weightOf = (bin: number, band: number): number => {
    const [left, peak, right] = edges.slice(band);
    if (bin === peak) return 1;
    return Math.max(bin < peak ? (bin - left) / (peak - left) : (right - bin) / (right - peak), 0);
  };
  const bins = Math.floor(length / 2) + 1;
  const weights = upTo(bins).flatMap((bin) => upTo(bands).map((band) => weightOf(bin, band)));
  return Constant.of(n.dtype("output_datatype", dtypes.float32), weights, [bins, bands]);
}

/** The operators of signal processing. */
export const signalOperators: Table = {
  BlackmanWindow: cosineWindow(0.42, -0.5, 0.08),
  DFT: dft,
  HammingWindow: cosineWindow(25 / 46, -21 / 46),
  HannWindow: cosineWindow(0.5, -0.5),
  MelWeightMatrix: melWeightMatrix,
  STFT: stft,
};
