// Folds a batch normalisation into the weights of the convolution before it.
import { toStorage } from "@weft/dtype";
import { sameArg } from "@weft/tensor/internal";
import { Constant, type Datum } from "../constant.js";
import type { Node } from "../graph.js";

type Inputs = readonly (Datum | undefined)[];

const isWeight = (datum: Datum | undefined): datum is Constant =>
  datum instanceof Constant && datum.isFixed && !!datum.data && datum.dtype.kind === "float";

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
  return [
    new Constant(dtype, shape, dtype.bits === 16 ? toStorage(dtype, filters) : filters),
    Constant.of(dtype, shifts),
  ];
}

/** The inputs with which the convolution does the work of both nodes, unless a weight is being trained or computed. */
export function foldNorm([x, weight, bias]: Inputs, norm: Node, normInputs: Inputs): Inputs | undefined {
  const sources = [weight, bias, ...normInputs.slice(1)];
  if (!norm.folded?.inputs.every((source, i) => source === sources[i])) {
    const statistics = normInputs.slice(1).filter(isWeight);
    if (!isWeight(weight) || (bias !== undefined && !isWeight(bias)) || statistics.length !== 4) return undefined;
    if (![...statistics, ...(bias ? [bias] : [])].every(({ shape }) => sameArg(shape, weight.shape.slice(0, 1))))
      return undefined;
    const outputs = merged(weight, bias, statistics, Number(norm.attributes.get("epsilon") ?? 1e-5));
    for (const output of outputs) output.isFixed = true;
    norm.folded = { inputs: sources, outputs };
  }
  return [x, ...norm.folded.outputs];
}
