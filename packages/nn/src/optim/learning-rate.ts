import { dtypes } from "@weft/dtype";
import { type Tensor, TraceError, tensor, zeros } from "@weft/tensor";
import { composite, gatherAlong, guarded, hostInput, realNumber } from "@weft/tensor/extend";
import { atomically, currentTrace, type Step } from "@weft/tensor/internal";
import { refill } from "../state.js";

/** Where a tensor lives. */
export type Place = Pick<Tensor, "device" | "dtype">;

/** A schedule, as a rate sees it. */
export interface Progress {
  /** The rate that one more step would give. */
  next(): number;
  /** Counts one more step, or one fewer. */
  move(by: 1 | -1): void;
}

// The host learns late of a failed step, and by then may have moved a schedule on. So a device counts the steps that it
// has really taken, is told how many the host expects, and picks its rate from this many: the latest, and those before.
const RATES_SENT = 64;
const COUNT_MASK = 0xffff;

/** The shortest decimal that rounds to a float32, so that a rate of 0.003 does not come back as 0.003000000026. */
function shortest(single: number): number {
  const candidates = Array.from({ length: 9 }, (_, i) => Number(single.toPrecision(i + 1)));
  return candidates.find((candidate) => Math.fround(candidate) === single) ?? single;
}

const isAt = (copy: Place, { device, dtype }: Place): boolean => copy.device === device && copy.dtype === dtype;

/** A number that the host sets and devices read. It reaches them as data, so a new one needs no new trace or kernel. */
export class LearningRate {
  readonly #owner: string;
  #value: number;
  #changes = 0;
  #copies: readonly Tensor[] = [];
  /** A rate that is on the devices, and on its way to the host. */
  #loading: Tensor | undefined;
  /** What the running trace has made of the rate. It is undefined if that differs from call to call. */
  readonly #traced = new WeakMap<object, number | undefined>();
  /** Once there is a schedule: the optimizer's steps that took effect, and those that are not known to have failed. */
  #taken: Tensor | undefined;
  #expected = 0;
  /** The last few of the optimizer's steps since a schedule's. */
  #recent: Step[] = [];
  /** The schedule that stepped last, and how often in a row one has replaced another's rate before it was used. */
  #last: { readonly progress: Progress; readonly clashes: number } | undefined;
  /** The rate before each step of a schedule that may yet be taken back. */
  readonly #earlier: number[] = [];

  /** `owner` names the optimizer in an error. */
  constructor(owner: string, value: number) {
    this.#owner = owner;
    this.#value = realNumber(owner, "lr", value, 0);
  }

