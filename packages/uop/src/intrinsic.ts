// A function that only some targets have. It carries its definition, so the oracle, the fuzzer and any other target
// know what it means.
import { type DType, DTypeError, type Scalar, vectorOf } from "@weft/dtype";
import { type AluFunction, aluFunction } from "./alu.js";
import { type IntrinsicDefinition, isAlu, isComparison, type Op } from "./ops.js";
import { mapGraph } from "./traverse.js";
import { assertNode, UOp } from "./uop.js";

/** Makes a node that calls a target's own function. The operands may be scalars, vectors or tensors. */
export interface Intrinsic {
  (...operands: readonly UOp[]): UOp<"INTRINSIC">;
  /** The argument of the nodes that it makes. */
  readonly definition: IntrinsicDefinition;
}

/** The INPUT that stands for an operand in a definition. */
export const operandAt = (dtype: DType, position: number): UOp =>
  UOp.of("INPUT", dtype, [], { name: `a${position}`, shape: [] });

const positionOf = ({ operands }: IntrinsicDefinition, node: UOp): number =>
  operands.findIndex((operand) => operand.equals(node));

/** Why a definition is malformed, if it is. */
export function faultOfIntrinsic(definition: IntrinsicDefinition): string | undefined {
  const { name, operands, result, ulps } = definition;
  if (typeof name !== "string" || !/^[A-Za-z_]\w*$/.test(name)) return "its name must be a plain identifier";
  if (operands.length === 0) return "it needs an operand";
  if (!operands.every((node, i) => node.is("INPUT") && node.equals(operandAt(node.dtype, i)))) {
    return "its operands must be the scalar inputs a0, a1 and so on";
  }
  for (const node of [...operands, ...result.toposort()]) {
    const { op, dtype } = node;
    if (!isAlu(op) && op !== "CONST" && positionOf(definition, node) < 0) {
      return `it may use its operands, constants and arithmetic, and not ${node}`;
    }
    if (dtype.element !== dtype || dtype.bits === 0) return `it must be written for machine scalars, and not ${dtype}`;
  }
  if (!(Number.isFinite(ulps) && ulps >= 0)) return `ulps must be a number of at least 0, but is ${ulps}`;
  return ulps > 0 && result.dtype.kind !== "float" ? `it gives ${result.dtype}, so it must be exact` : undefined;
}

/** The types of the operands and then of the result, in a call on so many lanes. */
export const signatureOf = ({ operands, result }: IntrinsicDefinition, lanes: number): DType[] =>
  [...operands, result].map(({ dtype }) => vectorOf(dtype, lanes));

/**
 * A function of a target's own, under the `name` that it has there, on scalars of the given types. `define` says what
 * it computes, in arithmetic on its operands. `ulps` is how far the target's result may be from that, by default 0.
 */
export function intrinsic(
  name: string,
  types: readonly DType[],
  define: (...operands: UOp[]) => UOp,
  { ulps = 0 }: { readonly ulps?: number } = {},
): Intrinsic {
  if (!Array.isArray(types) || types.some((dtype) => !dtype?.element) || typeof define !== "function") {
    throw new TypeError(`intrinsic: "${name}" needs a name, an array of dtypes and a function, in that order`);
  }
  const operands = types.map(operandAt);
  const result = define(...operands);
  assertNode(result, `intrinsic: ${name}`);
  const definition = { name, operands, result, ulps };
  const fault = faultOfIntrinsic(definition);
  if (fault) throw new TypeError(`intrinsic: ${name}: ${fault}`);

  function call(...src: readonly UOp[]): UOp<"INTRINSIC"> {
    for (const source of src) assertNode(source, name);
    const lanes = src[0]?.dtype.lanes ?? 1;
    const [wanted, given] = [types.map((dtype) => vectorOf(dtype, lanes)), src.map(({ dtype }) => dtype)];
    if (String(wanted) !== String(given)) {
      throw new DTypeError(`${name}: expected operands of (${wanted.join(", ")}), but got (${given.join(", ")})`);
    }
    return UOp.of("INTRINSIC", vectorOf(result.dtype, lanes), src, definition);
  }
  return Object.assign(call, { definition });
}

/** The definition of a call, written out on the call's own sources. */
export function inlineIntrinsic({ arg, dtype, src }: UOp<"INTRINSIC">): UOp {
  return mapGraph<UOp>(arg.result, (node, sources) =>
    node.is("INPUT")
      ? src[positionOf(arg, node)]
      : UOp.of<Op>(node.op, vectorOf(node.dtype, dtype.lanes), sources, node.arg),
  );
}

/** What a definition computes in one lane. */
export function intrinsicFunction(definition: IntrinsicDefinition): AluFunction {
  const nodes = definition.result.toposort();
  const steps = nodes.map((node): ((operands: readonly Scalar[], values: readonly Scalar[]) => Scalar) => {
    const { op, dtype, src, value } = node;
    if (!isAlu(op)) {
      const position = positionOf(definition, node);
      return (operands) => value ?? operands[position];
    }
    const apply = aluFunction(op, isComparison(op) ? src[0].dtype : dtype, src[0].dtype);
    const places = src.map((source) => nodes.indexOf(source));
    return (_, values) => apply(...places.map((place) => values[place]));
  });
  return (...operands) => {
    const values: Scalar[] = [];
    for (const step of steps) values.push(step(operands, values));
    return values[values.length - 1];
  };
}
