// Checks a kernel that a user built, and gives it the form that the scheduler's kernels have.
import { simplify } from "@weft/symbolic";
import { range, type UOp, verify } from "@weft/uop";
import { assertNode, mapGraph } from "@weft/uop/internal";
import type { Target } from "../backend.js";
import { CompileError } from "../errors.js";
import { bodyOf, extentOf, flatIndex, substituteRanges } from "../kernel.js";

/** The name of the buffer that a load or a store reaches directly, and not through AFTER or a stage. */
const bufferOf = ({ src: [memory] }: UOp): string[] => (memory.is("BUFFER") ? [memory.arg.name] : []);

function orderProblem(nodes: readonly UOp[]): string | undefined {
  const stored = new Set(nodes.filter(({ op }) => op === "STORE").flatMap(bufferOf));
  const both = nodes.flatMap((node) => (node.op === "LOAD" ? bufferOf(node) : [])).find((name) => stored.has(name));
  return both && `${both} is both loaded and stored, but turns may repeat or run in any order; store to another buffer`;
}

function ownElementProblem(root: UOp): string | undefined {
  const [only, ...others] = bodyOf(root);
  const own = flatIndex(root.bound, root.bound.map(extentOf));
  const isOwn = only?.op === "STORE" && only.src.length === 3 && simplify(only.src[1].sub(own)).value === 0;
  if (isOwn && others.length === 0 && root.bound.every(({ arg }) => arg.kind !== "ordered")) return undefined;
  return "the target writes only its own element, so the loop must hold one store, with no gate, at its ranges' row-major position";
}

/** Transforms find ranges by name, and name new ones by adding letters, so each binder gets numbered ones of its own. */
function withOwnRanges(root: UOp): UOp {
  let count = 0;
  return mapGraph<UOp>(root, (node, src) => {
    let binder = node.withSources(src);
    for (let position = 0; position < binder.bound.length; position++) {
      const old = binder.bound[position];
      const name = `${binder.op === "FOLD" ? "k" : "i"}${count++}`;
      // The space keeps it apart from the names that are yet to be replaced.
      const fresh = range(` ${name}`, old.src[0], old.arg.kind === "ordered" ? "ordered" : "serial");
      const inner = substituteRanges(binder.src.slice(position + 1), new Map([[old.arg.name, fresh]]));
      binder = binder.withSources([...binder.src.slice(0, position), fresh, ...inner]);
    }
    return binder;
  });
}

const trimmed = (root: UOp): UOp =>
  mapGraph<UOp>(root, (node, src) =>
    node.is("RANGE") ? range(node.arg.name.trim(), src[0], node.arg.kind) : node.withSources(src),
  );

/** The kernel, ready for `lower`. Throws, in the name of `caller`, if it is malformed or does not suit the target. */
export function admit(root: UOp, target: Target, caller: string): UOp {
  assertNode(root, caller);
  if (root.op !== "LOOP")
    throw new TypeError(`${caller}: a kernel is a loop(ranges, stores), but this is a ${root.op}`);
  verify(root);
  const nodes = root.toposort();
  const problem = orderProblem(nodes) ?? (target.writes === "own-element" && ownElementProblem(root));
  if (problem) throw new CompileError(`${caller}: ${problem}`);
  return trimmed(withOwnRanges(root));
}
