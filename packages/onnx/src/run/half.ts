// Where 16-bit floats are rounded. They are how a model stores numbers, so operators get them as float32 and pass on
// what they give. Only a cast, an output of the model, and on a GPU a value that goes through memory are rounded.
import type { Device } from "@weft/codegen";
import { type DType, dtypes } from "@weft/dtype";
import { Tensor } from "@weft/tensor";
import { Constant, type Datum, isShaped, isSmall, placed } from "../constant.js";
import { isDType, type Node, type ValueType } from "../graph.js";
import { controlOperators } from "../operators/control.js";
import { sequenceOperators } from "../operators/sequence.js";
import { shapeOperators } from "../operators/shape.js";
import { slicingOperators } from "../operators/slicing.js";

type Inputs = readonly (Datum | undefined)[];

const COPIES = /^(Cast|Gather|GatherElements|GatherND|Shape|Size|TensorScatter|Where)$/;
const ATTENTION = /Attention$/;
/** The operators that multiply by matrices. */
export const PRODUCTS = /Attention$|Conv|Einsum|Gemm|MatMul|GRU|LSTM|RNN/;

const isHalf = (type: ValueType | undefined): type is DType =>
  isDType(type) && type.kind === "float" && type.bits === 16;

/** Whether memory traffic is worth a loss of precision on the device. */
const isGpu = ({ renderer }: Device): boolean => renderer.target.workgroups !== undefined;

/** Whether the node only moves elements or hands them to other nodes, so that it loses nothing in 16 bits. */
const isExact = ({ operator, source }: Node): boolean =>
  source === "function" ||
  COPIES.test(operator) ||
  [controlOperators, sequenceOperators, shapeOperators, slicingOperators].some((table) =>
    Object.hasOwn(table, operator),
  );

/** The tensor in the model's own type, if it is a float32 one that stands for a 16-bit float. */
export const roundedTo = (type: ValueType | undefined, x: Tensor): Tensor =>
  x.dtype === dtypes.float32 && isHalf(type) ? x.to(type) : x;

/** The inputs in the types that the node's operator is to work in. */
export function workingInputs(node: Node, inputs: Inputs, device: Device): Inputs {
  const isBuiltIn = node.source === "built-in";
  // To these two the type itself matters: that of the bits, and that of the example.
  if (isBuiltIn && (node.operator === "BitCast" || node.operator === "CastLike")) {
    const last = inputs.length - 1;
    const [datum, type] = [inputs[last], node.inputTypes[last]];
    return isShaped(datum) && isHalf(type) ? inputs.with(last, roundedTo(type, placed(datum, device))) : inputs;
  }
  const types = inputs.filter(isShaped).map(({ dtype }) => dtype);
  if (!types.some(isHalf)) return inputs;
  // Attention's kernels read 16-bit floats themselves, and work in float32.
  const needsNoWidening = isExact(node) || (isGpu(device) && ATTENTION.test(node.operator));
  if (node.source !== "custom" && needsNoWidening && !types.includes(dtypes.float32)) return inputs;
  return inputs.map((datum) => {
    if (!isShaped(datum) || !isHalf(datum.dtype)) return datum;
    // A small constant is widened on the host, where operators look for their settings.
    const isSetting = datum instanceof Constant && datum.data && isSmall(datum);
    return isSetting ? datum.widened : placed(datum, device).to(dtypes.float32);
  });
}

/** The node's results as the next nodes are to get them. */
export function storedOutputs(node: Node, results: readonly Datum[], device: Device): readonly Datum[] {
  if (!isGpu(device)) return results;
  return results.map((result, i) =>
    result instanceof Tensor && node.stored.has(i) ? roundedTo(node.outputTypes[i], result) : result,
  );
}

/**
 * Marks the outputs that go through memory: those that a product reads, or that are used only after a later product.
 * Whatever lies between two products fuses into few kernels, and that includes a norm which is written out in pieces.
 */
export function markStored(nodes: readonly Node[]): void {
  const origins = new Map<string, { readonly node: Node; readonly output: number; readonly products: number }>();
  for (const node of nodes) {
    const sources = node.uses.flatMap((name) => origins.get(name) ?? []);
    const before = sources.reduce((most, { products }) => Math.max(most, products), 0);
    const products = before + Number(PRODUCTS.test(node.operator));
    for (const source of sources) if (source.products < products) source.node.stored.add(source.output);
    for (const [output, name] of node.outputs.entries()) origins.set(name, { node, output, products });
  }
}
