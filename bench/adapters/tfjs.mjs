import { backend, registerGradients, tf } from "#tfjs";
import { concat, device, mapValues, threads } from "../lib/util.mjs";
import { convolutions, resnetFeatures } from "../resnet.mjs";
import { EPSILON, LEARNING_RATE, workloads } from "../workloads.mjs";
import { replaceGradients } from "./support/tfjs-gradients.mjs";

const isWasm = device === "wasm";
tf.enableProdMode();
if (!(await tf.setBackend(device))) throw new Error(`the ${device} backend did not start`);
if (isWasm && backend.getThreadsCount() !== threads) throw new Error(`got ${backend.getThreadsCount()} threads`);

export const info = { kind: device, version: tf.version_core };

// A layout is a pair of conversions, to tfjs's own layout and back. Neither is timed.
const permuted = (axes) => ({
  to: (t) => tf.transpose(t, axes),
  from: (t) =>
    tf.transpose(
      t,
      axes.map((_, i) => axes.indexOf(i)),
    ),
});
const NHWC = permuted([0, 2, 3, 1]);
const HWIO = permuted([2, 3, 1, 0]);
const regroupRows = (shape) => (t) => tf.reshape(tf.transpose(tf.reshape(t, shape), [1, 0, 2]), t.shape);
const cnn = workloads.cnn_train.inputs;
const [channels] = cnn.w2.shape;
const [features, classes] = cnn.w3.shape;
const pixels = features / channels;
const HWC_ROWS = { to: regroupRows([channels, pixels, classes]), from: regroupRows([pixels, channels, classes]) };

const upload = (inputs, layouts) =>
  mapValues(inputs, ({ data, shape }, key) => {
    const tensor = tf.tensor(data, shape);
    return layouts[key]?.to(tensor) ?? tensor;
  });
const download = (tensor, layout) => (layout?.from(tensor) ?? tensor).data();

/** Waits for the GPU, with no read. Every op of the Wasm backend has finished when it returns. */
function finish() {
  if (isWasm) return undefined;
  const gpu = tf.backend();
  if (device === "webgl") return gpu.gpgpu.createAndWaitForFence();
  gpu.endComputePassEncoder();
  if (gpu.commandEncoder) gpu.submitQueue();
  return gpu.queue.onSubmittedWorkDone();
}

const forward =
  (f, layouts = {}) =>
  async (inputs) => {
    const args = upload(inputs, layouts);
    let out;
    return {
      run() {
        out?.dispose();
        out = tf.tidy(() => f(args));
        return finish();
      },
      read: () => download(out, layouts.out),
    };
  };

const train =
  (name, model, layouts = {}) =>
  async (inputs) => {
    await registerGradients();
    if (isWasm) replaceGradients(tf);
    const { x, y, ...initial } = upload(inputs, layouts);
    const params = mapValues(initial, (tensor) => tf.variable(tensor));
    const optimizer = tf.train.sgd(LEARNING_RATE);
    return {
      run() {
        optimizer.minimize(() => tf.losses.softmaxCrossEntropy(y, model(params, x)));
        return finish();
      },
      read: async () => concat(await Promise.all(workloads[name].params.map((p) => download(params[p], layouts[p])))),
    };
  };

const dense = (a, b, bias) => tf.fused.matMul({ a, b, bias });
const affine = (x, w, b) => tf.add(tf.matMul(x, w), b); // unfused, for replaceGradients
const convBlock = (x, w, b) => tf.maxPool(tf.relu(tf.add(tf.conv2d(x, w, 1, "same"), b)), 2, 2, "valid");

// 0.5 (1 + tanh(u)) = sigmoid(2u), and XNNPACK has a SIMD sigmoid, while tanh is scalar.
const C = 2 * Math.sqrt(2 / Math.PI);
const gelu = (z) => tf.mul(z, tf.sigmoid(tf.mul(z, tf.add(tf.mul(tf.mul(z, z), C * 0.044715), C))));

function layernorm(x, g, b) {
  const centred = tf.sub(x, tf.mean(x, -1, true));
  const scale = tf.rsqrt(tf.add(tf.mean(tf.mul(centred, centred), -1, true), EPSILON));
  return tf.add(tf.mul(tf.mul(centred, scale), g), b);
}

// Head by head: only a 2-D matMul without transpose flags reaches XNNPACK.
const attention = (qs, ks, vs) =>
  qs.map((q, h) => tf.matMul(tf.softmax(tf.matMul(tf.mul(q, 0.125), tf.transpose(ks[h]))), vs[h]));

