// The workloads in weft's public API, for any device.
import { F, SGD } from "@weft/nn";
import { jit, tensor } from "@weft/tensor";
import { concat, mapValues } from "../../lib/util.mjs";
import { resnetFeatures } from "../../resnet.mjs";
import { EPSILON, LEARNING_RATE, workloads } from "../../workloads.mjs";

const pick = (object, keep) => Object.fromEntries(Object.entries(object).filter(([key]) => keep(key)));
const dense = (x, w, b) => x.matmul(w).add(b);
const gelu = (x) => F.gelu(x, { approximate: "tanh" });
const layernorm = (x, weight, bias) => F.layerNorm(x, x.shape.slice(-1), { weight, bias, eps: EPSILON });
const convBlock = (x, w, b) => F.maxPool2d(F.conv2d(x, w, b, { padding: 1 }).relu(), 2);

const resnetOps = {
  layer(x, w, weight, bias, stride) {
    const sums = F.conv2d(x, w, null, { stride, padding: w.shape[2] >> 1 });
    return F.batchNorm(sums, null, null, { weight, bias, training: true, eps: EPSILON });
  },
  relu: (x) => x.relu(),
  add: (a, b) => a.add(b),
};

function transformer(p, x) {
  const qkv = dense(layernorm(x, p.g1, p.b1), p.wqkv, p.bqkv);
  const [q, k, v] = qkv.reshape([128, 18, 64]).transpose(0, 1).chunk(3);
  const mixed = F.scaledDotProductAttention(q, k, v).transpose(0, 1).reshape([128, 384]);
  const h = x.add(dense(mixed, p.wo, p.bo));
  return h.add(dense(gelu(dense(layernorm(h, p.g2, p.b2), p.wup, p.bup)), p.wdown, p.bdown));
}

/** `place` is given each input, and whether it is trained, and may move it. */
export function weftWorkloads(device, place = (x) => x) {
  const upload = (inputs, trained = []) =>
    mapValues(inputs, ({ data, shape }, key) =>
      place(tensor(data, { shape, device }), trained.includes(key)).requiresGrad_(trained.includes(key)),
    );

  // Weights are closed over, so they may be packed; the other inputs are arguments.
  const forward = (f) => async (inputs) => {
    const all = upload(inputs);
    const args = pick(all, (key) => !inputs[key].weight);
    const compiled = jit((given) => f({ ...all, ...given }));
    let out;
    return {
      async run() {
        out?.dispose();
        out = compiled(args);
        await out.realize();
      },
      read: () => out.data(),
    };
  };

  const train = (name, model) => async (inputs) => {
    const { x, y, ...params } = upload(inputs, workloads[name].params);
    const optimizer = new SGD(Object.values(params), { lr: LEARNING_RATE });
    const step = jit((x, y) => {
      optimizer.zeroGrad();
      const loss = model(params, x)
        .logSoftmax(-1)
        .mul(y)
        .sum()
        .mul(-1 / y.shape[0]);
      loss.backward();
      optimizer.step();
      return loss;
    });
    return {
      run: () => step(x, y).item(),
      read: async () => concat(await Promise.all(workloads[name].params.map((key) => params[key].data()))),
    };
  };

  const matmul = forward(({ a, b }) => a.matmul(b));
  return {
    matmul,
    matmul_odd: matmul,
    matvec: forward(({ w, x }) => w.matmul(x)),
    gelu: forward(({ x, b }) => gelu(x.add(b))),
    softmax: forward(({ x }) => x.softmax(-1)),
    layernorm: forward(({ x, g, b }) => layernorm(x, g, b)),
    sum: forward(({ x }) => x.sum()),
    transpose_add: forward(({ a, b }) => a.transpose(0, 1).add(b)),
    conv2d: forward(({ x, w }) => F.conv2d(x, w, null, { padding: 1 })),
    depthwise: forward(({ x, w }) => F.conv2d(x, w, null, { padding: 1, groups: w.shape[0] })),
    attention: forward(({ q, k, v }) => F.scaledDotProductAttention(q, k, v)),
    transformer: forward((p) => transformer(p, p.x)),
    mlp_train: train("mlp_train", (p, x) => dense(dense(x, p.w1, p.b1).relu(), p.w2, p.b2)),
    cnn_train: train("cnn_train", (p, x) =>
      dense(convBlock(convBlock(x, p.w1, p.b1), p.w2, p.b2).flatten(1), p.w3, p.b3),
    ),
    resnet_train: train("resnet_train", (p, x) => dense(resnetFeatures(p, x, resnetOps).mean([2, 3]), p.w, p.b)),
    transformer_train: train("transformer_train", (p, x) => dense(transformer(p, x), p.w, p.b)),
    async small_ops(inputs) {
      const { a, b } = upload(inputs);
      const chain = jit((a, b) => a.mul(b).add(a).relu().sub(b).abs().sqrt().neg().exp().mul(a).tanh());
      let out;
      return { run: async () => void (out = await chain(a, b).data()), read: () => out };
    },
  };
}
