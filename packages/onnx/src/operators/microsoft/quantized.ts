// What ONNX Runtime's quantiser writes beyond ONNX's own operators.
import { cat, type Tensor, where } from "@weft/tensor";
import { packedProduct } from "../../packing/products.js";
import { axisIn, type Call, type Implementation, type Table } from "../../run/call.js";
import { channelsFirst, channelsLast, unpacked, upTo } from "../../shapes.js";
import { activationNamed } from "../activation.js";
import { indicesInto, take } from "../indexing.js";
import { scaled, turned } from "../linalg.js";
import { averagePool, globalAveragePool } from "../pooling.js";
import { widened } from "../precision.js";
import {
  centred,
  collapsed,
  dequantized,
  dequantizeLinear,
  integerProduct,
  quantizedToFit,
  quantizeLinear,
  rounded,
  unblocked,
} from "../quantization.js";
import { lstm, recurrent } from "../recurrent.js";
import { alongRows } from "../reduction.js";
import { packedAttention, refuseOptions } from "./transformer.js";

/** The floats that an input stands for, whose scale and zero point are the two inputs after it. */
const floatsAt = (n: Call, index: number): Tensor =>
  dequantized(n.input(index), n.input(index + 1), n.optional(index + 2));

/** Floats as integers, by the scale at `index` and the zero point after it. They have the type of the input `like`. */
const integersBy = (n: Call, x: Tensor, index: number, like = 0): Tensor =>
  rounded(x.div(collapsed(n.input(index))), n.optional(index + 1), n.peek(like).dtype);

const unary =
  (apply: (n: Call, x: Tensor) => Tensor): Implementation =>
  (n) => {
    const x = floatsAt(n, 0);
    if (!n.flag("channels_last")) return integersBy(n, apply(n, x), 3);
    return integersBy(n, channelsLast(apply(n, channelsFirst(x))), 3);
  };

/** An exact product, times its two scales, plus a bias. */
function rescaled(sums: Tensor, first: Tensor, second: Tensor, bias?: Tensor): Tensor {
  const product = sums.to("float32").mul(collapsed(widened(first)).mul(collapsed(widened(second))));
  return (bias ? product.add(bias) : product).to(second.dtype);
}

/** Floats times a quantised matrix. They are quantised first, as the model was calibrated to expect. */
function dynamicProduct(n: Call): Tensor {
  const [a, scale, zero] = quantizedToFit(n.input(0));
  return rescaled(integerProduct(n, a, zero, n.input(1), n.optional(3)), scale, n.input(2), n.optional(4));
}

function qGemm(n: Call): Tensor {
  const a = turned(n, n.input(0), "transA");
  const product = integerProduct(n, a, n.optional(2), turned(n, n.input(3), "transB"), n.optional(5));
  const result = rescaled(
    n.has(6) ? product.add(n.input(6)) : product,
    scaled(n.input(1), n.number("alpha", 1)),
    n.input(4),
  );
  return n.has(7) ? integersBy(n, result, 7, n.has(8) ? 8 : 0) : result;
}

/** The weight of `MatMulNBits`, in floats and with a row for each output. */
function blockedWeight(n: Call): Tensor {
  refuseOptions(n, 4, "weight_prepacked");
  const [inner, columns, bits, block] = [n.number("K"), n.number("N"), n.number("bits", 4), n.number("block_size")];
  const perBlock = [columns, Math.ceil(inner / block), 1];
  const given = n.optional(3)?.reshape([columns, -1]);
  const zero =
    given && (given.dtype.kind === "float" ? given : unpacked(given, bits).narrow(1, 0, perBlock[1])).reshape(perBlock);
  const scale = n.input(2).reshape(perBlock);
  const levels = unpacked(n.input(1).reshape(perBlock.with(2, -1)), bits).to(scale.dtype);
  return levels
    .sub(zero?.to(scale.dtype) ?? 2 ** (bits - 1))
    .mul(scale)
    .flatten(1)
    .narrow(1, 0, inner);
}

function matMulNBits(n: Call): Tensor {
  const x = n.input(0);
  const product = packedProduct(n, x) ?? x.matmul(blockedWeight(n).transpose(0, 1));
  return n.has(5) ? product.add(n.input(5)) : product;
}

