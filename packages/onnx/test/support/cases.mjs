// A model of one node for each operator, and for each older form of one. `scripts/record-answers.mjs` has ONNX Runtime
// answer them.
import { array, floats, graph, longs, node, real } from "./build.mjs";

// The values depend only on the shape and the salt, so a new case changes no other.
function drawn(dtype, shape, salt, scale) {
  const length = shape.reduce((a, b) => a * b, 1);
  const fractions = Array.from(
    { length },
    (_, i) => Math.abs(Math.sin(12.9898 * i + 78.233 * (salt + length)) * 437.585) % 1,
  );
  return array(dtype, fractions.map(scale), shape);
}
const f = (shape, salt = 0) => drawn("float32", shape, salt, (u) => Math.round(u * 256 - 128) / 64);
const unit = (shape) => drawn("float32", shape, 1, (u) => Math.ceil(u * 63) / 64);
const whole = (dtype, shape, low, high, salt = 0) =>
  drawn(dtype, shape, salt, (u) => low + Math.floor(u * (high - low)));
const [u8, i8] = [(shape) => whole("uint8", shape, 0, 256), (shape) => whole("int8", shape, -60, 60)];
const bools = (salt) => whole("bool", [6], 0, 2, salt);
const fixed = (given) => ({ ...given, isFixed: true });
const [ints, reals] = [(...values) => fixed(longs(values)), (...values) => fixed(floats(values))];
const [int, float] = [(value) => fixed(longs(value)), (value) => fixed(floats(value))];
const int32 = (values, shape) => array("int32", values, shape);

/** By a name that is made of the operator, the opset and a count. */
export const cases = new Map();

/** Adds a case for each operator. One may name its opset, as in "Slice@9", and a leading dot stands for ONNX Runtime's domain. */
function add(operators, inputs, attributes = {}, outputs = 1) {
  for (const each of operators.split(" ")) {
    const [operator, opset = 21] = each.replace(/^\./, "com.microsoft.").split("@");
    const earlier = [...cases.keys()].filter((name) => name.startsWith(`${operator}@${opset} `)).length;
    cases.set(`${operator}@${opset} #${earlier + 1}`, { operator, opset: Number(opset), inputs, attributes, outputs });
  }
}

const [v, m, x, image, tokens] = [f([6]), f([3, 4]), f([2, 2, 3]), f([1, 2, 4, 3]), f([2, 2, 4])];

add("Abs Asinh Atan Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish Identity LeakyRelu Mish Neg", [v]);
add("Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Swish@24 Tan Tanh ThresholdedRelu", [v]);
add("Acos Asin Atanh Log Sqrt", [unit([6])]);
add("Acosh", [floats([1, 1.5, 30])]);
add("IsInf IsNaN", [floats([1, NaN, Infinity, -Infinity])]);
add("Add Sub Mul Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min PRelu Sum", [m, f([4], 1)]);
add("BitwiseAnd BitwiseOr BitwiseXor Div Mod", [int32([7, -7, 7, -7]), int32([2, 2, -3, -3])]);
add("BitwiseNot", [int32([7, -7])]);
add("BitShift", [u8([4]), array("uint8", [0, 1, 2, 7])], { direction: "LEFT" });
add("And Or Xor", [bools(0), bools(1)]);
add("Not NonZero", [bools(0)]);
add("Where", [bools(0), v, f([6], 1)]);
add("Pow", [v, float(3)]);
add("Pow", [longs([2, 3, 5]), floats([5, 4, 3])]);
add("Cast", [v], { to: 6 });
add("CastLike", [v, longs([0])]);
add("Clip@7", [v], { min: -0.5 });
add("Clip", [v, null, floats(0.5)]);
add("Dropout@7 Dropout", [v]);

