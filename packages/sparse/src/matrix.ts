// The sparse matrix that users hold, and its products. They check arguments; the work is described elsewhere.
import type { Device } from "@weft/codegen";
import type { DType, DTypeName } from "@weft/dtype";
import { ShapeError, type Tensor, TraceError } from "@weft/tensor";
import {
  assertKind,
  assertNoExtra,
  assertSameType,
  type Container,
  composite,
  contents,
  deviceOf,
  isInsideJit,
  shapeOf,
  show,
  withContents,
} from "@weft/tensor/extend";
import { assertRank, assertShape, blockArgument } from "./arguments.js";
import { coalesce, inBlocks } from "./compact.js";
import { toCompressed, toCoo, toDense, transpose } from "./convert.js";
import { type Layout, type SparseFormat, STORED, type Stored } from "./layout.js";
import { transposed } from "./pattern.js";
import { productAlong, sampled } from "./products.js";
import { toSemiStructured } from "./semi-structured.js";
import { sparseProduct } from "./sparse-product.js";

/** What `jit` sees of a matrix. Indices that are computed in the trace must pass out of it as tensors. */
interface Contents {
  readonly layout: Layout;
  readonly values: Tensor;
  readonly traced: readonly Tensor[];
}

/** A matrix of which only some elements are stored. They may be in any order, and those in one place are summed. */
export class SparseMatrix {
  readonly format: SparseFormat;
  readonly shape: readonly [number, number];
  /** The count of stored values. Repeats and stored zeros count, as does each element of a block. */
  readonly nnz: number;
  /** The stored values: the very tensor that the matrix was given, so an optimizer's updates to it show in the matrix. */
  readonly values: Tensor;
  readonly #contents: Contents;

  /** @internal */
  constructor({ layout, values }: Stored) {
    this.format = layout.format;
    this.shape = layout.shape;
    this.nnz = layout.pattern.count;
    this.values = values;
    const isTraced = layout.indices.some((each) => each.isTraced);
    this.#contents = { layout, values, traced: isTraced ? layout.indices.map((each) => each.get()) : [] };
  }

  /** The type of the values. */
  get dtype(): DType {
    return this.values.dtype;
  }

  /** Where the values and the indices are. */
  get device(): Device {
    return this.values.device;
  }

  /** The int32 pointers of "csr" or "bsr". */
  get rowPointers(): Tensor {
    return this.#indices("rowPointers");
  }

  /** The int32 pointers of "csc". */
  get columnPointers(): Tensor {
    return this.#indices("columnPointers");
  }

  /** The int32 rows of "coo" or "csc". */
  get rows(): Tensor {
    return this.#indices("rows");
  }

  /** The int32 columns of "coo", "csr" or "bsr". */
  get columns(): Tensor {
    return this.#indices("columns");
  }

  /** The int32 positions of "semiStructured". */
  get positions(): Tensor {
    return this.#indices("positions");
  }

  /** The product with a dense vector, a dense matrix, or a batch of dense matrices. */
  matmul(other: Tensor): Tensor;
  /** The product with a sparse matrix, as "csr". It waits for the count of its values. */
  matmul(other: SparseMatrix): Promise<SparseMatrix>;
  matmul(other: Tensor | SparseMatrix): Tensor | Promise<SparseMatrix> {
    assertNoExtra("matmul", arguments, 1);
    const name = "matmul";
    const { layout, values } = this.stored(name);
    if (!(other instanceof SparseMatrix)) {
      assertMultiplies(name, this, other);
      return productAlong(layout.pattern, values, other, Math.max(0, other.shape.length - 2));
    }
    const { pattern } = other.stored(name).layout;
    assertMultiplies(name, this, other);
    return waiting(name, [values, other.values], (left, right) => sparseProduct(layout.pattern, left, pattern, right));
  }

  /** The transpose. That of "csr" is "csc" and the reverse, and that of "semiStructured" is "csc". */
  transpose(): SparseMatrix {
    assertNoExtra("transpose", arguments, 0);
    return new SparseMatrix(transpose(this.stored("transpose")));
  }

