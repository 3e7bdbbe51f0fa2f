// Random models of one product by a constant weight, each with what it should give by plain arithmetic.
import { loadOnnx } from "@weft/onnx";
import { dim, jit } from "@weft/tensor";
import { expect } from "vitest";
import { array, floats, model, node, toTensor } from "./build.mjs";

const countOf = (shape) => shape.reduce((a, b) => a * b, 1);
const list = (length, at) => Array.from({ length }, (_, i) => at(i));

function randomFrom(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b9);
  const below = (count) => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return Math.floor(((state >>> 0) / 2 ** 32) * count);
  };
  const pick = (...choices) => choices[below(choices.length)];
  /** A third of them are at the ends of their range, where a sum would saturate or a sign be lost. */
  const integers = (dtype, shape, bits = 8) => {
    const least = dtype === "int8" ? -(2 ** (bits - 1)) : 0;
    const draw = () => least + (below(3) ? below(2 ** bits) : pick(0, 2 ** bits - 1));
    return array(dtype, list(countOf(shape), draw), shape);
  };
  // Powers of two keep every product exact.
  const scales = (shape, power) =>
    floats(
      list(countOf(shape), () => 2 ** (power - below(3))),
      shape,
    );
  return { below, pick, integers, scales };
}

const at = (given, index) => (given ? given.values[index % given.values.length] : 0);

/** The sums of a convolution, with `[output, row]` for each. A matrix product has an image and a kernel of one element. */
function convolved(x, w, { batch, groups, inputs, outputs, image, kernel, strides, dilations, pads }) {
  const [height, width] = image.map(
    (size, i) => Math.floor((size + pads[i] + pads[i + 2] - dilations[i] * (kernel[i] - 1) - 1) / strides[i]) + 1,
  );
  return list(batch * groups * outputs * height * width, (position) => {
    const place = [position % width, Math.floor(position / width) % height].reverse();
    const output = Math.floor(position / (width * height)) % (groups * outputs);
    const row = Math.floor(position / (width * height * groups * outputs));
    let sum = 0;
    for (let tap = 0; tap < countOf(kernel); tap++) {
      const [top, left] = [Math.floor(tap / kernel[1]), tap % kernel[1]].map(
        (k, i) => place[i] * strides[i] + k * dilations[i] - pads[i],
      );
      if (top < 0 || left < 0 || top >= image[0] || left >= image[1]) continue;
      for (let input = 0; input < inputs; input++) {
        const channel = (row * groups + Math.floor(output / outputs)) * inputs + input;
        sum += x((channel * image[0] + top) * image[1] + left, row) * w(output, input, tap);
      }
    }
    return { sum, output };
  });
}

const roundedToEven = (x) => (Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x));

/** The ways to write a product of bytes by bytes. */
export const EXACT_KINDS = [
  "ConvInteger",
  "MatMulInteger",
  "QLinearConv",
  "QLinearMatMul",
  "com.microsoft.QGemm",
  "Conv",
  "MatMul",
  "Gemm",
];

