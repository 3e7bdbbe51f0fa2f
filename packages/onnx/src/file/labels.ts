// Where a model may have strings and maps. The graph holds them as codes and as a matrix, which would mean something
// else to most operators.
import { type Attribute, Graph, isMaps, type Node } from "../graph.js";
import type { Vocabulary } from "../strings.js";

const LISTS = ["cats_strings", "classes_strings", "classlabels_strings", "keys_strings", "values_strings"];
const MAPPERS = ["ai.onnx.ml.CategoryMapper", "ai.onnx.ml.LabelEncoder"];

// These move, compare or look up elements, and make none up.
const TAKE_STRINGS = [
  ...["Compress", "Concat", "Equal", "Expand", "Flatten", "Gather", "GatherElements", "GatherND", "Identity"],
  ...["Reshape", "Shape", "Size", "Slice", "Split", "Squeeze", "Tile", "Transpose", "Unsqueeze", "Where"],
  ...["ai.onnx.ml.ArrayFeatureExtractor", "ai.onnx.ml.OneHotEncoder", ...MAPPERS],
];

/** Replaces the strings among the attributes of one of weft's own operators by their codes. */
export function encodeLabels(operator: string, attributes: Map<string, Attribute>, vocabulary: Vocabulary): void {
  for (const name of LISTS) {
    const list = attributes.get(name);
    if (!Array.isArray(list)) continue;
    if (list.length > 0) attributes.set(name, vocabulary.constant(list));
    else attributes.delete(name);
  }
  if (MAPPERS.includes(operator))
    attributes.set("default_string", vocabulary.constant([String(attributes.get("default_string") ?? "_Unused")], []));
}

/** What weft lacks for each node, of a graph or of one inside it, that is given strings or maps and cannot take them. */
export function* misusedLabels({ nodes }: Graph): Generator<[what: string, node: Node]> {
  for (const node of nodes) {
    const { operator, source, inputTypes, attributes } = node;
    const isAmong = (operators: readonly string[]): boolean =>
      source === "function" || (source === "built-in" && operators.includes(operator));
    if (inputTypes.includes("string") && !isAmong(TAKE_STRINGS)) yield [`strings as an input to ${operator}`, node];
    if (inputTypes.some(isMaps) && !isAmong(["Identity"])) yield [`maps as an input to ${operator}`, node];
    for (const value of attributes.values()) if (value instanceof Graph) yield* misusedLabels(value);
  }
}
