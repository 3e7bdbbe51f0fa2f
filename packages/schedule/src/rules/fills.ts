// Arithmetic and views of fills: tensors that repeat one constant, such as `zeros` gives.
import { foldConstants } from "@weft/symbolic/internal";
import { each, type Rule, rule, type UOp, UPat } from "@weft/uop";
import { aluOps, arityOf, broadcast, sameArg } from "@weft/uop/internal";

/** The constant that a node repeats, if it is a constant or a broadcast one. */
function fillOf(node: UOp): UOp | undefined {
  const single = node.op === "EXPAND" ? node.src[0] : node;
  const scalar = single.op === "RESHAPE" ? single.src[0] : single;
  return scalar.op === "CONST" ? scalar : undefined;
}

/** The fill of a node whose sources all repeat the same constant. */
function commonFill({ src, shape }: UOp): UOp | undefined {
  const fill = fillOf(src[0]);
  return fill && src.every((source) => fillOf(source)?.equals(fill)) ? broadcast(fill, shape) : undefined;
}

function arithmeticOfFills({ node }: { readonly node: UOp }): UOp | undefined {
  if (!node.src.every(fillOf)) return undefined;
  const value = foldConstants(node.withSources(node.src.flatMap((source) => fillOf(source) ?? [])));
  return value && broadcast(value, node.shape);
}

/** Arithmetic takes a constant beside a tensor of any shape, so other rules need to know only that form. */
function fillAsScalar({ node }: { readonly node: UOp }): UOp | undefined {
  if (!node.src.some((source) => source.op !== "CONST" && fillOf(source))) return undefined;
  const result = node.withSources(node.src.map((source) => fillOf(source) ?? source));
  return sameArg(result.shape, node.shape) ? result : undefined;
}

/** The rules on fills. */
export function fillRules(): Rule[] {
  const constant = UPat.op("CONST");
  const single = UPat.op("RESHAPE", { src: [constant] });
  const fill = UPat.any(constant, single, UPat.op("EXPAND", { src: [single] }));
  const views = ["RESHAPE", "PERMUTE", "EXPAND", "SHRINK", "FLIP", "WINDOW"] as const;
  const unary = aluOps.filter((op) => arityOf(op) === 1);
  const binary = aluOps.filter((op) => arityOf(op) === 2);
  const [p, x, y] = [UPat.var("p"), UPat.var("x"), UPat.var("y")];
  return [
    rule("view-of-fill", UPat.op(views, { name: "node", src: [fill] }), ({ node }) => commonFill(node)),
    rule("pad-of-fill", UPat.op("PAD", { name: "node", src: [fill, constant] }), ({ node }) => commonFill(node)),
    rule("concat-of-fills", UPat.op("CONCAT", { name: "node", src: [fill], rest: each(fill) }), ({ node }) =>
      commonFill(node),
    ),
    rule(
      "arithmetic-of-fills",
      UPat.any(
        UPat.op(unary, { src: [fill] }),
        UPat.op(binary, { src: [fill, fill] }),
        UPat.op("WHERE", { src: [fill, fill, fill] }),
      ).named("node"),
      arithmeticOfFills,
    ),
    rule(
      "fill-as-scalar",
      UPat.any(
        UPat.op(binary, { src: [x, fill] }),
        UPat.op(binary, { src: [fill, y] }),
        p.where(x, fill),
        p.where(fill, y),
      ).named("node"),
      fillAsScalar,
    ),
  ];
}
