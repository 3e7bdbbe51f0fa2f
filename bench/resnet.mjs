// ResNet-18 for 32x32 images: a 3x3 stem, eight residual blocks, a mean over the pixels, and a dense layer.
const BLOCKS = [64, 64, 128, 128, 256, 256, 512, 512].map((outputs, i, widths) => {
  const inputs = widths[i - 1] ?? 64;
  return { name: `block${i}`, inputs, outputs, stride: outputs / inputs, shrink: outputs / 64 };
});

/** Each convolution, which a batch norm follows. The side of its result is that of the image over `shrink`. */
export const convolutions = [
  { name: "stem", inputs: 3, outputs: 64, size: 3, shrink: 1 },
  ...BLOCKS.flatMap(({ name, inputs, outputs, stride, shrink }) => [
    { name: `${name}a`, inputs, outputs, size: 3, shrink },
    { name: `${name}b`, inputs: outputs, outputs, size: 3, shrink },
    ...(stride > 1 ? [{ name: `${name}skip`, inputs, outputs, size: 1, shrink }] : []),
  ]),
];

/**
 * The image before the mean, in an engine's own operations. `layer(x, weight, gain, bias, stride)` is a convolution that
 * is padded by half its kernel, and then a batch norm by the batch's own statistics.
 */
export function resnetFeatures(params, image, { layer, relu, add }) {
  const named = (x, name, stride = 1) => layer(x, params[name], params[`${name}Gain`], params[`${name}Bias`], stride);
  return BLOCKS.reduce(
    (x, { name, stride }) => {
      const branch = named(relu(named(x, `${name}a`, stride)), `${name}b`);
      return relu(add(branch, stride > 1 ? named(x, `${name}skip`, stride) : x));
    },
    relu(named(image, "stem")),
  );
}
