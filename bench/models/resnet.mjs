// ResNet-18 with seeded random weights, as onnxruntime's quantiser writes it: QDQ pairs, with int8 weights that have a
// scale for each channel, and uint8 activations, which are the ones that onnxruntime-web is quickest with.
import { array, floats, model, node } from "../../packages/onnx/test/support/build.mjs";

// The channels and the stride of each block.
// biome-ignore format: a table
const BLOCKS = [[64, 1], [64, 1], [128, 2], [128, 1], [256, 2], [256, 1], [512, 2], [512, 1]];
// The deviation of a uniform int8.
const DEVIATION = 73;

/** The model's bytes. It takes `x`, of shape [1, 3, height, width], and gives 1,000 scores. */
export function quantizedResNet() {
  const nodes = [];
  const initializers = {};
  let state = 1;
  const randomByte = () => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return Math.max(-127, state >> 24);
  };
  function constant(value) {
    const name = `c${Object.keys(initializers).length}`;
    initializers[name] = value;
    return name;
  }
  function apply(operator, inputs, attributes) {
    const name = `t${nodes.length}`;
    nodes.push(node(operator, inputs, [name], attributes));
    return name;
  }
  /** A QDQ pair that covers `low` to `high`. With a `low` of 0 it is also a ReLU. */
  function rounded(x, low, high) {
    const scale = (high - low) / 255;
    const settings = [constant(floats(scale)), constant(array("uint8", Math.round(-low / scale)))];
    return { name: apply("DequantizeLinear", [apply("QuantizeLinear", [x, ...settings]), ...settings]), scale };
  }
  function product(operator, x, shape, attributes) {
    const count = shape.reduce((a, b) => a * b);
    const [outputs] = shape;
    const scales = Array.from(
      { length: outputs },
      (_, i) => (1 + (i % 3) / 4) / DEVIATION / Math.sqrt(count / outputs),
    );
    const dequantized = (integers, factor) => {
      const zeros = array(integers.dtype, Array(outputs).fill(0));
      const inputs = [integers, floats(scales.map((scale) => scale * factor)), zeros].map(constant);
      return apply("DequantizeLinear", inputs, { axis: 0 });
    };
    const weight = { dtype: "int8", shape, values: Int8Array.from({ length: count }, randomByte) };
    const bias = array("int32", Array.from({ length: outputs }, randomByte));
    return apply(operator, [x.name, dequantized(weight, 1), dequantized(bias, x.scale)], attributes);
  }
  const conv = (x, inputs, outputs, size, stride) =>
    product("Conv", x, [outputs, inputs, size, size], { strides: [stride, stride], pads: Array(4).fill(size >> 1) });

  let limit = 5;
  const stem = rounded(conv(rounded("x", -1, 1), 3, 64, 7, 2), 0, limit);
  let x = rounded(
    apply("MaxPool", [stem.name], { kernel_shape: [3, 3], strides: [2, 2], pads: [1, 1, 1, 1] }),
    0,
    limit,
  );
  let inputs = 64;
  for (const [outputs, stride] of BLOCKS) {
    const hidden = rounded(conv(x, inputs, outputs, 3, stride), 0, limit);
    const branch = rounded(conv(hidden, outputs, outputs, 3, 1), -limit, limit);
    const skip = stride === 1 ? x : rounded(conv(x, inputs, outputs, 1, stride), -limit, limit);
    limit *= 1.2;
    x = rounded(apply("Add", [branch.name, skip.name]), 0, limit);
    inputs = outputs;
  }
  limit /= 2;
  const pooled = rounded(apply("GlobalAveragePool", [x.name]), 0, limit);
  const features = rounded(apply("Flatten", [pooled.name]), 0, limit);
  const scores = rounded(product("Gemm", features, [1000, inputs], { transB: 1 }), -limit, limit);
  return model({
    opset: 17,
    inputs: { x: ["float32", [1, 3, "height", "width"]] },
    outputs: { [scores.name]: "float32" },
    initializers,
    nodes,
  });
}
