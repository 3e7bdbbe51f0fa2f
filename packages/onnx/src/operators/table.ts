// Every operator that weft has. To add one, add an entry to its family; the docs' table is made from this one.
import type { Implementation, Table } from "../run/call.js";
import { activationOperators } from "./activation.js";
import { attentionOperators } from "./attention.js";
import { controlOperators } from "./control.js";
import { convolutionOperators } from "./convolution.js";
import { creationOperators } from "./creation.js";
import { indexingOperators } from "./indexing.js";
import { linalgOperators } from "./linalg.js";
import { lossOperators } from "./loss.js";
import { fusedOperators } from "./microsoft/fused.js";
import { quantizedOperators } from "./microsoft/quantized.js";
import { transformerOperators } from "./microsoft/transformer.js";
import { featureOperators } from "./ml/features.js";
import { linearOperators } from "./ml/linear.js";
import { ngramOperators } from "./ml/ngrams.js";
import { svmOperators } from "./ml/svm.js";
import { treeOperators } from "./ml/trees.js";
import { normalizationOperators } from "./normalization.js";
import { pointwiseOperators } from "./pointwise.js";
import { poolingOperators } from "./pooling.js";
import { quantizationOperators } from "./quantization.js";
import { randomOperators } from "./random.js";
import { recurrentOperators } from "./recurrent.js";
import { reductionOperators } from "./reduction.js";
import { resizeOperators } from "./resize.js";
import { samplingOperators } from "./sampling.js";
import { selectionOperators } from "./selection.js";
import { sequenceOperators } from "./sequence.js";
import { shapeOperators } from "./shape.js";
import { signalOperators } from "./signal.js";
import { slicingOperators } from "./slicing.js";

/** Each family's title, and its operators. */
export const families = (): [string, Table][] => [
  ["Arithmetic and logic", pointwiseOperators],
  ["Activations", activationOperators],
  ["Creation", creationOperators],
  ["Random numbers", randomOperators],
  ["Shapes", shapeOperators],
  ["Slicing and joining", slicingOperators],
  ["Indexing", indexingOperators],
  ["Shapes that depend on data", selectionOperators],
  ["Reductions", reductionOperators],
  ["Linear algebra", linalgOperators],
  ["Convolution", convolutionOperators],
  ["Pooling", poolingOperators],
  ["Normalisation", normalizationOperators],
  ["Resizing", resizeOperators],
  ["Sampling", samplingOperators],
  ["Attention", attentionOperators],
  ["Recurrent layers", recurrentOperators],
  ["Control flow", controlOperators],
  ["Sequences and optionals", sequenceOperators],
  ["Quantisation", quantizationOperators],
  ["Signals", signalOperators],
  ["Losses", lossOperators],
  ["Classical: features", { ...featureOperators, ...ngramOperators }],
  ["Classical: models", { ...linearOperators, ...svmOperators, ...treeOperators }],
  ["ONNX Runtime: fused", fusedOperators],
  ["ONNX Runtime: transformers", transformerOperators],
  ["ONNX Runtime: quantised", quantizedOperators],
];

let byName: ReadonlyMap<string, Implementation> | undefined;

/** The operators of every family, by name. */
export function builtInOperators(): ReadonlyMap<string, Implementation> {
  byName ??= new Map(families().flatMap(([, table]) => Object.entries(table)));
  return byName;
}
