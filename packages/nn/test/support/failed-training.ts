// After a step fails, training goes on with the very losses of a run that skipped that batch.
import {
  AdamW,
  BatchNorm1d,
  CosineAnnealingLR,
  clipGradNorm_,
  F,
  Linear,
  ReLU,
  Sequential,
  saveSafetensors,
} from "@weft/nn";
import { jit, manualSeed, tensor } from "@weft/tensor";
import { describe, expect, test } from "vitest";
import { failing } from "../../../tensor/test/support/failing.ts";

const STEPS = 6;
const BAD_STEP = 2;

function batchOf(device, seed, size = 4) {
  const x = Float32Array.from({ length: size * 3 }, (_, i) => Math.sin(i + 7 * seed));
  const labels = Int32Array.from({ length: size }, (_, i) => (i + seed) % 2);
  return [tensor(x, { shape: [size, 3], device }), tensor(labels, { device })];
}

/** Each makes a batch that fails, and says what the error holds. */
const CAUSES = {
  "a bad label": (device) => [[batchOf(device, 0)[0], tensor(Int32Array.of(0, 1, 5, 0), { device })], /crossEntropy/],
  "no memory": (device, state) => {
    const batch = batchOf(device, 0, 600);
    state.mostElements = 2000;
    return [batch, /no room/];
  },
  "no memory at all": (device, state) => {
    const batch = batchOf(device, 0);
    state.mostElements = 0;
    return [batch, /no room/];
  },
  "a compile error": (device, state) => {
    state.compiles = false;
    return [batchOf(device, 0, 7), /no compiler/];
  },
};

async function train(inner, wrap, cause, awaits) {
  const { device, state } = failing(inner);
  manualSeed(1);
  const options = { device };
  const model = new Sequential(
    new Linear(3, 8, options),
    new BatchNorm1d(8, options),
    new ReLU(),
    new Linear(8, 2, options),
  );
  const optimizer = new AdamW(model.parameters(), { lr: 0.1 });
  const schedule = new CosineAnnealingLR(optimizer, 8);
  const step = wrap((x, labels) => {
    optimizer.zeroGrad();
    const loss = F.crossEntropy(model.forward(x), labels);
    loss.backward();
    clipGradNorm_(model.parameters(), 0.5);
    optimizer.step();
    schedule.step();
    return loss;
  });
  const losses = [];
  for (let i = 0; i < STEPS; i++) {
    if (cause && i === BAD_STEP) {
      const [batch, message] = CAUSES[cause](device, state);
      const read = step(...batch).item();
      Object.assign(state, { mostElements: Infinity, compiles: true });
      losses.push(
        expect(read)
          .rejects.toThrow(message)
          .then(() => []),
      );
      if (awaits) {
        await losses.at(-1);
        expect(schedule.lastEpoch).toBe(BAD_STEP);
      }
    }
    losses.push(step(...batchOf(device, i)).item());
    if (awaits) await losses.at(-1);
  }
  return {
    losses: (await Promise.all(losses)).flat(),
    schedule: [schedule.stateDict(), optimizer.lr],
    files: [await saveSafetensors(model.stateDict()), await saveSafetensors(optimizer.stateDict())],
  };
}

/** Defines the tests, for a device or a promise of one. */
export function testFailedTraining(device) {
  describe.each([
    ["without jit", (fn) => fn],
    ["with jit", jit],
  ])("training %s goes on as if it had skipped", (_, wrap) => {
    const runs = {};
    const cases = Object.keys(CAUSES).flatMap((cause) => [true, false].map((awaits) => ({ cause, awaits })));
    test.each(cases)("a batch with $cause, if awaiting each loss is $awaits", async ({ cause, awaits }) => {
      runs.skipped ??= await train(await device, wrap, undefined, true);
      expect(await train(await device, wrap, cause, awaits)).toEqual(runs.skipped);
    });
  });
}
