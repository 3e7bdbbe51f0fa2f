// Where the reader is in a trace, and the moves from there.
import type { PageData } from "../data.js";

/** A stage, and one of its rewrites by position in the whole trace. The stage's `end` stands for its result. */
export interface Place {
  readonly stage: number;
  readonly step: number;
}

/** The result of a stage, or of the nearest one that there is. */
export function resultOfStage({ stages }: PageData, wanted: number): Place {
  const stage = Math.max(0, Math.min(stages.length - 1, wanted));
  return { stage, step: stages[stage].end };
}

/** The place of a rewrite. */
export const placeOfRewrite = ({ stages }: PageData, step: number): Place => ({
  stage: stages.findIndex(({ end }) => step < end),
  step,
});

/** One step on or back: through a stage's rewrites, to its result, and into the next stage. */
export function stepFrom(data: PageData, place: Place, by: 1 | -1): Place {
  const { first, end } = data.stages[place.stage];
  const step = place.step + by;
  if (step >= first && step <= end) return { stage: place.stage, step };
  const next = data.stages[place.stage + by];
  return next ? { stage: place.stage + by, step: by > 0 ? next.first : next.end } : place;
}

/** The next or the previous firing of a rule, going round at the ends. */
export function firingFrom(data: PageData, place: Place, rule: number, by: 1 | -1): Place {
  const firings = data.rewrites.flatMap((rewrite, step) => (rewrite[0] === rule ? step : []));
  const from = place.step === data.stages[place.stage].end ? place.step - 0.5 : place.step;
  const step =
    by > 0
      ? (firings.find((each) => each > from) ?? firings[0])
      : (firings.findLast((each) => each < from) ?? firings.at(-1));
  return step === undefined ? place : placeOfRewrite(data, step);
}

/** A place as a URL fragment, so that a link or a reload comes back to it. */
export const fragmentOf = ({ stage, step }: Place): string => `#${stage}/${step}`;

/** The place that a fragment names, or else the first stage. */
export function placeOfFragment(data: PageData, fragment: string): Place {
  const [stage, step] = fragment.slice(1).split("/").map(Number);
  const found = data.stages[stage];
  return found && Number.isInteger(step) && step >= found.first && step <= found.end
    ? { stage, step }
    : resultOfStage(data, 0);
}
