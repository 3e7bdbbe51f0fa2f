// Random chains of ops under `dynamic`, against the same function without `jit`. The elements are small whole numbers, so
// every sum is exact and the two must be equal.
import { arange, cat, dim, full, grad, jit, stack, tensor, where } from "@weft/tensor";
import { bordered, patches, sizeAdd, sizeFloorDiv, sizeMul, sizeSub } from "@weft/tensor/extend";
import { expect } from "vitest";

function generator(seed) {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  return (count) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 8) % count;
  };
}

const onAxis = (x, axis, size) => x.size().map((_, other) => (other === axis ? size : 0));

// Each takes two tensors, an axis of the first, a size that is perhaps dynamic, and a number from 0 to 3.
const steps = {
  add: (x, y) => x.add(y),
  mul: (x, y) => x.clamp(-2, 2).mul(y.clamp(-2, 2)),
  choose: (x, y) => where(x.gt(y), x, y),
  scale: (x, _, _axis, size) => x.sub(size),
  matmul: (x, y) => x.clamp(-2, 2).matmul(y.clamp(-2, 2).transpose(-1, -2)),
  transpose: (x, _, axis) => x.transpose(axis, -1),
  flatten: (x, _, axis) => x.flatten(axis),
  regroup: (x, _, _axis, size) => x.reshape([-1, size]),
  unsqueeze: (x, _, axis, size) => x.unsqueeze(axis).expand(x.size().toSpliced(axis, 0, size)),
  flip: (x, _, axis) => x.flip([axis]),
  roll: (x, _, axis, size) => x.roll(size, { dims: axis }),
  repeat: (x, _, axis) => x.repeat(onAxis(x, axis, 2).map((count) => count || 1)),
  narrow: (x, _, axis, size, k) => x.narrow(axis, k >> 1, size),
  last: (x, _, axis, size) => x.narrow(axis, sizeSub(0, size), size),
  slice: (x, _, axis, size, k) => x.slice(...Array(axis).fill(null), [[1, size], [-2], [size, null, 2], [null, -1]][k]),
  select: (x, _, axis, size) => x.select(axis, sizeSub(size, 2)),
  border: (x, _, axis, size, k) => bordered(x, onAxis(x, axis, k - 1), onAxis(x, axis, sizeSub(size, 3)), 1),
  windows: (x, _, axis, _size, k) =>
    patches(x, [{ axis, size: 2, stride: 1 + (k & 1), dilation: 1, before: 1, after: k >> 1 }]).sum(-1),
  cat: (x, y, axis) => cat([x, y], { dim: axis }),
  stack: (x, y, axis) => stack([x, y], { dim: axis }),
  sum: (x, _, axis, _size, k) => x.clamp(-4, 4).sum(axis, { keepdim: k > 1 }),
  max: (x, _, axis) => x.max(axis, { keepdim: true }).values,
  cumsum: (x, _, axis) => x.clamp(-4, 4).cumsum(axis),
  tril: (x, _, _axis, size) => x.tril(sizeSub(size, 3)),
  diagonal: (x, _, _axis, _size, k) => x.diagonal({ offset: k - 1 }),
  pick: (x, _, axis, size) => x.indexSelect(axis, arange(size, { device: x.device })),
  write: (x, _, axis, size) =>
    x
      .clone()
      .indexCopy_(axis, full([1], sizeSub(size, 1), { dtype: "int32", device: x.device }), x.narrow(axis, 0, 1).neg()),
  count: (x, _, axis) =>
    x.add(arange(x.size(axis), { device: x.device }).reshape(onAxis(x, axis, -1).map((size) => size || 1))),
};

const MOST = 12;
const MAX_ELEMENTS = 1000;

function argumentsFor([n, m, k], device) {
  const make = (shape, salt) => {
    const length = shape.reduce((a, b) => a * b);
    const data = Array.from({ length }, (_, i) => ((Math.imul(i + salt, 0x9e3779b1) >>> 16) % 7) - 3);
    return tensor(data, { shape, device, requiresGrad: true });
  };
  return [make([n, m], 1), make([2, n, 4], 2), make([m, 4], 3), k];
}

function run(program, [a, b, c, k]) {
  const pool = [a, b, c];
  const [n, m] = a.size();
  for (const { name, first, second, axis, size, number } of program) {
    const x = pool[first];
    const sizes = [k, n, m, x.size(axis), sizeFloorDiv(x.size(axis), 2), sizeAdd(k, 1), sizeMul(k, 2), 2];
    pool.push(steps[name](x, pool[second], axis, sizes[size], number));
  }
  return pool;
}

/** A program that works at some sizes. */
function programFor(below, args) {
  const program = [];
  const names = Object.keys(steps);
  for (let pool = args.slice(0, 3); program.length < 7; ) {
    const first = below(2) ? pool.length - 1 : below(pool.length);
    const step = {
      name: names[below(names.length)],
      first,
      second: below(pool.length),
      axis: below(pool[first].shape.length),
      size: below(8),
      number: below(4),
    };
    try {
      const grown = run([...program, step], args);
      const { shape } = grown.at(-1);
      if (shape.length === 0 || shape.length > 4 || grown.at(-1).numel() > MAX_ELEMENTS) continue;
      program.push(step);
      pool = grown;
    } catch (error) {
      if (!/^(Shape|Index|Range)Error$/.test(error.name)) throw error;
    }
  }
  return program;
}

const gradientsOf = (results, leaves) =>
  grad(results, leaves, { gradOutputs: results.map((y) => y.detach().clamp(-1, 2)), materializeGrads: true });

async function outcomeOf(compute) {
  try {
    const tensors = compute();
    const datas = await Promise.all(tensors.map((x) => x.data()));
    return { values: tensors.map(({ shape }, i) => [shape, Array.from(datas[i], (x) => x + 0)]) };
  } catch (error) {
    if (!/^(Shape|Index|Range|Trace)Error$/.test(error.name)) throw error;
    return { error };
  }
}

/** Checks one program at several sizes, and gives the number of those at which it has results. */
export async function checkDynamicProgram(seed, device, plainDevice) {
  const below = generator(seed);
  const min = below(3) === 0 ? 0 : 1;
  const sizes = [5, 7, 3];
  const program = programFor(below, argumentsFor(sizes, plainDevice));
  const forward = (...args) => run(program, args).slice(-2);
  const withGradients =
    (body) =>
    (...args) => {
      const results = body(...args);
      return [...results, ...gradientsOf(results, args.slice(0, 3))];
    };
  const [n, m, k] = ["n", "m", "k"].map((name) => dim(name, { min, max: MOST }));
  const options = { dynamic: [[n, m], { 1: n }, { 0: m }, k] };
  const dynamic = below(2) ? jit(withGradients(forward), options) : withGradients(jit(forward, options));
  let agreed = 0;
  for (let call = 0; call < 6; call++) {
    const given =
      call === 0 ? sizes : sizes.map((size) => (below(3) ? min + below(MOST + 1 - min) : below(2) ? size : 1));
    const label = `seed ${seed} at ${given}: ${JSON.stringify(program)}`;
    const got = await outcomeOf(() => dynamic(...argumentsFor(given, device)));
    const want = await outcomeOf(() => withGradients(forward)(...argumentsFor(given, plainDevice)));
    if (want.error) expect(got.error, `${label} must fail with ${want.error}`).toBeDefined();
    else if (got.error) expect(got.error.stack, label).toMatch(/^TraceError: .* never broadcasts/);
    else {
      expect(got.values, label).toEqual(want.values);
      agreed++;
    }
  }
  return agreed;
}
