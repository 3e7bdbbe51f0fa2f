// Refits a kernel's loops to its memory. The tensors' dimensions are only a starting point: two loops that always move
// together become one, and a loop that an index divides becomes two.
import { applyTransform, extentOf, mapBinders, rebind, substituteRanges } from "@weft/codegen/internal";
import { bounds } from "@weft/symbolic";
import { fromLinear, isLinear, linearForm } from "@weft/symbolic/internal";
import { type Range, range, type UOp } from "@weft/uop";
import { isDot, multiplySizes, sizeNode } from "@weft/uop/internal";

const constantExtent = (candidate: UOp): number =>
  candidate.is("RANGE") && candidate.arg.kind === "serial" && candidate.src[0].is("CONST")
    ? Number(extentOf(candidate))
    : NaN;

/** Whether an index depends on two ranges only through their row-major position. */
function movesAsOne(index: UOp, outer: Range, inner: Range): boolean {
  const { terms } = linearForm(index);
  const moving = terms.filter(({ atom }) => atom.dependsOn(outer) || atom.dependsOn(inner));
  const factorOf = (wanted: Range): number => terms.find(({ atom }) => atom === wanted)?.factor ?? 0;
  if (inner.src[0].op === "CONST" && !moving.some(({ atom }) => isLinear(atom))) {
    return factorOf(outer) === factorOf(inner) * constantExtent(inner);
  }
  // Where a stride varies, the index is a polynomial. What is not linear in it has indices of its own.
  const polynomial = fromLinear({
    terms: moving.filter(({ atom }) => atom.is("RANGE") || isLinear(atom)),
    constant: 0,
  });
  const [merged] = substituteRanges([polynomial], mergedAs(outer, inner, outer.mul(inner.src[0]).add(inner)));
  const difference = linearForm(polynomial.sub(merged));
  return difference.terms.length === 0 && difference.constant === 0;
}

const mergedAs = (outer: Range, inner: Range, position: UOp): Map<string, UOp> =>
  new Map([
    [outer.arg.name, sizeNode(0)],
    [inner.arg.name, position],
  ]);

function mergeOnce(root: UOp): UOp | undefined {
  const nodes = root.toposort();
  const indices = nodes.flatMap((node) =>
    isLinear(node) ? [] : node.src.slice(node.bound.length).filter(({ dtype }) => dtype.kind === "index"),
  );
  for (const { bound } of nodes) {
    for (let position = 0; position + 1 < bound.length; position++) {
      const [outer, inner] = bound.slice(position);
      if (outer.arg.kind !== "serial" || inner.arg.kind !== "serial" || inner.src[0].ranges.length > 0) continue;
      const extent = multiplySizes(extentOf(outer), extentOf(inner));
      // A counter past 2^31 would make all the kernel's indices 64 bits wide.
      if (bounds(sizeNode(extent)).max >= 2 ** 31 || !indices.every((index) => movesAsOne(index, outer, inner)))
        continue;
      const values = mergedAs(outer, inner, range(inner.arg.name, extent));
      return mapBinders(
        root,
        (candidate) => candidate.arg.name === outer.arg.name,
        (binder) => {
          const src = substituteRanges(binder.src, values);
          return rebind(binder, src.splice(0, bound.length).toSpliced(position, 1), src);
        },
      );
    }
  }
  return undefined;
}

function splitOnce(root: UOp): UOp | undefined {
  const nodes = root.toposort();
  // The words of a dot product stay one loop. Its planner unrolls whatever decodes them.
  const words = nodes.flatMap((node) => (node.op === "FOLD" && node.src.some(({ op }) => isDot(op)) ? node.bound : []));
  for (const { op, dtype, src } of nodes) {
    if ((op !== "FLOOR_DIV" && op !== "FLOOR_MOD") || dtype.kind !== "index") continue;
    for (const { atom, factor: scale } of linearForm(src[0]).terms) {
      const [factor, extent] = [Number(src[1].value) / Math.abs(scale), constantExtent(atom)];
      if (!atom.is("RANGE") || !Number.isInteger(factor) || factor < 2 || factor >= extent || extent % factor !== 0)
        continue;
      if (words.includes(atom)) continue;
      return applyTransform(root, { kind: "split", range: atom.arg.name, factor, tail: "mask" });
    }
  }
  return undefined;
}

/** The kernel with its loops merged and split until its indices are as plain as that can make them. */
export function refitLoops(root: UOp, simplify: (node: UOp) => UOp): UOp {
  let kernel = simplify(root);
  for (const step of [mergeOnce, splitOnce, mergeOnce]) {
    for (let next = step(kernel); next; next = step(kernel)) kernel = simplify(next);
  }
  return kernel;
}
