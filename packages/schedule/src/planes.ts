// Padding without a kernel of its own. A depthwise convolution or a pool reads one plane of its padded image at a time,
// so it can pad that plane itself, in local memory: fill it, and copy the image into the middle. Neither needs a mask,
// and the padded image never leaves the cache.
import type { Target } from "@weft/codegen";
import { flatIndex, isProcessor, substituteRanges } from "@weft/codegen/internal";
import { bounds } from "@weft/symbolic";
import { buffer, load, loop, range, type Shape, store, UOp } from "@weft/uop";
import { elementsOf, sizeNode } from "@weft/uop/internal";
import type { Fusion } from "./fusion/fuse.js";
import { type Formula, type Group, turnsOf, type Use } from "./fusion/group.js";

// Threads share out whole planes.
const LEAST_PLANES = 16;
// A plane that may be larger than this may not stay in the cache.
const MOST_BYTES = 2 ** 19;

const mostElements = (shape: Shape): number => Number(bounds(sizeNode(elementsOf(shape))).max);

/** The padded element that a kernel stores, if it does nothing else. */
function paddingOf({ writes, anchor }: Group): Use | undefined {
  const { use, destination } = writes[0] ?? {};
  const isPadding = use && use.node === destination && use.node.op === "PAD" && use.node.src[1].op === "CONST";
  return isPadding && writes.length === 1 && !anchor ? use : undefined;
}

/** How many leading axes of a padded tensor number the planes that a reader takes one at a time, if it does. */
function leadingAxes(reader: Use, { maxLocalBytes }: Target): number | undefined {
  const { node, group, coordinates, isGuarded } = reader;
  if (!node.is("PAD") || isGuarded || !group.isFolded(reader)) return undefined;
  const { before, after } = node.arg;
  const count = before.findIndex((width, axis) => width !== 0 || after[axis] !== 0);
  const leading = coordinates.slice(0, Math.max(count, 0)).filter(({ op }) => op !== "CONST");
  const order = group.orderedRanges();
  const outer = order.slice(0, leading.length);
  const isOutermost = outer.length === leading.length && outer.every((each) => leading.includes(each));
  // A loop that does not move within the plane makes a contraction, whose planner orders the loops as it likes.
  const isWithinPlane = order.slice(leading.length).every((each) => coordinates.some((at) => at.dependsOn(each)));
  const bytes = (mostElements(node.shape.slice(count)) * node.dtype.bits) / 8;
  const fits = bytes <= Math.min(MOST_BYTES, maxLocalBytes / 8);
  return isOutermost && isWithinPlane && fits && turnsOf(outer) >= LEAST_PLANES ? count : undefined;
}

/** The reader's element, from a local copy of its plane. */
function fromPlane(reader: Use, padding: Use, pad: UOp<"PAD">, count: number): Formula {
  const [image, fill] = pad.src;
  const name = "plane";
  const local = buffer(name, pad.dtype);
  const sizes = pad.shape.slice(count);
  const rows = image.shape.slice(count).map((size, axis) => range(`p${axis}`, size));
  const middle = rows.map((row, axis) => row.add(pad.arg.before[count + axis]));
  const at = [...reader.coordinates.slice(0, count), ...middle];
  const values = new Map(
    padding.coordinates.flatMap((own, axis) => (own.is("RANGE") ? [[own.arg.name, at[axis]]] : [])),
  );
  return ({ scalarOf }) => {
    const element = range("p", elementsOf(sizes));
    const [value] = substituteRanges([scalarOf(padding)], values);
    const steps = [
      loop([element], [store(local, element, fill)]),
      loop(rows, [store(local, flatIndex(middle, sizes), value)]),
    ];
    const plane = UOp.of("STAGE", local.dtype, steps, { ranges: 0, name, length: mostElements(sizes) });
    return load(plane, flatIndex(reader.coordinates.slice(count), sizes));
  };
}

/** The kernels, less those that pad an image for one other kernel, which can pad each plane for itself. */
export function padInPlanes(fusion: Fusion, target: Target): Fusion {
  const paddings = isProcessor(target) ? fusion.groups.flatMap((group) => paddingOf(group) ?? []) : [];
  const readers = new Map(paddings.map(({ node }): [UOp, Group[]] => [node, []]));
  for (const group of fusion.groups) for (const node of group.frontier) readers.get(node)?.push(group);

  const merged = new Set<Group>();
  const hosts = new Set<Group>();
  for (const padding of paddings) {
    const { node } = padding;
    const [host, ...others] = readers.get(node) ?? [];
    if (!node.is("PAD") || !host || others.length > 0 || hosts.has(host) || fusion.outputOf.has(node)) continue;
    const [reader, ...again] = host.uses.filter((use) => use.node === node);
    const fits = host.writes.length + host.frontier.size + padding.group.frontier.size <= target.maxBuffers;
    // A gather works out its own addresses.
    if (!reader || again.length > 0 || !fits || host.uses.some((use) => use.node.op === "GATHER")) continue;
    const count = leadingAxes(reader, target);
    if (count === undefined) continue;
    reader.formula = fromPlane(reader, padding, node, count);
    host.uses.push(...padding.group.uses);
    merged.add(padding.group);
    hosts.add(host);
  }
  return { ...fusion, groups: fusion.groups.filter((group) => !merged.has(group)) };
}