add("Constant", [], { value_ints: [1, 2] });
add("ConstantOfShape", [ints(2, 1)], { value: int32([7]) });
add("EyeLike", [m], { k: 1 });
add("OneHot", [longs([1, -1]), int(3), floats([2, 5])], { axis: 0 });
add("Range", [longs(9), longs(2), longs(-3)]);
add("Shape Size Flatten Transpose", [x]);
add("Reshape", [x, longs([0, -1])]);
add("Expand Tile", [f([3, 1]), ints(1, 2)]);
add("Squeeze@11", [f([1, 2, 1])], { axes: [-1] });
add("Squeeze Unsqueeze", [f([1, 2, 1]), ints(0)]);
add("Unsqueeze@11", [v], { axes: [-1, 0] });
add("DepthToSpace", [f([1, 8, 1, 2])], { blocksize: 2, mode: "CRD" });
add("SpaceToDepth", [f([1, 2, 2, 4])], { blocksize: 2 });

add("Slice@9", [m], { starts: [1, -3], ends: [1000, -1] });
add("Slice", [m, ints(-1, 3), ints(-(2n ** 63n), 0), ints(0, -1), ints(-2, -1)]);
add("Split@11", [m], { axis: 1, split: [1, 3] }, 2);
add("Split", [f([5])], { num_outputs: 2 }, 2);
add("Concat", [m, f([3, 1])], { axis: -1 });
add("Pad@7", [m], { pads: [1, -1, 0, 2], value: 1.5 });
add("Pad", [m, ints(1, 0), floats(3), ints(-1)]);
for (const mode of ["reflect", "edge", "wrap"]) add("Pad", [m, ints(2, 0, 0, 3)], { mode });
add("CenterCropPad", [m, ints(4, 1)]);
add("ReverseSequence", [m, longs([3, 1, 2, 3])]);
add("Trilu", [m, longs(1)], { upper: 0 });

add("Gather", [m, longs([-1, 2], [2, 1])], { axis: 1 });
add("Gather", [m, int(-2)]);
add("GatherElements", [m, longs([2, -3, 0, 1], [1, 4])]);
add("GatherND", [x, longs([1, -1, 0, 2], [2, 2])], { batch_dims: 1 });
add("Scatter@9", [v, longs([4, 1]), f([2])]);
for (const reduction of ["add", "mul", "min"])
  add("ScatterElements", [v, longs([4, 1, 4, -2, 0]), f([5])], { reduction });
add("ScatterND", [m, longs([2, 0], [2, 1]), f([2, 4])]);
add("TensorScatter@24", [f([2, 3, 2]), f([2, 2, 2]), longs([2, 0])], { mode: "circular" });
add("Compress", [m, array("bool", [0, 1, 1])], { axis: 1 });
add("Unique", [whole("float32", [5, 2], 0, 2)], { axis: 0, sorted: 0 }, 4);
add("NonMaxSuppression", [unit([1, 6, 4]), unit([1, 2, 6]), ints(3), reals(0.05), reals(0.2)]);

const reductions = ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"];
for (const name of reductions) add(`Reduce${name}`, [unit([3, 4]), ints(-1)], { keepdims: 0 });
add("ReduceMean@11 ReduceSum@11", [x], { axes: [0, 2] });
add("ReduceSum", [m], { noop_with_empty_axes: 1 });
add("ArgMax ArgMin", [whole("float32", [3, 4], 0, 2)], { axis: 1, select_last_index: 1 });
add("CumSum CumProd@26", [m, int(1)], { exclusive: 1, reverse: 1 });
add("Softmax@11 Softmax LogSoftmax@11 LogSoftmax Hardmax@11 Hardmax", [x]);
add("TopK@9", [m], { k: 2 }, 2);
add("TopK", [m, ints(2)], { axis: 0, largest: 0 }, 2);
add("MatMul", [x, m]);
add("Gemm", [m, f([2, 3]), f([2])], { transA: 1, transB: 1, alpha: 0.5, beta: 0.25 });
add("Einsum", [x, m], { equation: "abi,ij->ja" });
add("Det", [f([2, 3, 3])]);

