// The type that a model gives each of its values, found without running it. A tensor's own dtype does not always
// tell: float16 is worked on in float32, strings are codes, and a loop of no iterations computes nothing.
import { type DType, dtypes } from "@weft/dtype";
import { Constant } from "../constant.js";
import { Graph, type Node, type ValueType } from "../graph.js";
import { StringConstant } from "../strings.js";
import { dtypeOf } from "./tensors.js";

/** The attributes that name the type of a result. */
export const TYPE_ATTRIBUTES = ["to", "dtype", "output_dtype", "output_datatype"];

type Types = readonly (ValueType | undefined)[];

/** An output's type: that of the input at a position, a fixed one, or one that depends on the node. */
type Rule = number | DType | ((node: Node) => ValueType | undefined);

const typeOfConstant = (constant: Constant): ValueType =>
  constant instanceof StringConstant ? "string" : constant.dtype;

/** The type of the elements of the first of these attributes that the node has. */
function attributeType({ attributes }: Node, ...names: string[]): ValueType | undefined {
  const value = names.map((name) => attributes.get(name)).find((each) => each !== undefined);
  if (value instanceof Constant) return typeOfConstant(value);
  if (typeof value === "bigint" || value instanceof BigInt64Array) return dtypes.int64;
  return value === undefined ? undefined : dtypes.float32;
}

function mapsType({ attributes }: Node): ValueType | undefined {
  const keys = attributes.get("classlabels_strings") ?? attributes.get("classlabels_int64s");
  return keys instanceof StringConstant || keys instanceof BigInt64Array ? { keys } : undefined;
}

/** The rules for each operator's outputs, the last of which serves the remaining ones too. The default is input 0. */
function makeRules(): Map<string, readonly Rule[]> {
  const { bool, float32, int32, int64, uint8 } = dtypes;
  const [ml, microsoft] = ["ai.onnx.ml.", "com.microsoft."].map(
    (domain) => (names: string) => names.replace(/\w+/g, (name) => domain + name),
  );
  const label: Rule = (node) => attributeType(node, "classlabels_strings") ?? int64;
  const literals = ["value", "sparse_value", "value_int", "value_ints", "value_float", "value_floats"];
  const rows: [operators: string, ...rules: Rule[]][] = [
    ["Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual OptionalHasElement", bool],
    ["ArgMax ArgMin NonMaxSuppression NonZero SequenceLength Shape Size", int64],
    ["ConvInteger MatMulInteger Multinomial", int32],
    ["BlackmanWindow HammingWindow HannWindow MelWeightMatrix", float32],
    ["RandomNormal RandomUniform SequenceEmpty TfIdfVectorizer", float32],
    ["MaxPool TopK Unique", 0, int64],
    [`CastLike DequantizeLinear Where ${microsoft("DequantizeLinear QLinearConcat QLinearWhere")}`, 1],
    [`OneHot ${microsoft("GatherBlockQuantized MatMulIntegerToFloat QAttention")}`, 2],
    ["QLinearConv QLinearMatMul", 7],
    ["Constant ConstantOfShape", (node) => attributeType(node, ...literals) ?? float32],
    ["Dropout", 0, ({ opset, inputTypes }) => (opset < 10 ? inputTypes[0] : bool)],
    ["BatchNormalization", 0, 3],
    ["LayerNormalization", 0, float32],
    ["RMSNormalization SimplifiedLayerNormalization", 1, float32],
    ["LinearAttention", 0, ({ inputs, inputTypes }) => inputTypes[inputs[3] ? 3 : 0]],
    ["DynamicQuantizeLinear", uint8, float32, uint8],
    [`QuantizeLinear ${microsoft("QuantizeLinear")}`, ({ inputs, inputTypes }) => (inputs[2] ? inputTypes[2] : uint8)],
    [microsoft("QGemm"), ({ inputs, inputTypes }) => (inputs[7] ? inputTypes[inputs[8] ? 8 : 0] : float32)],
    [microsoft("EmbedLayerNormalization"), 2, int32, 2],
    [microsoft("SkipLayerNormalization SkipSimplifiedLayerNormalization"), 0, float32, float32, 0],
    [
      ml("FeatureVectorizer LinearRegressor Normalizer OneHotEncoder Scaler SVMRegressor TreeEnsembleRegressor"),
      float32,
    ],
    [ml("LinearClassifier SVMClassifier TreeEnsembleClassifier"), label, float32],
    [ml("CategoryMapper"), ({ inputTypes }) => (inputTypes[0] === "string" ? int64 : "string")],
    [
      ml("LabelEncoder"),
      (node) =>
        attributeType(node, "values_tensor", "values_strings", "values_int64s", "values_floats") ??
        (node.inputTypes[0] === "string" ? int64 : "string"),
    ],
    [ml("ZipMap"), mapsType],
  ];
  return new Map(rows.flatMap(([operators, ...rules]) => operators.split(" ").map((name) => [name, rules] as const)));
}

let rulesByOperator: Map<string, readonly Rule[]> | undefined;

function builtInTypes(node: Node): Types {
  rulesByOperator ??= makeRules();
  const code = TYPE_ATTRIBUTES.map((name) => node.attributes.get(name)).find(Boolean);
  const rules = typeof code === "bigint" ? [() => dtypeOf(Number(code))] : (rulesByOperator.get(node.operator) ?? [0]);
  return node.outputs.map((_, i) => {
    const rule = rules[Math.min(i, rules.length - 1)];
    return typeof rule === "number" ? node.inputTypes[rule] : typeof rule === "function" ? rule(node) : rule;
  });
}

type LookUp = (name: string) => ValueType | undefined;

function resultTypes(node: Node, lookUp: LookUp): Types {
  const { operator, inputTypes, opset } = node;
  const through = (name: string, args: Types): Types => {
    const graph = node.attributes.get(name);
    return graph instanceof Graph ? inferTypes(graph, args, lookUp) : [];
  };
  if (node.source === "custom") return [];
  if (node.source === "function") return through("body", inputTypes);
  switch (operator) {
    case "If": {
      const [first, second] = [through("then_branch", []), through("else_branch", [])];
      return first.map((type, i) => type ?? second[i]);
    }
    case "Loop":
      return through("body", [dtypes.int64, dtypes.bool, ...inputTypes.slice(2)]).slice(1);
    case "Scan":
      return through("body", inputTypes.slice(opset < 9 ? 1 : 0));
    case "SequenceMap":
      return through("body", inputTypes);
    default:
      return builtInTypes(node);
  }
}

/** Gives each node of a graph, and of those inside it, the types of its inputs and outputs. Returns the outputs' types. */
export function inferTypes(graph: Graph, args: Types, outer: LookUp = () => undefined): Types {
  const declared: LookUp = (name) => graph.declarations.get(name)?.dtype;
  const types = new Map(graph.inputs.map((name, i) => [name, args[i] ?? declared(name)]));
  for (const [name, constant] of graph.initializers) types.set(name, typeOfConstant(constant));
  const lookUp: LookUp = (name) => (types.has(name) ? types.get(name) : outer(name));
  for (const node of graph.nodes) {
    node.inputTypes = node.inputs.map((name) => (name ? lookUp(name) : undefined));
    const results = resultTypes(node, lookUp);
    node.outputTypes = node.outputs.map((name, i) => results[i] ?? declared(name));
    for (const [i, name] of node.outputs.entries()) types.set(name, node.outputTypes[i]);
  }
  return graph.outputs.map(lookUp);
}
