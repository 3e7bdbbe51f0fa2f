// Carries a failed check to every result that was computed from it, and to no other. The host learns of a failure only
// later, so until then a flag on the device tells the updates that follow.

import type { Device } from "@weft/codegen";
import { type DType, dtypes } from "@weft/dtype";
import { onArrival } from "../device/queue.js";
import { type Allocation, allocate, download, Storage } from "../device/storage.js";
import { NO_DIMS } from "../dim/binding.js";
import { IndexError } from "../errors.js";
import { bindCheck } from "./bind.js";
import { causesOf, type Logic, OpenCauses } from "./causes.js";
import type { Recipe } from "./recipe.js";
import { type Origin, Value } from "./value.js";

type Check = Extract<Origin, { op: "CHECK" }>;

const constant = (device: Device, value: number): Value =>
  Value.lazy(device, dtypes.bool, { op: "CONST", arg: value }, []);

/** A reason why some contents may not be trusted. */
export class Fault {
  /** Resolves to the error, or to nothing if all went well. It never rejects. */
  readonly settled: Promise<Error | undefined>;
  /** Set once it is known to have failed. */
  error: Error | undefined;
  /** Whether it is known not to have. */
  isCleared = false;
  #flag: Value | undefined;

  /** `flag` is the value for `flag()`, or a way to make it if it is wanted. */
  constructor(
    readonly device: Device,
    answer: Promise<Error | undefined>,
    flag: Value | (() => Value),
  ) {
    if (typeof flag === "function") this.#makeFlag = flag;
    else this.#flag = flag.retain();
    this.settled = answer.then((error) => {
      this.error = error;
      this.isCleared = !error;
      this.#flag?.release();
      this.#flag = undefined;
      return error;
    });
  }

  readonly #makeFlag: (() => Value) | undefined;

  /** A bool of no dimensions, perhaps lazy, that is true if it failed. */
  flag(): Value {
    if (this.error || this.isCleared) return constant(this.device, this.error ? 1 : 0);
    this.#flag ??= this.#makeFlag?.().retain();
    return this.#flag ?? constant(this.device, 0);
  }
}

/** The fault of a copy on another device: that of the original, or else that its contents could not be fetched. */
export function faultOfCopy(device: Device, fetched: Promise<unknown>, original: Fault | undefined): Fault {
  const answer = fetched.then(
    () => original?.settled,
    (error: Error) => error,
  );
  return new Fault(device, answer, () => {
    const flag = new Storage(allocate(device, dtypes.bool, 1));
    onArrival(
      flag.allocation,
      answer.then((error) => Uint8Array.of(error ? 1 : 0)),
    );
    return Value.stored(flag, []);
  });
}

/** The operations that turn a check's report into its flag, each with the type and shape of its result. */
export function flagSteps(dtype: DType, shape: readonly number[]): [Origin, DType, readonly number[]][] {
  const first = { starts: shape.map(() => 0), shape: shape.map(() => 1) };
  const steps: [Origin, DType, readonly number[]][] = [];
  if (shape.length > 0)
    steps.push([{ op: "SHRINK", arg: first }, dtype, first.shape], [{ op: "RESHAPE", arg: { shape: [] } }, dtype, []]);
  if (dtype !== dtypes.bool) steps.push([{ op: "CAST", arg: undefined }, dtypes.bool, []]);
  return steps;
}

/** A check that runs again, for another result, gives the same error, so that reporting it once is enough. */
export type Errors = WeakMap<Check, Error>;

function faultOfCheck(
  check: Check,
  allocation: Allocation,
  shape: readonly number[],
  errors: Errors | undefined,
): Fault {
  const { device, dtype } = allocation;
  const { arg, isLog } = check;
  const report = Value.stored(new Storage(allocation), shape).retain();
  const answer = download(allocation)
    .then((data) => {
      const error =
        errors?.get(check) ?? (typeof arg === "function" ? arg(data) : data[0] ? new IndexError(arg) : undefined);
      if (error) errors?.set(check, error);
      return error;
    })
    .catch((error: Error) => error);
  const flag = isLog
    ? constant(device, 0)
    : flagSteps(dtype, shape).reduce((source, [origin, type]) => Value.lazy(device, type, origin, [source]), report);
  const fault = new Fault(device, answer, flag);
  report.release();
  return fault;
}

function combined(
  op: "OR" | "AND",
  faults: readonly Fault[],
  pick: (errors: (Error | undefined)[]) => Error | undefined,
): Fault {
  const [{ device }] = faults;
  const flag = faults
    .map((fault) => fault.flag())
    .reduce((a, b) => Value.lazy(device, dtypes.bool, { op, arg: undefined }, [a, b]));
  return new Fault(device, Promise.all(faults.map(({ settled }) => settled)).then(pick), flag);
}

const logic: Logic<Fault> = {
  any: (faults) => combined("OR", faults, (errors) => errors.find(Boolean)),
  both: (first, second) => combined("AND", [first, second], ([error, other]) => other && error),
};

/** The fault of each of a run's outputs, or nothing if there can be none. It takes over the checks' reports. */
export function faultsOf(
  recipe: Recipe,
  inputs: readonly Storage[],
  reports: readonly Allocation[],
  errors?: Errors,
  binding = NO_DIMS,
): (Fault | undefined)[] {
  if (reports.length === 0 && inputs.every(({ fault }) => !fault)) return [];
  const { lines, checks, outputs } = recipe;
  const own = checks.map((line, i) => {
    const { origin, sources } = lines[line];
    return origin?.op === "CHECK"
      ? faultOfCheck(bindCheck(origin, binding), reports[i], binding.shapeOf(lines[sources[1]].shape), errors)
      : undefined;
  });
  const causes = causesOf(recipe);
  const open = new OpenCauses(causes, [...inputs.map(({ fault }) => fault), ...own], logic);
  return outputs.map((line) => open.flagOf(causes.sets[line]));
}
