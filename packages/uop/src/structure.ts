// Hashing and comparing nodes by structure. Arguments are plain data, and may hold nodes as sizes.
import type { UOp } from "./uop.js";

/** Adds a 32-bit word to a hash. */
export function mix(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x9e3779b1);
  return product ^ (product >>> 15);
}

/** A hash of a string. */
export function hashText(text: string): number {
  let hash = text.length;
  for (let i = 0; i < text.length; i++) hash = mix(hash, text.charCodeAt(i));
  return hash;
}

const nameHashes = /* @__PURE__ */ new Map<string, number>();

/** `hashText` for the names of fields, which are few and come again and again. */
function hashName(name: string): number {
  let hash = nameHashes.get(name);
  if (hash === undefined) {
    hash = hashText(name);
    nameHashes.set(name, hash);
  }
  return hash;
}

const float = /* @__PURE__ */ new Float64Array(1);
const words = /* @__PURE__ */ new Int32Array(float.buffer);
const isNode = (value: object): value is UOp => "hash" in value;

/** Whether a value has fields. */
export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null;

/** A hash of an argument that is the same in every process. */
export function hashArg(arg: unknown): number {
  if (typeof arg === "number") {
    // NaN has many encodings and is one constant.
    if (Number.isNaN(arg)) return 1;
    float[0] = arg;
    return mix(mix(2, words[0]), words[1]);
  }
  if (!isRecord(arg)) return arg === undefined ? 0 : hashText(String(arg));
  if (Array.isArray(arg)) return arg.reduce((hash: number, item) => mix(hash, hashArg(item)), 3);
  if (isNode(arg)) return arg.hash;
  // A sum, so that the order of the fields does not matter. One that is undefined counts as left out.
  let hash = 4;
  for (const key in arg) if (arg[key] !== undefined) hash = (hash + mix(hashName(key), hashArg(arg[key]))) | 0;
  return hash;
}

/** Whether two arguments are the same. Numbers compare by bits, so 0 differs from -0 and NaN equals itself. */
export function sameArg(a: unknown, b: unknown): boolean {
  if (Object.is(a, b)) return true;
  if (!isRecord(a) || !isRecord(b)) return false;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((x, i) => sameArg(x, b[i]));
  if (isNode(a)) return isNode(b) && sameGraph(a, b);
  for (const key in a) if (!sameArg(a[key], b[key])) return false;
  return true;
}

/** Whether two graphs have the same structure. */
export function sameGraph(first: UOp, second: UOp): boolean {
  if (first === second) return true;
  return first.hash === second.hash && sameNodes(first, second);
}

function sameNodes(first: UOp, second: UOp): boolean {
  // Nodes that are taken to be equal join one class, so that a shared node is compared once.
  const joined = new Map<UOp, UOp>();
  const classOf = (node: UOp): UOp => {
    let root = node;
    for (let next = joined.get(root); next; next = joined.get(root)) root = next;
    if (root !== node) joined.set(node, root);
    return root;
  };
  const pending = [first, second];
  while (pending.length > 0) {
    const [a, b] = pending.splice(-2).map(classOf);
    if (a === b) continue;
    if (a.hash !== b.hash || a.op !== b.op || a.dtype !== b.dtype || a.src.length !== b.src.length) return false;
    if (a.tag !== b.tag || !sameArg(a.arg, b.arg)) return false;
    joined.set(a, b);
    for (let i = 0; i < a.src.length; i++) pending.push(a.src[i], b.src[i]);
  }
  return true;
}
