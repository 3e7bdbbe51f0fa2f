// Derives the tables of src/decompose/coefficients.ts: `node scripts/fit-polynomials.mjs` prints them.
// Lawson's reweighted least squares closes in on the minimax polynomial. Its coefficients are then rounded one at a
// time, and the later ones are fitted again to make up for each. Numbers are bigints with BITS binary places.
const BITS = 640n;
const ONE = 1n << BITS;
const mul = (a, b) => (a * b) / ONE;
const div = (a, b) => (a << BITS) / b;
const abs = (a) => (a < 0n ? -a : a);
const fixed = (x) => BigInt(Math.round(x * 2 ** 300)) << (BITS - 300n);
const float = (a) => Number(a) / 2 ** Number(BITS);

function sqrt(a) {
  let root = fixed(Math.sqrt(float(a)));
  for (let i = 0; i < 5; i++) root = (root + div(a, root)) / 2n;
  return root;
}

/** The sum over n of `x^n * scale(n)`, where `next` gives each power's term from the one before. */
function series(first, next, scale = (term) => term) {
  let sum = 0n;
  for (let [term, n] = [first, 0n]; term !== 0n; term = next(term, ++n)) sum += scale(term, n);
  return sum;
}

const overOdd = (term, n) => term / (2n * n + 1n);
const exp = (x) => series(ONE, (term, n) => mul(term, x) / n);
const arccot = (k) => series(ONE / k, (term) => -term / (k * k), overOdd);
const PI = 16n * arccot(5n) - 4n * arccot(239n);
const LN2 = 2n * series(ONE / 3n, (term) => term / 9n, overOdd);
const erf = (x) => div(2n * series(x, (term, n) => -mul(term, mul(x, x)) / n, overOdd), sqrt(PI));

/** For `f(x) = y / sqrt(1 + y^2)` with `y = x * P(x^2)`. An error in P matters less the nearer f is to 1. */
const sigmoid = (f) => (x) => {
  const value = f(x);
  const room = ONE - mul(value, value);
  const goal = div(value, mul(x, sqrt(room)));
  return { at: mul(x, x), goal, weight: div(room, goal) };
};

// Each gives the polynomial's argument, its ideal value, and what an error in it costs, relative to the result.
const problems = {
  // exp(r) = 1 + r + r^2 * P(r)
  exp: (r) => ({ at: r, goal: div(exp(r) - ONE - r, mul(r, r)), weight: div(mul(r, r), exp(r)) }),
  // 2^f = 1 + f * P(f)
  rough(f) {
    const value = exp(mul(f, LN2));
    return { at: f, goal: div(value - ONE, f), weight: div(f, value) };
  },
  // log((1 + s) / (1 - s)) = 2s + s^3 * P(s^2)
  log(s) {
    const at = mul(s, s);
    const ratio = series(ONE, (term) => mul(term, at), overOdd);
    return { at, goal: div(2n * (ratio - ONE), at), weight: div(at, 2n * ratio) };
  },
  // sin(r) = r + r^3 * P(r^2)
  sin(r) {
    const at = mul(r, r);
    const ratio = series(ONE, (term, n) => -mul(term, at) / (2n * n * (2n * n + 1n)));
    return { at, goal: div(ratio - ONE, at), weight: div(at, ratio) };
  },
  // cos(r) = 1 - r^2 / 2 + r^4 * P(r^2)
  cos(r) {
    const at = mul(r, r);
    const value = series(ONE, (term, n) => -mul(term, at) / (2n * n * (2n * n - 1n)));
    return { at, goal: div(value - ONE + at / 2n, mul(at, at)), weight: div(mul(at, at), value) };
  },
  tanh: sigmoid((x) => div(exp(2n * x) - ONE, exp(2n * x) + ONE)),
  erf: sigmoid(erf),
};

/** The weighted least-squares coefficients that follow the `known` ones, by the normal equations. */
function solve(points, count, known) {
  const free = Array.from({ length: count - known.length }, (_, i) => known.length + i);
  const total = (term) => points.reduce((sum, point) => sum + mul(point.emphasis, term(point)), 0n);
  const moments = Array.from({ length: 2 * count - 1 }, (_, k) => total(({ powers }) => powers[k]));
  const rows = free.map((i) => [
    ...free.map((j) => moments[i + j]),
    total((point) => mul(point.powers[i], residual(point, known))),
  ]);
  for (const [i, pivot] of rows.entries()) {
    for (const row of rows.filter((other) => other !== pivot)) {
      const ratio = div(row[i], pivot[i]);
      for (let j = i; j < row.length; j++) row[j] -= mul(ratio, pivot[j]);
    }
  }
  return [...known, ...rows.map((row, i) => div(row.at(-1), row[i]))];
}

const residual = ({ goal, powers }, coefficients) =>
  coefficients.reduce((rest, c, i) => rest - mul(c, powers[i]), goal);
const errorAt = (point, coefficients) => abs(mul(point.weight, residual(point, coefficients)));

function fit(problem, from, to, count, round) {
  const points = Array.from({ length: 300 }, (_, i) => {
    const point = problem(fixed(from + ((to - from) * (1 - Math.cos((Math.PI * (i + 0.5)) / 300))) / 2));
    const powers = [ONE];
    while (powers.length < 2 * count) powers.push(mul(powers.at(-1), point.at));
    return { ...point, powers, emphasis: mul(point.weight, point.weight) };
  });
  for (let turn = 0; turn < 20; turn++) {
    const coefficients = solve(points, count, []);
    const errors = points.map((point) => errorAt(point, coefficients));
    const worst = errors.toSorted((a, b) => float(b - a))[0];
    for (const [i, point] of points.entries()) point.emphasis = mul(point.emphasis, div(errors[i], worst));
  }
  const rounded = [];
  while (rounded.length < count) rounded.push(fixed(round(float(solve(points, count, rounded)[rounded.length]))));
  return { values: rounded.map(float), error: Math.max(...points.map((point) => float(errorAt(point, rounded)))) };
}

// The interval of each fit, and its number of coefficients. tanh and erf are fitted up to where they round to 1.
// The other functions of float64 take their Taylor series, which cost a few more terms and no table.
const fits = {
  float32: {
    exp: [-0.347, 0.347, 5],
    rough: [-0.5, 0.5, 5],
    log: [0, 0.172, 3],
    sin: [0, 0.786, 3],
    cos: [0, 0.786, 3],
    tanh: [0, 9, 7],
    erf: [0, 3.9, 9],
  },
  float64: { erf: [0, 6, 28] },
};

for (const [type, table] of Object.entries(fits)) {
  const isSingle = type === "float32";
  console.log(`const ${type}Fits = {`);
  for (const [name, interval] of Object.entries(table)) {
    const { values, error } = fit(problems[name], ...interval, isSingle ? Math.fround : Number);
    console.log(`  // Relative error ${error.toExponential(1)}`);
    console.log(`  ${name}: [${values.map((value) => (isSingle ? Number(value.toPrecision(9)) : value)).join(", ")}],`);
  }
  console.log("};\n");
}
