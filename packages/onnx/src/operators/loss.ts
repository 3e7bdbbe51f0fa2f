// The losses of classification.
import { type Tensor, where } from "@weft/tensor";
import { checkedIndices, gatherAlong } from "@weft/tensor/extend";
import type { Call, Table } from "../run/call.js";
import { filled } from "../shapes.js";
import { take } from "./indexing.js";

/** The loss for the logarithms of probabilities. */
function negativeLogLikelihood(n: Call, x: Tensor): Tensor {
  const target = n.input(1);
  const isCounted = n.has("ignore_index") ? target.ne(n.integers("ignore_index")[0]) : undefined;
  const counted = (terms: Tensor): Tensor => (isCounted ? where(isCounted, terms, 0) : terms);
  const classes = checkedIndices(
    counted(target),
    x.shape[1],
    `${n.node.operator}: a target is not one of ${x.shape[1]} classes`,
  );
  const weights = counted(n.has(2) ? take(n.input(2), 0, classes) : filled(n.device, x.dtype, target.shape, 1));
  const losses = counted(gatherAlong(x, 1, classes.unsqueeze(1)).squeeze(1).neg().mul(weights));
  const reduce = n.choose("reduction", "mean", {
    none: () => losses,
    sum: () => losses.sum(),
    mean: () => losses.sum().div(weights.sum()),
  });
  return reduce();
}

/** The losses. */
export const lossOperators: Table = {
  NegativeLogLikelihoodLoss: (n) => negativeLogLikelihood(n, n.input(0)),
  SoftmaxCrossEntropyLoss(n) {
    const logProbabilities = n.input(0).logSoftmax(1);
    return [negativeLogLikelihood(n, logProbabilities), logProbabilities];
  },
};