/** A product of bytes by bytes. `Conv`, `MatMul` and `Gemm` have both factors dequantised. */
export function exactCase(kind, seed, sizes = {}) {
  const { below, pick, integers, scales } = randomFrom(seed);
  const isConv = kind.includes("Conv");
  const pair = (draw) => (isConv ? list(2, draw) : [1, 1]);
  const isDepthwise = isConv && below(5) === 0;
  const geometry = {
    batch: isConv ? pick(1, 1, 2) : pick(1, 2, 7, 19),
    groups: isDepthwise ? 9 : isConv ? pick(1, 1, 2) : 1,
    inputs: isDepthwise ? 1 : pick(3, 4, 7, 16, 21),
    outputs: isDepthwise ? 1 : pick(4, 5, 8, 16, 37),
    image: pair(() => 5 + below(4)),
    kernel: pair(() => 1 + below(3)),
    strides: pair(() => pick(1, 1, 2)),
    dilations: pair(() => pick(1, 1, 2)),
    pads: list(4, () => (isConv ? below(2) : 0)),
    ...sizes,
  };
  const { batch, groups, inputs, image, kernel, strides, dilations, pads } = geometry;
  const outputs = groups * geometry.outputs;
  const [xType, wType] = list(2, () => pick("uint8", "int8"));
  const inRows = isConv || (kind.includes("Gemm") && below(2) === 0);
  const w = integers(wType, isConv ? [outputs, inputs, ...kernel] : inRows ? [outputs, inputs] : [inputs, outputs]);
  const perOutput = pick([], [outputs]);
  const xz = integers(xType, kind === "MatMulInteger" ? pick([], [batch]) : []);
  const wz = pick(
    integers(wType, perOutput),
    array(
      wType,
      list(countOf(perOutput), () => 0),
      perOutput,
    ),
  );
  const [xs, ws, ys, yz] = [scales([], -2), scales(perOutput, -3), scales([], 4), integers(xType, [])];
  // It comes last, so that the model does not depend on its size.
  const x = integers(xType, isConv ? [batch, groups * inputs, ...image] : [batch, inputs]);
  const sums = convolved(
    (position, row) => x.values[position] - at(xz, row),
    (output, input, tap) =>
      w.values[inRows ? (output * inputs + input) * countOf(kernel) + tap : input * outputs + output] - at(wz, output),
    geometry,
  );

  const attributes = isConv
    ? { group: groups, strides, dilations, pads }
    : kind.includes("Gemm")
      ? { transB: Number(inRows) }
      : {};
  const scaled = sums.map(({ sum, output }) => sum * at(xs, 0) * at(ws, output));
  const made = (nodes, dtype, want) => {
    const initializers = { w, wz, xs, ws, ys, yz };
    const feeds = { x, xz };
    const bytes = model({ inputs: { x: xType, xz: xType }, outputs: { y: dtype }, initializers, nodes });
    return { bytes, feeds, initializers, want, tolerance: 0 };
  };
  if (kind.endsWith("Integer"))
    return made(
      [node(kind, "x w xz wz", "y", attributes)],
      "int32",
      sums.map(({ sum }) => sum),
    );
  if (kind.endsWith("QGemm")) return made([node(kind, "x xs xz w ws wz", "y", attributes)], "float32", scaled);
  if (kind.startsWith("QLinear")) {
    const least = xType === "int8" ? -128 : 0;
    const want = scaled.map((value) =>
      Math.max(least, Math.min(least + 255, roundedToEven(value / at(ys, 0)) + at(yz, 0))),
    );
    return made([node(kind, "x xs xz w ws wz ys yz", "y", attributes)], xType, want);
  }
  const nodes = [
    node("DequantizeLinear", "x xs xz", "a"),
    node("DequantizeLinear", "w ws wz", "b", { axis: inRows ? 0 : -1 }),
    node(kind, "a b", "y", attributes),
  ];
  return made(nodes, "float32", scaled);
}

/** Integers of a few bits as bytes, lowest bits first, with each row filled up to whole bytes. */
function inBytes({ values, shape: [rows, columns] }, bits) {
  const [each, length] = [8 / bits, Math.ceil((columns * bits) / 8)];
  const byteAt = (row, byte) =>
    values
      .slice(row * columns, (row + 1) * columns)
      .slice(byte * each, (byte + 1) * each)
      .reduce((all, value, i) => all | ((value & (2 ** bits - 1)) << (i * bits)), 0);
  return array(
    "uint8",
    list(rows * length, (i) => byteAt(Math.floor(i / length), i % length)),
    [rows, length],
  );
}

function blockedWeight({ pick, integers, scales }, inputs, outputs) {
  const [bits, block] = [pick(2, 4, 4, 8), pick(16, 32, 64)];
  const blocks = Math.ceil(inputs / block);
  const [codes, zeros] = [
    [outputs, blocks * block],
    [outputs, blocks],
  ].map((shape) => integers("uint8", shape, bits));
  const scale = scales([outputs * blocks], -3);
  const zero = pick(undefined, inBytes(zeros, bits), floats(zeros.values));
  const w = { ...inBytes(codes, bits), shape: [outputs, blocks, (block * bits) / 8] };
  return {
    initializers: { w, scale, ...(zero && { zero }) },
    nodes: [
      node("com.microsoft.MatMulNBits", `x w scale ${zero ? "zero" : ""}`, "y", {
        K: inputs,
        N: outputs,
        bits,
        block_size: block,
      }),
    ],
    valueAt(output, input) {
      const position = output * blocks + Math.floor(input / block);
      return (
        (at(codes, output * blocks * block + input) - (zero ? at(zeros, position) : 2 ** (bits - 1))) *
        at(scale, position)
      );
    },
  };
}

/** The nodes that multiply `x` by the matrix `b`, which has a row for each output or a column. */
const productsBy = ({ pick }, inRows) =>
  inRows
    ? pick([node("Gemm", "x b", "y", { transB: 1 })], [node("Transpose", "b", "t"), node("MatMul", "x t", "y")])
    : [node("MatMul", "x b", "y")];

