// Which tensor ops each kernel of a plan came from. Plans do not keep that, so the graph is scheduled once more with
// a note on each node.
import { isPlain, type Kernel } from "@weft/codegen/internal";
import type { Graph } from "@weft/schedule";
import { annotate, metadataOf, toposort, type UOp } from "@weft/uop";
import type { Executable } from "../device/executable.js";
import { provenanceOf, scheduleFor } from "../plan/compile.js";
import { sources as recipes } from "../plan/sources.js";

const known = /* @__PURE__ */ new WeakMap<Graph, readonly (readonly string[])[]>();

function opsOfKernel(kernel: Kernel): string[] {
  const { name, root } = kernel;
  if (!isPlain(kernel)) return [name];
  const nodes = root.toposort();
  // Products of every kind are one op within weft, which users know by other names.
  const asKnown = (op: string): string => (op !== "contract" ? op : name.includes("conv") ? "conv" : "matmul");
  const opsOf = (some: readonly UOp[]): string[] => [
    ...new Set(some.flatMap((node) => metadataOf(node).op ?? []).map(asKnown)),
  ];
  // A load has the note of the op that made its tensor, unless the kernel does nothing but move elements.
  const computed = opsOf(nodes.filter(({ op }) => op !== "LOAD")).filter((op) => op !== "reshape" && op !== "expand");
  return computed.length > 0 ? computed : opsOf(nodes);
}

/** All that a loop does counts as the work of its op. */
function annotateWithBody(node: UOp, op: string): void {
  if (node.op !== "INPUT") annotate(node, { op });
  for (const inner of node.is("REPEAT") ? toposort(node.arg.body.outputs) : []) annotateWithBody(inner, op);
}

/** The ops whose work one step of an executable does, in order. */
export function opsOfStep({ device, plan }: Executable, position: number): readonly string[] {
  const { graph, options } = provenanceOf(plan);
  const source = recipes.get(graph);
  if (!source) return [];
  let ops = known.get(graph);
  if (!ops) {
    const { nodes, recipe } = source;
    const { lines } = recipe;
    // A line that no op returned is a part of the op that uses it.
    const owners = lines.map(({ madeBy }) => madeBy);
    for (let line = lines.length - 1; line >= 0; line--) {
      const [op, { origin, sources }] = [owners[line], lines[line]];
      if (!op || !origin || origin.op === "CONST") continue;
      for (const each of sources) owners[each] ??= op;
      annotateWithBody(nodes[line], op);
    }
    const { steps } = scheduleFor(graph, device.renderer.target, options);
    ops = steps.map(({ kernel }) => opsOfKernel(kernel));
    known.set(graph, ops);
  }
  return ops[position];
}
