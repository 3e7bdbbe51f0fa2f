// Restates the parts of a tensor graph that no kernel should meet: empty tensors, and folds in 16-bit floats.
import type { Target } from "@weft/codegen";
import { asOwnElements } from "@weft/codegen/internal";
import { dtypes } from "@weft/dtype";
import { type Op, UOp } from "@weft/uop";
import { identities, mapGraph } from "@weft/uop/internal";
import { withoutParts } from "./repeat/own-element.js";
import { isEmpty } from "./sizes.js";
import { scanInBlocks } from "./workgroups/scan.js";
import { scatterByAtomics } from "./workgroups/scatter.js";

/** What an operation gives where its source has no elements. */
function fillOf(node: UOp): UOp {
  const { op, arg, src } = node.cases;
  if (op === "PAD") return src[1];
  if (op === "COMBINE") return identities([arg.combiner], src)[arg.result];
  return identities([op === "REDUCE" ? arg.reducer : "sum"], [node]).reverse()[0];
}

function withoutEmptySources(node: UOp): UOp {
  const { src, shape } = node;
  if (node.op === "REPEAT" || isEmpty(shape) || !src.some((source) => isEmpty(source.shape))) return node;
  const { op } = node;
  if (op === "CONCAT") return node.withSources(src.filter((source) => !isEmpty(source.shape)));
  if (op === "SCATTER") return src[0];
  const fill = fillOf(node);
  return fill.reshape(shape.map(() => 1)).expand(shape);
}

function withWideFold(node: UOp): UOp {
  const { op, src, dtype, arg } = node;
  const folds = op === "REDUCE" || op === "SCAN" || op === "UNWINDOW";
  if (!folds || src[0].dtype.kind !== "float" || src[0].dtype.bits !== 16) return node;
  return UOp.of<Op>(op, dtype === src[0].dtype ? dtypes.float32 : dtype, [src[0].cast(dtypes.float32)], arg).cast(
    dtype,
  );
}

function forManyThreads(node: UOp): UOp {
  if (node.is("SCAN") && !isEmpty(node.shape)) return scanInBlocks(node);
  return node.is("SCATTER") && !isEmpty(node.shape) ? scatterByAtomics(node) : node;
}

/** Outputs with the same values, in which only an output can be empty and every operation suits the target. */
export function prepare(outputs: readonly UOp[], target: Target): readonly UOp[] {
  const pass = (root: UOp, restate: (node: UOp) => UOp): UOp =>
    mapGraph<UOp>(root, ({ op, dtype, arg }, src) => {
      const node = UOp.of(op, dtype, src, arg);
      return op === "SINK" ? node : restate(node);
    });
  const plain = pass(UOp.sink(outputs), (node) => withWideFold(withoutEmptySources(node)));
  if (target.writes === "anywhere") return target.workgroups ? pass(plain, forManyThreads).src : plain.src;
  return pass(
    pass(plain, (node) => (node.is("REPEAT") ? withoutParts(node) : asOwnElements(node))),
    withWideFold,
  ).src;
}