function dequantizedWeight(random, inputs, outputs) {
  const { pick, integers, scales } = random;
  const [dtype, bits] = pick(["int8", 8], ["uint8", 8], ["int8", 4]);
  const inRows = pick(true, false);
  const block = pick(0, 0, 16, 32);
  const shapeOf = (length) => (inRows ? [outputs, length] : [length, outputs]);
  const indexIn = (length, output, input) => (inRows ? output * length + input : input * outputs + output);
  const blocks = block ? Math.ceil(inputs / block) : 1;
  const perScale = block ? shapeOf(blocks) : pick([], [outputs]);
  const [w, scale, zero] = [
    integers(dtype, shapeOf(inputs), bits),
    scales(perScale, -3),
    pick(undefined, integers(dtype, perScale, bits)),
  ];
  const inFile = (given) =>
    bits === 8
      ? given
      : {
          ...given,
          dtype: "int4",
          fields: { rawData: Uint8Array.from(inBytes({ ...given, shape: [1, given.values.length] }, 4).values) },
        };
  const attributes = { axis: Number(inRows === block > 0), block_size: block };
  return {
    initializers: { w: inFile(w), scale, ...(zero && { zero: inFile(zero) }) },
    nodes: [node("DequantizeLinear", `w scale ${zero ? "zero" : ""}`, "b", attributes), ...productsBy(random, inRows)],
    valueAt(output, input) {
      const position = indexIn(blocks, output, block && Math.floor(input / block));
      return (at(w, indexIn(inputs, output, input)) - at(zero, position)) * at(scale, position);
    },
  };
}

function floatWeight(random, inputs, outputs) {
  const inRows = random.pick(true, false);
  const w = {
    ...random.integers("int8", inRows ? [outputs, inputs] : [inputs, outputs]),
    dtype: random.pick("float32", "float16", "bfloat16"),
  };
  return {
    initializers: { w },
    nodes: [node("Cast", "w", "b", { to: 1 }), ...productsBy(random, inRows)],
    valueAt: (output, input) => at(w, inRows ? output * inputs + input : input * outputs + output),
  };
}

const weights = { MatMulNBits: blockedWeight, DequantizeLinear: dequantizedWeight, floats: floatWeight };

/** The ways to write a matrix that floats are multiplied by. */
export const MATRIX_KINDS = Object.keys(weights);

/** A product of floats by a matrix. Each 16 of them are whole and reach 127, so rounding them to 8 bits loses nothing. */
export function matrixCase(kind, seed) {
  const random = randomFrom(seed);
  const [inputs, outputs] =
    kind === "floats" ? random.pick([256, 256], [261, 253]) : random.pick([128, 64], [100, 83], [200, 48]);
  const rows = random.pick(1, 3, 13);
  const x = floats(
    list(rows * inputs, (i) => ((i % inputs) % 16 === 0 ? 127 : random.below(255) - 127)),
    [rows, inputs],
  );
  const { valueAt, ...description } = weights[kind](random, inputs, outputs);
  const want = list(rows * outputs, (i) =>
    list(inputs, (input) => at(x, Math.floor(i / outputs) * inputs + input) * valueAt(i % outputs, input)).reduce(
      (a, b) => a + b,
    ),
  );
  return { bytes: model(description), feeds: { x }, initializers: description.initializers, want, tolerance: 1e-3 };
}

/** Expects some elements to be within a share of the largest that is wanted. */
export function expectClose(got, want, tolerance) {
  const room = tolerance * Math.max(...want.map(Math.abs));
  expect(Array.from(got, (value, i) => (Math.abs(value - want[i]) <= room ? want[i] : value))).toEqual(want);
}

/** Runs a case on a device, perhaps with a Dim for its batch too, and checks that the model still has its initializers as the file does. */
export async function checkCase({ bytes, feeds, initializers, want, tolerance }, device, { isDynamic = false } = {}) {
  const loaded = await loadOnnx(bytes, { device });
  const { y } = await loaded.run(
    Object.fromEntries(Object.entries(feeds).map(([name, each]) => [name, toTensor(each)])),
  );
  expectClose(await y.data(), want, tolerance);
  if (isDynamic) {
    const batch = { 0: dim("batch", { max: 32 }) };
    const dynamic = [batch, feeds.xz?.shape.length ? batch : null];
    const zero = feeds.xz && toTensor(feeds.xz).to(device);
    const forward = jit((x, xz) => loaded.forward({ x, ...(xz && { xz }) }).y, { dynamic });
    expectClose(await forward(toTensor(feeds.x).to(device), zero).data(), want, tolerance);
  }
  for (const [name, { shape, values }] of Object.entries(initializers)) {
    const kept = loaded.initializers[name];
    expect([name, kept.shape, [...(await kept.data())]]).toEqual([name, shape, values]);
  }
}
