export { readTensor } from "./file/tensors.js";
export { families } from "./operators/table.js";
