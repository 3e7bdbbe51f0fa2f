// Matrices that a subgroup holds between its threads, for the multiply-accumulate units of a GPU.
import { type DType, DTypeError, type DTypeName } from "@weft/dtype";
import { UOp } from "@weft/uop";
import type { MatrixType } from "../program.js";
import type { KernelBuffer, KernelIndex } from "./memory.js";
import type { Tracer } from "./tracer.js";
import { type KernelOperand, scalarOf } from "./value.js";

/** How a matrix lies in memory. */
export interface KernelMatrixLayout {
  /** How many elements apart its rows begin, or its columns. By default the buffer's last size. */
  readonly stride?: number;
  readonly columnMajor?: boolean;
}

/**
 * A matrix of each subgroup, at first zeros. All threads of the workgroup must reach each use together, and those of a
 * subgroup must agree on its operands. A device that lacks its size or type keeps it in shared memory.
 */
export class KernelMatrix<T extends DTypeName = DTypeName> {
  readonly #tracer: Tracer;
  readonly #type: MatrixType;
  readonly #name: string;
  /** A name that is visible just where the matrix is. */
  readonly #witness: UOp;

  /** @internal */
  constructor(tracer: Tracer, type: MatrixType) {
    const { role, dtype, rows, columns } = type;
    if (!/^(left|right|result)$/.test(role)) tracer.fail(`a matrix is left, right or result, not ${role}`, TypeError);
    if (![rows, columns].every((size) => Number.isInteger(size) && size >= 1 && size <= 128)) {
      tracer.fail(`a matrix has from 1 to 128 rows and columns, not ${rows} by ${columns}`, RangeError);
    }
    if (role === "result" && tracer.held(dtype) !== dtype)
      tracer.fail(`this device cannot sum in ${dtype}; use float32`);
    [this.#tracer, this.#type, this.#name] = [tracer, type, tracer.fresh(role)];
    this.#witness = tracer.declare(UOp.const(tracer.held(dtype), 0));
    tracer.write({ kind: "matrix", op: "declare", name: this.#name, type });
  }

  /** Sets every element. */
  fill(value: KernelOperand<T>): void {
    this.#withScalar("fill", value);
  }

  /** Adds a scalar to every element. */
  add(value: KernelOperand<T>): void {
    this.#withScalar("add", value);
  }

  /** Multiplies every element by a scalar. */
  scale(value: KernelOperand<T>): void {
    this.#withScalar("scale", value);
  }

  /** Adds the product of a left and a right matrix to this result. */
  multiplyAdd(left: KernelMatrix, right: KernelMatrix): void {
    const [c, a, b] = [this, left, right].map((matrix) => matrix.#use(this.#tracer));
    const fits = a.rows === c.rows && b.columns === c.columns && a.columns === b.rows && a.dtype === b.dtype;
    if (!fits || `${c.role} ${a.role} ${b.role}` !== "result left right") {
      const [sum, ...factors] = [c, a, b].map((each) => `${each.role} ${each.dtype}[${each.rows}, ${each.columns}]`);
      this.#tracer.fail(`cannot add ${factors.join(" times ")} to ${sum}`, TypeError);
    }
    this.#tracer.write({ kind: "matrix", op: "multiply", name: this.#name, left: left.#name, right: right.#name });
  }

  /** Reads the matrix whose first element is at an index. All of it must lie within the buffer. */
  load(from: KernelBuffer<T>, index: KernelIndex, layout: KernelMatrixLayout = {}): void {
    this.#copy("load", from, index, layout);
  }

  /** Writes it likewise. */
  store(to: KernelBuffer<T>, index: KernelIndex, layout: KernelMatrixLayout = {}): void {
    to.assertWritable();
    this.#copy("store", to, index, layout);
  }

  #use(tracer: Tracer, dtype: DType = this.#type.dtype): MatrixType {
    if (tracer !== this.#tracer) tracer.fail("a matrix or a buffer comes from another kernel, or from another call");
    if (dtype !== this.#type.dtype) tracer.fail(`a matrix of ${this.#type.dtype} meets ${dtype}`, DTypeError);
    tracer.assertVisible(this.#witness);
    return this.#type;
  }

  #withScalar(op: "fill" | "add" | "scale", given: KernelOperand): void {
    const tracer = this.#tracer;
    const { dtype } = this.#use(tracer);
    if (tracer.held(dtype) !== dtype) tracer.fail(`this device has no ${op} on a matrix of ${dtype}; use float32`);
    tracer.emit({ kind: "matrix", op, name: this.#name, value: scalarOf(tracer, given, dtype, op) });
  }

  #copy(op: "load" | "store", other: KernelBuffer, given: KernelIndex, layout: KernelMatrixLayout): void {
    const { tracer, memory, length } = other;
    const { rows, columns } = this.#use(tracer, other.dtype);
    const { columnMajor = false, stride = other.shape.at(-1) ?? 1 } = layout;
    const [major, minor] = columnMajor ? [columns, rows] : [rows, columns];
    const span = (major - 1) * stride + minor;
    if (memory.atomic) tracer.fail(`${memory.name} is atomic, so no matrix can use it`, TypeError);
    if (!Number.isInteger(stride) || stride < minor || span > length) {
      const matrix = `a ${rows} by ${columns} matrix with a stride of ${stride}`;
      tracer.fail(`${matrix} does not fit in the ${length} elements of ${memory.name}`, RangeError);
    }
    const indices = other.flat(given);
    if (indices.length > 1) tracer.fail("a matrix has one index, not a vector of them", TypeError);
    const { address, gate } = other.locate(indices[0], span);
    // A load has no mask, so one that is out of range reads from the start instead.
    const index = tracer.place(gate && op === "load" ? gate.where(address, 0) : address);
    const mask = gate && op === "store" && { mask: tracer.place(gate) };
    tracer.write({ kind: "matrix", op, name: this.#name, buffer: memory.name, index, stride, columnMajor, ...mask });
  }
}
