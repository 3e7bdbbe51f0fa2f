export { DeviceError } from "@weft/codegen";
export { DTypeError } from "@weft/dtype";
export { ShapeError } from "@weft/uop";
export { noGrad } from "./autograd/mode.js";
export { type Stats, setDefaultDevice, stats } from "./device/devices.js";
export { DisposedError, GradientError, IndexError, TraceError } from "./errors.js";
export { type InspectedKernel, inspect } from "./inspect.js";
export { jit } from "./jit/jit.js";
export { Tensor } from "./tensor.js";
