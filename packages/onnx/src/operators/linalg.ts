// Products of matrices, and determinants.
import { einsum, ShapeError, type Tensor, where } from "@weft/tensor";
import { gatherAlong } from "@weft/tensor/extend";
import { packedProduct } from "../packing/products.js";
import type { Call, Table } from "../run/call.js";
import { filled, positions } from "../shapes.js";
import { widestFloat } from "./precision.js";

/** `x * factor`, with no work for a factor of 1. */
export function scaled(x: Tensor, factor: number): Tensor {
  if (factor === 1) return x;
  return (x.dtype.kind === "float" || Number.isInteger(factor) ? x : x.to(widestFloat(x.device))).mul(factor);
}

/** A stack of matrices, transposed if the node has a flag set. */
export const turned = (n: Call, x: Tensor, flag: string): Tensor =>
  n.flag(flag) && x.shape.length > 1 ? x.transpose(-1, -2) : x;

/** The product of two stacks of matrices, each transposed if the node says so. */
export function productOf(n: Call, a: Tensor, b: Tensor): Tensor {
  return packedProduct(n, a) ?? turned(n, a, "transA").matmul(turned(n, b, "transB"));
}

/** The product of the node's first two inputs. */
export const matMul = (n: Call): Tensor => packedProduct(n, n.input(0)) ?? n.input(0).matmul(n.input(1));

/** `alpha * A * B + beta * C`. */
export function gemm(n: Call): Tensor {
  const [a, b, c] = [n.input(0), n.input(1), n.optional(2)];
  if (a.shape.length !== 2 || b.shape.length !== 2)
    throw new ShapeError(`expected two matrices, but got a ${a} and a ${b}`);
  const [product, beta] = [scaled(productOf(n, a, b), n.number("alpha", 1)), n.number("beta", 1)];
  return (c && beta !== 0 ? product.add(scaled(c, beta)) : product).to(a.dtype);
}

/** Gaussian elimination with the largest pivot, on a matrix that loses a row and a column at each step. */
function determinant(x: Tensor): Tensor {
  if (x.shape.length < 2 || x.shape.at(-1) !== x.shape.at(-2))
    throw new ShapeError(`a ${x} does not hold square matrices`);
  const [batch, rows] = [x.size().slice(0, -2), x.shape.length - 2];
  let result = filled(x.device, x.dtype, [...batch, 1, 1], 1);
  for (let [rest, size] = [x, x.shape[rows]]; size > 0; size--) {
    const best = rest.narrow(-1, 0, 1).abs().argmax(rows, { keepdim: true });
    const top = gatherAlong(rest, rows, best.expand([...batch, 1, size]));
    const others = where(positions(x.device, rest.size(), rows).eq(best), rest.narrow(rows, 0, 1), rest).narrow(
      rows,
      1,
      size - 1,
    );
    const pivot = top.narrow(-1, 0, 1);
    result = result.mul(where(best.eq(0), pivot, pivot.neg()));
    const factors = others.narrow(-1, 0, 1).div(where(pivot.eq(0), 1, pivot));
    rest = others.sub(factors.mul(top)).narrow(-1, 1, size - 1);
  }
  return result.reshape(batch);
}

/** The operators of linear algebra. */
export const linalgOperators: Table = {
  Det: (n) => determinant(n.input(0)),
  Einsum(n) {
    const { dtype } = n.peek(0);
    // The sum of one operand is to wrap around, where in int32 it would be refused.
    const operands = n.inputCount === 1 && dtype.kind !== "float" ? [n.input(0).to("int64")] : n.inputs();
    return einsum(n.string("equation"), operands).to(dtype);
  },
  Gemm: gemm,
  MatMul: matMul,
};
