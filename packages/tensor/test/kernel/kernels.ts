// Kernels as a user would write them, for the tests on every device.
import { customKernel } from "@weft/tensor";

const TILE = 8;

export const tiledMatmul = customKernel({
  name: "tiled_matmul",
  define(k, a, b) {
    const [[rows, depth], [, columns]] = [a.shape, b.shape];
    const out = k.output([rows, columns], a.dtype);
    const [down, across] = k.grid([Math.ceil(rows / TILE), Math.ceil(columns / TILE)], { threads: TILE * TILE });
    const [y, x] = [k.thread.idiv(TILE), k.thread.mod(TILE)];
    const [row, column] = [down.mul(TILE).add(y), across.mul(TILE).add(x)];
    const [left, right] = [k.shared([TILE, TILE], a.dtype), k.shared([TILE, TILE], a.dtype)];
    const total = k.variable(0, { dtype: a.dtype });
    k.for(0, depth, TILE, (start) => {
      const [i, j] = [start.add(x), start.add(y)];
      left.store([y, x], a.load([row, i], { mask: row.lt(rows).and(i.lt(depth)) }));
      right.store([y, x], b.load([j, column], { mask: j.lt(depth).and(column.lt(columns)) }));
      k.barrier();
      k.for(TILE, (n) => total.set(left.load([y, n]).mulAdd(right.load([n, x]), total)));
      k.barrier();
    });
    out.store([row, column], total, { mask: row.lt(rows).and(column.lt(columns)) });
    return out;
  },
  backward: ({ args: [a, b] }, grad) => [tiledMatmul(grad, b.transpose(0, 1)), tiledMatmul(a.transpose(0, 1), grad)],
});

/** The running sum of each row, by shuffles within a subgroup and shared memory between them. */
export const scan = customKernel({
  name: "scan",
  define(k, x, threads = 64) {
    const [rows, length] = x.shape;
    const out = k.output(x.shape, x.dtype);
    const [row] = k.grid([rows], { threads });
    const totals = k.shared([threads], x.dtype);
    const carry = k.variable(0, { dtype: x.dtype });
    k.for(0, length, threads, (start) => {
      const i = start.add(k.thread);
      const sum = k.variable(x.load([row, i], { mask: i.lt(length) }));
      for (let distance = 1; distance < threads; distance *= 2) {
        const below = k.shuffle("up", sum, distance);
        sum.set(k.lane.ge(distance).where(sum.add(below), sum));
      }
      k.if(k.lane.eq(k.lanes.sub(1)).or(k.thread.eq(threads - 1)), () => totals.store(k.subgroup, sum));
      k.barrier();
      sum.set(sum.add(carry));
      k.for(k.subgroups, (other) => {
        const total = totals.load(other);
        k.if(other.lt(k.subgroup), () => sum.set(sum.add(total)));
        carry.set(carry.add(total));
      });
      out.store([row, i], sum, { mask: i.lt(length) });
      k.barrier();
    });
    return out;
  },
});

/** A CSR matrix times a dense one: loop bounds and indices that are loaded, and vectors with a masked tail. */
export const csrMatmul = customKernel({
  name: "csr_matmul",
  define(k, starts, columns, values, dense) {
    const [rows, width, lanes] = [starts.length - 1, dense.shape[1], 8];
    const out = k.output([rows, width], dense.dtype);
    const [row, piece] = k.grid([rows, Math.ceil(width / lanes)]);
    const first = piece.mul(lanes);
    const mask = first.add(k.vector([0, 1, 2, 3, 4, 5, 6, 7], "int32")).lt(width);
    const total = k.variable(0, { dtype: dense.dtype, lanes });
    k.for(starts.load(row), starts.load(row.add(1)), (at) => {
      total.set(values.load(at).mulAdd(dense.load([columns.load(at), first], { lanes, mask }), total));
    });
    out.store([row, first], total, { mask });
    return out;
  },
});

/** A softmax of each row and its logsumexp, by reductions over a workgroup. */
export const softmax = customKernel({
  name: "row_softmax",
  define(k, x) {
    const [rows, length] = x.shape;
    const [out, lse] = [k.output(x.shape, x.dtype), k.output([rows], x.dtype)];
    const [row] = k.grid([rows], { threads: 16 });
    const each = (body) => k.for(k.thread, length, k.threads, (i) => body(i, x.load([row, i])));
    const [most, sum] = [k.variable(-Infinity), k.variable(0)];
    each((_, value) => most.set(most.maximum(value)));
    const peak = k.workgroupReduce("max", most);
    each((_, value) => sum.set(sum.add(value.sub(peak).exp())));
    const total = k.workgroupReduce("sum", sum);
    each((i, value) => out.store([row, i], value.sub(peak).exp().div(total)));
    k.if(k.thread.eq(0), () => lse.store(row, total.log().add(peak)));
    return [out, lse];
  },
  backward({ result: [y] }, grad, lseGrad) {
    return y.mul(grad.sub(grad.mul(y).sum(1, { keepdim: true })).add(lseGrad.unsqueeze(1)));
  },
});

/** Counts in shared memory that is sized at launch, and then in the output. */
export const histogram = customKernel({
  name: "histogram",
  define(k, x, count) {
    const out = k.output([count], "int32", { atomic: true });
    const [bins, length] = [k.parameter(count, "int32"), k.parameter(x.length, "int32")];
    const own = k.shared(bins, "int32", { atomic: true });
    k.grid([Math.ceil(x.length / 32)], { threads: 32 });
    k.for(k.thread, bins, 32, (bin) => own.store(bin, 0));
    k.barrier();
    k.if(k.global.lt(length), () => own.atomic("add", x.load(k.global), 1));
    k.barrier();
    k.for(k.thread, bins, 32, (bin) => out.atomic("add", bin, own.load(bin)));
    return out;
  },
});

/** `2 * a @ b + 1` by subgroup matrices, for sizes that are multiples of 8. */
export const matrixMatmul = customKernel({
  name: "matrix_matmul",
  define(k, a, b) {
    const [[rows, depth], [, columns]] = [a.shape, b.shape];
    const out = k.output([rows, columns], "float32");
    const [down, across] = k.grid([rows / 8, columns / 8], { threads: k.target.workgroups?.subgroups?.maxSize ?? 4 });
    const [left, right] = [k.matrix("left", [8, 8], a.dtype), k.matrix("right", [8, 8], b.dtype)];
    const total = k.matrix("result", [8, 8], "float32");
    k.for(0, depth, 8, (i) => {
      left.load(a, [down.mul(8), i]);
      right.load(b, [i, across.mul(8)]);
      total.multiplyAdd(left, right);
    });
    total.scale(2);
    total.add(1);
    // A device may make several subgroups of these threads, which then all write the same.
    total.store(out, [down.mul(8), across.mul(8)]);
    return out;
  },
});

/** A kernel that applies a formula to each element, or to each vector of them. */
export const pointwise = (formula, lanes = 1) =>
  customKernel({
    name: "pointwise",
    define(k, x) {
      const outputs = [];
      k.parallel(x.length / lanes, (i) => {
        const value = formula(x.load(i.mul(lanes), { lanes }), k);
        outputs.push(k.output(x.shape, value.dtype));
        outputs[0].store(i.mul(lanes), value);
      });
      return outputs[0];
    },
  });