for (const auto_pad of ["SAME_UPPER", "SAME_LOWER"]) {
  add("Conv", [image, f([2, 1, 3, 2]), f([2])], { group: 2, strides: [2, 1], auto_pad });
  add("ConvTranspose", [f([1, 2, 3]), f([2, 1, 3])], { strides: [2], auto_pad });
}
add("ConvTranspose", [f([1, 2, 3]), f([2, 1, 3]), f([2])], {
  strides: [2],
  group: 2,
  pads: [1, 0],
  output_padding: [1],
});
add("Col2Im", [f([1, 4, 4]), ints(3, 3), ints(2, 2)]);
const pool = { kernel_shape: [3, 2], strides: [2, 2], pads: [1, 0, 1, 0], ceil_mode: 1 };
add("AveragePool LpPool", [image], pool);
add("AveragePool", [image], { ...pool, count_include_pad: 1 });
add("MaxPool", [image], { ...pool, storage_order: 1 }, 2);
add("MaxUnpool", [f([1, 1, 2]), longs([1, 2], [1, 1, 2])], { kernel_shape: [2], strides: [2] });
add("GlobalAveragePool GlobalLpPool GlobalMaxPool MeanVarianceNormalization LpNormalization", [image]);
add("LRN", [f([1, 4, 1, 2])], { size: 3, alpha: 0.5 });
const statistics = [f([2]), f([2], 1), f([2], 2), unit([2])];
add("BatchNormalization@9", [x, ...statistics]);
add("BatchNormalization", [x, ...statistics], { training_mode: 1 }, 3);
add("InstanceNormalization", [x, f([2]), f([2], 1)]);
add("GroupNormalization", [f([1, 4, 2]), f([4]), f([4], 1)], { num_groups: 2 });
add("LayerNormalization", [x, f([2, 3]), f([2, 3], 1)], { axis: 1 }, 3);
add("RMSNormalization@23 SimplifiedLayerNormalization", [x, f([3])]);

const plane = f([1, 1, 4, 3]);
for (const mode of ["nearest", "linear"]) {
  add("Upsample@7", [plane], { mode, scales: [1, 1, 1.5, 2] });
  add("Upsample@9", [plane, reals(1, 1, 1, 1.7)], { mode });
  add("Resize@10", [plane, reals(1, 1, 0.6, 1.7)], { mode });
}
for (const transform of ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]) {
  for (const mode of ["nearest", "linear", "cubic"]) {
    add("Resize@11", [plane, reals(), reals(), ints(1, 1, 3, 5)], { mode, coordinate_transformation_mode: transform });
  }
}
add("Resize@11", [plane, reals(), reals(1, 1, 2, 1)], {
  coordinate_transformation_mode: "tf_half_pixel_for_nn",
  nearest_mode: "floor",
});
add("Resize", [plane, null, null, ints(2, 2)], { mode: "linear", antialias: 1, axes: [2, 3], exclude_outside: 1 });
add("Resize", [plane, reals(0, 0, 0.2, 0.1, 1, 1, 1.3, 0.9), null, ints(1, 1, 3, 2)], {
  mode: "linear",
  coordinate_transformation_mode: "tf_crop_and_resize",
  extrapolation_value: 9.5,
});
for (const [mode, padding_mode] of [
  ["linear", "zeros"],
  ["nearest", "border"],
  ["cubic", "reflection"],
]) {
  add("GridSample", [image, f([1, 2, 2, 2])], { mode, padding_mode });
}
add("AffineGrid", [f([1, 2, 3]), ints(1, 1, 2, 3)]);
add("DeformConv", [image, f([1, 2, 2, 2]), f([1, 8, 3, 2])]);
for (const mode of ["avg", "max"])
  add("RoiAlign", [image, floats([0, 1, 2.5, 5], [1, 4]), longs([0])], { mode, output_height: 2 });
add("MaxRoiPool", [image, floats([0, 0, 1, 2, 3], [1, 5])], { pooled_shape: [2, 2] });

