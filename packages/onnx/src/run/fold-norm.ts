// Folds a batch normalisation into the weights of the convolution before it.

import { Constant, type Datum } from "../constant.js";
import type { Node } from "../graph.js";
import { sameShape } from "../shapes.js";

type Inputs = readonly (Datum | undefined)[];

// 16-bit weights are left alone: their products with the scales need not fit, and float32 ones would double their memory.
const isWeight = (datum: Datum | undefined): datum is Constant =>
  datum instanceof Constant && datum.isFixed && !!datum.data && datum.dtype.kind === "float" && datum.dtype.bits > 16;

/** The new weight and bias, or nothing if one of their elements would not be finite. */
function merged(weight: Constant, bias: Constant | undefined, statistics: Constant[], epsilon: number): Constant[] {
  const [scale, shift, mean, variance] = statistics.map(({ numbers }) => numbers);
  const factors = scale.map((gamma, channel) => gamma / Math.sqrt(variance[channel] + epsilon));
  const [filters, biases] = [weight.elements.slice(), bias?.numbers];
  const width = filters.length / factors.length;
  for (let channel = 0, i = 0; channel < factors.length; channel++) {
    for (const end = i + width; i < end; i++) filters[i] = Number(filters[i]) * factors[channel];
  }
  const { dtype, shape } = weight;
  const shifts = factors.map((factor, channel) => ((biases?.[channel] ?? 0) - mean[channel]) * factor + shift[channel]);
  const results = [new Constant(dtype, shape, filters), Constant.of(dtype, shifts)];
  return results.every(({ elements }) => elements.every(Number.isFinite)) ? results : [];
}

/** The inputs with which the convolution does the work of both nodes, unless a weight is being trained or computed. */
export function foldNorm([x, weight, bias]: Inputs, norm: Node, normInputs: Inputs): Inputs | undefined {
  const sources = [weight, bias, ...normInputs.slice(1)];
  if (!norm.folded?.inputs.every((source, i) => source === sources[i])) {
    const statistics = normInputs.slice(1).filter(isWeight);
    if (!isWeight(weight) || (bias !== undefined && !isWeight(bias)) || statistics.length !== 4) return undefined;
    if (![...statistics, ...(bias ? [bias] : [])].every(({ shape }) => sameShape(shape, weight.shape.slice(0, 1))))
      return undefined;
    const outputs = merged(weight, bias, statistics, Number(norm.attributes.get("epsilon") ?? 1e-5));
    for (const output of outputs) output.isFixed = true;
    norm.folded = { inputs: sources, outputs };
  }
  return norm.folded.outputs.length > 0 ? [x, ...norm.folded.outputs] : undefined;
}
