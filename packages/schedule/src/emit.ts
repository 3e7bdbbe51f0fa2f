// Writes a group out as kernels.
import type { Target } from "@weft/codegen";
import { atomicKernel, flatIndex, splitAcrossKernels } from "@weft/codegen/internal";
import type { DType } from "@weft/dtype";
import { buffer, inheritMetadata, load, loop, UOp } from "@weft/uop";
import { elementsOf, mapGraph } from "@weft/uop/internal";
import type { Destination, FormulaContext, Group, Use } from "./fusion/group.js";
import { refitLoops } from "./loops.js";
import { nameOf } from "./name.js";
import type { Plan, PlannedBuffer, PlannedLoop, Step } from "./plan.js";
import { isWithin } from "./views.js";

/** What a kernel's buffer holds: a node, an output of the graph, or a partial result on its way to the next kernel. */
export type Content = Destination | PlannedBuffer;

/** A step whose buffers have no slots yet. */
export interface LooseStep extends Omit<Step, "buffers" | "frees"> {
  readonly contents: ReadonlyMap<string, Content>;
  /** Set if all that it does is to copy one buffer into another, which a scatter then updates. */
  readonly copies?: { readonly from: UOp; readonly to: UOp };
}

/** A loop whose buffers have no slots yet. It knows them by their slots in the `plan` of its body. */
export interface LooseLoop extends Omit<PlannedLoop, "first" | "end" | "loops"> {
  readonly plan: Plan;
  /** How many inputs the body has. */
  readonly inputs: number;
  readonly contents: ReadonlyMap<number, Content>;
}

/** A step or a loop. */
export type Loose = LooseStep | LooseLoop;

function plainCopy({ uses, writes: [{ destination: to }, ...others], anchor }: Group): LooseStep["copies"] {
  const isPlain =
    !anchor && others.length === 0 && uses.every(({ node, formula }) => !formula || node.op === "RESHAPE");
  return isPlain && to instanceof UOp && to.op === "SCATTER" ? { from: uses[uses.length - 1].node, to } : undefined;
}

// A variable that the scheduler makes to stand for a number is named for it, as in `=12`.
const meaningOf = (name: string): string | number => (name[0] === "=" ? Number(name.slice(1)) : name);

/** A kernel's loops, and what its variables stand for. */
interface Written {
  readonly root: UOp;
  readonly variables: Step["variables"];
}

function withOwnVariableNames(root: UOp): Written {
  const names = new Map<string, string>();
  const renamed = mapGraph<UOp>(root, (node, src) => {
    if (!node.is("VARIABLE")) return node.withSources(src);
    const name = names.get(node.arg.name) ?? `n${names.size}`;
    names.set(node.arg.name, name);
    return UOp.of("VARIABLE", node.dtype, src, { ...node.arg, name });
  });
  return {
    root: renamed,
    variables: Object.fromEntries([...names].map(([inGraph, own]) => [own, meaningOf(inGraph)])),
  };
}

/** The kernels that do a group's work, and the buffers through which they pass partial results, if they are split. */
interface Kernels {
  readonly parts: readonly Written[];
  readonly partials?: readonly (PlannedBuffer & { readonly name: string })[];
}

function kernelsFor(loops: UOp, target: Target, simplify: (node: UOp) => UOp): Kernels {
  const root = refitLoops(loops, simplify);
  const split = splitAcrossKernels(root, target);
  return { parts: (split?.roots ?? [root]).map(withOwnVariableNames), partials: split?.buffers };
}

/** A group's work as one loop nest, and what its buffers hold. */
function loopsOf(group: Group, outputs: readonly UOp[]): { loops: UOp; contents: Map<string, Content> } {
  const contents = new Map<string, Content>();
  const declare = (name: string, content: Content, dtype: DType): UOp => {
    contents.set(name, content);
    return buffer(name, dtype);
  };
  const inputs = new Map<UOp, UOp>();
  const scalars = new Map<Use, UOp>();
  const context: FormulaContext = {
    // A cast, since uses are built after those that they need.
    scalarOf: (use) => scalars.get(use) as UOp,
    read(node, coordinates, isGuarded) {
      const memory = inputs.get(node) ?? declare(`in${inputs.size}`, node, node.dtype);
      inputs.set(node, memory);
      const index = flatIndex(coordinates, node.shape);
      // Padding replaces whatever is read outside the tensor, so the mask need only keep the read inside the buffer.
      // That holds for nearly every vector, even at the ends of rows.
      return load(memory, index, isGuarded ? isWithin([index], [elementsOf(node.shape)]) : undefined);
    },
  };
  for (const use of group.uses.toReversed()) {
    const scalar = use.formula?.(context) ?? context.read(use.node, use.coordinates, use.isGuarded);
    scalars.set(use, inheritMetadata(use.node, scalar));
  }
  const stores = group.writes.map(({ destination, statement }, i) => {
    const { dtype } = typeof destination === "number" ? outputs[destination] : destination;
    return statement(declare(`out${i}`, destination, dtype), context);
  });
  return { loops: loop(group.orderedRanges(), stores), contents };
}

/**
 * Gives the steps that do each group's work. `outputs` are the graph's. Inside `interning`, the groups of a repeated
 * layer come to the same loops, whose kernels are worked out once.
 */
export function emitter(
  outputs: readonly UOp[],
  target: Target,
  simplify: (node: UOp) => UOp,
): (group: Group) => LooseStep[] {
  const known = new Map<UOp, Kernels>();
  return (group) => {
    const { loops, contents } = loopsOf(group, outputs);
    const kernels = known.get(loops) ?? kernelsFor(loops, target, simplify);
    known.set(loops, kernels);
    const { parts, partials } = kernels;
    // A buffer is known by its object, and each group needs its own.
    for (const partial of partials ?? []) contents.set(partial.name, { ...partial });
    const name = nameOf(group);
    const { atomic } = group;
    return parts.map(({ root, variables }, i) => ({
      kernel: atomic
        ? atomicKernel({ name, root }, atomic, target)
        : { name: i + 1 < parts.length ? `${name}_parts` : name, root },
      contents,
      variables,
      copies: partials ? undefined : plainCopy(group),
    }));
  };
}
