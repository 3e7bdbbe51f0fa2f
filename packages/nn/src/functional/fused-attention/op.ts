// Fused attention as a tensor op: when it is chosen, how its operands reach the kernels, and its derivative.
import { dtypes } from "@weft/dtype";
import { cat, noGrad, type Tensor } from "@weft/tensor";
import { operation, uncheckedKernel, workingType } from "@weft/tensor/extend";
import { isGradEnabled, isMesh, stridedOf, sumTo } from "@weft/tensor/internal";
import { elementsOf } from "../../shapes.js";
import { type Attention, composedGradients, sumOverGroups } from "../composed-attention.js";
import { defineBackward } from "./backward.js";
import { defineForward } from "./forward.js";
import type { Layout, Problem } from "./problem.js";
import { canTile } from "./tiling.js";

const forward = /* @__PURE__ */ uncheckedKernel({ name: "attention", define: defineForward });
const backward = /* @__PURE__ */ uncheckedKernel({ name: "attention_backward", define: defineBackward });

// With fewer queries or keys than this, the scores take no more memory than the operands, and strips are mostly empty.
const LEAST_LENGTH = 16;
// Fewer scores than this take too little time to repay compiling the kernels.
const LEAST_SCORES = 2 ** 14;
// So many stay in a CPU's last cache, where keeping them costs little.
const CACHED_SCORES = 2 ** 21;
// A GPU's matmul stages both its operands, so there the composed form is kept until its memory matters.
const LEAST_GPU_SCORES = 2 ** 22;
// Rows that lie far apart crowd a few sets of the cache. A copy costs little once each is read this many times.
const MOST_STRIDED_LENGTH = 256;
// The backward pass on a CPU has at least so many workgroups.
const LEAST_WORKGROUPS = 8;

/** Whether an attention is large enough to gain by the kernels. */
export function isWorthFusing({ query, key, value, batch, lead }: Attention): boolean {
  const [[queries, width], [keys, valueWidth]] = [query, value].map(({ shape }) => shape.slice(-2));
  const scores = elementsOf(batch) * queries * keys;
  if (Math.min(queries, keys) < LEAST_LENGTH || scores < LEAST_SCORES) return false;
  if (query.device.renderer.target.workgroups) return scores >= LEAST_GPU_SCORES;
  if (lead !== undefined || scores > CACHED_SCORES) return true;
  // The backward kernel computes the scores again, and the forward one does not pack the values. Both cost more the
  // wider the heads are.
  const isTraining = isGradEnabled() && [query, key, value].some(({ requiresGrad }) => requiresGrad);
  return isTraining ? width <= 32 || keys <= 64 : valueWidth <= 96 || keys <= 256;
}

/** Whether the kernels can compute an attention and its gradients. */
export function isFusable({ query, key, value, mask }: Attention): boolean {
  const [width, valueWidth] = [query, value].map(({ shape }) => shape[shape.length - 1]);
  return (
    [query, key, value].every(({ dtype, shape }) => workingType(dtype) === dtypes.float32 && !shape.includes(0)) &&
    !(mask?.requiresGrad && isGradEnabled()) &&
    !isMesh(query.device) &&
    canTile(query.device.renderer.target, { width, valueWidth })
  );
}

/** The kernels' arguments. A view is read where it lies, and nothing that broadcasts is expanded. */
function argumentsOf(attention: Attention): [Problem, Tensor, Tensor, Tensor, Tensor | undefined] {
  const { query, key, value, mask, batch, scale, lead, isGrouped } = attention;
  const [[queries, width], [keys, valueWidth]] = [query, value].map(({ shape }) => shape.slice(-2));
  function place(x: Tensor, group: number, accepts?: (strides: readonly number[]) => boolean): [Tensor, Layout] {
    const { source, offset, strides } = stridedOf(x, accepts);
    const own = strides.map((stride, axis) => (x.shape[axis] > 1 ? stride : 0));
    return [source, { offset, strides: [...Array(batch.length + 2 - own.length).fill(0), ...own], group }];
  }
  const [q, k, v] = [query, key, value].map((x) => {
    const group = isGrouped ? query.shape[query.shape.length - 3] / x.shape[x.shape.length - 3] : 1;
    const isShort = Math.max(queries, keys) <= MOST_STRIDED_LENGTH;
    return place(x, group, (strides) => strides.at(-1) === 1 && (isShort || strides.at(-2) === x.shape.at(-1)));
  });
  const m = mask && place(mask, 1);
  const layouts = { query: q[1], key: k[1], value: v[1], mask: m?.[1] };
  return [{ batch, queries, keys, width, valueWidth, scale, lead, ...layouts }, q[0], k[0], v[0], m?.[0]];
}

/** The gradients of the query, key and value for each entry of the batch. One that is not needed may be left out. */
function gradientsOf(
  attention: Attention,
  grad: Tensor,
  statistics: Tensor,
  needs: readonly boolean[],
): (Tensor | undefined)[] {
  const [problem, ...operands] = argumentsOf(attention);
  const given = [...operands, grad, statistics] as const;
  const [ofQuery, ofOthers] = [needs[0], needs[1] || needs[2]];
  // A GPU needs far more workgroups than there can be copies.
  if (ofQuery && ofOthers && !grad.device.renderer.target.workgroups) {
    const copies = Math.ceil(LEAST_WORKGROUPS / elementsOf(problem.batch));
    const [key, value, copied] = backward(problem, { side: "keys", copies }, ...given);
    return [copies > 1 ? copied.sum(-3) : copied.squeeze(-3), key, value];
  }
  return [
    ofQuery ? backward(problem, { side: "queries" }, ...given)[0] : undefined,
    ...(ofOthers ? backward(problem, { side: "keys" }, ...given) : []),
  ];
}

/** An attention in float32 that `isFusable`, in memory that is linear in its lengths. `name` is what errors call it. */
export function fusedAttention(name: string, attention: Attention): Tensor {
  const { query, key, value, mask, ...settings } = attention;
  const [result, statistics] = noGrad(() => forward(...argumentsOf(attention)));
  const inputs = [query, key, value, statistics, ...(mask ? [mask] : [])];
  return operation(
    name,
    inputs,
    () => result,
    (grad, { inputs: [query, key, value, statistics, mask], output, needs }) => {
      const saved = { ...settings, query, key, value, mask };
      const means = (): Tensor => grad.mul(output).sum(-1, { keepdim: true });
      // Gradients that are to be differentiated in turn must be made of ops.
      const grads = isGradEnabled()
        ? composedGradients(saved, grad)
        : gradientsOf(saved, grad, cat([statistics, means()], { dim: -1 }), needs);
      return [query, key, value].map((x, i) => {
        const each = needs[i] ? grads[i] : undefined;
        return each && sumTo(settings.isGrouped ? sumOverGroups(each, x, query) : each, x.shape);
      });
    },
  );
}
