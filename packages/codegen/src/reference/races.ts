// Finds two threads that touch one element, one of them writing, with no barrier between. No barrier joins workgroups.

/** Who is running, and how many barriers have gone by. The phase only grows, so old marks need no clearing. */
export interface Clock {
  /** A thread or, while a subgroup acts as one, `subgroupActor` of it. */
  actor: number;
  phase: number;
  /** The phase in which the running workgroup began. */
  firstPhase: number;
}

const SEVERAL = -1;
const ELSEWHERE = 2 ** 31 - 1;

/** The actor that stands for a whole subgroup. */
export const subgroupActor = (subgroup: number): number => -2 - subgroup;

function nameOf(actor: number): string {
  if (actor === ELSEWHERE) return "another workgroup";
  if (actor === SEVERAL) return "other threads";
  return actor < 0 ? `subgroup ${subgroupActor(actor)}` : `thread ${actor}`;
}

/** Who last made one kind of access to each element, and when. */
class Marks {
  private readonly actors: Int32Array;
  private readonly phases: Float64Array;
  /** For a buffer, when each element was first touched. */
  private readonly firsts: Float64Array | undefined;

  constructor(length: number, isBuffer: boolean) {
    this.firsts = isBuffer ? new Float64Array(length).fill(Infinity) : undefined;
    this.actors = new Int32Array(length);
    this.phases = new Float64Array(length).fill(-1);
  }

  /** Whoever else has touched the element in this phase, or in an earlier workgroup. */
  rival(index: number, { actor, phase, firstPhase }: Clock): number | undefined {
    if (this.firsts && this.firsts[index] < firstPhase) return ELSEWHERE;
    return this.phases[index] === phase && this.actors[index] !== actor ? this.actors[index] : undefined;
  }

  mark(index: number, clock: Clock): void {
    this.actors[index] = this.rival(index, clock) === undefined ? clock.actor : SEVERAL;
    this.phases[index] = clock.phase;
    if (this.firsts) this.firsts[index] = Math.min(this.firsts[index], clock.phase);
  }
}

/** The accesses to one local or buffer. */
export class Races {
  private readonly reads: Marks;
  private readonly writes: Marks;

  constructor(
    length: number,
    private readonly clock: Clock,
    isBuffer: boolean,
    private readonly fail: (problem: string) => never,
  ) {
    this.reads = new Marks(length, isBuffer);
    this.writes = new Marks(length, isBuffer);
  }

  read(index: number): void {
    this.check(index, "read", this.writes, "wrote");
    this.reads.mark(index, this.clock);
  }

  /** Several threads may write one element as long as they agree on its value. */
  write(index: number, changes: boolean): void {
    this.check(index, "written", this.reads, "read");
    if (changes) this.check(index, "written", this.writes, "wrote");
    this.writes.mark(index, this.clock);
  }

  private check(index: number, access: string, earlier: Marks, verb: string): void {
    const rival = earlier.rival(index, this.clock);
    if (rival === undefined) return;
    const who = nameOf(this.clock.actor);
    const why = rival === ELSEWHERE ? "and workgroups run in any order" : "with no barrier between";
    this.fail(`is ${access} at ${index} by ${who} after ${nameOf(rival)} ${verb} it, ${why}`);
  }
}
