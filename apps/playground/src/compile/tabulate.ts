// An index expression as a tensor program, which is what the public API makes kernels from.
import { dtypes } from "@weft/dtype";
import { arange, full, type Tensor, where } from "@weft/tensor";
import type { Op, UOp } from "@weft/uop";

/** An expression, and how many values each of its names has, counting from 0. */
export interface Expression {
  readonly node: UOp;
  readonly sizes: ReadonlyMap<string, number>;
}

const operations: { readonly [O in Op]?: (...operands: Tensor[]) => Tensor } = {
  NEG: (a) => a.neg(),
  ABS: (a) => a.abs(),
  NOT: (a) => a.logicalNot(),
  ADD: (a, b) => a.add(b),
  SUB: (a, b) => a.sub(b),
  MUL: (a, b) => a.mul(b),
  FLOOR_DIV: (a, b) => a.floorDivide(b),
  FLOOR_MOD: (a, b) => a.remainder(b),
  IDIV: (a, b) => a.div(b, { roundingMode: "trunc" }),
  MOD: (a, b) => a.fmod(b),
  MAX: (a, b) => a.maximum(b),
  MIN: (a, b) => a.minimum(b),
  AND: (a, b) => a.logicalAnd(b),
  OR: (a, b) => a.logicalOr(b),
  XOR: (a, b) => a.logicalXor(b),
  LT: (a, b) => a.lt(b),
  LE: (a, b) => a.le(b),
  EQ: (a, b) => a.eq(b),
  NE: (a, b) => a.ne(b),
  WHERE: where,
};

const DIVISIONS: readonly Op[] = ["FLOOR_DIV", "FLOOR_MOD", "IDIV", "MOD"];

const LOGIC: readonly Op[] = ["NOT", "AND", "OR", "XOR"];

/** Whether a node is a constant, arithmetic on indices or logic on conditions. */
export function canTabulate({ op, dtype, src }: UOp): boolean {
  if (op === "CONST" || op === "WHERE") return dtype === dtypes.index || dtype === dtypes.bool;
  return op in operations && src[0].dtype === (LOGIC.includes(op) ? dtypes.bool : dtypes.index);
}

/** A tensor with a dimension for each name, which holds the expression's value for every choice of theirs. */
export function tabulate({ node: root, sizes }: Expression): Tensor {
  const shape = [...sizes.values()];
  const tensors = new Map<UOp, Tensor>();
  function translate(node: UOp): Tensor {
    const dtype = node.dtype === dtypes.bool ? "bool" : "int32";
    if (node.is("CONST")) return full([], Number(node.arg), { dtype });
    if (node.is("VARIABLE")) {
      const axis = [...sizes.keys()].indexOf(node.arg.name);
      return arange(shape[axis]).reshape(shape.map((size, i) => (i === axis ? size : 1)));
    }
    if (node.op === "CAST") return tensorOf(node.src[0]).to(dtype);
    const operation = operations[node.op];
    if (!operation) throw new Error(`the playground has no tensor operation for ${node.op}`);
    const [first, second, ...rest] = node.src.map(tensorOf);
    // Index arithmetic divides by 0 as it does by 1, where a tensor op would fail.
    const mayDivideByZero = DIVISIONS.includes(node.op) && !node.src[1].value;
    return operation(first, mayDivideByZero ? where(second.eq(0), 1, second) : second, ...rest);
  }
  function tensorOf(node: UOp): Tensor {
    const made = tensors.get(node) ?? translate(node);
    tensors.set(node, made);
    return made;
  }
  return tensorOf(root).expand(shape);
}
