/** The error function, to within a few units in the last place of a double. */
export function erf(x: number): number {
  const size = Math.abs(x);
  if (!(size < 6)) return Math.sign(x);
  const square = x * x;
  if (size < 1) {
    // The Maclaurin series, summed from its small end.
    let sum = 0;
    for (let n = 20; n > 0; n--) sum = (-square / n) * (1 / (2 * n + 1) + sum);
    return x * (2 / Math.sqrt(Math.PI)) * (1 + sum);
  }
  // The continued fraction of 1 - erf, which converges faster as x grows.
  let fraction = size;
  for (let n = Math.ceil(12 + 240 / square); n > 0; n--) fraction = size + n / 2 / fraction;
  return Math.sign(x) * (1 - Math.exp(-square) / Math.sqrt(Math.PI) / fraction);
}
