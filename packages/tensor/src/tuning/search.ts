// The search for one kernel: from the planner's plan to any neighbour that is quicker, until none is or time is up.
import { CompileError, DeviceError } from "@weft/codegen";
import { admit, type Planner, planVariant, type Settings, type Transform } from "@weft/codegen/internal";
import { type Candidate, Rig, type Subject } from "./rig.js";

/** How the search for one kernel went. */
export interface Finding {
  /** The milliseconds of one launch, as the planner has it and as it is now. */
  readonly plannedMs: number;
  readonly tunedMs: number;
  /** How many other plans were run, and how many of those failed or gave another result. */
  readonly tried: number;
  readonly rejected: number;
  /** Undefined if the planner's own stay. */
  readonly transforms: readonly Transform[] | undefined;
}

/** A plan that has been compiled. */
interface Entrant {
  readonly candidate: Candidate;
  readonly transforms: readonly Transform[];
  readonly neighbours: readonly Settings[];
}

// How long a timed batch should be, to dwarf the clock's step and, where there is one, the wait for the device.
const BATCH_MS = { call: 1, wait: 8 };
const MOST_LAUNCHES = 1024;
// An engine optimises new code only after it has run for a while.
const WARM_UP_MS = 20;
// A challenger must be this much quicker, in all but a few of the rounds in which the two take turns.
const MARGIN = 0.97;
const DUEL = { rounds: 5, losses: 1 };
const FINAL = { rounds: 9, losses: 1 };

/** Lets the page draw, and a signal arrive. */
const breathe = (): Promise<void> => new Promise((resolve) => setTimeout(resolve));

const median = (values: number[]): number => values.sort((a, b) => a - b)[values.length >> 1];

class Search {
  readonly #seen = new Set<string>();
  #launches = 1;

  constructor(private readonly rig: Rig) {}

  /** Compiles a plan, unless it has been seen already or does not fit the kernel or the device. */
  enter(plan: Settings | readonly Transform[]): Entrant | undefined {
    try {
      return this.compile(plan);
    } catch (error) {
      if (error instanceof CompileError || error instanceof DeviceError) return undefined;
      throw error;
    }
  }

  compile(plan: Settings | readonly Transform[]): Entrant {
    let variant: Omit<Entrant, "candidate"> = { transforms: [], neighbours: [] };
    const planner: Planner = (root, target, packed) => {
      variant = isList(plan) ? { transforms: plan, neighbours: [] } : planVariant(plan, root, target, packed);
      const key = JSON.stringify(variant.transforms);
      if (this.#seen.has(key)) throw new CompileError("this plan has been tried");
      const isPlanners = this.#seen.add(key).size === 1;
      return isPlanners ? variant.transforms : admit(root, target, variant.transforms);
    };
    const candidate = this.rig.compile(planner);
    return { ...variant, candidate };
  }

  /** Finds how many launches make a batch, and gives the time of one. */
  async calibrate(entrant: Entrant, batchMs: number): Promise<number> {
    let ms = await this.warmed(entrant);
    while (ms * this.#launches < batchMs && this.#launches < MOST_LAUNCHES) {
      this.#launches *= 2;
      ms = await this.#time(entrant);
    }
    return Math.min(ms, await this.#time(entrant));
  }

  /** The least time of a launch while the entrant warms up. */
  async warmed(entrant: Entrant): Promise<number> {
    const start = performance.now();
    let least = await this.#time(entrant);
    while (performance.now() - start < WARM_UP_MS) least = Math.min(least, await this.#time(entrant));
    return least;
  }

  /** Has two take turns, so that whatever else the machine does slows both. Gives their times if the second wins. */
  async duel(holder: Entrant, challenger: Entrant, rules: typeof DUEL): Promise<[number, number] | undefined> {
    const [held, challenged]: number[][] = [[], []];
    let losses = 0;
    for (let round = 0; round < rules.rounds; round++) {
      if (round % 2 === 0) held.push(await this.#time(holder));
      challenged.push(await this.#time(challenger));
      if (round % 2 === 1) held.push(await this.#time(holder));
      if (challenged[round] >= held[round] && ++losses > rules.losses) return undefined;
    }
    const isQuicker =
      Math.min(...challenged) < MARGIN * Math.min(...held) && median(challenged) < MARGIN * median(held);
    return isQuicker ? [median(held), median(challenged)] : undefined;
  }

  /** How long the last duel will take, if a launch takes so long. */
  finalMs(launchMs: number): number {
    return 2 * FINAL.rounds * this.#launches * launchMs;
  }

  async #time({ candidate }: Entrant): Promise<number> {
    return (await this.rig.time(candidate, this.#launches)) / this.#launches;
  }
}

const isList = (plan: Settings | readonly Transform[]): plan is readonly Transform[] => Array.isArray(plan);

/**
 * Searches until about `deadline`, by `performance.now()`. `earlier` is a choice that the kernel has already, which is
 * tried first. `onStep` is called after each candidate, and may throw to end the search.
 */
export async function searchKernel(
  subject: Subject,
  earlier: readonly Transform[] | undefined,
  deadline: number,
  onStep: (tried: number) => void,
): Promise<Finding> {
  const rig = new Rig(subject);
  try {
    const search = new Search(rig);
    const planned = search.compile({});
    await rig.trust(planned.candidate);
    const plannedMs = await search.calibrate(planned, BATCH_MS[subject.device.runtime.finish ? "wait" : "call"]);
    let [best, bestMs, tried, rejected] = [planned, plannedMs, 0, 0];
    // The earlier choice stands apart from the climb, since the settings that led to it are not known.
    let rival: Entrant | undefined;

    async function challenge(holder: Entrant, entrant: Entrant): Promise<number | undefined> {
      tried++;
      const isRight = await rig.isRight(entrant.candidate);
      if (!isRight) rejected++;
      const isPromising = isRight && (await search.warmed(entrant)) < 1.1 * bestMs;
      const times = isPromising ? await search.duel(holder, entrant, DUEL) : undefined;
      if (!times) rig.drop(entrant.candidate);
      await breathe();
      onStep(tried);
      return times?.[1];
    }

    const kept = earlier && search.enter(earlier);
    if (kept && (await challenge(planned, kept)) !== undefined) rival = kept;
    let queue = [...planned.neighbours];
    while (queue.length > 0 && performance.now() + (best === planned ? 0 : search.finalMs(plannedMs)) < deadline) {
      const entrant = search.enter(queue.splice(0, 1)[0]);
      const ms = entrant && (await challenge(best, entrant));
      if (!entrant || ms === undefined) continue;
      if (best !== planned) rig.drop(best.candidate);
      [best, bestMs, queue] = [entrant, ms, [...entrant.neighbours]];
    }
    if (rival && (best === planned || !(await search.duel(rival, best, DUEL)))) best = rival;

    const times = best === planned ? undefined : await search.duel(planned, best, FINAL);
    const [before, after] = times ?? [plannedMs, plannedMs];
    return { plannedMs: before, tunedMs: after, tried, rejected, transforms: times && best.transforms };
  } finally {
    rig.close();
  }
}