function gatherBlockQuantized(n: Call): Tensor {
  const { shape } = n.peek(0);
  const [along, across] = [n.number("gather_axis", 0), n.number("quantize_axis", 1)].map((axis) =>
    axisIn(axis, shape.length),
  );
  const [bits, block, blocks] = [n.number("bits", 4), n.number("block_size", 128), n.peek(2).shape[across]];
  // Bytes hold several weights each, unless they are 4-bit integers that were widened as the model was loaded.
  const isPacked = !n.node.takesFourBits;
  const levels = isPacked ? unpacked(n.input(0), bits) : n.input(0);
  const spread = (x: Tensor): Tensor => unblocked(x, across, block, levels.shape[across]);
  const index = indicesInto(n, 1, levels.shape[along]);
  const given = n.optional(3);
  const zero = given && take(spread(isPacked ? unpacked(given, bits).narrow(across, 0, blocks) : given), along, index);
  const picked = centred(take(levels, along, index), zero).sub(isPacked && !zero ? 2 ** (bits - 1) : 0);
  return picked
    .to("float32")
    .mul(take(spread(n.input(2)), along, index))
    .to(n.peek(2).dtype);
}

/** The weights of a quantised LSTM, which are stored transposed, as those of a plain one. */
function recurrentWeights(n: Call, index: number, scale: number): Tensor {
  const perColumn = (x: Tensor): Tensor => x.reshape([x.shape[0], 1, -1]);
  return dequantized(n.input(index), perColumn(n.input(scale)), perColumn(n.input(scale + 1))).transpose(1, 2);
}

/** The quantised operators of `com.microsoft`. */
export const quantizedOperators: Table = {
  "com.microsoft.DequantizeLinear": dequantizeLinear,
  "com.microsoft.DynamicQuantizeLSTM": (n) =>
    recurrent(n, lstm, recurrentWeights(n, 1, 8), recurrentWeights(n, 2, 10), (x) => dequantized(...quantizedToFit(x))),
  "com.microsoft.DynamicQuantizeMatMul": dynamicProduct,
  "com.microsoft.GatherBlockQuantized": gatherBlockQuantized,
  "com.microsoft.MatMulIntegerToFloat": (n) =>
    rescaled(
      integerProduct(n, n.input(0), n.optional(4), n.input(1), n.optional(5)),
      n.input(2),
      n.input(3),
      n.optional(6),
    ),
  "com.microsoft.MatMulNBits": matMulNBits,
  "com.microsoft.QAttention"(n) {
    const sums = integerProduct(n, n.input(0), n.optional(6), n.input(1), n.optional(7));
    return packedAttention(n, rescaled(sums, n.input(3), n.input(4), n.input(2)), n.optional(5), n.optional(8));
  },
  "com.microsoft.QGemm": qGemm,
  "com.microsoft.QLinearAdd": (n) => integersBy(n, floatsAt(n, 0).add(floatsAt(n, 3)), 6),
  "com.microsoft.QLinearAveragePool": unary(averagePool),
  "com.microsoft.QLinearConcat"(n) {
    const parts = upTo((n.inputCount - 2) / 3).map((i) => integersBy(n, floatsAt(n, 2 + 3 * i), 0, 1));
    return cat(parts, { dim: n.number("axis") });
  },
  "com.microsoft.QLinearGlobalAveragePool": unary((_, x) => globalAveragePool(x)),
  "com.microsoft.QLinearLeakyRelu": unary((n, x) => activationNamed("LeakyRelu", () => n.number("alpha", 0.01))(x)),
  "com.microsoft.QLinearMul": (n) => integersBy(n, floatsAt(n, 0).mul(floatsAt(n, 3)), 6),
  "com.microsoft.QLinearSigmoid": unary((_, x) => x.sigmoid()),
  "com.microsoft.QLinearSoftmax": unary((n, x) =>
    alongRows(n, x, n.number("opset"), (rows, axis) => rows.softmax(axis)),
  ),
  "com.microsoft.QLinearWhere": (n) => integersBy(n, where(n.input(0), floatsAt(n, 1), floatsAt(n, 4)), 7, 1),
  "com.microsoft.QuantizeLinear": quantizeLinear,
};
