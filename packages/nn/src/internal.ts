export { elu, gelu, hardswish, leakyRelu, mish, silu, softplus } from "./functional/activation.js";
export { attend, wouldFuse } from "./functional/attention.js";
export { convolve, convolveTransposed, type Geometry } from "./functional/convolve.js";
export { standardise } from "./functional/normalization.js";
export { resample, type Tap } from "./functional/resample.js";
export { assertWindowsFit, patches, type Slide, spanOf, unpatched } from "./functional/windows.js";
