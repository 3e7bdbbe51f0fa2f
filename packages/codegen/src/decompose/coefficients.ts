// The polynomials of the transcendentals. The fitted ones are as `node scripts/fit-polynomials.mjs` prints them.

/** The coefficients of each function's polynomial, from the constant up. The script says what each one stands for. */
export type Coefficients = Readonly<Record<"exp" | "log" | "sin" | "cos" | "tanh" | "erf", readonly number[]>>;

/** The fits for float32. */
export const float32Fits = {
  // Relative error 3.2e-9
  exp: [0.49999994, 0.166665196, 0.04166824, 0.0083688274, 0.00138232403],
  // Relative error 9.4e-8
  rough: [0.693147004, 0.240222424, 0.055507008, 0.00967149716, 0.00132740673],
  // Relative error 8.3e-10
  log: [0.666667759, 0.399775207, 0.298736632],
  // Relative error 4.0e-9
  sin: [-0.166666552, 0.00833218917, -0.000195182496],
  // Relative error 1.2e-10
  cos: [0.0416666456, -0.00138873106, 0.0000244325456],
  // Relative error 3.9e-9
  tanh: [1, 0.166666627, 0.00833343714, 0.000198343259, 0.00000277269532, 2.33596555e-8, 2.27604435e-10],
  // Relative error 5.2e-8
  erf: [
    1.12837923, 0.342219502, 0.0804811269, 0.0125884162, 0.0014613088, 0.0000928663067, 0.000025230569,
    -0.00000160474292, 2.19307054e-7,
  ],
};

const float64Fits = {
  // Relative error 2.5e-17
  erf: [
    1.1283791670955126, 0.3422220994688332, 0.08046170505357324, 0.012639935224746044, 0.0013987203811650784,
    0.00013191216159092015, 0.00001215687979813861, 7.193238136752386e-7, 1.719481630188919e-8, 6.4511317007275715e-9,
    2.728066136652809e-10, -5.354639574999125e-11, -2.3648342561627744e-11, 1.3333965296460886e-11,
    -3.3663597241594282e-12, 5.777273218615262e-13, -7.46844017183996e-14, 7.57885048111416e-15, -6.145134582872088e-16,
    4.004772753153512e-17, -2.093978231020067e-18, 8.713252372510926e-20, -2.842771415526346e-21, 7.102199060629467e-23,
    -1.3092350565550637e-24, 1.6747392830714125e-26, -1.3249481196258454e-28, 4.873668114194732e-31,
  ],
};

const factorial = (n: number): number => (n > 1 ? n * factorial(n - 1) : 1);
const series = (length: number, term: (k: number) => number): number[] => Array.from({ length }, (_, k) => term(k));

/** The polynomials of a float of 32 or 64 bits. Each Taylor series is long enough for a relative error under 3e-17. */
export const coefficientsOf = (bits: number): Coefficients =>
  bits === 32
    ? float32Fits
    : {
        ...float64Fits,
        exp: series(12, (k) => 1 / factorial(k + 2)),
        log: series(11, (k) => 2 / (2 * k + 3)),
        sin: series(8, (k) => -((-1) ** k) / factorial(2 * k + 3)),
        cos: series(7, (k) => (-1) ** k / factorial(2 * k + 4)),
        tanh: series(17, (k) => 1 / factorial(2 * k + 1)),
      };
