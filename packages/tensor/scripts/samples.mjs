// The greatest error of each function on seeded samples of its whole domain.
import { tensor } from "@weft/tensor";
import { exact, fixed, ulpsBetween } from "./exact.mjs";

/** For each function, a way to draw its arguments. `top` is the exponent at which the dtype overflows. */
function samplers(random, top, least) {
  const between = (low, high) => low + (high - low) * random();
  const either = (size) => (random() < 0.5 ? size : -size);
  // Half are spread evenly over the exponents, and half over the values near 0, where most of the cases part.
  const size = (most) => (random() < 0.5 ? 2 ** between(least, Math.log2(most)) : between(0, Math.min(most, 4)));
  const upTo = (most) => () => [either(random() < 0.2 ? between(0, most) : size(most))];
  const greatest = 2 ** (top - 0.001);
  const nearOne = () => 1 + either(2 ** between(-22, -1));
  const positive = () => [random() < 0.2 ? nearOne() : size(greatest)];
  const nearQuarterTurn = () => (Math.round(2 ** between(0, 30)) * Math.PI) / 2;
  const angle = () => [
    either(random() < 0.4 ? size(greatest) : random() < 0.5 ? nearQuarterTurn() : 2 ** between(0, 30)),
  ];
  const inUnit = () => [either(random() < 0.2 ? 1 - 2 ** between(-23, 0) : size(0.99999))];
  const [any, growing] = [upTo(greatest), upTo(top * Math.LN2 + 1)];
  return {
    exp: upTo(-least * Math.LN2),
    exp2: upTo(-least),
    expm1: growing,
    log: positive,
    log2: positive,
    log10: positive,
    log1p: () => [random() < 0.5 ? size(greatest) : inUnit()[0]],
    pow() {
      const [base] = positive();
      return [base, between(least, top) / Math.log2(base)];
    },
    sin: angle,
    cos: angle,
    tan: angle,
    asin: inUnit,
    acos: inUnit,
    atan: any,
    sinh: growing,
    cosh: growing,
    tanh: upTo(25),
    asinh: any,
    acosh: () => [1 + size(greatest)],
    atanh: inUnit,
    erf: upTo(6),
  };
}

/** The names of the functions that have a reference. */
export const functions = Object.keys(exact);

/** `{ ulps, at }`: the greatest error of a function in "float32" or "float64", on `count` samples. */
export async function worstOnSamples(name, dtype, count, device) {
  let state = 1;
  const step = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
  const random = () => step() + step() * 2 ** -32;
  const [ArrayType, ...range] = dtype === "float32" ? [Float32Array, 128, -149] : [Float64Array, 1024, -1074];
  const samples = Array.from({ length: count }, samplers(random, ...range)[name]);
  const columns = samples[0].map((_, i) => ArrayType.from(samples, (sample) => sample[i]));
  const [first, ...rest] = columns.map((column) => tensor(column, { device }));
  const results = await first[name](...rest).data();
  let worst = { ulps: 0, at: [] };
  for (const [i, result] of results.entries()) {
    const at = columns.map((column) => column[i]);
    const ulps = ulpsBetween(result, exact[name](...at.map(fixed)), dtype);
    if (ulps > worst.ulps) worst = { ulps, at };
  }
  return worst;
}