const heads = (length, salt, count = 1) => f([1, count, length, 2], salt);
add(
  "Attention@23",
  [heads(2, 0, 2), heads(2, 1), heads(2, 2), f([2, 3]), heads(1, 3), heads(1, 4)],
  { is_causal: 1 },
  3,
);
add("Attention@23", [tokens, f([2, 3, 4]), f([2, 3, 4], 1)], { q_num_heads: 2, kv_num_heads: 2, softcap: 1.5 });
add("RotaryEmbedding@23", [tokens, f([3, 2]), f([3, 2], 1), longs([0, 2, 1, 1], [2, 2])], {
  num_heads: 1,
  interleaved: 1,
});
for (const [operator, gates] of [
  ["RNN", 1],
  ["GRU", 3],
  ["LSTM", 4],
]) {
  const weights = [f([2, 2 * gates, 3]), f([2, 2 * gates, 2]), f([2, 4 * gates])];
  const extra = operator === "LSTM" ? [f([2, 2, 2], 1), f([2, 6], 1)] : [];
  const attributes = { hidden_size: 2, direction: "bidirectional" };
  add(operator, [x, ...weights, int32([2, 1]), f([2, 2, 2]), ...extra], attributes, operator === "LSTM" ? 3 : 2);
}
add(
  "GRU",
  [f([35, 1, 2]), f([1, 3, 2]), f([1, 3, 1]), f([1, 6], 1)],
  { hidden_size: 1, linear_before_reset: 1, direction: "reverse" },
  2,
);
add("LSTM", [x, f([1, 8, 3]), f([1, 8, 2])], {
  hidden_size: 2,
  clip: 0.75,
  input_forget: 1,
  activations: ["HardSigmoid", "LeakyRelu", "Softsign"],
  activation_alpha: [0.3, 0.1],
  activation_beta: [0.4],
});
const body = graph({
  inputs: { total: "float32", next: "float32" },
  outputs: { sum: "float32", shown: "float32" },
  nodes: [node("Add", "total next", "sum"), node("Neg", "sum", "shown")],
});
const scan = { body, num_scan_inputs: 1 };
add("Scan", [f([3]), m], { ...scan, scan_input_axes: [1], scan_input_directions: [1], scan_output_axes: [-1] }, 2);
add("Scan@8", [longs([2, 1]), f([2, 3]), x], scan, 2);

const [from, into] = [
  [float(0.02), fixed(array("uint8", 120))],
  [float(0.03), fixed(array("uint8", 100))],
];
const perColumn = [fixed(i8([4, 3])), reals(0.01, 0.02, 0.03), fixed(array("int8", [0, 0, 0]))];
add("QuantizeLinear .QuantizeLinear", [m, reals(0.01, 0.1, 1), fixed(array("int8", [3, 0, -9]))], { axis: 0 });
add("DequantizeLinear .DequantizeLinear", [u8([4]), ...from]);
const nibbles = fixed({ dtype: "int4", shape: [2, 3], fields: { rawData: Uint8Array.of(0x7f, 0x80, 0x21) } });
add("DequantizeLinear", [nibbles, f([2, 2])], { block_size: 2 });
add("DynamicQuantizeLinear", [v], {}, 3);
add("MatMulInteger", [u8([2, 4]), perColumn[0], from[1], fixed(i8([3]))]);
add("ConvInteger", [u8([1, 1, 3, 2]), u8([1, 1, 2, 2]), from[1], into[1]], { pads: [1, 0, 0, 1] });
add("QLinearMatMul", [u8([2, 4]), ...from, ...perColumn, ...into]);
add("QLinearConv", [
  u8([1, 2, 2, 2]),
  ...from,
  fixed(i8([3, 2, 1, 2])),
  ...perColumn.slice(1),
  ...into,
  fixed(int32([90, -300, 0])),
]);

add("DFT@17", [f([1, 6, 2])], { inverse: 1 });
add("DFT", [f([1, 3, 1]), int(128)], { onesided: 1 });
add("STFT", [f([1, 8, 1]), int(3), f([4])]);
add("BlackmanWindow HammingWindow HannWindow", [longs(5)]);
add("MelWeightMatrix", [int(3), int(16), int(8000), float(0), float(4000)]);
add("SoftmaxCrossEntropyLoss", [m, longs([3, 1, 0]), unit([4])], { ignore_index: 1 }, 2);
add("NegativeLogLikelihoodLoss", [m, longs([3, 1, 0])], { reduction: "none" });
add("TfIdfVectorizer", [longs([1, 2, 1, 3, 2, 3])], {
  ...{ mode: "TF", min_gram_length: 1, max_gram_length: 2, max_skip_count: 1 },
  ...{ pool_int64s: [1, 3, 1, 2, 2, 3], ngram_counts: [0, 2], ngram_indexes: [0, 1, 2, 3] },
});
add("ai.onnx.ml.ArrayFeatureExtractor", [m, longs([3, 0])]);
add("ai.onnx.ml.Binarizer", [m], { threshold: 0.5 });
add("ai.onnx.ml.Scaler", [m], { offset: [0.5], scale: real([2]) });
add("ai.onnx.ml.TreeEnsemble", [m], {
  ...{
    n_targets: 2,
    tree_roots: [0],
    nodes_featureids: [0, 2],
    nodes_modes: array("uint8", [0, 3]),
    nodes_splits: floats([0, 0.5]),
  },
  ...{ nodes_truenodeids: [0, 1], nodes_trueleafs: [1, 1], nodes_falsenodeids: [1, 2], nodes_falseleafs: [0, 1] },
  ...{ leaf_targetids: [0, 1, 0], leaf_weights: floats([1, 2, 3]) },
});

