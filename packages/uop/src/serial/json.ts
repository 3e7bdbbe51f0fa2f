// A graph as JSON: a list of nodes, each of which names earlier ones by their positions.
import { Ops } from "../ops.js";
import { isRecord } from "../structure.js";
import { dtypeNamed } from "../text/notation.js";
import { assertNode, UOp } from "../uop.js";
import { Canonical } from "./canonical.js";
import { nodeOrFault } from "./checked.js";
import { inBrief } from "./forms.js";

const FORMAT = "weft-uop";
const VERSION = 1;
/** Far deeper than any argument goes. */
const MAX_DEPTH = 16;

/** A graph as plain data, which `JSON.stringify` keeps exactly. */
export interface GraphJson {
  readonly format: "weft-uop";
  readonly version: 1;
  /** Each node once, after those that it uses. The last is the root. */
  readonly nodes: readonly {
    readonly op: string;
    readonly dtype: string;
    /** Positions in `nodes`. */
    readonly src?: readonly number[];
    /** Here `{ $node: 3 }` is a node, `{ $bigint: "5" }` a bigint, and `{ $number: "NaN" }` a number that JSON lacks. */
    readonly arg?: unknown;
    readonly tag?: string;
  }[];
}

const mapFields = (value: object, map: (field: unknown, key: string) => unknown): object =>
  Object.fromEntries(
    Object.entries(value).flatMap(([key, field]) => (field === undefined ? [] : [[key, map(field, key)]])),
  );

/** A graph as plain data, for `JSON.stringify` or `postMessage`. Tags go with it, and metadata does not. */
export function toJson(root: UOp): GraphJson {
  assertNode(root, "toJson");
  const canonical = new Canonical();
  canonical.of(root);
  const positions = new Map(canonical.nodes.map((node, position) => [node, position]));
  const positionOf = (node: UOp): number => positions.get(canonical.of(node)) ?? -1;
  function encode(value: unknown): unknown {
    if (value instanceof UOp) return { $node: positionOf(value) };
    if (typeof value === "bigint") return { $bigint: String(value) };
    if (Object.is(value, -0)) return { $number: "-0" };
    if (typeof value === "number" && !Number.isFinite(value)) return { $number: String(value) };
    if (Array.isArray(value)) return value.map(encode);
    return isRecord(value) ? mapFields(value, encode) : value;
  }
  const nodes = canonical.nodes.map(({ op, dtype, src, arg, tag }) => ({
    op,
    dtype: dtype.name,
    ...(src.length > 0 && { src: src.map(positionOf) }),
    ...(arg !== undefined && { arg: encode(arg) }),
    ...(tag !== undefined && { tag }),
  }));
  return { format: FORMAT, version: VERSION, nodes };
}

function refuse(path: string, wanted: string, value: unknown): never {
  throw new TypeError(`fromJson: ${path} must be ${wanted}, but is ${inBrief(value)}`);
}

function earlier(nodes: readonly UOp[], position: unknown, path: string): UOp {
  const node = typeof position === "number" ? nodes[position] : undefined;
  return node ?? refuse(path, "the position of an earlier node", position);
}

function decode(value: unknown, path: string, nodes: readonly UOp[], depth = 0): unknown {
  if (!isRecord(value)) return value;
  if (depth > MAX_DEPTH) throw new TypeError(`fromJson: ${path} is nested too deeply`);
  if (Array.isArray(value)) return value.map((item, i) => decode(item, `${path}[${i}]`, nodes, depth + 1));
  const matching = (key: string, pattern: RegExp, wanted: string): string => {
    const text = value[key];
    return typeof text === "string" && pattern.test(text) ? text : refuse(`${path}.${key}`, wanted, text);
  };
  switch (Object.keys(value).join()) {
    case "$node":
      return earlier(nodes, value.$node, `${path}.$node`);
    case "$bigint":
      return BigInt(matching("$bigint", /^-?\d{1,20}$/, "a string of up to 20 digits"));
    case "$number":
      return Number(matching("$number", /^(NaN|-?Infinity|-0)$/, '"NaN", "Infinity", "-Infinity" or "-0"'));
    default:
      return mapFields(value, (field, key) => decode(field, `${path}.${key}`, nodes, depth + 1));
  }
}

function readNode(entry: unknown, nodes: readonly UOp[]): UOp {
  const path = `nodes[${nodes.length}]`;
  if (!isRecord(entry)) refuse(path, "an object", entry);
  const { op: name, dtype: type, src = [], arg, tag, ...others } = entry;
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) throw new TypeError(`fromJson: ${path} has no field ${inBrief(unknown)}`);
  const op = Object.values(Ops).find((each) => each === name) ?? refuse(`${path}.op`, "one of Ops", name);
  const dtype = (typeof type === "string" && dtypeNamed(type)) || refuse(`${path}.dtype`, "a dtype", type);
  if (!Array.isArray(src)) refuse(`${path}.src`, "a list", src);
  if (tag !== undefined && typeof tag !== "string") refuse(`${path}.tag`, "a string", tag);
  const sources = Array.from(src, (position, i) => earlier(nodes, position, `${path}.src[${i}]`));
  const node = nodeOrFault({ op, dtype, src: sources, arg: decode(arg, `${path}.arg`, nodes), tag });
  if (typeof node === "string") throw new TypeError(`fromJson: ${path} (${op}): ${node}`);
  return node;
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new TypeError(`fromJson: the text is not JSON (${cause})`, { cause });
  }
}

/**
 * The graph that `toJson` gave, from that data or from its text. Each node is verified. Anything else is a `TypeError`
 * that names the field at fault.
 */
export function fromJson(json: unknown): UOp {
  const graph = typeof json === "string" ? parsed(json) : json;
  if (!isRecord(graph)) refuse("a graph", "an object", graph);
  if (graph.format !== FORMAT) refuse("format", `"${FORMAT}"`, graph.format);
  if (graph.version !== VERSION) refuse("version", String(VERSION), graph.version);
  if (!Array.isArray(graph.nodes)) refuse("nodes", "a list", graph.nodes);
  const nodes: UOp[] = [];
  for (const entry of graph.nodes) nodes.push(readNode(entry, nodes));
  return nodes.at(-1) ?? refuse("nodes[0]", "an object", undefined);
}
