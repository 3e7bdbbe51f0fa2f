// A random graph with communities. A node's features say little of its community, but most of its neighbours share it.
import { coo, type SparseMatrix, sddmm } from "@weft/sparse";
import { arange, cat, ones, rand, randint, randn, type Tensor, where } from "@weft/tensor";

export const NODES = 20_000;
export const COMMUNITIES = 5;
export const FEATURES = 32;

const EDGES = 5 * NODES;
const SHARE_WITHIN = 0.8;
const SIGNAL = 0.2;

export interface Graph {
  readonly adjacency: SparseMatrix;
  readonly features: Tensor;
  readonly labels: Tensor;
}

/** D^-1/2 (A + I) D^-1/2, for edges that go both ways. An edge that was drawn twice counts twice. */
function normalized(from: Tensor, to: Tensor): SparseMatrix {
  const nodes = arange(NODES);
  const [rows, columns] = [cat([from, to, nodes]), cat([to, from, nodes])];
  const links = coo(rows, columns, ones(rows.shape), [NODES, NODES]).toCsr();
  const scale = links.matmul(ones([NODES])).rsqrt();
  return sddmm(links, scale.unsqueeze(1), scale.unsqueeze(0));
}

export function randomGraph(): Graph {
  const labels = arange(NODES).remainder(COMMUNITIES);
  const [from, anywhere] = [randint(0, NODES, [EDGES]), randint(0, NODES, [EDGES])];
  const within = anywhere.sub(anywhere.remainder(COMMUNITIES)).add(from.remainder(COMMUNITIES));
  const to = where(rand([EDGES]).lt(SHARE_WITHIN), within, anywhere);
  const signal = randn([COMMUNITIES, FEATURES]).mul(SIGNAL).indexSelect(0, labels);
  return { adjacency: normalized(from, to), features: signal.add(randn([NODES, FEATURES])), labels };
}
