import { concat, device, inPage, mapValues, threads } from "../lib/util.mjs";
import manifest from "../package.json" with { type: "json" };
import { EPSILON, LEARNING_RATE, workloads } from "../workloads.mjs";

// jax-js uses threads only where there is a global Worker, so in plain Node it has one thread.
// Give it the threads it has in a browser.
if (device === "wasm" && threads > 1 && !inPage) (await import("./support/web-worker.mjs")).installWebWorker(threads);
const { blockUntilReady, defaultDevice, grad, init, jit, lax, nn, numpy: np, tree } = await import("@jax-js/jax");
if (!(await init(device)).includes(device)) throw new Error(`the ${device} backend did not start`);
defaultDevice(device);

export const info = { kind: device, version: manifest.dependencies["@jax-js/jax"] };

const upload = (inputs) => mapValues(inputs, ({ data, shape }) => np.array(data, { shape }));

/** Waits for arrays. On WebGL, `blockUntilReady` reads a whole texture back, so it is given one element of each. */
async function finish(arrays) {
  if (device !== "webgl") return blockUntilReady(arrays);
  const probe = tree.leaves(arrays).reduce((sum, array) => array.ref.ravel().slice(0).add(sum), 1);
  return probe.data();
}

const forward = (f) => async (inputs) => {
  const args = await blockUntilReady(upload(inputs));
  const compiled = jit(f);
  let out;
  return {
    async run() {
      out?.dispose();
      out = compiled(tree.ref(args));
      await finish(out);
    },
    read: () => out.ref.data(),
  };
};

const train = (name, model) => async (inputs) => {
  const { x, y, ...initial } = await blockUntilReady(upload(inputs));
  const loss = (p, x, y) =>
    nn
      .logSoftmax(model(p, x))
      .mul(y)
      .sum()
      .mul(-1 / inputs.y.shape[0]);
  const step = jit((p, x, y) => {
    const grads = grad(loss)(tree.ref(p), x, y);
    return mapValues(p, (value, key) => value.sub(grads[key].mul(LEARNING_RATE)));
  });
  let params = initial;
  return {
    async run() {
      params = step(params, x.ref, y.ref);
      await finish(params);
    },
    read: async () => concat(await Promise.all(workloads[name].params.map((p) => params[p].ref.data()))),
  };
};

const dense = (x, w, b) => np.matmul(x, w).add(b);
const layernorm = (x, g, b) => nn.standardize(x, -1, { epsilon: EPSILON }).mul(g).add(b);
const attention = (q, k, v) => np.matmul(nn.softmax(np.matmul(q, k.transpose([0, 2, 1])).mul(0.125)), v);
const conv = (x, w, options) => lax.convGeneralDilated(x, w, [1, 1], "SAME", options);
const convBlock = (x, w, b) => lax.reduceWindow(nn.relu(conv(x, w).add(b.reshape([-1, 1, 1]))), np.max, [2, 2], [2, 2]);
const matmul = forward(({ a, b }) => np.matmul(a, b));

function transformer(p, x) {
  const qkv = dense(layernorm(x.ref, p.g1, p.b1), p.wqkv, p.bqkv);
  const [q, k, v] = np.split(qkv.reshape([128, 18, 64]).transpose([1, 0, 2]), 3);
  const mixed = attention(q, k, v).transpose([1, 0, 2]).reshape([128, 384]);
  const h = x.add(dense(mixed, p.wo, p.bo));
  return h.ref.add(dense(nn.gelu(dense(layernorm(h, p.g2, p.b2), p.wup, p.bup)), p.wdown, p.bdown));
}

export default {
  matmul,
  matmul_odd: matmul,
  matvec: forward(({ w, x }) => np.matmul(w, x)),
  gelu: forward(({ x, b }) => nn.gelu(x.add(b))),
  softmax: forward(({ x }) => nn.softmax(x)),
  layernorm: forward(({ x, g, b }) => layernorm(x, g, b)),
  sum: forward(({ x }) => x.sum()),
  transpose_add: forward(({ a, b }) => a.transpose().add(b)),
  conv2d: forward(({ x, w }) => conv(x, w)),
  depthwise: forward(({ x, w }) => conv(x, w, { featureGroupCount: 128 })),
  attention: forward(({ q, k, v }) => attention(q, k, v)),
  transformer: forward((p) => transformer(p, p.x)),
  mlp_train: train("mlp_train", (p, x) => dense(nn.relu(dense(x, p.w1, p.b1)), p.w2, p.b2)),
  cnn_train: train("cnn_train", (p, x) =>
    dense(convBlock(convBlock(x, p.w1, p.b1), p.w2, p.b2).reshape([-1, p.w3.shape[0]]), p.w3, p.b3),
  ),
  // No resnet_train: at the rate of its convolutions, a step would take over a minute.
  transformer_train: train("transformer_train", (p, x) => dense(transformer(p, x), p.w, p.b)),
  async small_ops(inputs) {
    const { a, b } = await blockUntilReady(upload(inputs));
    const chain = jit((a, b) =>
      np.tanh(np.exp(np.sqrt(np.abs(nn.relu(a.ref.mul(b.ref).add(a.ref)).sub(b))).neg()).mul(a)),
    );
    let out;
    if (device !== "wasm") return { run: async () => void (out = await chain(a.ref, b.ref).data()), read: () => out };
    // dataSync() stays on this thread; data() would make a round trip to a worker.
    return { run: () => void (out = chain(a.ref, b.ref).dataSync()), read: () => out };
  },
};
