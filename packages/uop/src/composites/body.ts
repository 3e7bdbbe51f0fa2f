// A composite means its body. So the oracle and a back end need nothing new, and a rule may choose another algorithm.
import { inheritMetadata } from "../notes.js";
import { mapGraph, postorder } from "../traverse.js";
import type { UOp } from "../uop.js";
import { attention, attentionGradient } from "./attention.js";
import { convolution } from "./convolution.js";
import type { Definition } from "./definition.js";
import { dequantize } from "./dequantize.js";
import { gelu } from "./gelu.js";
import type { Composite } from "./kinds.js";
import { centre, normalize } from "./normalize.js";
import { softmax } from "./softmax.js";

const identity = { operands: [1, 1], body: ([x]: readonly UOp[]) => x } as const;

const definitions: { readonly [Kind in Composite["kind"]]: Definition<Kind> } = {
  softmax,
  centre,
  normalize,
  gelu,
  convolution,
  dequantize,
  attention,
  "attention-gradient": attentionGradient,
  place: identity,
  send: identity,
};

/** Whether a word is the kind of a composite. */
export const isKind = (word: string): boolean => Object.hasOwn(definitions, word);

/** What a kind means, if there is such a kind. */
export function definitionOf<Kind extends Composite["kind"]>(kind: Kind): Definition<Kind> | undefined {
  return isKind(kind) ? definitions[kind] : undefined;
}

/** The value of a composite, written out on its own sources. */
export function bodyOf(node: UOp<"COMPOSITE">): UOp {
  const definition = definitionOf(node.arg.kind);
  if (!definition) throw new TypeError(`${node.arg.kind} is not a kind of composite`);
  return definition.body(node.src, node.arg);
}

function inlined(node: UOp): UOp {
  if (!node.is("COMPOSITE")) return node;
  const operands = new Set(node.src);
  const results = new Map<UOp, UOp>();
  const resultOf = (each: UOp): UOp => results.get(each) ?? each;
  const body = bodyOf(node);
  for (const each of postorder([body], (parent) => (operands.has(parent) ? [] : parent.src))) {
    if (!operands.has(each))
      results.set(each, inlined(inheritMetadata(node, each.withSources(each.src.map(resultOf)))));
  }
  return resultOf(body);
}

/**
 * The graph with every composite written out, but for those of the `kept` kind. Inside `interning`, bodies share what
 * they have in common.
 */
export function inlineComposites(root: UOp, kept?: Composite["kind"]): UOp {
  return mapGraph<UOp>(root, (node, src) => {
    const rebuilt = node.withSources(src);
    return node.is("COMPOSITE") && node.arg.kind === kept ? rebuilt : inlined(rebuilt);
  });
}
