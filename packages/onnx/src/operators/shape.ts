// Operators that rearrange elements and keep them all.
import { ShapeError, type Tensor } from "@weft/tensor";
import { broadcastShape, show } from "@weft/tensor/extend";
import { axisIn, type Call, type Table } from "../run/call.js";
import { elementsOf, upTo } from "../shapes.js";

/** The tensor as a matrix, whose rows are counted by the axes before `axis`. */
export const asMatrix = (x: Tensor, axis: number): Tensor =>
  x.reshape([elementsOf(x.shape.slice(0, axis)), elementsOf(x.shape.slice(axis))]);

function reshape(n: Call): Tensor {
  const [x, given] = [n.input(0), n.required("shape", 1)];
  if (n.flag("allowzero")) return x.reshape(given);
  const shape = given.map((size, axis) => (size === 0 ? (x.shape[axis] ?? 0) : size));
  if (!shape.includes(0) || !shape.includes(-1)) return x.reshape(shape);
  // A size of 0 that is copied is on both sides, so the other sizes still say what -1 stands for.
  const [from, into] = [x.shape, given].map((sizes) => elementsOf(sizes.filter((_, axis) => given[axis] !== 0)));
  return x.reshape(shape.map((size) => (size === -1 && from % into === 0 ? from / -into : size)));
}

function squeeze(n: Call): Tensor {
  const x = n.input(0);
  const axes = n.setting("axes", 1)?.map((axis) => axisIn(axis, x.shape.length));
  if (!axes?.length) return x.squeeze();
  if (axes.some((axis) => x.shape[axis] !== 1))
    throw new ShapeError(`the axes ${show(axes)} of a ${x} are not all of size 1`);
  return x.reshape(x.shape.filter((_, axis) => !axes.includes(axis)));
}

function unsqueeze(n: Call): Tensor {
  const [x, given] = [n.input(0), n.required("axes", 1)];
  const rank = x.shape.length + given.length;
  const axes = new Set(given.map((axis) => axisIn(axis, rank)));
  if (axes.size < given.length) throw new ShapeError(`the axes ${show(given)} name one twice`);
  let next = 0;
  return x.reshape(upTo(rank).map((axis) => (axes.has(axis) ? 1 : x.shape[next++])));
}

/** Whether a block's positions come before its channels, as they do unless the mode says otherwise. */
const isDepthFirst = (n: Call): boolean => n.choose("mode", "DCR", { DCR: true, CRD: false });

function depthToSpace(n: Call): Tensor {
  const [x, block] = [n.input(0), n.number("blocksize")];
  const [batch, depth, height, width] = x.shape;
  const channels = depth / block ** 2;
  const arranged = isDepthFirst(n)
    ? x.reshape([batch, block, block, channels, height, width]).permute([0, 3, 4, 1, 5, 2])
    : x.reshape([batch, channels, block, block, height, width]).permute([0, 1, 4, 2, 5, 3]);
  return arranged.reshape([batch, channels, height * block, width * block]);
}

function spaceToDepth(n: Call): Tensor {
  const [x, block] = [n.input(0), n.number("blocksize")];
  const [batch, channels, height, width] = x.shape;
  return x
    .reshape([batch, channels, height / block, block, width / block, block])
    .permute(isDepthFirst(n) ? [0, 3, 5, 1, 2, 4] : [0, 1, 3, 5, 2, 4])
    .reshape([batch, channels * block ** 2, height / block, width / block]);
}

/** The operators that are views. */
export const shapeOperators: Table = {
  DepthToSpace: depthToSpace,
  Expand: (n) => n.input(0).expand(broadcastShape("Expand", [n.peek(0).shape, n.values(1)])),
  Flatten(n) {
    const [x, axis] = [n.input(0), n.number("axis", 1)];
    return asMatrix(x, axis === x.shape.length ? axis : n.axis(1));
  },
  Identity: (n) => [n.data[0] ?? null],
  Reshape: reshape,
  SpaceToDepth: spaceToDepth,
  Squeeze: squeeze,
  Tile: (n) => n.input(0).repeat(n.values(1)),
  Transpose: (n) => n.input(0).permute(n.numbers("perm", upTo(n.peek(0).shape.length).reverse())),
  Unsqueeze: unsqueeze,
};