const ml = (operators, ...rest) => add(operators.replace(/\w+/g, "ai.onnx.ml.$&"), ...rest);
const gaps = floats([0, NaN, 1, -1, 1, 2, NaN, 0, 0.5, -2, 1, 1, NaN, NaN, 3, 0], [8, 2]);
const weights = (count, salt) => real(f([count], salt).values);
ml("Imputer", [gaps], { imputed_value_floats: [7.5, 8], replaced_value_float: NaN });
ml("Imputer", [longs([0, 3, -1, 0], [2, 2])], { imputed_value_int64s: [9], replaced_value_int64: -1 });
ml("Scaler", [array("float64", [1e9 + 1, 3], [1, 2])], { offset: real([1e9, 1]), scale: real([2, 3]) });
for (const norm of ["MAX", "L1", "L2"]) ml("Normalizer", [floats([3, -4, 0, 0, -1, -2], [3, 2])], { norm });
ml("Normalizer", [longs([1, 3])], { norm: "L1" });
ml("FeatureVectorizer", [m, f([3, 1])], { inputdimensions: [3, 2] });
ml("OneHotEncoder", [floats([4, 2.5, 9], [3, 1])], { cats_int64s: [2, 4] });
ml("OneHotEncoder", [longs([4, 2])], { cats_int64s: [2, 4], zeros: 0 });
ml("LabelEncoder", [longs([5, 1, 2], [3, 1])], { keys_int64s: [1, 5], values_floats: [0.5, 7], default_float: 2.5 });
ml("LabelEncoder", [floats([0.5, NaN, 2])], { keys_floats: [NaN, 0.5], values_int64s: [3, 4] });
const lines = (count) => ({ coefficients: weights(4 * count), intercepts: weights(count, 1) });
ml("LinearRegressor", [m], lines(1));
ml("LinearRegressor", [floats([1, 2, 3, 4])], { coefficients: weights(8), targets: 2 });
ml("LinearClassifier", [m], { ...lines(1), classlabels_ints: [7, -2] }, 2);
for (const post_transform of ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]) {
  ml("LinearRegressor", [m], { ...lines(2), targets: 2, post_transform });
  ml("LinearClassifier", [m], { ...lines(3), classlabels_ints: [7, -2, 4], post_transform }, 2);
}
ml("LinearRegressor", [floats([0.03, 0.4, 0.5, 0.9], [4, 1])], { coefficients: real([1]), post_transform: "PROBIT" });
const machine = (kernel_type) => ({ kernel_type, kernel_params: [0.25, 0.5, 2], support_vectors: weights(20) });
for (const kernel of ["LINEAR", "POLY", "RBF", "SIGMOID"])
  ml("SVMRegressor", [m], { ...machine(kernel), n_supports: 5, coefficients: weights(5), rho: [0.25] });
ml("SVMRegressor", [m], { coefficients: weights(4), rho: [0.25], kernel_params: real([0, 0, 0]), one_class: 1 });
const contest = {
  ...machine("RBF"),
  vectors_per_class: [2, 1, 2],
  coefficients: weights(10),
  rho: [0.1, -0.2, 0.05],
  classlabels_ints: [7, -2, 4],
};
ml("SVMClassifier", [m], contest, 2);
ml("SVMClassifier", [m], { ...contest, prob_a: [-1.5, -2, -1], prob_b: [0.1, 0, -0.3] }, 2);
ml(
  "SVMClassifier",
  [m],
  { ...contest, vectors_per_class: [2, 3], coefficients: weights(5), rho: [0.1], classlabels_ints: [7, -2] },
  2,
);
ml(
  "SVMClassifier",
  [m],
  { coefficients: weights(12), rho: [0.5], kernel_params: real([0, 0, 0]), classlabels_ints: [7, -2, 4] },
  2,
);

