// The sparse products that are timed. Each matrix is square, with its values at random places and its rows sorted.
//   count  its stored values; `inOneRow` more lie in its middle row
//   width  the columns of the dense operand, which is a vector if there is none
//   peer   "loop" is a CSR loop in plain JavaScript, and "dense" is weft's product with the dense matrix
const ONE_PERCENT = { side: 4096, count: Math.round(4096 ** 2 / 100), peer: "dense" };

export const products = {
  spmv_10m: { side: 1e6, count: 1e7, peer: "loop" },
  spmv_long_row: { side: 1e6, count: 1e6, inOneRow: 9e6, peer: "loop" },
  spmv_1pct: ONE_PERCENT,
  spmm_1pct: { ...ONE_PERCENT, width: 128 },
};
