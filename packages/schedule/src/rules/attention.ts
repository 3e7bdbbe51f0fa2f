// Chooses how an attention is computed: with all its scores at once, which is its body, or in blocks.
import type { Target } from "@weft/codegen";
import { isProcessor, typicalSize } from "@weft/codegen/internal";
import { type Rule, rule, type Size, type UOp, UPat } from "@weft/uop";
import { type Attention, attentionOf, elementsOf, lengthOf } from "@weft/uop/internal";
import { isEmpty } from "../sizes.js";
import { attentionInBlocks, type Blocking, gradientsInBlocks } from "./attention-blocks.js";
import { mostOf } from "./blocks.js";

type Side = "query" | "key";

/** Gives the blocks for an attention, whose strips are of queries or of keys, or nothing if it needs none. */
export type BlockingFor = (attention: Attention, side: Side) => Blocking | undefined;

// With fewer queries or keys than this, the scores take no more memory than the operands, and strips are mostly empty.
const LEAST_LENGTH = 16;
// Fewer scores than this take too little time to repay compiling the loops.
const LEAST_SCORES = 2 ** 14;

// So many scores stay in a processor's last cache.
const CACHED_SCORES = 2 ** 21;
// With heads no wider, the weights are about as quick to compute as to read from there.
const NARROW = 32;
const THREADS = 8;
const BLOCK = 64;
// A strip of keys adds to the gradient of all the queries, which must take little time beside its products.
const LEAST_KEYS = 32;
// A causal strip computes half a square of scores that are hidden. With so many strips, that is a small share.
const CAUSAL_STRIPS = 16;

// Where each step of an iteration is a launch, a block has about so many scores, and no fewer positions.
const LAUNCHED_SCORES = 2 ** 22;
const LEAST_LAUNCHED_STRIP = 64;

/** The least multiple of `unit` with which as few strips cover a length as do with `most`. */
function evenStrip(length: Size, most: number, unit: number): number {
  const strip = typeof length === "number" ? length / Math.ceil(length / most) : most;
  return Math.ceil(strip / unit) * unit;
}

/** Blocks that stay in the first cache, whose strips are a few vectors wide. */
function blockingOnProcessor(attention: Attention, side: Side, lanes: number): Blocking {
  const length = lengthOf(attention[side]);
  const widest = Math.max(4 * lanes, side === "key" ? LEAST_KEYS : 0);
  const most = attention.causal ? Math.min(widest, Math.ceil(typicalSize(length) / CAUSAL_STRIPS)) : widest;
  return { strip: evenStrip(length, most, 2 * lanes), block: BLOCK, threads: THREADS };
}

/** Blocks that fill a GPU: the whole batch, and all of the other side. */
function blockingForLaunches(entries: Size, own: Size, other: Size): Blocking | undefined {
  const fitting = LAUNCHED_SCORES / (typicalSize(entries) * typicalSize(other));
  const most = Math.max(LEAST_LAUNCHED_STRIP, 2 ** Math.floor(Math.log2(fitting)));
  return mostOf(own) > most ? { strip: evenStrip(own, most, LEAST_LAUNCHED_STRIP), block: Infinity } : undefined;
}

/** The blocks that suit a target, in a graph that `trains` if it has both attentions and their gradients. */
export const blockingOn =
  (target: Target, trains: boolean): BlockingFor =>
  (attention, side) => {
    const [own, other] = [attention[side], attention[side === "key" ? "query" : "key"]].map(lengthOf);
    const entries = elementsOf(attention.query.shape.slice(0, -2));
    const scores = mostOf(entries) * mostOf(own) * mostOf(other);
    if (Math.min(mostOf(own), mostOf(other)) < LEAST_LENGTH || scores < LEAST_SCORES) return undefined;
    if (!isProcessor(target)) return scores > LAUNCHED_SCORES ? blockingForLaunches(entries, own, other) : undefined;
    // A gradient's body shares the weights with the attention's, where blocks take a product to compute them again.
    const isWide = typicalSize(attention.query.shape[attention.query.shape.length - 1]) > NARROW;
    if (trains && isWide && !attention.causal && scores <= CACHED_SCORES) return undefined;
    return blockingOnProcessor(attention, side, target.vectors?.lanes ?? 1);
  };

const composite = UPat.op("COMPOSITE", { name: "node" });

const isBlockable = ({ dtype, src }: UOp): boolean => dtype.bits >= 32 && !src.some(({ shape }) => isEmpty(shape));

const loops = /* @__PURE__ */ new WeakMap<UOp, { readonly blocking: Blocking; readonly results: readonly UOp[] }>();

/** One result of a composite, from a loop that is built once for all three. */
function resultOf(node: UOp<"COMPOSITE">, result: number, blocking: Blocking, build: () => UOp[]): UOp {
  // Equal nodes are one object during a rewrite.
  const first = node.replace({ arg: { ...node.arg, result: 0 } });
  const known = loops.get(first);
  const results = known && JSON.stringify(known.blocking) === JSON.stringify(blocking) ? known.results : build();
  loops.set(first, { blocking, results });
  return results[result];
}

function inBlocks(node: UOp<"COMPOSITE">, blockingFor: BlockingFor): UOp | undefined {
  const { arg, src } = node;
  if (arg.kind !== "attention" || !isBlockable(node)) return undefined;
  const attention = attentionOf(src, arg);
  const blocking = blockingFor(attention, "query");
  return blocking && resultOf(node, arg.result, blocking, () => attentionInBlocks(attention, blocking));
}

function gradientInBlocks(node: UOp<"COMPOSITE">, blockingFor: BlockingFor): UOp | undefined {
  const { arg, src } = node;
  if (arg.kind !== "attention-gradient" || !isBlockable(node)) return undefined;
  const [grad, mean, peak, factor, ...operands] = src;
  const attention = attentionOf(operands, arg);
  const blocking = blockingFor(attention, "key");
  const upstream = { grad, mean, peak, factor };
  return blocking && resultOf(node, arg.result, blocking, () => gradientsInBlocks(attention, upstream, blocking));
}

const REGROUPS = { tolerance: 1e-4 };

/** The rules that restate attention as loops. */
export const attentionRules = (): Rule<BlockingFor>[] => [
  rule("attention-in-blocks", composite, ({ node }, by: BlockingFor) => inBlocks(node, by), REGROUPS),
  rule("attention-gradient-in-blocks", composite, ({ node }, by: BlockingFor) => gradientInBlocks(node, by), REGROUPS),
];