/** Three trees: one of two branches, one of one, and a lone leaf. Each of the six leaves has a vote, and the first two. */
function trees(prefix, mode, ids, votes, missing = [1, 0, 0, 0, 0, 0, 0, 0, 0]) {
  const [branch, leaf] = [`BRANCH_${mode}`, "LEAF"];
  return {
    nodes_treeids: [0, 0, 0, 0, 0, 1, 1, 1, 2],
    nodes_nodeids: [0, 1, 2, 3, 4, 0, 1, 2, 0],
    nodes_modes: [branch, leaf, "BRANCH_LT", leaf, leaf, branch, leaf, leaf, leaf],
    nodes_featureids: [0, 0, 1, 0, 0, 1, 0, 0, 0],
    nodes_values: [1, 0, 0.5, 0, 0, 0, 0, 0, 0],
    nodes_truenodeids: [2, 0, 3, 0, 0, 1, 0, 0, 0],
    nodes_falsenodeids: [1, 0, 4, 0, 0, 2, 0, 0, 0],
    nodes_missing_value_tracks_true: missing,
    [`${prefix}_treeids`]: [0, 0, 0, 1, 1, 2, 0].slice(0, ids.length),
    [`${prefix}_nodeids`]: [1, 3, 4, 1, 2, 0, 1].slice(0, ids.length),
    [`${prefix}_ids`]: ids,
    [`${prefix}_weights`]: real(votes.slice(0, ids.length)),
  };
}
const [margins, shares] = [
  [1, -2, 0.5, -0.75, 3, 0.125, 4],
  [0.1, 0.3, 0, 0.25, 0.05, 0.125, 0.2],
];
const [single, several] = [
  [0, 0, 0, 0, 0, 0],
  [0, 1, 2, 1, 0, 0, 2],
];
for (const mode of ["LEQ", "LT", "GTE", "GT", "EQ"])
  ml("TreeEnsembleRegressor", [gaps], { ...trees("target", mode, single, margins), n_targets: 1 });
ml("TreeEnsembleRegressor", [floats([1, 0, 2, 0, 2, 1], [3, 2])], {
  ...trees("target", "NEQ", single, margins),
  n_targets: 1,
});
for (const aggregate_function of ["SUM", "AVERAGE", "MIN", "MAX"])
  ml("TreeEnsembleRegressor", [gaps], {
    ...trees("target", "LEQ", several, margins),
    n_targets: 3,
    aggregate_function,
    base_values: [0.5, 0, 0],
  });
