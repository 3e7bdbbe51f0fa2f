// `while`, `break`, atomic floats and workgroups of several dimensions, as every device must run them.
import { customKernel, tensor } from "@weft/tensor";
import { expect, test } from "vitest";
import { numbers, read } from "./cases.js";

const upTo = (length, make) => Array.from({ length }, (_, i) => make(i));

/** An op that gives each int32 of its argument to `compute`, in a thread of its own. */
const eachElement = (compute) =>
  customKernel({
    define(k, x) {
      const out = k.output(x.shape, "int32");
      k.parallel(x.length, (i) => out.store(i, compute(k, x.load(i), x)));
      return out;
    },
  });

/** Loops that a thread runs by itself, which even a target that writes only its own element has. */
export function loopCases(device) {
  const ints = (values) => tensor(values, { dtype: "int32", device });

  test("a while runs as often as each thread's data say, which may be never", async () => {
    const collatz = eachElement((k, start) => {
      const [n, steps] = [k.variable(start), k.variable(0, { dtype: "int32" })];
      k.while(
        () => n.gt(1),
        () => {
          n.set(n.and(1).eq(1).where(n.mul(3).add(1), n.shr(1)));
          steps.set(steps.add(1));
        },
      );
      return steps;
    });
    expect(await read(collatz(ints([1, 2, 3, 6, 27, 871, -5])))).toEqual([0, 1, 7, 8, 111, 178, 0]);
  });

  test("a break leaves the innermost loop at once, from any depth of conditions", async () => {
    const digits = eachElement((k, limit) => {
      const total = k.variable(0, { dtype: "int32" });
      const append = (digit) => total.set(total.mul(10).add(digit));
      k.for(1, 3, (outer) => {
        k.for(1, 2 ** 31 - 1, 2, (inner) => {
          k.if(
            inner.gt(limit),
            () =>
              k.if(
                outer.gt(0),
                () => k.break(),
                () => append(7),
              ),
            () => append(inner),
          );
          k.if(inner.eq(5), () => k.break());
        });
        append(0);
      });
      return total;
    });
    expect(await read(digits(ints([0, 1, 3, 9])))).toEqual([0, 1010, 130130, 13501350]);
  });

  test("a loop may have hundreds of breaks", async () => {
    const search = eachElement((k, wanted) => {
      const found = k.variable(0, { dtype: "int32" });
      k.while(
        () => true,
        () => {
          for (let i = 0; i < 140; i++) {
            k.if(found.eq(wanted), () => k.break());
            found.set(found.add(1));
          }
        },
      );
      return found;
    });
    expect(await read(search(ints([0, 139, 140, 300])))).toEqual([0, 139, 140, 300]);
  });
}

/** A search that runs off the end of its buffer, where a real device reads 0. */
export function guardedLoopCases(device) {
  test("a load in a while is guarded", async () => {
    const lengthFrom = eachElement((k, _, x) => {
      const at = k.variable(k.global);
      k.while(
        () => x.load(at).ne(0),
        () => at.set(at.add(1)),
      );
      return at.sub(k.global);
    });
    expect(await read(lengthFrom(tensor([5, 0, 5, 5], { dtype: "int32", device })))).toEqual([1, 0, 2, 1]);
  });
}

const scatterAdd = customKernel({
  name: "scatter_add",
  define(k, x, bins) {
    const out = k.output([bins], "float32", { atomic: true, fill: 0.5 });
    const own = k.shared([bins], "float32", { atomic: true });
    k.grid([Math.ceil(x.length / 24)], { threads: 24 });
    k.if(k.thread.lt(bins), () => own.store(k.thread, 0));
    k.barrier();
    k.if(k.global.lt(x.length), () => own.atomic("add", k.global.mod(bins), x.load(k.global)));
    k.barrier();
    k.if(k.thread.lt(bins), () => out.atomic("add", k.thread, own.load(k.thread)));
    return out;
  },
});

