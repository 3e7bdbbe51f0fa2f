// What ONNX Runtime's optimiser makes of several nodes. weft fuses by itself, so here they are taken apart again.
import { gelu } from "@weft/nn/functional";
import type { Tensor } from "@weft/tensor";
import type { Call, Table } from "../../run/call.js";
import { upTo } from "../../shapes.js";
import { activationNamed } from "../activation.js";
import { conv } from "../convolution.js";
import { gemm, productOf, scaled } from "../linalg.js";
import { layerNormalization, normalised } from "../normalization.js";

const plus = (x: Tensor, other: Tensor | undefined): Tensor => (other ? x.add(other) : x);

function fusedConv(n: Call): Tensor {
  const [sums, name, given] = [
    plus(conv(n), n.optional(3)),
    n.string("activation", ""),
    n.numbers("activation_params", []),
  ];
  if (name === "Clip") return sums.clamp(given[0], given[1]);
  return name ? activationNamed(name, (_, position) => given[position])(sums) : sums;
}

function fusedMatMul(n: Call): Tensor {
  const [a, b] = ["transBatchA", "transBatchB"].map((flag, index) => {
    const x = n.input(index);
    return n.flag(flag) ? x.permute(upTo(x.shape.length).slice(1).toSpliced(-1, 0, 0)) : x;
  });
  return scaled(productOf(n, a, b), n.number("alpha", 1));
}

function skipNormalization(n: Call, isCentred: boolean): Tensor[] {
  const sum = plus(n.input(0).add(n.input(1)), n.optional(isCentred ? 4 : 3));
  const norm = {
    axes: [-1],
    epsilon: n.number("epsilon", 1e-12),
    isCentred,
    scale: n.input(2),
    bias: isCentred ? n.optional(3) : undefined,
  };
  const [result, ...statistics] = normalised(sum, norm, 3);
  return [result, statistics[0], statistics[statistics.length - 1], sum];
}

/** The fused operators of `com.microsoft`, and one that ONNX Runtime puts in ONNX's own domain. */
export const fusedOperators: Table = {
  SimplifiedLayerNormalization: (n) => layerNormalization(n, false),
  "com.microsoft.BiasGelu": (n) => gelu(n.input(0).add(n.input(1))),
  "com.microsoft.FastGelu": (n) => gelu(plus(n.input(0), n.optional(1)), { approximate: "tanh" }),
  "com.microsoft.FusedConv": fusedConv,
  "com.microsoft.FusedGemm": (n) =>
    activationNamed(n.string("activation"), (name) =>
      n.has(`activation_${name}`) ? n.number(`activation_${name}`) : undefined,
    )(gemm(n)),
  "com.microsoft.FusedMatMul": fusedMatMul,
  "com.microsoft.Gelu": (n) => gelu(n.input(0)),
  "com.microsoft.QuickGelu": (n) => activationNamed("Swish", () => n.number("alpha", 1.702))(n.input(0)),
  "com.microsoft.SkipLayerNormalization": (n) => skipNormalization(n, true),
  "com.microsoft.SkipSimplifiedLayerNormalization": (n) => skipNormalization(n, false),
};
