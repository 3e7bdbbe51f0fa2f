// Decides which of a model's weights to pack, and packs them as it is loaded. A packed weight replaces the file's own,
// which is worked out from it again for whatever else needs it.
import type { Device } from "@weft/codegen";
import { isProcessor } from "@weft/codegen/internal";
import { dtypes } from "@weft/dtype";
import type { Tensor } from "@weft/tensor";
import { postorder } from "@weft/uop";
import { Constant } from "../constant.js";
import { type Graph, isDType } from "../graph.js";
import { PRODUCTS } from "../run/half.js";
import { elementsOf } from "../shapes.js";
import { IntegerWeight } from "./integers.js";
import { isBlockSize, MatrixWeight, type StoredMatrix } from "./matrices.js";
import {
  comesFrom,
  DEQUANTIZE,
  integerIn,
  isPerOutput,
  outputsOf,
  type Site,
  type Stored,
  siteOf,
  sitesIn,
  storedAs,
} from "./origins.js";
import { MOST_TERMS } from "./words.js";

/** A node's weight, packed. */
export interface Packing {
  readonly weight: IntegerWeight | MatrixWeight;
  /** What it was made from. It serves only while a run has all of that as the file does. */
  readonly stored: Stored;
}

/** How a weight is to be packed: for exact products, in `groups`, or else for float activations. */
type Form = (Stored & { readonly groups: number }) | StoredMatrix;

// A smaller matrix is not worth the kernels that pack it, nor the rounding of its activations.
const LEAST_MATRIX = 2 ** 13;
// Float32 gains only memory by it.
const LEAST_FLOAT32 = 2 ** 16;
// With fewer inputs or outputs in a group, most of each dot product would be padding.
const LEAST_INPUTS = 3;
const LEAST_OUTPUTS = 4;

/** The inputs of an integer operator that are its weight and the weight's zero point. */
const INTEGER_OPERATORS: Readonly<Record<string, readonly [weight: number, zero: number]>> = {
  ConvInteger: [1, 3],
  MatMulInteger: [1, 3],
  QLinearConv: [3, 5],
  QLinearMatMul: [3, 5],
  "com.microsoft.DynamicQuantizeMatMul": [1, 3],
  "com.microsoft.MatMulIntegerToFloat": [1, 5],
  "com.microsoft.QAttention": [1, 7],
  "com.microsoft.QGemm": [3, 5],
};

const FLOAT_OPERATORS = /^(Conv|Gemm|MatMul|com\.microsoft\.(Attention|FusedConv|FusedGemm))$/;

const isConvolution = ({ node }: Site): boolean => node.operator.includes("Conv");

/** Whether a node's weight is a matrix with a column for each output. */
const isTransposedIn = (site: Site): boolean => !isConvolution(site) && integerIn(site.node, "transB", 0) === 0;

const hasRankFor = (site: Site, { elements: { shape } }: Stored): boolean =>
  elementsOf(shape) > 0 && (isConvolution(site) ? shape.length > 2 : shape.length === 2);

function forExactProducts(site: Site, weight: Stored): Form | undefined {
  const { elements, zero, isTransposed } = weight;
  const groups = isConvolution(site) ? integerIn(site.node, "group", 1) : 1;
  const outputs = outputsOf(weight) / groups;
  const isBytes = elements.dtype === dtypes.int8 || elements.dtype === dtypes.uint8;
  const isFull =
    Number.isInteger(outputs) && outputs >= LEAST_OUTPUTS && elements.shape[isTransposed ? 0 : 1] >= LEAST_INPUTS;
  const hasPlainZero = !zero || (zero.dtype === elements.dtype && isPerOutput(zero, weight));
  return isBytes && isFull && hasPlainZero ? { ...weight, groups } : undefined;
}

function ofIntegerOperator(site: Site): Form | undefined {
  const [position, zeroPosition] = INTEGER_OPERATORS[site.node.operator];
  const weight = storedAs(site.inputs[position], isTransposedIn(site));
  const zero = site.inputs[zeroPosition];
  if (!weight || weight.scale || !hasRankFor(site, weight)) return undefined;
  if (zero instanceof Constant) return forExactProducts(site, { ...weight, zero });
  return site.node.inputs[zeroPosition] ? undefined : forExactProducts(site, weight);
}

/** Whether a node's activations are dequantised from bytes, under one scale. */
function takesBytes({ inputs }: Site): boolean {
  const origin = siteOf(inputs[0], DEQUANTIZE);
  if (!origin) return false;
  const [type] = origin.node.inputTypes;
  const [, scale] = origin.inputs;
  const isSingle =
    scale instanceof Constant ? elementsOf(scale.shape) === 1 : comesFrom(scale, /^DynamicQuantizeLinear$/);
  return isDType(type) && type.bits === 8 && isSingle;
}

/** Whether a constant is of float16, and holds an infinity or a NaN. */
const hasInfiniteHalf = ({ data, dtype }: Constant): boolean =>
  dtype === dtypes.float16 && data instanceof Uint16Array && data.some((bits) => (bits & 0x7c00) === 0x7c00);