  /** The same places with other values. What was worked out about the places, such as their order, is shared. */
  withValues(values: Tensor): SparseMatrix {
    assertNoExtra("withValues", arguments, 1);
    const { layout, values: own } = this.stored("withValues");
    assertKind("withValues", "values", values, "numeric");
    assertShape("withValues", "values", values, layout.valuesShape, "as the matrix's have");
    deviceOf("withValues", [own, values]);
    return new SparseMatrix({ layout, values });
  }

  /** The matrix in another dtype or on another device. */
  to(target: DType | DTypeName | Device): SparseMatrix {
    assertNoExtra("to", arguments, 1);
    const { layout, values } = this.stored("to");
    const moved = values.to(target);
    if (moved.device === layout.device) return this.withValues(moved);
    const indices = layout.indices.map((each) => composite(() => each.get().to(moved.device)));
    return new SparseMatrix({ layout: layout.with(indices), values: moved });
  }

  /** The dense matrix. */
  toDense(): Tensor {
    assertNoExtra("toDense", arguments, 0);
    return toDense("toDense", this.stored("toDense"));
  }

  /** The matrix as compressed rows. From another format each row is sorted, and repeats stay apart. */
  toCsr(): SparseMatrix {
    assertNoExtra("toCsr", arguments, 0);
    return this.format === "csr" ? this : new SparseMatrix(toCompressed("csr", this.stored("toCsr")));
  }

  /** The matrix as compressed columns. From another format each column is sorted, and repeats stay apart. */
  toCsc(): SparseMatrix {
    assertNoExtra("toCsc", arguments, 0);
    return this.format === "csc" ? this : new SparseMatrix(toCompressed("csc", this.stored("toCsc")));
  }

  /** The matrix as coordinates, in the order in which its values are stored. */
  toCoo(): SparseMatrix {
    assertNoExtra("toCoo", arguments, 0);
    return this.format === "coo" ? this : new SparseMatrix(toCoo(this.stored("toCoo")));
  }

  /** The matrix as the blocks of a height and width that hold any stored value. It waits for their count. */
  toBsr(blockShape: readonly number[]): Promise<SparseMatrix> {
    assertNoExtra("toBsr", arguments, 1);
    const { layout, values } = this.stored("toBsr");
    const block = blockArgument("toBsr", blockShape, this.shape);
    return waiting("toBsr", [values], (copy) => inBlocks("toBsr", layout.pattern, copy, block));
  }

  /** The matrix with 2:4 sparsity. It is an error if some four columns of a row hold more than two nonzeros. */
  toSemiStructured(): SparseMatrix {
    assertNoExtra("toSemiStructured", arguments, 0);
    const name = "toSemiStructured";
    return this.format === "semiStructured" ? this : new SparseMatrix(toSemiStructured(name, this.stored(name)));
  }

  /** The matrix in the same format, sorted and with its repeats summed into one value. It waits for their count. */
  coalesce(): Promise<SparseMatrix> {
    assertNoExtra("coalesce", arguments, 0);
    const { layout, values } = this.stored("coalesce");
    return waiting("coalesce", [values], (copy) => coalesce({ layout, values: copy }));
  }

  /** Says the type, format, shape and count, and computes nothing. */
  toString(): string {
    return `${this.dtype} ${this.format} matrix of shape ${show(this.shape)} with ${this.nnz} stored values`;
  }

