export type { Folder } from "./files/folder.js";
export { FileError, type FileSource, type Progress, type ReadOptions } from "./files/source.js";
/** The functions of `torch.nn.functional`. */
export * as F from "./functional/index.js";
export { type AttendOptions, MultiheadAttention, type MultiheadAttentionOptions } from "./layers/attention.js";
export { BatchNorm, BatchNorm1d, BatchNorm2d, BatchNorm3d, type BatchNormLayerOptions } from "./layers/batch-norm.js";
export {
  Conv1d,
  Conv2d,
  Conv3d,
  type ConvLayerOptions,
  ConvTranspose1d,
  ConvTranspose2d,
  type ConvTransposeLayerOptions,
} from "./layers/conv.js";
export { Embedding, type EmbeddingLayerOptions } from "./layers/embedding.js";
export { Linear, type LinearOptions } from "./layers/linear.js";
export {
  GroupNorm,
  type GroupNormOptions,
  LayerNorm,
  type LayerNormOptions,
  RMSNorm,
  type RMSNormOptions,
} from "./layers/normalization.js";
export { GRU, type GRUOptions, LSTM, type LSTMOptions } from "./layers/recurrent.js";
export { type Layer, Sequential } from "./layers/sequential.js";
export {
  AdaptiveAvgPool2d,
  AvgPool2d,
  Dropout,
  Flatten,
  GELU,
  Identity,
  LeakyReLU,
  MaxPool2d,
  ReLU,
  Sigmoid,
  SiLU,
  Tanh,
} from "./layers/stateless.js";
export { Module } from "./module.js";
export { Adam, type AdamOptions, AdamW } from "./optim/adam.js";
export { clipGradNorm_, clipGradValue_ } from "./optim/clip.js";
export type { Optimizer } from "./optim/optimizer.js";
export { CosineAnnealingLR, LambdaLR, type LRScheduler, type ScheduleState, StepLR } from "./optim/schedule.js";
export { SGD, type SGDOptions } from "./optim/sgd.js";
export type { BlockFormat, MatrixBytes } from "./packed/blocks.js";
export type { Quantized } from "./packed/layout.js";
export { type LoadMatrixOptions, PackedMatrix } from "./packed/matrix.js";
export { SafetensorsError } from "./safetensors/header.js";
export { type LoadSafetensorsOptions, loadSafetensors, type Safetensors } from "./safetensors/load.js";
export { saveSafetensors } from "./safetensors/save.js";
export { type ShardModuleOptions, shardModule } from "./shard.js";
export type { StateDict } from "./state.js";