for (const post_transform of ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"])
  ml(
    "TreeEnsembleClassifier",
    [gaps],
    { ...trees("class", "LEQ", several, shares), classlabels_int64s: [7, -2, 4], post_transform },
    2,
  );
const two = { classlabels_int64s: [7, -2] };
ml("TreeEnsembleClassifier", [gaps], { ...trees("class", "LEQ", single, shares), ...two }, 2);
ml("TreeEnsembleClassifier", [gaps], { ...trees("class", "LT", single, margins), ...two }, 2);
ml(
  "TreeEnsembleClassifier",
  [gaps],
  { ...trees("class", "LT", single, margins), ...two, post_transform: "LOGISTIC", base_values: [-1.25] },
  2,
);
const { nodes_values, ...precise } = trees("target", "LEQ", single, margins);
ml("TreeEnsembleRegressor", [array("float64", [1 + 1e-12, 0, 1 + 3e-12, 0], [2, 2])], {
  ...precise,
  n_targets: 1,
  nodes_values_as_tensor: array("float64", nodes_values.with(0, 1 + 2e-12)),
});

add(".Gelu .QuickGelu", [v]);
add(".BiasGelu .FastGelu", [m, f([4])]);
add(".FusedConv", [image, f([2, 2, 1, 1]), f([2]), image], { activation: "Clip", activation_params: [0, 1.5] });
add(".FusedGemm", [m, f([4, 2]), f([2])], { activation: "LeakyRelu", activation_alpha: 0.2 });
add(".FusedMatMul", [x, f([2, 1, 3])], { transBatchA: 1, transB: 1, alpha: 0.5 });
add(".SkipLayerNormalization", [tokens, f([2, 2, 4], 1), f([4]), f([4], 1), f([4], 2)]);
add(".SkipSimplifiedLayerNormalization", [tokens, f([2, 2, 4], 1), f([4])], { epsilon: 1e-5 });
add(".Attention", [tokens, f([4, 12]), f([12]), int32([2, 1])], { num_heads: 2 });
add(".Attention", [tokens, f([4, 12]), f([12]), null, f([2, 2, 2, 1, 2])], { num_heads: 2, unidirectional: 1 }, 2);
add(".MultiHeadAttention", [tokens, f([2, 3, 4]), f([2, 3, 4], 1), f([12]), int32([1, 1, 0, 1, 0, 1], [2, 3])], {
  num_heads: 2,
});
const [tables, past] = [
  [f([4, 8]), f([4, 8], 1)],
  [f([1, 1, 2, 16]), f([1, 1, 2, 16], 1)],
];
const grouped = { num_heads: 2, kv_num_heads: 1, do_rotary: 1, local_window_size: 2 };
add(".GroupQueryAttention", [f([1, 1, 64]), null, null, ...past, int32([2]), int32(3), ...tables], grouped, 3);
add(".RotaryEmbedding", [f([1, 2, 16]), longs([1]), ...tables]);
const ids = int32([2, 0, 1, 1], [2, 2]);
add(".EmbedLayerNormalization", [ids, null, m, f([2, 4]), null, f([4]), f([4], 1), int32([1, 0, 1, 1], [2, 2])], {}, 2);
add(".QLinearAdd .QLinearMul", [u8([2, 3]), ...from, u8([3]), ...from, ...into]);
add(".QLinearSigmoid .QLinearLeakyRelu", [u8([6]), ...from, ...into]);
add(".QLinearSoftmax", [u8([2, 3]), ...from, float(1 / 256), fixed(array("uint8", 0))], { opset: 13, axis: -1 });
add(".QLinearGlobalAveragePool", [u8([1, 3, 3, 2]), ...from, ...into], { channels_last: 1 });
add(".QLinearAveragePool", [u8([1, 1, 5]), ...from, ...into], { kernel_shape: [3] });
add(".QLinearConcat", [...into, u8([3]), ...from, u8([2]), ...into], { axis: 0 });
add(".QLinearWhere", [bools(0), u8([6]), ...from, u8([1]), ...into, ...into]);
add(".QGemm", [u8([2, 4]), ...from, ...perColumn, fixed(int32([90, -300, 0])), ...into]);
add(".DynamicQuantizeMatMul", [m, ...perColumn, f([3])]);
add(".MatMulIntegerToFloat", [u8([2, 4]), perColumn[0], from[0], perColumn[1], from[1], perColumn[2]]);
add(".QAttention", [u8([1, 2, 4]), fixed(i8([4, 12])), f([12]), float(0.01), float(0.01), null, from[1]], {
  num_heads: 2,
});
// One row, since ONNX Runtime quantises the states of each thread's rows together.
add(
  ".DynamicQuantizeLSTM",
  [
    f([3, 1, 3]),
    fixed(i8([1, 3, 8])),
    fixed(i8([1, 2, 8])),
    null,
    null,
    null,
    null,
    null,
    reals(0.02),
    fixed(array("int8", [0])),
    reals(0.03),
    fixed(array("int8", [0])),
  ],
  { hidden_size: 2 },
);
add(".MatMulNBits", [f([1, 24]), fixed(u8([2, 2, 8])), fixed(f([4])), fixed(u8([2]))], {
  K: 24,
  N: 2,
  bits: 4,
  block_size: 16,
});
add(".GatherBlockQuantized", [fixed(u8([3, 8])), longs([-1]), fixed(f([3, 1]))], { block_size: 16 });
