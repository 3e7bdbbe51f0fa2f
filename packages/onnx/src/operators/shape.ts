// Operators that rearrange elements and keep them all.
import { ShapeError, type Tensor } from "@weft/tensor";
import { broadcastShape, show, sizeFloorDiv, sizeMod, sizeMul, sizeProduct } from "@weft/tensor/extend";
import { axisIn, type Call, type Table } from "../run/call.js";
import { areEqual, isBelow, upTo } from "../shapes.js";

/** The tensor as a matrix, whose rows are counted by the axes before `axis`. */
export const asMatrix = (x: Tensor, axis: number): Tensor =>
  x.reshape([sizeProduct(x.size().slice(0, axis)), sizeProduct(x.size().slice(axis))]);

function reshape(n: Call): Tensor {
  const x = n.input(0);
  const given = n.requiredSizes("shape", 1);
  if (n.flag("allowzero")) return x.reshape(given);
  const isCopied = given.map((size) => areEqual(size, 0));
  const shape = given.map((size, axis) => (isCopied[axis] ? (x.size()[axis] ?? 0) : size));
  if (!shape.includes(0) || !shape.includes(-1)) return x.reshape(shape);
  // A size of 0 that is copied is on both sides, so the other sizes still say what -1 stands for.
  const [from, into] = [x.size(), given].map((sizes) =>
    sizeProduct(sizes.filter((size, axis) => !isCopied[axis] && size !== -1)),
  );
  const divides = isBelow(0, into) && areEqual(sizeMod(from, into), 0);
  return x.reshape(divides ? shape.with(shape.indexOf(-1), sizeFloorDiv(from, into)) : shape);
}

function squeeze(n: Call): Tensor {
  const x = n.input(0);
  const axes = n.setting("axes", 1)?.map((axis) => axisIn(axis, x.shape.length));
  if (!axes?.length) return x.squeeze();
  if (axes.some((axis) => !areEqual(x.size(axis), 1)))
    throw new ShapeError(`the axes ${show(axes)} of a ${x} are not all of size 1`);
  return x.reshape(x.size().filter((_, axis) => !axes.includes(axis)));
}

function unsqueeze(n: Call): Tensor {
  const [x, given] = [n.input(0), n.required("axes", 1)];
  const rank = x.shape.length + given.length;
  const axes = new Set(given.map((axis) => axisIn(axis, rank)));
  if (axes.size < given.length) throw new ShapeError(`the axes ${show(given)} name one twice`);
  let next = 0;
  return x.reshape(upTo(rank).map((axis) => (axes.has(axis) ? 1 : x.size(next++))));
}

/** Whether a block's positions come before its channels, as they do unless the mode says otherwise. */
const isDepthFirst = (n: Call): boolean => n.choose("mode", "DCR", { DCR: true, CRD: false });

function depthToSpace(n: Call): Tensor {
  const [x, block] = [n.input(0), n.number("blocksize")];
  const [batch, , height, width] = x.size();
  const channels = x.shape[1] / block ** 2;
  const arranged = isDepthFirst(n)
    ? x.reshape([batch, block, block, channels, height, width]).permute([0, 3, 4, 1, 5, 2])
    : x.reshape([batch, channels, block, block, height, width]).permute([0, 1, 4, 2, 5, 3]);
  return arranged.reshape([batch, channels, sizeMul(height, block), sizeMul(width, block)]);
}

function spaceToDepth(n: Call): Tensor {
  const [x, block] = [n.input(0), n.number("blocksize")];
  const [batch, channels, height, width] = x.size();
  const [rows, columns] = [height, width].map((size) => sizeFloorDiv(size, block));
  return x
    .reshape([batch, channels, rows, block, columns, block])
    .permute(isDepthFirst(n) ? [0, 3, 5, 1, 2, 4] : [0, 1, 3, 5, 2, 4])
    .reshape([batch, sizeMul(channels, block ** 2), rows, columns]);
}

/** The operators that are views. */
export const shapeOperators: Table = {
  DepthToSpace: depthToSpace,
  Expand: (n) => n.input(0).expand(broadcastShape("Expand", [n.shapeOf(0), n.sizes(1)])),
  Flatten(n) {
    const [x, axis] = [n.input(0), n.number("axis", 1)];
    return asMatrix(x, axis === x.shape.length ? axis : n.axis(1));
  },
  Identity: (n) => [n.data[0] ?? null],
  Reshape: reshape,
  SpaceToDepth: spaceToDepth,
  Squeeze: squeeze,
  Tile: (n) => n.input(0).repeat(n.sizes(1)),
  Transpose: (n) => n.input(0).permute(n.numbers("perm", upTo(n.peek(0).shape.length).reverse())),
  Unsqueeze: unsqueeze,
};
