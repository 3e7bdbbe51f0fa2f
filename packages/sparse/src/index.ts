export { bsr, coo, csc, csr, type FromDenseOptions, fromDense, prune, semiStructured } from "./create.js";
export type { SparseFormat } from "./layout.js";
export { matmul, SparseMatrix, sddmm } from "./matrix.js";
