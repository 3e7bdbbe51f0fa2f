// Operators that shift and scale by statistics.
import { layerNorm, rmsNorm } from "@weft/nn/functional";
import { ShapeError, type Tensor, where } from "@weft/tensor";
import { patches, sizeProduct } from "@weft/tensor/extend";
import type { Call, Table } from "../run/call.js";
import { upTo } from "../shapes.js";
import { perChannel } from "./convolution.js";

const KEEP = { keepdim: true };

/** How `normalised` is to work. */
export interface Norm {
  readonly axes: readonly number[];
  readonly epsilon: number;
  /** False leaves the mean in, for a root mean square. */
  readonly isCentred: boolean;
  readonly scale: Tensor | undefined;
  readonly bias?: Tensor;
}

/** `x` with a mean square of 1 over the axes, after shifting it to mean 0 if `isCentred`. */
function standardised(x: Tensor, axes: readonly number[], eps: number, isCentred: boolean): Tensor {
  const rank = x.shape.length;
  // These norms work on the last axes.
  const last = axes.map((axis) => (axis < 0 ? axis + rank : axis));
  const order = [...upTo(rank).filter((axis) => !last.includes(axis)), ...last];
  const norm = isCentred ? layerNorm : rmsNorm;
  const normal = norm(
    x.permute(order),
    last.map((axis) => x.size(axis)),
    { eps },
  );
  return normal.permute(order.map((_, axis) => order.indexOf(axis)));
}

/** The normalised tensor, then the mean if it is taken out, and the reciprocal of the deviation. */
export function normalised(x: Tensor, { axes, epsilon, isCentred, scale, bias }: Norm, outputCount = 1): Tensor[] {
  const normal = standardised(x, axes, epsilon, isCentred);
  const stretched = scale ? normal.mul(scale) : normal;
  const result = (bias ? stretched.add(bias) : stretched).to(x.dtype);
  if (outputCount < 2) return [result];
  const mean = x.mean(axes, KEEP);
  const inverse = (isCentred ? x.sub(mean) : x).square().mean(axes, KEEP).add(epsilon).rsqrt();
  return [result, ...(isCentred ? [mean] : []), inverse].map((each, i) => (i === 0 ? each : each.to("float32")));
}

/** Normalises over the axes from the node's own on. */
export function layerNormalization(n: Call, isCentred: boolean): Tensor[] {
  const [axes, epsilon] = [upTo(n.peek(0).shape.length).slice(n.axis(-1)), n.number("epsilon", 1e-5)];
  const [result, ...statistics] = normalised(
    n.input(0),
    { axes, epsilon, isCentred, scale: n.input(1), bias: n.optional(2) },
    n.outputCount,
  );
  return [isCentred ? result : result.to(n.peek(1).dtype), ...statistics];
}

function batchNormalization(n: Call): Tensor[] {
  const [x, epsilon] = [n.input(0), n.number("epsilon", 1e-5)];
  // With "spatial" off, each has an element for each position too.
  const aligned = (given: Tensor): Tensor =>
    (given.shape.length > 1 ? given : perChannel(given, x.shape.length)).to(x.dtype);
  const [scale, bias, mean, variance] = [1, 2, 3, 4].map((index) => aligned(n.input(index)));
  if (!n.flag("training_mode") && n.node.outputs.filter(Boolean).length === 1) {
    return [
      x
        .sub(mean)
        .mul(scale.mul(variance.add(epsilon).rsqrt()))
        .add(bias),
    ];
  }
  const [axes, momentum] = [upTo(x.shape.length).toSpliced(1, 1), n.number("momentum", 0.9)];
  const seen = [x.mean(axes), x.var(axes, { correction: 0 })];
  const running = [mean, variance].map((kept, i) =>
    kept
      .flatten()
      .mul(momentum)
      .add(seen[i].mul(1 - momentum)),
  );
  const [result] = normalised(x, { axes, epsilon, isCentred: true, scale, bias });
  return [result, ...[...running, ...seen].map((statistic) => statistic.to(n.peek(3).dtype))];
}

function groupNormalization(n: Call, groups: number): Tensor {
  const x = n.input(0);
  const [batch, , ...rest] = x.size();
  const channels = x.shape[1];
  if (channels % groups !== 0) throw new ShapeError(`the channels of a ${x} do not divide into ${groups} groups`);
  const grouped = x.reshape([batch, groups, channels / groups, sizeProduct(rest)]);
  // Before opset 21 a group shares one scale and one bias.
  const [scale, bias] = [1, 2].map((index) => n.input(index).reshape([groups, n.peek(index).shape[0] / groups, 1]));
  return normalised(grouped, {
    axes: [2, 3],
    epsilon: n.number("epsilon", 1e-5),
    isCentred: true,
    scale,
    bias,
  })[0].reshape(x.shape);
}

function localResponse(n: Call, x: Tensor): Tensor {
  const size = n.number("size");
  const slide = {
    axis: 1,
    size,
    stride: 1,
    dilation: 1,
    before: Math.floor((size - 1) / 2),
    after: Math.ceil((size - 1) / 2),
  };
  const energy = patches(x.square(), [slide]).sum(-1);
  return x.div(
    energy
      .mul(n.number("alpha", 1e-4) / size)
      .add(n.number("bias", 1))
      .pow(n.number("beta", 0.75)),
  );
}

/** The normalisations. */
export const normalizationOperators: Table = {
  BatchNormalization: batchNormalization,
  GroupNormalization: (n) => groupNormalization(n, n.number("num_groups")),
  InstanceNormalization: (n) => groupNormalization(n, n.peek(0).shape[1] || 1),
  LayerNormalization: (n) => layerNormalization(n, true),
  LpNormalization(n) {
    const x = n.input(0);
    const norm = x.norm(n.axis(-1), { p: n.number("p", 2), keepdim: true });
    return x.div(where(norm.eq(0), 1, norm));
  },
  LRN: (n) => localResponse(n, n.input(0)),
  MeanVarianceNormalization(n) {
    const [x, axes] = [n.input(0), n.numbers("axes", [0, 2, 3])];
    return x.sub(x.mean(axes, KEEP)).div(x.std(axes, { correction: 0, keepdim: true }).add(1e-9));
  },
  RMSNormalization: (n) => layerNormalization(n, false),
};
