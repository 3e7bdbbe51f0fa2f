// Traces the inputs of a model's nodes back to the constants in its file.
import { dtypes } from "@weft/dtype";
import { Constant } from "../constant.js";
import { dtypeOf } from "../file/tensors.js";
import { Graph, type Node } from "../graph.js";
import { elementsOf } from "../shapes.js";

/** A node, with the origin of each of its inputs. */
export interface Site {
  readonly node: Node;
  readonly inputs: readonly Origin[];
}

/** Where a value comes from. It is undefined for an input of a graph. */
export type Origin = Constant | Site | undefined;

/** The node that a value comes from, if that is one of weft's own operators of some names. */
export function siteOf(origin: Origin, operator: RegExp): Site | undefined {
  const site = origin instanceof Constant ? undefined : origin;
  return site?.node.source === "built-in" && operator.test(site.node.operator) ? site : undefined;
}

/** Whether there is such a node. */
export const comesFrom = (origin: Origin, operator: RegExp): boolean => !!siteOf(origin, operator);

/** The names of the operator that dequantises. */
export const DEQUANTIZE = /(^|\.)DequantizeLinear$/;

/** An attribute that is an integer. */
export const integerIn = ({ attributes }: Node, name: string, fallback: number): number =>
  Number(attributes.get(name) ?? fallback);

/** The nodes of a graph and of all the graphs within it. */
export function sitesIn(graph: Graph, around: (name: string) => Origin = () => undefined): Site[] {
  const origins = new Map<string, Origin>(graph.initializers);
  for (const name of graph.inputs) origins.set(name, undefined);
  const originOf = (name: string): Origin => (origins.has(name) ? origins.get(name) : around(name));
  return graph.nodes.flatMap((node) => {
    const site: Site = { node, inputs: node.inputs.map(originOf) };
    const literal = comesFrom(site, /^Constant$/) && node.attributes.get("value");
    const passedOn = comesFrom(site, /^Identity$/) ? site.inputs[0] : site;
    const inner = [...node.attributes.values()].flatMap((value) =>
      value instanceof Graph ? sitesIn(value, originOf) : [],
    );
    for (const name of node.outputs.filter(Boolean))
      origins.set(name, literal instanceof Constant ? literal : passedOn);
    return [site, ...inner];
  });
}

/** A weight as its file has it. */
export interface Stored {
  readonly elements: Constant;
  /** Whether the outputs are along its last axis, and not its first. */
  readonly isTransposed: boolean;
  readonly zero?: Constant | undefined;
  /** Set if the weight is dequantised. Like `zero`, it has one value in all, one for each output, or one for each block. */
  readonly scale?: Constant;
  /** How many inputs of one output share a scale, if not all do. */
  readonly block?: number;
  /** The width of its integers, if that is less than their dtype's. */
  readonly bits?: number;
}

/** The constants that a weight is made from. */
export const constantsOf = ({ elements, zero, scale }: Stored): Constant[] =>
  [elements, zero ?? [], scale ?? []].flat();

/** How many outputs a weight has. */
export const outputsOf = ({ elements: { shape }, isTransposed }: Stored): number =>
  shape[isTransposed ? shape.length - 1 : 0];

/** Whether a constant is a vector with a value for each output of a weight, or has one for all. */
export const isPerOutput = ({ shape }: Constant, weight: Stored): boolean =>
  shape.length <= 1 && [1, outputsOf(weight)].includes(elementsOf(shape));

// No exporter puts more nodes between a weight and its product.
const LONGEST_CHAIN = 4;

function dequantizedBy(
  { node, inputs: [, scale, zero] }: Site,
  weight: Stored | undefined,
  isTransposed: boolean,
): Stored | undefined {
  if (!weight || weight.scale || weight.elements.dtype.bits !== 8) return undefined;
  if (!(scale instanceof Constant) || scale.dtype.kind !== "float" || scale.dtype === dtypes.float64) return undefined;
  // A narrower type that the node names would round the weight.
  if ((dtypeOf(integerIn(node, "output_dtype", 0)) ?? dtypes.float32) !== dtypes.float32) return undefined;
  const hasZero = zero instanceof Constant && zero.dtype === weight.elements.dtype;
  if (node.inputs[2] && !(hasZero && elementsOf(zero.shape) === elementsOf(scale.shape))) return undefined;
  const stored = { ...weight, scale, zero: hasZero ? zero : undefined, bits: node.takesFourBits ? 4 : 8 };
  if (elementsOf(scale.shape) === 1) return stored;

  const { shape } = weight.elements;
  const given = integerIn(node, "axis", 1);
  const axis = given < 0 ? given + shape.length : given;
  const block = integerIn(node, "block_size", 0);
  if (block <= 0) return axis === Number(isTransposed) && isPerOutput(scale, stored) ? stored : undefined;
  if (shape.length !== 2 || axis !== Number(!isTransposed) || weight.isTransposed !== isTransposed) return undefined;
  const fits = String(scale.shape) === String(shape.with(axis, Math.ceil(shape[axis] / block)));
  return fits ? { ...stored, block } : undefined;
}

/**
 * The weight that a value is, if that is a constant, perhaps widened, dequantised or transposed. `isTransposed` says
 * that the value is a matrix with a column for each output.
 */
export function storedAs(origin: Origin, isTransposed: boolean, depth = 0): Stored | undefined {
  if (origin instanceof Constant) return { elements: origin, isTransposed };
  if (!origin || depth >= LONGEST_CHAIN) return undefined;
  if (comesFrom(origin, DEQUANTIZE))
    return dequantizedBy(origin, storedAs(origin.inputs[0], isTransposed, depth + 1), isTransposed);
  if (!comesFrom(origin, /^(Cast|Transpose)$/)) return undefined;
  const { node, inputs } = origin;
  if (node.operator === "Transpose") {
    const weight =
      String(node.attributes.get("perm") ?? "1,0") === "1,0"
        ? storedAs(inputs[0], !isTransposed, depth + 1)
        : undefined;
    return weight?.elements.shape.length === 2 ? weight : undefined;
  }
  const weight =
    dtypeOf(integerIn(node, "to", 0)) === dtypes.float32 ? storedAs(inputs[0], isTransposed, depth + 1) : undefined;
  return weight?.elements.dtype.kind === "float" && weight.elements.dtype.bits === 16 ? weight : undefined;
}
