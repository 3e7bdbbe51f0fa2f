// Folds a batch norm, or any other run of scales and shifts for each channel, into the convolution or matmul before it.
// The run becomes one scale and one shift in that kernel's epilogue, and constant folding computes those two once.
// The weights stay as they are: scaling them too would save a multiply for each result, but would take a second copy of
// them, and could overflow where the results do not.
import { dtypes } from "@weft/dtype";
import { type Rule, rule, UOp, UPat } from "@weft/uop";
import { broadcast, isView } from "@weft/uop/internal";
import type { Surroundings } from "./surroundings.js";

/** One operation of a run, on the result of the one before and on a constant. */
interface Link {
  readonly op: "ADD" | "SUB" | "MUL" | "DIV";
  readonly inner: UOp;
  /** A scalar, or a tensor that has size 1 on all axes but that of the channels. */
  readonly constant: UOp;
}

// A bias, a batch norm and a scale layer make seven.
const MOST_LINKS = 12;

const isScaling = ({ op }: Link): boolean => op === "MUL" || op === "DIV";
const scalesChannels = (link: Link): boolean => isScaling(link) && link.constant.shape.length > 0;
const movingAxes = ({ shape }: UOp): number[] => shape.flatMap((size, axis) => (size === 1 ? [] : axis));

function linkOf(node: UOp, { isConstant }: Surroundings): Link | undefined {
  const { op, src } = node;
  if (op !== "ADD" && op !== "SUB" && op !== "MUL" && op !== "DIV") return undefined;
  for (const side of op === "ADD" || op === "MUL" ? [1, 0] : [1]) {
    const [inner, given] = [src[1 - side], src[side]];
    const constant = given.op === "EXPAND" ? given.src[0] : given;
    if (movingAxes(constant).length <= 1 && isConstant(constant) && !isConstant(inner)) return { op, inner, constant };
  }
  return undefined;
}

/** The longest run that ends in a node and has one axis for its channels, last link first. */
function runOf(last: UOp, surroundings: Surroundings): Link[] {
  const links: Link[] = [];
  let channels: number | undefined;
  for (let link = linkOf(last, surroundings); link; link = linkOf(link.inner, surroundings)) {
    const [axis = channels] = movingAxes(link.constant);
    if (axis !== (channels ?? axis) || links.length === MOST_LINKS) break;
    channels = axis;
    links.push(link);
  }
  return links;
}

/** Whether a node is a sum of products, perhaps rearranged, rounded or given a bias. Only those promise a tolerance. */
function isProduct(start: UOp, surroundings: Surroundings): boolean {
  for (let node: UOp | undefined = start; node; ) {
    if (node.is("COMPOSITE")) return node.arg.kind === "convolution";
    if (node.is("REDUCE")) return node.arg.reducer === "sum" && node.src[0].op === "MUL";
    const isPassedOn: boolean = isView(node.op) || node.op === "CAST" || node.op === "PAD" || node.op === "UNWINDOW";
    node = isPassedOn ? node.src[0] : node.op === "ADD" ? linkOf(node, surroundings)?.inner : undefined;
  }
  return false;
}

function foldRun({ last }: { readonly last: UOp }, surroundings: Surroundings): UOp | undefined {
  const run = runOf(last, surroundings);
  if (!run.some(scalesChannels)) return undefined;
  // A result on the way that something else reads is where the run begins.
  const links = run.filter(({ inner }) => surroundings.isPrivate(last, [inner])).reverse();
  const perChannel = links.find(scalesChannels);
  if (links.length <= 2 || !perChannel || !isProduct(links[0].inner, surroundings)) return undefined;
  const vectors = links.map(({ constant }) => constant);
  const { shape } = vectors.find((vector) => movingAxes(vector).length > 0) ?? perChannel.constant;
  let scale: UOp = UOp.const(last.dtype, 1);
  let shift: UOp | undefined;
  for (const link of links) {
    const { op, constant } = link;
    const operand = constant.shape.length > 0 ? broadcast(constant, shape) : constant;
    if (isScaling(link)) scale = scale.value === 1 && op === "MUL" ? operand : scale.alu(op, operand);
    if (shift) shift = shift.alu(op, operand);
    else if (!isScaling(link)) shift = op === "SUB" ? operand.neg() : operand;
  }
  const scaled = links[0].inner.mul(broadcast(scale, last.shape));
  return shift ? scaled.add(broadcast(shift, last.shape)) : scaled;
}

/** The rule that folds a batch norm. In 16 bits each step of a run rounds, and so is left alone. */
export const batchNormRules = (): Rule<Surroundings>[] => [
  rule(
    "fold-batch-norm",
    UPat.op(["ADD", "SUB", "MUL", "DIV"], { name: "last", dtype: [dtypes.float32, dtypes.float64] }),
    foldRun,
    { tolerance: 1e-4 },
  ),
];
