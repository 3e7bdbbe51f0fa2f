// Runs random programs on a device, each several times over at other sizes, and compares every read with the model.
import fc from "fast-check";
import { programs } from "./commands.ts";
import { History } from "./history.ts";
import { awaitsCollector, checkCollected, checkDisposed, nextTask } from "./leaks.ts";
import { Round } from "./round.ts";

// A full collection takes longer than a program, so one serves many.
const PROGRAMS_FOR_EACH_COLLECTION = 50;

// The sizes of a program's rounds lie close together, so that sizes computed from them often coincide and then part.
const rounds = fc.record({
  offsets: fc.array(fc.nat(3), { minLength: 3, maxLength: 3 }),
  constant: fc.integer({ min: -2, max: 3 }),
});

const histories = fc.record({
  commands: programs,
  leastSize: fc.constantFrom(2, 2, 2, 3, 3, 5, 7, 15, 1, 0),
  rounds: fc.array(fc.noBias(rounds), { minLength: 3, maxLength: 6, size: "max" }),
  disposesTemporaries: fc.boolean(),
  readsNewestFirst: fc.boolean(),
});

async function runRound(history, commands, sizes, constant) {
  const round = new Round(history, { sizes, constant });
  try {
    await fc.asyncModelRun(() => ({ model: round.model, real: round }), commands);
    await round.finish();
  } catch (error) {
    history.complain(`throws, or the next would: ${error.stack}`);
  }
}

async function runHistory(hosts, drawn) {
  const history = new History(hosts, drawn);
  const onUnhandled = (error) => history.complain(`is followed by an unhandled rejection: ${error?.stack}`);
  // In a page, the test runner reports them.
  globalThis.process?.on?.("unhandledRejection", onUnhandled);
  try {
    for (const { offsets, constant } of drawn.rounds) {
      const sizes = offsets.map((offset) => drawn.leastSize + offset);
      history.log("{");
      await runRound(history, drawn.commands, sizes, constant);
      await nextTask();
      checkDisposed(history);
      history.log("}");
      history.assertRight();
    }
  } finally {
    globalThis.process?.off?.("unhandledRejection", onUnhandled);
    history.end();
  }
  return history;
}

/** Runs the programs, and rejects with the smallest that goes wrong. `after` is given the history of each. */
async function checkPrograms(hosts, parameters, after) {
  const property = fc.asyncProperty(histories, async (drawn) => after(await runHistory(hosts, drawn)));
  const { failed, errorInstance, counterexamplePath, seed } = await fc.check(property, parameters);
  if (failed)
    throw new Error(
      `In program ${Number.parseInt(counterexamplePath, 10) + 1} of seed ${seed}, ${errorInstance.message}`,
    );
}

/**
 * Rejects with the smallest program that goes wrong. Each program gets two devices of its own, on the runtimes of the two
 * `hosts`. `collect` runs the garbage collector, where the platform allows that. `inspect` is shown each transcript.
 */
export async function checkHistories(hosts, { seed, numRuns, collect, inspect }) {
  const uncollected = new Map();
  const leaking = [];
  async function checkUncollected() {
    await checkCollected([...uncollected.keys()], collect);
    leaking.push(...[...uncollected].filter(([history]) => awaitsCollector(history)));
    uncollected.clear();
  }

  let count = 0;
  await checkPrograms(hosts, { seed, numRuns }, async (history) => {
    inspect?.(history.transcript);
    if (collect && awaitsCollector(history)) uncollected.set(history, count);
    count++;
    if (uncollected.size === PROGRAMS_FOR_EACH_COLLECTION) await checkUncollected();
  });
  await checkUncollected();
  if (leaking.length === 0) return;

  // The first that leaks runs again with a collection of its own, so that it can be shrunk.
  const [[history, position]] = leaking;
  await checkPrograms(hosts, { seed, numRuns: 1, path: String(position) }, async (smaller) => {
    await checkCollected([smaller], collect);
    smaller.assertRight();
  });
  history.assertRight();
}
