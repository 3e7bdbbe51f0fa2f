// The graphs and the session code that the ONNX Runtime adapters share.
import { inPage, mapValues, threads } from "../../lib/util.mjs";
import { EPSILON } from "../../workloads.mjs";
import { buildModel } from "./onnx-model.mjs";

// A user loads a finished model, so the cold start in Node leaves out loading the model builder.
export const untimedImports = inPage ? [] : [new URL("./onnx-model.mjs", import.meta.url).href];

const matmul = (op, { a, b }) => op("MatMul", [a, b]);
const layernorm = (op, x, g, b) => op("LayerNormalization", [x, g, b], { epsilon: EPSILON });
const conv =
  (group) =>
  (op, { x, w }) =>
    op("Conv", [x, w], { group, kernel_shape: [3, 3], pads: [1, 1, 1, 1] });

// The com.microsoft ops are the fused ones that ONNX Runtime's transformer optimizer puts in.
const graphs = {
  matmul,
  matmul_odd: matmul,
  matvec: (op, { w, x }) => op("Gemm", [op("Reshape", [x, [1, -1]]), w], { transB: 1 }),
  gelu: (op, { x, b }) => op("com.microsoft.FastGelu", [x, b]),
  softmax: (op, { x }) => op("Softmax", [x]),
  layernorm: (op, { x, g, b }) => layernorm(op, x, g, b),
  sum: (op, { x }) => op("ReduceSum", [x]),
  transpose_add: (op, { a, b }) => op("Add", [op("Transpose", [a], { perm: [1, 0] }), b]),
  conv2d: conv(1),
  depthwise: conv(128),
  attention: (op, { q, k, v }) => op("com.microsoft.MultiHeadAttention", [q, k, v], { num_heads: 1 }),
  transformer(op, p) {
    const normed = op("Reshape", [layernorm(op, p.x, p.g1, p.b1), [1, 128, 384]]);
    const mixed = op("com.microsoft.Attention", [normed, p.wqkv, p.bqkv], { num_heads: 6 });
    const h = op("Add", [p.x, op("Gemm", [op("Reshape", [mixed, [128, 384]]), p.wo, p.bo])]);
    const up = op("com.microsoft.FastGelu", [op("MatMul", [layernorm(op, h, p.g2, p.b2), p.wup]), p.bup]);
    return op("Add", [h, op("Gemm", [up, p.wdown, p.bdown])]);
  },
  small_ops(op, { a, b }) {
    const start = op("Sub", [op("Relu", [op("Add", [op("Mul", [a, b]), a])]), b]);
    const decay = ["Abs", "Sqrt", "Neg", "Exp"].reduce((x, type) => op(type, [x]), start);
    return op("Tanh", [op("Mul", [decay, a])]);
  },
};

/**
 * session.run() copies its feeds in and its fetches out, which no other engine's run() pays for.
 * With `resident`, the inputs stay in the session and run() fetches one element of the result.
 */
export function ortWorkloads(ort, provider, { resident }) {
  return mapValues(graphs, (define, name) => async (inputs) => {
    const probing = resident && name !== "small_ops";
    const session = await ort.InferenceSession.create(buildModel(define, inputs, probing), {
      executionProviders: [provider],
      graphOptimizationLevel: "all",
      intraOpNumThreads: threads,
      enableCpuMemArena: true,
      enableMemPattern: true,
      logSeverityLevel: 3,
    });
    const feeds = Object.fromEntries(
      session.inputNames.map((key) => [key, new ort.Tensor(inputs[key].data, inputs[key].shape)]),
    );
    let fetched;
    return {
      async run() {
        fetched = await session.run(feeds, [probing ? "probe" : "out"]);
      },
      read: async () => (fetched.out ?? (await session.run(feeds, ["out"])).out).data,
    };
  });
}
