export { logSoftmax, relu, softmax } from "@weft/tensor";
export { gelu } from "./activation.js";
export { scaledDotProductAttention } from "./attention.js";
export { conv2d } from "./conv.js";
export { linear } from "./linear.js";
export { crossEntropy, mseLoss, nllLoss } from "./loss.js";
export { layerNorm } from "./normalization.js";
export { pad } from "./pad.js";
export { maxPool2d } from "./pool.js";
