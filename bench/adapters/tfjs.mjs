import { createRequire } from "node:module";
import { concat, mapValues, threads } from "../lib/util.mjs";
import { EPSILON, LEARNING_RATE, workloads } from "../workloads.mjs";
import { replaceGradients } from "./support/tfjs-gradients.mjs";

// require(), because import would first scan these large CommonJS files for their exports.
const require = createRequire(import.meta.url);
const tf = require("@tensorflow/tfjs-core");
const wasm = require("@tensorflow/tfjs-backend-wasm");
tf.enableProdMode();
if (threads > 1) (await import("./support/tfjs-threads.mjs")).enableThreads(tf, wasm, threads);
if (!(await tf.setBackend("wasm"))) throw new Error("the wasm backend did not start");
if (wasm.getThreadsCount() !== threads) throw new Error(`got ${wasm.getThreadsCount()} threads`);

export const info = { kind: "wasm", version: tf.version_core };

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
const download = (tensor, layout) => (layout?.from(tensor) ?? tensor).dataSync();

// Every op of the Wasm backend has finished when it returns.
const forward =
  (f, layouts = {}) =>
  async (inputs) => {
    const args = upload(inputs, layouts);
    let out;
    return {
      run() {
        out?.dispose();
        out = tf.tidy(() => f(args));
      },
      read: () => download(out, layouts.out),
    };
  };

const train =
  (name, model, layouts = {}) =>
  async (inputs) => {
    require("@tensorflow/tfjs-layers"); // registers the gradients; tfjs-core cannot in Node
    replaceGradients(tf);
    const { x, y, ...initial } = upload(inputs, layouts);
    const params = mapValues(initial, (tensor) => tf.variable(tensor));
    const optimizer = tf.train.sgd(LEARNING_RATE);
    return {
      run: () => void optimizer.minimize(() => tf.losses.softmaxCrossEntropy(y, model(params, x))),
      read: () => concat(workloads[name].params.map((p) => download(params[p], layouts[p]))),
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
  attention: forward(({ q, k, v }) => tf.stack(attention(tf.unstack(q), tf.unstack(k), tf.unstack(v)))),
  transformer: forward((p) => {
    const heads = tf.split(dense(layernorm(p.x, p.g1, p.b1), p.wqkv, p.bqkv), 18, 1);
    const mixed = tf.concat(attention(heads.slice(0, 6), heads.slice(6, 12), heads.slice(12)), 1);
    const h = tf.add(p.x, dense(mixed, p.wo, p.bo));
    return tf.add(h, dense(gelu(dense(layernorm(h, p.g2, p.b2), p.wup, p.bup)), p.wdown, p.bdown));
  }),
  mlp_train: train("mlp_train", (p, x) => affine(tf.relu(affine(x, p.w1, p.b1)), p.w2, p.b2)),
  cnn_train: train(
    "cnn_train",
    (p, x) => affine(tf.reshape(convBlock(convBlock(x, p.w1, p.b1), p.w2, p.b2), [-1, features]), p.w3, p.b3),
    { x: NHWC, w1: HWIO, w2: HWIO, w3: HWC_ROWS },
  ),
  async small_ops(inputs) {
    const { a, b } = upload(inputs, {});
    const chain = () =>
      tf.tanh(tf.mul(tf.exp(tf.neg(tf.sqrt(tf.abs(tf.sub(tf.relu(tf.add(tf.mul(a, b), a)), b))))), a));
    let out;
    return { run: () => void (out = tf.tidy(() => chain().dataSync())), read: () => out };
  },
};