/** What needs the threads of a workgroup. */
export function cooperativeCases(device) {
  test("a while may hold barriers and collectives, and end by what they give", async () => {
    // Neighbours swap until a round has no swap. The output ends with the number of rounds.
    const sort = customKernel({
      define(k, x) {
        const [rows, length] = x.shape;
        const out = k.output([rows, length + 1], "int32", { fill: 0 });
        const [row] = k.grid([rows], { threads: length });
        const [values, rounds] = [k.shared([length], "int32"), k.variable(0, { dtype: "int32" })];
        values.store(k.thread, x.load([row, k.thread]));
        const swaps = k.variable(1, { dtype: "int32" });
        k.while(
          () => k.workgroupReduce("sum", swaps).gt(0),
          () => {
            swaps.set(0);
            k.for(2, (parity) => {
              k.barrier();
              k.if(
                k.thread
                  .and(1)
                  .eq(parity)
                  .and(k.thread.lt(length - 1)),
                () => {
                  const [a, b] = [values.load(k.thread), values.load(k.thread.add(1))];
                  values.store(k.thread, k.vector([a.minimum(b), a.maximum(b)]));
                  swaps.set(swaps.add(a.gt(b).cast("int32")));
                },
              );
            });
            k.barrier();
            rounds.set(rounds.add(1));
          },
        );
        out.store([row, k.thread], values.load(k.thread));
        k.if(k.thread.eq(0), () => out.store([row, length], rounds));
        return out;
      },
    });
    const rows = [upTo(6, (i) => i), upTo(6, (i) => 5 - i)];
    const got = await sort(tensor(rows, { dtype: "int32", device })).toArray();
    expect(got).toEqual([
      [...rows[0], 1],
      [...rows[0], 4],
    ]);
  });

  test("all threads may break between two barriers, by what they read from shared memory", async () => {
    const op = customKernel({
      define(k, x) {
        const out = k.output([x.length, 5], "int32");
        k.grid([x.length], { threads: 5 });
        const [left, total] = [k.shared([1], "int32"), k.variable(k.thread)];
        k.for(3, (i) => {
          k.if(k.thread.eq(4), () => left.store(0, x.load(k.workgroup).sub(i)));
          k.barrier();
          const seen = left.load(0);
          k.if(seen.eq(0), () => k.break());
          k.for(seen, () => k.barrier());
          total.set(total.add(k.shuffle("xor", seen, 0).mul(10)));
        });
        out.store(k.global, total);
        return out;
      },
    });
    const got = await op(tensor([0, 2, 7], { dtype: "int32", device })).toArray();
    expect(got).toEqual([0, 30, 180].map((sum) => upTo(5, (thread) => sum + thread)));
  });

  test("atomic additions of floats lose nothing, in outputs and in shared memory", async () => {
    const values = numbers(200).map((x) => x / 8);
    const sums = upTo(3, (bin) => values.reduce((sum, x, i) => (i % 3 === bin ? sum + x : sum), 0.5));
    expect(await read(scatterAdd(tensor(values, { device }), 3))).toEqual(sums);
  });

  test("and they end when a sum is NaN or infinite", async () => {
    const values = upTo(96, (i) => [Number.NaN, Infinity, i < 48 ? Infinity : -Infinity, 1][i % 4]);
    const got = await read(scatterAdd(tensor(values, { device }), 4));
    expect(got[3]).toBe(24.5);
    if (!device.renderer.target.inexactFloats) expect(got).toEqual([Number.NaN, Infinity, Number.NaN, 24.5]);
  });

  test("an atomic on a float gives what it held", async () => {
    const op = customKernel({
      define(k, x) {
        const [cells, before] = [k.output([2], "float32", { atomic: true }), k.output([x.length], "float32")];
        k.parallel(x.length, (i) => {
          before.store(i, cells.atomic("add", 0, x.load(i)));
          k.if(i.eq(0), () => cells.atomic("add", 1, cells.atomic("exchange", 1, -2.5).add(1)));
        });
        return [cells, before];
      },
    });
    const [cells, before] = op(tensor(Array(70).fill(0.25), { device }));
    expect(await read(cells)).toEqual([17.5, -1.5]);
    expect((await read(before)).sort((a, b) => a - b)).toEqual(upTo(70, (i) => i / 4));
  });

  test.each([[[7]], [[4, 8]], [[2, 3, 5]], [[3, 1, 2]], [[1, 5, 1]]])("a workgroup of %j threads", async (shape) => {
    const op = customKernel({
      define(k, _) {
        k.grid([2], { threads: shape });
        const out = k.output([2, k.threads, shape.length], "int32");
        const tile = k.shared([...shape, shape.length], "int32");
        tile.store([...k.threadCoordinates, 0], k.vector(k.threadCoordinates));
        k.barrier();
        const opposite = k.threadCoordinates.map((coordinate, axis) => coordinate.neg().add(shape[axis] - 1));
        out.store([k.workgroup, k.thread, 0], tile.load([...opposite, 0], { lanes: shape.length }));
        return out;
      },
    });
    const places = shape.reduce((outer, size) => outer.flatMap((place) => upTo(size, (i) => [...place, i])), [[]]);
    expect(await op(tensor([0], { device })).toArray()).toEqual([places.toReversed(), places.toReversed()]);
  });
}
