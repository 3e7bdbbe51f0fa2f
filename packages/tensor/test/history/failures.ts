// Which reads must reject, which may, and with what, by "A step that fails changes nothing" in docs/semantics.md.

/** One piece of work that cannot be done. `error` is the name of the class that reports it. */
export class Failure {
  /** `notice` is given for the failure that a failed step passes on to its results. */
  constructor(error, notice?) {
    this.error = error;
    this.notice = notice;
  }

  /** Whether the device refuses the work, where it would do that of a bad index and only then find out. */
  get isRefusal() {
    return this.error !== "IndexError";
  }
}

/** Failures without those that only say which step passed them on. */
const rootsOf = (failures) => [...failures].filter(({ notice }) => !notice);

/**
 * The one rejection that makes a failed step known. It is "due", then "asked" once a read that must give it has been
 * called, and "given" when that has settled. It is "optional" where the manual leaves open whether a read has given it.
 */
export class Notice {
  state = "due";
  /** Whether a read of a tensor that holds a good value has rejected on its account. */
  wasSeen = false;
  /** How many reads have been called that could give it. */
  reads = 0;

  /** `isTraining` says whether the step could be part of a training step, which writes parameters or gradients. */
  constructor(failures, isTraining) {
    this.isTraining = isTraining;
    this.causes = rootsOf(failures);
    /** The failures of the step's results. */
    this.failures = [...failures, new Failure(this.causes[0].error, this)];
  }

  get isOpen() {
    return this.state === "due" || this.state === "optional";
  }

  relax() {
    if (this.state === "due") this.state = "optional";
  }
}

/** What a read of a value may do, and `settle`, to call when it has. `all` are the notices of every failed step. */
export function outcomesOfRead({ failures, notices }, all) {
  const own = [...notices].filter(({ isOpen }) => isOpen);
  const causes = new Set([...rootsOf(failures), ...own.flatMap((notice) => notice.causes)]);
  const due = own.filter(({ state }) => state === "due");

  // The parts of a training step that a device refuses share one error.
  const isRefused = [...causes].some(({ isRefusal }) => isRefusal);
  const sharedCauses = ({ causes: others, isTraining }) =>
    others.filter((cause) => causes.has(cause) || (isTraining && isRefused && cause.isRefusal));
  const related = all.filter((notice) => sharedCauses(notice).length > 0);
  // A read rejects with one error. If it has several to choose from, the others may or may not count as reported.
  const spoilers = related.filter((notice) => notice.isOpen && failures.has(notice.failures.at(-1)));
  // Outside a training step, each refused step has an error of its own, though they needed the same work.
  const haveOneError = spoilers.length === 1 || spoilers.every(({ isTraining }) => isTraining);
  const isSure = (notice) => {
    if (failures.size === 0) return own.length === 1 && notice === due[0];
    const isOwnError = haveOneError && spoilers.includes(notice);
    return causes.size === 1 && notice.causes.length === 1 && (isOwnError || !isRefused);
  };
  const asked = related.filter((notice) => notice.isOpen && isSure(notice));
  for (const notice of related) notice.relax();
  const readsSoFar = due.map((notice) => notice.reads + 1);
  for (const notice of related) notice.reads++;
  for (const notice of asked) notice.state = "asked";

  return {
    errors: [...new Set([...causes, ...related.flatMap((notice) => notice.causes)].map(({ error }) => error))],
    // A later read may have overtaken this one, and reported the failure first.
    mayResolve: () => failures.size === 0 && due.every((notice, i) => notice.reads > readsSoFar[i]),
    // A rejection that no failed result explains uses up one of these.
    notices: failures.size === 0 ? own : [],
    settle() {
      for (const notice of asked) notice.state = "given";
    },
  };
}
