// Lets in transforms that no planner vouches for: those of a search, and those read from a file. None of their text
// reaches a program, since a range's name must be one that the kernel has, and a stage is named by its number.
import { bounds } from "@weft/symbolic";
import type { UOp } from "@weft/uop";
import { sizeNode } from "@weft/uop/internal";
import type { Target } from "../backend.js";
import { CompileError } from "../errors.js";
import { extentBounds } from "../kernel.js";
import { applyTransform, type Transform } from "../transforms/transform.js";

// Each is many times what a planner asks for.
const MOST_TRANSFORMS = 256;
const MOST_FACTOR = 2 ** 24;
const MOST_NODES = 2 ** 15;

const stageName = (number: number): string => `stage${number}`;

/** The names of the ranges that a transform acts on. */
export const rangesNamedBy = (transform: Transform): readonly string[] =>
  "range" in transform ? [transform.range] : transform.ranges;

/** The same transforms with their stages named by number, as `readTransforms` wants them. */
export function withNumberedStages(transforms: readonly Transform[]): Transform[] {
  const stages = transforms.flatMap((each) => (each.kind === "stage" ? [each.name] : []));
  const renamed = (name: string): string =>
    name.replace(/[^_]+/g, (word) => (stages.includes(word) ? stageName(stages.indexOf(word)) : word));
  return transforms.map((each) => {
    if ("range" in each) return { ...each, range: renamed(each.range) };
    return { ...each, ranges: each.ranges.map(renamed), ...(each.kind === "stage" && { name: renamed(each.name) }) };
  });
}

/** The transforms in some parsed JSON. Throws a `CompileError` that says what is wrong, without quoting it. */
export function readTransforms(data: unknown): Transform[] {
  if (!Array.isArray(data) || data.length > MOST_TRANSFORMS) {
    throw new CompileError(`the transforms are no list of at most ${MOST_TRANSFORMS}`);
  }
  let stages = 0;
  return data.map((item: unknown, position): Transform => {
    const fields: Record<string, unknown> = Object(item);
    const refuse = (field: string): never => {
      throw new CompileError(`transform ${position} has no valid "${field}"`);
    };
    const oneOf = <Word extends string>(field: string, ...words: Word[]): Word =>
      words.find((word) => word === fields[field]) ?? refuse(field);
    const name = (field: string, value = fields[field]): string =>
      typeof value === "string" && /^[a-z]\w{0,63}$/.test(value) ? value : refuse(field);
    const ranges = ({ ranges: list } = fields): string[] =>
      Array.isArray(list) && list.length <= MOST_TRANSFORMS && new Set(list).size === list.length
        ? list.map((each) => name("ranges", each))
        : refuse("ranges");
    const isGap = (gap: unknown): boolean => Number.isInteger(gap) && Number(gap) >= 0 && Number(gap) <= MOST_FACTOR;
    const padding = ({ padding: list } = fields): number[] =>
      Array.isArray(list) && list.length === ranges().length && list.every(isGap) ? list : refuse("padding");

    const kind = oneOf("kind", "split", "reorder", "bind", "stage", "split-reduction");
    switch (kind) {
      case "split": {
        const factor = Number.isInteger(fields.factor) ? Number(fields.factor) : 0;
        if (factor < 1 || factor > MOST_FACTOR) refuse("factor");
        return {
          kind,
          range: name("range"),
          factor,
          tail: oneOf("tail", "mask", "shift", "peel", "trim", "shift-or-peel"),
        };
      }
      case "bind":
        return {
          kind,
          range: name("range"),
          to: oneOf("to", "serial", "unrolled", "lane", "thread", "matrix", "grid"),
        };
      case "stage":
        return {
          kind,
          name: oneOf("name", stageName(stages++)),
          ranges: ranges(),
          ...("of" in fields && { of: oneOf("of", "factor", "result", "term") }),
          ...("from" in fields && { from: name("from") }),
          ...("padding" in fields && { padding: padding() }),
        };
      default:
        return { kind, ranges: ranges() };
    }
  });
}

/** About how many nodes a kernel will have once its unrolled ranges are written out. */
function expandedSize(nodes: readonly UOp[], { vectors }: Target): number {
  const copiesOf = ({ ranges }: UOp): number =>
    ranges.reduce((copies, range) => {
      const [{ kind }, { max }] = [range.arg, extentBounds(range)];
      return kind === "unrolled" || (kind === "lane" && max !== vectors?.lanes) ? copies * max : copies;
    }, 1);
  return nodes.reduce((sum, node) => sum + copiesOf(node), 0);
}

/** The transforms, if they apply to the kernel and what they make fits the target. Otherwise it throws, and says why. */
export function admit(root: UOp, target: Target, transforms: readonly Transform[]): readonly Transform[] {
  let [kernel, nodes] = [root, root.toposort()];
  for (const transform of transforms) {
    const needsWorkgroups =
      (transform.kind === "bind" && /thread|matrix/.test(transform.to)) ||
      (transform.kind === "stage" && /factor|result/.test(transform.of ?? ""));
    if (needsWorkgroups && !target.workgroups) throw new CompileError(`${transform.kind}: there are no workgroups`);
    kernel = applyTransform(kernel, transform);
    nodes = kernel.toposort();
    if (expandedSize(nodes, target) > MOST_NODES) throw new CompileError(`${transform.kind}: the kernel is too large`);
  }
  let bytes = 0;
  for (const node of nodes) {
    if (node.is("STAGE")) bytes += (Number(bounds(sizeNode(node.arg.length)).max) * node.dtype.element.bits) / 8;
  }
  if (bytes <= target.maxLocalBytes) return transforms;
  throw new CompileError(`stage: ${bytes} bytes are past the limit of ${target.maxLocalBytes}`);
}
