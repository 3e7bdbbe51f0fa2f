// A sparse product as the `gpu` dialect's own operations, which MLIR's CUDA runtime passes on to cuSPARSE.
import { type DType, dtypes } from "@weft/dtype";
import type { SparseProduct } from "../program.js";
import { listed, type Typed, typesOf } from "./builder.js";
import type { Stream } from "./stream.js";
import { memrefOf, typeOf } from "./types.js";

/** The functions of MLIR's CUDA runtime that a host function with a sparse product calls, since no op stands for them. */
export const SPARSE_RUNTIME: readonly string[] = [
  "llvm.func @mgpuCreateSparseEnv()",
  "llvm.func @mgpuDestroySparseEnv()",
  "llvm.func @mgpuStreamSynchronize(!llvm.ptr)",
];

/** The first line of such a function, and its last. */
export const OPEN_LIBRARY = "llvm.call @mgpuCreateSparseEnv() : () -> ()";
export const CLOSE_LIBRARY = "llvm.call @mgpuDestroySparseEnv() : () -> ()";

/** The buffer that a product writes. The runtime adds to what that holds, so it must be cleared first. */
export const resultOf = ({ kind, perRow, values }: SparseProduct): string => (kind === "spmm" ? perRow : values);

/** Adds a product of values of a type to its result. `memoryOf` gives the device memory of each name in it. */
export function writeSparseProduct(
  stream: Stream,
  product: SparseProduct,
  dtype: DType,
  memoryOf: (name: string) => Typed,
): void {
  const { b } = stream;
  const { kind, rows, columns, count, width } = product;
  const op = kind === "spmm" && width === 1 ? "spmv" : kind;
  const sizes = (...numbers: number[]): string => listed(numbers.map((number) => b.constant(dtypes.index, number)));
  const denseHandle = (name: string, height: number): string => {
    const [memory, shape] = [memoryOf(name), op === "spmv" ? [height] : [height, width]];
    const types = `${shape.map(() => "index").join(", ")} into ${memory.type}`;
    return stream.make("create_dn_tensor", `${memory.name}, ${sizes(...shape)} : ${types}`, "dense");
  };

  // The runtime leaves cuSPARSE on the default stream, which neither waits for this one nor is waited for by it.
  stream.finish();
  const arrays = [product.pointers, product.indices, product.values].map(memoryOf);
  const csr = `${sizes(rows, columns, count)}, ${listed(arrays)} : ${typesOf(arrays)}`;
  const sparse = stream.make("create_csr", csr, "sparse");
  const [perRow, perColumn] = [denseHandle(product.perRow, rows), denseHandle(product.perColumn, columns)];
  const operands =
    kind === "spmm" ? `${sparse}, ${perColumn}, ${perRow}` : `${perRow}, ${perColumn}{TRANSPOSE}, ${sparse}`;
  const into = `into ${typeOf(dtype)}`;

  const asked = stream.make(`${op}_buffer_size`, `${operands}${op === "spmm" ? " : index" : ""} ${into}`, "bytes");
  // CUDA allocates no buffer of 0 bytes.
  const bytes = b.same("arith.maxui", { name: asked, dtype: dtypes.index }, 1);
  const type = memrefOf(dtypes.int8, "?");
  const workspace = stream.make("alloc", `(${bytes.name}) : ${type}`, "workspace");
  stream.run(op, `${operands}, ${workspace} : ${type} ${into}`);
  const defaultStream = b.typed("!llvm.ptr", "llvm.mlir.zero : !llvm.ptr", "default_stream");
  b.line(`llvm.call @mgpuStreamSynchronize(${defaultStream.name}) : (!llvm.ptr) -> ()`);

  stream.run("dealloc", `${workspace} : ${type}`);
  stream.run("destroy_sp_mat", sparse);
  for (const handle of [perRow, perColumn]) stream.run("destroy_dn_tensor", handle);
}
