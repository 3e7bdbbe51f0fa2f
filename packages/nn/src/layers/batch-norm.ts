import { ones, ShapeError, type Tensor, zeros } from "@weft/tensor";
import {
  assertNoExtra,
  composite,
  flag,
  provisionally,
  readOptions,
  realNumber,
  shapeOf,
  wholeNumber,
  workingType,
} from "@weft/tensor/extend";
import { batchNorm } from "../functional/batch-norm.js";
import { Module } from "../module.js";
import { constant } from "./initialise.js";
import type { GroupNormOptions } from "./normalization.js";

/** The options of a batch norm. */
export interface BatchNormLayerOptions extends GroupNormOptions {
  /** How far each batch moves the running statistics: 0.1 unless given. With null they are the mean over all batches. */
  readonly momentum?: number | null;
  /** If this is false it keeps no running statistics, and uses the batch's own in eval mode too. */
  readonly trackRunningStats?: boolean;
}

/** `F.batchNorm` over [batch, numFeatures, ...] of any rank, with a learnt scale and shift and running statistics. */
export class BatchNorm extends Module {
  weight: Tensor | null;
  bias: Tensor | null;
  // A field's name is its key in a state, so these are spelt as PyTorch spells them.
  running_mean: Tensor | null;
  running_var: Tensor | null;
  num_batches_tracked: Tensor | null;
  readonly eps: number;
  readonly momentum: number | null;

  constructor(
    readonly numFeatures: number,
    options?: BatchNormLayerOptions,
  ) {
    super();
    assertNoExtra("BatchNorm", arguments, 2);
    const name = "BatchNorm";
    const read = readOptions(name, options, ["eps", "momentum", "affine", "trackRunningStats", "device", "dtype"]);
    const [{ device, dtype }, shape] = [read, [wholeNumber(name, "numFeatures", numFeatures, 0)]];
    this.eps = realNumber(name, "eps", read.eps ?? 1e-5, 0);
    this.momentum = options?.momentum === null ? null : realNumber(name, "momentum", read.momentum ?? 0.1);
    const isAffine = flag(name, "affine", read.affine ?? true);
    const tracks = flag(name, "trackRunningStats", read.trackRunningStats ?? true);
    this.weight = isAffine ? constant(shape, 1, read) : null;
    this.bias = isAffine ? constant(shape, 0, read) : null;
    this.running_mean = tracks ? zeros(shape, { device, dtype }) : null;
    this.running_var = tracks ? ones(shape, { device, dtype }) : null;
    this.num_batches_tracked = tracks ? zeros([], { device, dtype: "int64" }) : null;
  }

  /** The same as `running_mean`. */
  get runningMean(): Tensor | null {
    return this.running_mean;
  }

  /** The same as `running_var`. */
  get runningVar(): Tensor | null {
    return this.running_var;
  }

  /** The same as `num_batches_tracked`. */
  get numBatchesTracked(): Tensor | null {
    return this.num_batches_tracked;
  }

  /** Normalises by the batch's statistics in training mode, and otherwise by the running ones. */
  forward(x: Tensor): Tensor {
    assertNoExtra("forward", arguments, 1);
    const { weight, bias, eps, running_mean: mean, running_var: variance, num_batches_tracked: batches } = this;
    shapeOf("batchNorm", x);
    const training = this.training || !mean;
    return composite(() => {
      const momentum = this.momentum ?? batches?.add(1).to(workingType(x.dtype)).reciprocal();
      const result = batchNorm(x, mean, variance, { weight, bias, eps, training, momentum });
      return training && batches ? provisionally(result, [batches], () => batches.add_(1)) : result;
    });
  }
}

function ofRank(name: string, x: Tensor, ranks: readonly number[]): Tensor {
  if (ranks.includes(shapeOf(name, x).length)) return x;
  throw new ShapeError(`${name}: the input needs ${ranks.join(" or ")} dims, but is a ${x}`);
}

/** A batch norm over [batch, numFeatures] or [batch, numFeatures, length]. */
export class BatchNorm1d extends BatchNorm {
  override forward(x: Tensor): Tensor {
    assertNoExtra("forward", arguments, 1);
    return super.forward(ofRank("BatchNorm1d", x, [2, 3]));
  }
}

/** A batch norm over [batch, numFeatures, height, width]. */
export class BatchNorm2d extends BatchNorm {
  override forward(x: Tensor): Tensor {
    assertNoExtra("forward", arguments, 1);
    return super.forward(ofRank("BatchNorm2d", x, [4]));
  }
}

/** A batch norm over [batch, numFeatures, depth, height, width]. */
export class BatchNorm3d extends BatchNorm {
  override forward(x: Tensor): Tensor {
    assertNoExtra("forward", arguments, 1);
    return super.forward(ofRank("BatchNorm3d", x, [5]));
  }
}
