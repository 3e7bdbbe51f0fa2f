// Attention and its gradient as composite nodes of the tensor graph, so that the compiler chooses their algorithm.
import { noGrad, type Tensor } from "@weft/tensor";
import { compositeOp, mostOf, operation, sizeSub } from "@weft/tensor/extend";
import { isGradEnabled } from "@weft/tensor/internal";
import { type Attention, composedAttention, composedGradients, wholeMask } from "./composed-attention.js";

const RESULTS = [0, 1, 2];

/** The node's operands and attributes. It is causal from the first key or back from the last, or else has a mask for that. */
function describe(attention: Attention) {
  const { query, key, value, scale, lead } = attention;
  const causal = lead === 0 ? "start" : lead === sizeSub(key.size(-2), query.size(-2)) ? "end" : undefined;
  const mask = causal ? attention.mask : wholeMask(attention);
  const operands = [query, key, value, scale, ...(mask ? [mask] : [])] as const;
  const widths = [key, value].map((x) => mostOf(x.size(-1)));
  return { operands, attributes: { causal, zeroesBlind: mask !== undefined, widths } } as const;
}

/** An attention in which no weight is dropped. `name` is what errors call it. */
export function attentionNode(name: string, attention: Attention): Tensor {
  const { query, key, value, mask, ...settings } = attention;
  if (mask?.requiresGrad && isGradEnabled()) return composedAttention(attention, 0);
  const [result, peak, factor] = noGrad(() => {
    const { operands, attributes } = describe(attention);
    return compositeOp(
      RESULTS.map((result) => ({ kind: "attention" as const, result, ...attributes })),
      operands,
    );
  });
  return operation(
    name,
    [query, key, value, peak, factor, ...(mask ? [mask] : [])],
    () => result,
    (grad, { inputs: [query, key, value, peak, factor, mask], output }) => {
      const saved = { ...settings, query, key, value, mask };
      // Gradients that are to be differentiated in turn must be made of ops.
      if (isGradEnabled()) return composedGradients(saved, grad);
      const { operands, attributes } = describe(saved);
      const mean = grad.mul(output).sum(-1, { keepdim: true });
      const gradients = RESULTS.map((result) => ({ kind: "attention-gradient" as const, result, ...attributes }));
      return compositeOp(gradients, [grad, mean, peak, factor, ...operands]);
    },
  );
}