function ofFloatOperator(site: Site, device: Device): Form | undefined {
  const weight = storedAs(site.inputs[1], isTransposedIn(site));
  if (!weight || !hasRankFor(site, weight) || integerIn(site.node, "transA", 0) !== 0) return undefined;
  const { elements, scale, block } = weight;
  const inputs = elementsOf(elements.shape) / outputsOf(weight);
  // The sums of a dequantised product must not wrap around, as those of an integer operator do.
  if (scale && !block && takesBytes(site)) return inputs <= MOST_TERMS ? forExactProducts(site, weight) : undefined;
  if (isConvolution(site) || elementsOf(elements.shape) < LEAST_MATRIX) return undefined;
  if (scale) return !block || (isBlockSize(block) && block <= inputs) ? { ...weight, inputs } : undefined;
  // A GPU reads floats as the file has them. A packed float16 that is infinite may give NaN.
  const { dtype, shape } = elements;
  const isFloat =
    dtype === dtypes.float32 ? elementsOf(shape) >= LEAST_FLOAT32 : dtype.kind === "float" && dtype.bits === 16;
  return isFloat && isProcessor(device.renderer.target) && !hasInfiniteHalf(elements)
    ? { ...weight, inputs }
    : undefined;
}

function ofMatMulNBits({ node, inputs: [, elements, scale, zero] }: Site): Form | undefined {
  const [inputs, outputs, block] = ["K", "N", "block_size"].map((name) => integerIn(node, name, 0));
  const bits = integerIn(node, "bits", 4);
  // Level 1 asks for activations in float32.
  const isPlain =
    integerIn(node, "accuracy_level", 0) !== 1 && integerIn(node, "weight_prepacked", 0) === 0 && !node.inputs[4];
  if (!isPlain || ![2, 4, 8].includes(bits) || !isBlockSize(block) || inputs * outputs < LEAST_MATRIX) return undefined;
  const blocks = Math.ceil(inputs / block);
  const holds = (given: unknown, kind: string, perOutput: number): given is Constant =>
    given instanceof Constant &&
    (kind === "float" ? given.dtype.kind === kind && given.dtype.bits <= 32 : given.dtype.name === kind) &&
    elementsOf(given.shape) === outputs * perOutput;
  if (!holds(elements, "uint8", (blocks * block * bits) / 8) || elements.shape[0] !== outputs) return undefined;
  if (!holds(scale, "float", blocks)) return undefined;
  const weight = { elements, isTransposed: false, scale, block, bits, inputs, sharesBytes: true };
  if (holds(zero, "uint8", Math.ceil((blocks * bits) / 8)) || holds(zero, "float", blocks)) return { ...weight, zero };
  return node.inputs[3] ? undefined : weight;
}

function formFor(site: Site, device: Device): Form | undefined {
  if (site.node.source !== "built-in") return undefined;
  if (Object.hasOwn(INTEGER_OPERATORS, site.node.operator)) return ofIntegerOperator(site);
  if (site.node.operator === "com.microsoft.MatMulNBits") return ofMatMulNBits(site);
  return FLOAT_OPERATORS.test(site.node.operator) ? ofFloatOperator(site, device) : undefined;
}

const areAlike = (a: Form, b: Form): boolean =>
  Object.keys({ ...a, ...b }).every((key) => Reflect.get(a, key) === Reflect.get(b, key));

/** The constants that products are made from, and the tables that are looked up in. No shape depends on those. */
function weightsAmong(sites: readonly Site[]): Constant[] {
  const direct = sites.flatMap((site) => {
    if (comesFrom(site, /^Gather/)) return site.inputs.slice(0, 1).filter((table) => table instanceof Constant);
    return comesFrom(site, PRODUCTS) ? site.inputs : [];
  });
  const reached = postorder(direct, (origin) => (origin && "node" in origin ? origin.inputs : []));
  return reached
    .filter((origin) => origin instanceof Constant)
    .filter(({ dtype }) => dtype.kind === "float" || dtype.bits === 8);
}

/** Packs the weights of a model that gain by it, and tells their nodes. */
export async function packWeights(graph: Graph, device: Device): Promise<void> {
  const sites = sitesIn(graph);
  const packed = new Map<Constant, (Packing & { readonly stored: Form })[]>();
  for (const site of sites) {
    const form = formFor(site, device);
    if (!form) continue;
    const others = packed.get(form.elements) ?? [];
    const packing = others.find(({ stored }) => areAlike(stored, form)) ?? {
      stored: form,
      weight: "groups" in form ? new IntegerWeight(form, form.groups, device) : await MatrixWeight.pack(form, device),
    };
    packed.set(form.elements, [...new Set([...others, packing])]);
    site.node.packing = packing;
  }
  // An embedding that is tied to a product is looked up in the same copy.
  for (const site of sites.filter((each) => comesFrom(each, /^Gather$/) && integerIn(each.node, "axis", 0) === 0)) {
    const [table] = site.inputs;
    const forms = table instanceof Constant ? packed.get(table) : undefined;
    site.node.packing = forms?.find(({ stored }) => "inputs" in stored && !stored.isTransposed && !stored.sharesBytes);
  }
  for (const [elements, [{ weight }]] of packed) {
    const originals: [Constant, Tensor][] =
      weight instanceof IntegerWeight ? [[elements, weight.unpack()]] : weight.unpack();
    for (const [constant, tensor] of originals) constant.replaceWith(tensor);
  }
  for (const weight of weightsAmong(sites)) weight.isWeight = true;
}