// On a GPU all heads go at once.
const batchedAttention = (q, k, v) => tf.matMul(tf.softmax(tf.matMul(tf.mul(q, 0.125), k, false, true)), v);

function selfAttention(qkv) {
  if (isWasm) {
    const heads = tf.split(qkv, 18, 1);
    return tf.concat(attention(heads.slice(0, 6), heads.slice(6, 12), heads.slice(12)), 1);
  }
  const swap = (t) => tf.transpose(t, [1, 0, 2]);
  return tf.reshape(swap(batchedAttention(...tf.split(swap(tf.reshape(qkv, [128, 18, 64])), 3))), [128, 384]);
}

const resnetOps = {
  layer(x, w, g, b, stride) {
    const sums = tf.conv2d(x, w, stride, w.shape[0] >> 1, "NHWC", 1, "floor");
    // As a matrix, whose columns a product sums sooner than a reduction does.
    const rows = tf.reshape(sums, [-1, w.shape[3]]);
    const shares = tf.fill([1, rows.shape[0]], 1 / rows.shape[0]);
    const centred = tf.sub(rows, tf.matMul(shares, rows));
    const scale = tf.mul(tf.rsqrt(tf.add(tf.matMul(shares, tf.mul(centred, centred)), EPSILON)), g);
    return tf.reshape(tf.add(tf.mul(centred, scale), b), sums.shape);
  },
  relu: tf.relu,
  add: tf.add,
};

function transformer(p, x, linear = dense) {
  const mixed = selfAttention(linear(layernorm(x, p.g1, p.b1), p.wqkv, p.bqkv));
  const h = tf.add(x, linear(mixed, p.wo, p.bo));
  return tf.add(h, linear(gelu(linear(layernorm(h, p.g2, p.b2), p.wup, p.bup)), p.wdown, p.bdown));
}

const matmul = forward(({ a, b }) => tf.matMul(a, b));

export default {
  matmul,
  matmul_odd: matmul,
  matvec: forward(({ w, x }) => tf.matMul(tf.reshape(x, [1, -1]), w), { w: permuted([1, 0]) }),
  gelu: forward(({ x, b }) => gelu(tf.add(x, b))),
  softmax: forward(({ x }) => tf.softmax(x)),
  layernorm: forward(({ x, g, b }) => layernorm(x, g, b)),
  sum: forward(({ x }) => tf.sum(x)),
  transpose_add: forward(({ a, b }) => tf.add(tf.transpose(a), b)),
  conv2d: forward(({ x, w }) => tf.conv2d(x, w, 1, "same"), { x: NHWC, w: HWIO, out: NHWC }),
  depthwise: forward(({ x, w }) => tf.depthwiseConv2d(x, w, 1, "same"), {
    x: NHWC,
    w: permuted([2, 3, 0, 1]),
    out: NHWC,
  }),
  attention: forward(({ q, k, v }) =>
    isWasm ? tf.stack(attention(tf.unstack(q), tf.unstack(k), tf.unstack(v))) : batchedAttention(q, k, v),
  ),
  transformer: forward((p) => transformer(p, p.x)),
  mlp_train: train("mlp_train", (p, x) => affine(tf.relu(affine(x, p.w1, p.b1)), p.w2, p.b2)),
  cnn_train: train(
    "cnn_train",
    (p, x) => affine(tf.reshape(convBlock(convBlock(x, p.w1, p.b1), p.w2, p.b2), [-1, features]), p.w3, p.b3),
    { x: NHWC, w1: HWIO, w2: HWIO, w3: HWC_ROWS },
  ),
  resnet_train: train("resnet_train", (p, x) => affine(tf.mean(resnetFeatures(p, x, resnetOps), [1, 2]), p.w, p.b), {
    x: NHWC,
    ...Object.fromEntries(convolutions.map(({ name }) => [name, HWIO])),
  }),
  transformer_train: train("transformer_train", (p, x) => affine(transformer(p, x, affine), p.w, p.b)),
  async small_ops(inputs) {
    const { a, b } = upload(inputs, {});
    const chain = () =>
      tf.tanh(tf.mul(tf.exp(tf.neg(tf.sqrt(tf.abs(tf.sub(tf.relu(tf.add(tf.mul(a, b), a)), b))))), a));
    let out;
    if (isWasm) return { run: () => void (out = tf.tidy(() => chain().dataSync())), read: () => out };
    return {
      async run() {
        const result = tf.tidy(chain);
        out = await result.data();
        result.dispose();
      },
      read: () => out,
    };
  },
};