  /** @internal Throws, naming `caller`, unless the matrix is usable. */
  stored(caller: string): Stored {
    for (const tensor of [this.values, ...this.#contents.traced]) shapeOf(caller, tensor);
    return this.#contents;
  }

  /** @internal */
  [contents](): Contents {
    return this.#contents;
  }

  /** @internal */
  [withContents]({ layout, values, traced }: Contents): Container<Contents> {
    if (values === this.values) return this;
    return new SparseMatrix({ layout: traced.length > 0 ? layout.with(traced) : layout, values });
  }

  #indices(name: string): Tensor {
    const names: readonly string[] = STORED[this.format];
    const { indices } = this.stored(name).layout;
    if (names.includes(name)) return indices[names.indexOf(name)].get().detach();
    throw new TypeError(`${name}: a ${this.format} matrix has only ${names.join(" and ")}; convert it first`);
  }
}

/** The matrix from work that waits. It works on copies of some tensors, since those may be updated or disposed meanwhile. */
export function waiting(
  name: string,
  tensors: readonly Tensor[],
  work: (...copies: Tensor[]) => Promise<Stored>,
): Promise<SparseMatrix> {
  if (isInsideJit()) {
    throw new TraceError(
      `${name}: the size of its result depends on the data, so jit cannot trace it; call it outside`,
    );
  }
  const copies = tensors.map((tensor) => tensor.clone());
  const result = work(...copies)
    .then((made) => new SparseMatrix(made))
    .finally(() => {
      for (const copy of copies) copy.dispose();
    });
  // Work that nobody awaits must not end the process.
  result.catch(() => {});
  return result;
}

type Factor = Tensor | SparseMatrix;

function assertMultiplies(name: string, a: Factor, b: Factor): void {
  const [left, right] = [a, b].map((each) => (each instanceof SparseMatrix ? each.values : each));
  assertSameType(name, left, right);
  const refusal = `${name}: cannot multiply ${show(a.shape)} by ${show(b.shape)}`;
  if (a.shape.length === 0 || b.shape.length === 0) throw new ShapeError(`${refusal}: each needs a dim`);
  const [inner, other] = [a.shape.at(-1), b.shape.at(-2) ?? b.shape[0]];
  if (inner !== other) throw new ShapeError(`${refusal}: the inner sizes ${inner} and ${other} differ`);
}

/** The product of a sparse matrix and a dense tensor, in either order. The dense one may be a vector or a batch. */
export function matmul(a: SparseMatrix, b: Tensor): Tensor;
export function matmul(a: Tensor, b: SparseMatrix): Tensor;
/** The product of two sparse matrices, as "csr". It waits for the count of its values. */
export function matmul(a: SparseMatrix, b: SparseMatrix): Promise<SparseMatrix>;
export function matmul(a: Factor, b: Factor): Tensor | Promise<SparseMatrix> {
  assertNoExtra("matmul", arguments, 2);
  if (a instanceof SparseMatrix) return b instanceof SparseMatrix ? a.matmul(b) : a.matmul(b);
  const { layout, values } = storedIn("matmul", "one of the factors", b);
  assertMultiplies("matmul", a, b);
  return productAlong(transposed(layout.pattern), values, a, a.shape.length - 1);
}

function storedIn(name: string, label: string, matrix: unknown): Stored {
  if (matrix instanceof SparseMatrix) return matrix.stored(name);
  throw new TypeError(`${name}: ${label} must be a sparse matrix, but is ${show(matrix)}`);
}

/**
 * The sampled dense product: each stored value of `sample`, times the element of `left.matmul(right)` at its place.
 * The result has the format and the indices of `sample`. Only those elements are computed.
 */
export function sddmm(sample: SparseMatrix, left: Tensor, right: Tensor): SparseMatrix {
  assertNoExtra("sddmm", arguments, 3);
  const name = "sddmm";
  const { layout, values } = storedIn(name, "the first argument", sample);
  assertRank(name, "left", left, 2);
  assertSameType(name, values, left, right);
  const [[height, width], depth] = [layout.shape, left.shape[1]];
  assertShape(name, "left", left, [height, depth], "with a row for each of the sample's");
  assertShape(name, "right", right, [depth, width], "the columns of left by those of the sample");
  const dots = (): Tensor => sampled(layout.pattern, left, right.transpose(0, 1)).reshape(values.shape);
  return new SparseMatrix({ layout, values: composite(() => dots().mul(values)) });
}