  get value(): number {
    const trace = currentTrace();
    this.assertKnown("lr");
    if (this.#loading)
      throw new Error("lr: the loaded rate is still on its device; await loadStateDict before reading it");
    return (trace && this.#traced.get(trace)) ?? guarded(() => this.#value);
  }

  set value(value: number) {
    this.set(value);
  }

  /** Sets the rate, and calls `also` when it does. Inside `jit`, that is at each call of the jitted function. */
  set(value: number, also?: () => void): void {
    realNumber(this.#owner, "lr", value, 0);
    const send = (): void => {
      for (const copy of this.#current) composite(() => copy.copy_(this.#input(copy, () => [value]).reshape([])));
    };
    atomically(send, (step) => {
      this.#change(value, step);
      also?.();
    });
    this.#noteTraced(value);
  }

  /** Throws if the running trace has moved a schedule on, so that `name` has no one value. */
  assertKnown(name: string): void {
    const trace = currentTrace();
    if (!trace || !this.#traced.has(trace) || this.#traced.get(trace) !== undefined) return;
    throw new TraceError(
      `${name}: inside jit this cannot be read after a schedule's step, since it differs from call to call; ` +
        "read it outside the jitted function, or put the whole formula in a LambdaLR",
    );
  }

  /** The rate as a tensor of no dimensions, in one of the places that it was told of. */
  at(place: Place): Tensor {
    const copy = this.#current.find((each) => isAt(each, place));
    if (!copy) throw new Error("weft bug: a learning rate was not told of a parameter's move");
    return copy;
  }

  /** Has a copy in each of the places, and no other. */
  moveTo(places: readonly Place[]): void {
    const distinct = places.filter((place, i) => places.findIndex((other) => isAt(other, place)) === i);
    this.#copies = distinct.map((place) => {
      const copy = this.#copies.find((each) => isAt(each, place)) ?? tensor(this.#value, place);
      if (this.#loading) refill("to", copy, this.#loading, copy);
      return copy;
    });
    const [taken, { device }] = [this.#taken, places[0]];
    if (taken && taken.device !== device) refill("to", taken, taken, { device, dtype: taken.dtype });
  }

  /** Says that a schedule is to set it. */
  schedule(): void {
    this.#taken ??= zeros([], { dtype: "int32", device: this.#copies[0].device });
  }

  /** Runs the updates of an optimizer as one step. */
  step(update: () => void): void {
    const taken = guarded(() => this.#taken);
    const counted = (): void => {
      update();
      taken?.add_(1);
    };
    atomically(counted, (step) => {
      if (!taken) return;
      this.#recent = [...this.#unreported().slice(-2), step];
      this.#expected++;
      step.whenSettled((hasFailed) => {
        if (hasFailed) this.#expected--;
      });
    });
  }

  /** Moves a schedule on. If it goes with one step of the optimizer, and that fails, it is taken back. */
  advance(progress: Progress): void {
    const send = (): void => {
      for (const copy of this.#current) composite(() => copy.copy_(this.#pick(copy)));
    };
    atomically(send, (own) => {
      this.#assertAlone(progress);
      const steps = this.#unreported();
      const partner = steps.length === 1 ? steps[0] : undefined;
      const value = partner?.error ? undefined : realNumber(this.#owner, "lr", progress.next(), 0);
      this.#recent = [];
      if (value === undefined) return;
      progress.move(1);
      if (partner) this.#changeWith([partner, own], value, () => progress.move(-1));
      else this.#change(value, own, () => progress.move(-1));
    });
    this.#noteTraced(undefined);
  }

  /** Sets the rate to a tensor's element: at once on the devices, and on the host when the promise resolves. */
  adopt(source: Tensor): Promise<void> {
    for (const copy of this.#copies) refill("loadStateDict", copy, source, copy);
    const [changes, isDouble] = [++this.#changes, source.dtype === dtypes.float64];
    const done = source
      .item()
      .then((value) => {
        if (changes !== this.#changes) return;
        this.#value = isDouble ? value : shortest(Number(value));
        this.#earlier.fill(this.#value);
      })
      .finally(() => {
        if (changes === this.#changes) this.#loading = undefined;
      });
    this.#loading = source.detach();
    // Work that nobody awaits must not end the process.
    done.catch(() => {});
    return done;
  }

  get #current(): readonly Tensor[] {
    return guarded(() => this.#copies);
  }

  /** The recent steps, but for those whose failure the user knows of, and has gone on from. */
  #unreported(): Step[] {
    return this.#recent.filter(({ error, isClosed }) => !(error && isClosed));
  }

  /** PyTorch would combine two schedules that step together, and here the second would silently replace the first. */
  #assertAlone(progress: Progress): void {
    const last = this.#last;
    const isOther = !!last && last.progress !== progress;
    const clashes = !isOther ? 0 : last.clashes + Number(this.#recent.length === 0);
    if (clashes > 1) {
      throw new Error(
        "step: two schedules keep replacing each other's rate, since they do not chain; combine them in a LambdaLR",
      );
    }
    this.#last = { progress, clashes };
  }

  #noteTraced(value: number | undefined): void {
    const trace = currentTrace();
    if (trace) this.#traced.set(trace, value);
  }

  #take(value: number): number {
    this.#value = value;
    this.#loading = undefined;
    return ++this.#changes;
  }

  /** Takes a rate that stands whatever becomes of the optimizer's steps. */
  #change(value: number, own: Step, undo?: () => void): void {
    const earlier = this.#value;
    const changes = this.#take(value);
    this.#earlier.fill(value);
    own.whenSettled((hasFailed) => {
      if (hasFailed) undo?.();
      if (hasFailed && changes === this.#changes) this.#take(earlier);
    });
  }

  /** Takes a rate that stands only if all the steps succeed. */
  #changeWith(steps: readonly Step[], value: number, undo: () => void): void {
    this.#earlier.push(this.#value);
    this.#take(value);
    let open = steps.length;
    for (const step of steps) {
      step.whenSettled((hasFailed) => {
        if (open === 0) return;
        open = hasFailed ? 0 : open - 1;
        if (hasFailed) {
          undo();
          this.#value = this.#earlier.pop() ?? this.#value;
        } else if (open === 0) this.#earlier.shift();
      });
    }
  }

  #input({ device, dtype }: Place, numbers: () => number[], length = 1): Tensor {
    return hostInput(device, dtype, length, () =>
      (dtype === dtypes.float64 ? Float64Array : Float32Array).from(numbers()),
    );
  }

  /** The rate that is right for the number of steps that have really been taken. */
  #pick(place: Place): Tensor {
    const earlier = this.#earlier;
    const rateAfter = (failures: number): number =>
      earlier[earlier.length - Math.min(failures, earlier.length)] ?? this.#value;
    const numbers = (): number[] => [
      ...Array.from({ length: RATES_SENT }, (_, i) => rateAfter(i)),
      this.#expected & COUNT_MASK,
    ];
    const sent = this.#input(place, numbers, RATES_SENT + 1);
    const expected = sent.narrow(0, RATES_SENT, 1).to("int32");
    const failures = expected.sub(this.#taken?.to(place.device) ?? expected).bitwiseAnd(COUNT_MASK);
    return gatherAlong(sent, 0, failures.clamp(null, RATES_SENT - 1)).reshape([]);
  }
}
