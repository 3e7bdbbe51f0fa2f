export { GgufError } from "./errors.js";
export type { GgufTensor } from "./gguf/header.js";
export { type Gguf, type GgufReadOptions, type GgufSource, loadGguf } from "./gguf/load.js";
export type { GgufValue } from "./gguf/metadata.js";
export type { GgmlType } from "./gguf/types.js";
export { type BitFields, bitFields, floatField } from "./quant/fields.js";
export { type LoadWeightOptions, loadWeight, type StoredWeight } from "./quant/weight.js";
