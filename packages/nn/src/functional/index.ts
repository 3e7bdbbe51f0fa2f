export { logSoftmax, relu, sigmoid, softmax, tanh } from "@weft/tensor";
export {
  elu,
  gelu,
  glu,
  hardsigmoid,
  hardswish,
  hardtanh,
  leakyRelu,
  logsigmoid,
  mish,
  relu6,
  silu,
  softplus,
} from "./activation.js";
export { adaptiveAvgPool1d, adaptiveAvgPool2d, adaptiveAvgPool3d } from "./adaptive-pool.js";
export { scaledDotProductAttention } from "./attention.js";
export { batchNorm } from "./batch-norm.js";
export { conv1d, conv2d, conv3d, convTranspose1d, convTranspose2d, convTranspose3d } from "./conv.js";
export { dropout } from "./dropout.js";
export { embedding, oneHot } from "./embedding.js";
export { interpolate } from "./interpolate.js";
export { linear } from "./linear.js";
export { crossEntropy, nllLoss } from "./loss.js";
export { groupNorm, layerNorm, normalize, rmsNorm } from "./normalization.js";
export { pad } from "./pad.js";
export {
  binaryCrossEntropy,
  binaryCrossEntropyWithLogits,
  huberLoss,
  klDiv,
  l1Loss,
  mseLoss,
  smoothL1Loss,
} from "./pointwise-loss.js";
export { avgPool1d, avgPool2d, avgPool3d, maxPool1d, maxPool2d, maxPool3d } from "./pool.js";
