// The commands that fast-check draws, and the mixes that it draws them in.
import fc from "fast-check";
import * as actions from "./actions.ts";
import { failing, indexing, moving, pointwise, reducing, resizing, scattering, views } from "./expressions.ts";

// A command holds only numbers. What they pick depends on the tensors at hand, so any sublist of a program is one too.
const numbers = fc.array(fc.noBias(fc.nat(59)), { minLength: 12, maxLength: 12 });

const command = (name, run) => ({ check: () => true, run: async (_, round) => run(round), toString: () => name });

/** A choice among the entries of a table, each as often as its weight says. */
const weighted = (table, weights) =>
  fc.oneof(
    ...Object.keys(table).flatMap((name) => (weights[name] ? { weight: weights[name], arbitrary: table[name] } : [])),
  );

const mapValues = (table, make) =>
  Object.fromEntries(Object.entries(table).map(([name, entry]) => [name, make(entry, name)]));

const computing = {
  pointwise: actions.compute(pointwise),
  resizing: actions.compute(resizing),
  views: actions.compute(views),
  reducing: actions.compute(reducing),
  indexing: actions.compute(indexing),
  scattering: actions.compute(scattering),
  moving: actions.compute(moving),
  failing: actions.compute(failing),
};

const jittable = {
  create: actions.create,
  ...computing,
  update: actions.update,
  scatter: actions.scatter,
  failingUpdate: actions.failingUpdate,
  backward: actions.backward,
  useGradient: actions.useGradient,
  train: actions.train,
};

const drawn = (action) => numbers.map((numbers) => ({ action, numbers }));

const performing = (action, name) => drawn(action).map((each) => command(name, (round) => round.perform(each)));

/** A command that writes no statement, and is given a writer only to make its choices with. */
const choosing = (name, run) =>
  numbers.map((numbers) => command(name, (round) => run(round, round.writer().choosingBy(numbers))));

const read = (manner) =>
  choosing("read", (round, w) => {
    const variable = w.existing();
    const checked = variable && round.read(variable, w.pick(["data", "data", "realize"]), manner);
    return manner === "awaited" ? checked : undefined;
  });

function call(round, w, fn) {
  for (let times = w.pick([1, 2, 3]); times > 0 && fn; times--) {
    const args = [w.existing(), w.existing()].slice(0, fn.arity);
    if (!args.includes(undefined)) round.call(fn, args, w.pick([round.constant, round.constant, 2]));
  }
}

/** Defines a jitted function, and calls it. */
const definition = (weights) =>
  fc
    .tuple(fc.array(weighted(mapValues(jittable, drawn), weights), { minLength: 1, maxLength: 4 }), numbers)
    .map(([body, numbers]) =>
      command("jit", (round) => {
        const w = round.writer().choosingBy(numbers);
        const captured = new Set([w.existing(({ cell }) => cell.isLeaf), w.existing(), w.existing()].filter(Boolean));
        call(round, w, Object.assign(round.define(body, [...captured]), { arity: w.pick([1, 1, 2, 0]) }));
      }),
    );

/** Starts commands that go on beside the program, which does not wait for them. */
const task = (commands) =>
  fc.array(commands, { minLength: 1, maxLength: 4 }).map((list) =>
    command("task", (round) => {
      const done = fc.asyncModelRun(() => ({ model: round.model, real: round }), list);
      round.unfinished.push(done.catch((error) => round.history.complain(error.stack)));
    }),
  );

/** Any command, as often as the weights say. */
function commandsOf(weights) {
  const plain = {
    ...mapValues({ ...jittable, createLeaf: actions.createLeaf }, performing),
    awaited: read("awaited"),
    peek: weighted(mapValues(computing, drawn), weights).map((each) => command("peek", (round) => round.peek(each))),
    unawaited: read("unawaited"),
    forgotten: read("forgotten"),
    dispose: choosing("dispose", (round, w) => round.dispose([w.existing() ?? []].flat())),
    jit: definition(weights),
    call: choosing("call", (round, w) => call(round, w, w.pick(round.functions))),
  };
  const any = weighted({ ...plain, task: task(weighted(plain, weights)) }, weights);
  // Shrinking keeps the last command, taking it to be the one that failed. Here a later read may be, so it can be emptied.
  return fc.option(any, { nil: command("nothing", () => {}), freq: 1000 });
}

const ops = { create: 1, pointwise: 2, resizing: 2, views: 1, reducing: 2, indexing: 1 };
const reads = { awaited: 2, unawaited: 1, forgotten: 1, dispose: 1 };
const updates = { update: 3, scatter: 3 };
const gradients = { createLeaf: 4, backward: 3, useGradient: 2, train: 3 };
const jitting = { jit: 4, call: 4 };
const concurrency = { moving: 4, task: 3, unawaited: 3 };
const failures = { failing: 2, failingUpdate: 3 };

// A fault takes a few kinds of command in a row, which an even mix of all kinds would seldom draw.
const MIXES = [
  { ...ops, awaited: 2 },
  { create: 1, resizing: 6, reducing: 1, awaited: 1 },
  { scattering: 2, peek: 4, scatter: 6, awaited: 1 },
  { create: 1, pointwise: 1, views: 1, indexing: 3, ...reads, ...updates },
  { ...ops, ...reads, ...gradients, update: 1 },
  { ...ops, ...reads, ...updates, ...jitting },
  { ...ops, ...reads, ...gradients, ...jitting },
  { ...ops, ...reads, ...updates, ...concurrency },
  { pointwise: 2, indexing: 1, ...reads, ...updates, ...failures },
  { pointwise: 2, ...reads, ...updates, ...gradients, ...jitting, ...failures },
  { ...ops, ...reads, ...updates, ...gradients, ...jitting, ...concurrency, ...failures },
];

/** Lists of commands. */
export const programs = fc.oneof(
  ...MIXES.map((weights) => fc.noBias(fc.commands([commandsOf(weights)], { maxCommands: 14, size: "max" }))),
);
