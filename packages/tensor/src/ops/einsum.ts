// Einstein summation, as a series of contractions of two tensors each.

import { ShapeError } from "@weft/uop";
import { elementsOf } from "@weft/uop/internal";
import { mostOf, sizeProduct } from "../dim/arithmetic.js";
import { requireSizes } from "../dim/conditions.js";
import type { SizeLike } from "../dim/dim.js";
import { deviceOf } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { isOptions, optional, show } from "./arguments.js";
import { exactTotal } from "./integers.js";
import { contract } from "./linalg.js";
import { upTo } from "./nodes.js";
import { broadcastSize, commonType, totalType, workingType } from "./promotion.js";
import { composite } from "./scope.js";
import { sumOver } from "./sums.js";

/** A letter, or a number for a dimension that `...` covers, counted back from the last of them. */
type Label = string | number;

const TERM = /^([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)$/;

/** The labels of a term. `covered` says how many dimensions its `...` stands for, given how many letters it has. */
function labelsOf(term: string, covered: (letters: number) => number): Label[] {
  const match = TERM.exec(term);
  if (!match) throw new TypeError(`einsum: "${term}" must be letters, with at most one "..."`);
  const [, before, dots, after] = match;
  return [...before, ...(dots ? upTo(covered(before.length + after.length)).reverse() : []), ...after];
}

function parse(equation: string, operands: readonly Tensor[]): { inputs: Label[][]; output: Label[] } {
  const [left, right, ...more] = equation.replaceAll(" ", "").split("->");
  const terms = left.split(",");
  if (more.length > 0) throw new TypeError(`einsum: "${equation}" has more than one "->"`);
  if (terms.length !== operands.length) {
    throw new TypeError(`einsum: "${equation}" names ${terms.length} operands, but there are ${operands.length}`);
  }
  const inputs = operands.map((x, i) => {
    const labels = labelsOf(terms[i], (letters) => x.shape.length - letters);
    if (labels.length === x.shape.length) return labels;
    throw new ShapeError(`einsum: "${terms[i]}" does not name each dim of operand ${i}, a ${x}`);
  });
  const all = inputs.flat();
  const once = all.filter((label) => typeof label === "string" && all.indexOf(label) === all.lastIndexOf(label));
  const covered = new Set(all.filter((label) => typeof label === "number")).size;
  const output = labelsOf(right ?? `...${once.sort().join("")}`, () => covered);
  output.forEach((label, i) => {
    if (!all.includes(label)) throw new ShapeError(`einsum: the output's "${label}" is in no operand of "${equation}"`);
    if (output.indexOf(label) < i) throw new ShapeError(`einsum: the output of "${equation}" repeats "${label}"`);
  });
  return { inputs, output };
}

/** Throws unless each label has one size. Between operands, but not within one, a size of 1 broadcasts. */
function assertSizes(inputs: readonly Label[][], operands: readonly Tensor[]): void {
  const sizes = new Map<Label, SizeLike>();
  operands.forEach((x, i) => {
    inputs[i].forEach((label, axis) => {
      const [size, own] = [x.sizes[axis], x.sizes[inputs[i].indexOf(label)]];
      const known = sizes.get(label) ?? size;
      const name = typeof label === "string" ? label : "...";
      const message = (other: SizeLike): string =>
        `einsum: "${name}" has size ${other}, but ${size} in dim ${axis} of operand ${i}, a ${x}`;
      requireSizes(size, "==", own, () => new ShapeError(message(own)));
      sizes.set(
        label,
        broadcastSize(known, size, () => message(known)),
      );
    });
  });
}

/** The operand with one axis for each label of `order`, of size 1 where it lacks that label. */
function aligned(x: Tensor, given: readonly Label[], order: readonly Label[]): Tensor {
  let [result, labels] = [x, given];
  for (const label of given) {
    const [dim1, dim2] = [labels.indexOf(label), labels.lastIndexOf(label)];
    if (dim1 === dim2) continue;
    result = result.diagonal({ dim1, dim2 });
    labels = [...labels.filter((_, axis) => axis !== dim1 && axis !== dim2), label];
  }
  const axes = order.map((label) => labels.indexOf(label));
  return result.permute(axes.filter((axis) => axis >= 0)).reshape(axes.map((axis) => result.sizes[axis] ?? 1));
}

/** Multiplies aligned factors, and sums over the axes from `kept` on, each as soon as no other factor has it. */
function multiplied(given: readonly Tensor[], kept: number): Tensor {
  const summed = upTo(given[0].shape.length).slice(kept);
  const absentFrom = (others: readonly Tensor[]): number[] =>
    summed.filter((axis) => others.every(({ sizes }) => sizes[axis] === 1));
  let factors = given.map((x, i) => sumOver(x, absentFrom(given.toSpliced(i, 1))));
  while (factors.length > 1) {
    const pairs = factors.flatMap((a, i) =>
      factors.slice(i + 1).map((b) => {
        const work = elementsOf(a.sizes.map((size, axis) => Math.max(mostOf(size), mostOf(b.sizes[axis]))));
        const shares = a.sizes.some((size, axis) => size !== 1 && b.sizes[axis] !== 1);
        return { a, b, work, shares };
      }),
    );
    // The cheapest pair first; but an outer product, which sums nothing and so only makes later work, goes last.
    const [{ a, b }] = pairs.sort((p, q) => Number(q.shares) - Number(p.shares) || p.work - q.work);
    const others = factors.filter((factor) => factor !== a && factor !== b);
    factors = [contract(a, b, absentFrom(others)), ...others];
  }
  return factors[0];
}

/**
 * Sums the product of the operands over the labels that the output lacks, as in `einsum("bij,bjk->bik", a, b)`. A label
 * twice in one operand takes a diagonal, and `...` covers dimensions that broadcast. Without `->`, the output has the
 * labels that occur once, in alphabetical order.
 */
export function einsum(equation: string, ...operands: Tensor[]): Tensor;
export function einsum(equation: string, operands: readonly Tensor[]): Tensor;
export function einsum(equation: string, ...rest: (Tensor | readonly Tensor[])[]): Tensor {
  if (typeof equation !== "string")
    throw new TypeError(`einsum: the equation must be a string, but is ${show(equation)}`);
  // Like every op it takes trailing options, though it has none.
  if (isOptions(rest.at(-1))) optional("einsum", rest.pop());
  const operands = rest.flat();
  deviceOf("einsum", operands);
  const { inputs, output } = parse(equation, operands);
  assertSizes(inputs, operands);
  const order = [...new Set([...output, ...inputs.flat()])];
  // As in PyTorch, summing one operand widens narrow integers, and a product does not.
  const isSum = operands.length === 1 && order.length > output.length;
  const dtype = isSum ? totalType(operands[0].dtype) : commonType("einsum", operands);
  return composite(() => {
    const working = dtype.kind === "bool" ? "int32" : workingType(dtype);
    const factors = operands.map((x, i) => aligned(x.to(working), inputs[i], order));
    const count = sizeProduct(factors[0].sizes.slice(output.length));
    const product = isSum
      ? exactTotal("einsum", "sum", factors[0], count, (_, x) => multiplied([x], output.length))
      : multiplied(factors, output.length);
    return product.reshape(product.sizes.slice(0, output.length)).to(dtype);
  });
}
