// `scan` against a plain JavaScript loop, on random bodies: results, gradients, and gradients of gradients.
import { dtypes } from "@weft/dtype";
import { cat, dim, grad, jit, scan, stack, tensor, where } from "@weft/tensor";
import fc from "fast-check";
import { expect, test } from "vitest";
import { effort } from "../../../../tools/repo/src/effort.mjs";
import { choicesFor } from "../../../conformance/dist/random/choices.js";

const numRuns = Number(process.env.WEFT_RUNS ?? effort(1, 60));
const seed = Number(process.env.WEFT_SEED ?? 1);
const WIDTH = 6;

/** What `scan` means. */
function loop(body, first, xs) {
  const rows = [];
  let carry = first;
  for (let i = 0; i < xs[0].shape[0]; i++) {
    const [next, y] = body(
      carry,
      xs.map((x) => x.slice(i)),
    );
    carry = next;
    rows.push(y);
  }
  return [carry, rows[0].map((_, k) => stack(rows.map((row) => row[k])))];
}

/** Each is given two tensors of shape [batch, WIDTH], the weights, and the kind of loop. */
const steps = [
  (a, b) => a.mul(b).tanh(),
  (a, b) => a.add(b.sin()),
  (a, b) => where(a.lt(b), a, b.mul(0.5)),
  (a, _, { w }) => a.matmul(w).tanh(),
  (a, b, { w }) => a.matmul(w.transpose(0, 1)).add(b.matmul(w)).sin(),
  (a, _, { bias }) => a.add(bias),
  (a, _, { bias }) => bias.mul(2).expand(a.shape),
  (a, b) => a.softmax(1).add(b.detach()),
  (a, b) => cat([a.narrow(1, 2, WIDTH - 2), b.narrow(1, 0, 2)], { dim: 1 }),
  (a, b, { w }) => w.indexSelect(0, b.argmax(1)).mul(a),
  (a, b) => a.clone().mul_(b.cos()),
  (a, b, { w, bias }, looping) => {
    const inner = ([c], [row]) => [[c.mul(row).add(b).add(bias).tanh()], [c.mul(a)]];
    const [[last], [all]] = looping(inner, [a], [w.narrow(0, 0, 3)]);
    return last.add(all.sum(0));
  },
];

function randomProgram({ below, pick }) {
  const [batch, carries, slices] = [pick([1, 2]), below(3), 1 + below(2)];
  const known = (i) => carries + slices + i;
  const recipe = Array.from({ length: 1 + below(4) }, (_, i) => [pick(steps), below(known(i)), below(known(i))]);
  const choose = (count) =>
    Array.from({ length: count }, () => (below(2) ? known(recipe.length) - 1 : below(known(recipe.length))));
  const [next, rows] = [choose(carries), choose(1 + below(2))];
  const data = (shape) => {
    const values = Float64Array.from({ length: shape.reduce((a, b) => a * b) }, () => below(2001) / 1000 - 1);
    return tensor(values, { dtype: dtypes.float64 }).reshape(shape).detach().clone();
  };
  const wanted = Array.from({ length: known(2) }, (_, i) => i === known(0) || below(4) > 0);
  const inputsFor = (length) =>
    [
      ...Array(carries).fill([batch, WIDTH]),
      ...Array(slices).fill([length, batch, WIDTH]),
      [WIDTH, WIDTH],
      [WIDTH],
    ].map((shape, i) => Object.assign(data(shape), { requiresGrad: wanted[i] }));
  const counted = Array.from({ length: carries + rows.length }, (_, i) => i === carries || below(3) > 0);
  const forward = (looping, inputs) => {
    const [w, bias] = inputs.slice(-2);
    const body = (carry, x) => {
      const pool = [...carry, ...x];
      for (const [step, a, b] of recipe) pool.push(step(pool[a], pool[b], { w, bias }, looping));
      return [next.map((i) => pool[i]), rows.map((i) => pool[i])];
    };
    return looping(body, inputs.slice(0, carries), inputs.slice(carries, -2)).flat();
  };
  /** The results, and the gradients of a loss of some of them, up to an order. */
  const differentiated = (results, inputs, order) => {
    const all = [...results];
    const leaves = inputs.filter((input) => input.requiresGrad);
    let terms = results.filter((_, i) => counted[i]);
    for (let i = 1; i <= order; i++) {
      const loss = [...terms, leaves[0]].map((term) => term.sin().sum()).reduce((a, b) => a.add(b));
      terms = grad(loss, leaves, { materializeGrads: true, createGraph: i < order });
      all.push(...terms);
    }
    return all;
  };
  const dynamic = (length) => [...Array(carries).fill(null), ...Array(slices).fill({ 0: length }), null, null];
  return { inputsFor, forward, differentiated, dynamic };
}

async function expectClose(actual, expected) {
  expect(actual.map(({ shape }) => shape)).toEqual(expected.map(({ shape }) => shape));
  // One read of each side, so that each is one plan.
  const [found, wanted] = await Promise.all([actual, expected].map((list) => cat(list.map((x) => x.flatten())).data()));
  const errors = Array.from(found, (value, i) => Math.abs(value - wanted[i]) / (1 + Math.abs(wanted[i])));
  expect(Math.max(...errors)).toBeLessThan(1e-9);
}

const ways = {
  "with gradients":
    ({ forward, differentiated }) =>
    (inputs) =>
      differentiated(forward(scan, inputs), inputs, 1),
  "with gradients of gradients":
    ({ forward, differentiated }) =>
    (inputs) =>
      differentiated(forward(scan, inputs), inputs, 2),
  "with gradients inside jit, at a dynamic length": ({ forward, differentiated, dynamic }) => {
    const step = jit((...inputs) => differentiated(forward(scan, inputs), inputs, 1), {
      dynamic: dynamic(dim("length", { max: 64 })),
    });
    return (inputs) => step(...inputs);
  },
  "with gradients through a jitted call": ({ forward, differentiated }) => {
    const jitted = jit((...inputs) => forward(scan, inputs));
    return (inputs) => differentiated(jitted(...inputs), inputs, 1);
  },
};

test.each(Object.keys(ways))(
  "scan equals a plain loop, %s",
  (way) =>
    fc.assert(
      fc.asyncProperty(fc.noShrink(fc.noBias(fc.nat())), async (stream) => {
        const choices = choicesFor(0, stream);
        const program = randomProgram(choices);
        const run = ways[way](program);
        for (const length of [choices.pick([1, 2]), 3]) {
          const inputs = program.inputsFor(length);
          const order = way.endsWith("of gradients") ? 2 : 1;
          await expectClose(run(inputs), program.differentiated(program.forward(loop, inputs), inputs, order));
        }
      }),
      { seed: seed + way.length, numRuns, includeErrorInReport: true },
    ),
  numRuns * 20_000,
);
