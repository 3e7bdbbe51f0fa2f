// The model of "A step that fails changes nothing": which reads must reject, which may, and with what.

/** One piece of work that cannot be done. `error` is the name of the class that reports it. */
export class Failure {
  /** Whether a result that was computed from it has been read. */
  wasRead = false;
  /** One for each step whose updates it has undone. */
  notices = [];

  constructor(error) {
    this.error = error;
  }

  /** Notes that it has undone the updates of one more step. */
  undoes() {
    const notice = new Notice(this.error, this.wasRead ? "optional" : "due");
    this.notices.push(notice);
    return notice;
  }
}

/**
 * The one rejection by which the tensors that a failed step would have updated make it known. It is "due", "given", or
 * "optional" where the manual leaves open whether an earlier read gave it.
 */
class Notice {
  constructor(error, state) {
    this.error = error;
    this.state = state;
  }

  /** Weft may or may not give it from now on. */
  relax() {
    if (this.state === "due") this.state = "optional";
  }
}

/** What a read of a value may do: the errors that it may reject with, and whether it may resolve instead. */
export function outcomesOfRead({ failures, notices }) {
  const open = [...notices].filter(({ state }) => state !== "given");
  const outcomes = {
    errors: [...failures, ...open].map(({ error }) => error),
    mayResolve: failures.size === 0 && open.every(({ state }) => state === "optional"),
    // A rejection that no failed result explains uses up one of these.
    notices: failures.size === 0 ? open : [],
  };

  // A read rejects with one error. If it has several to choose from, the others may or may not count as reported.
  const isOnlyCause = outcomes.errors.length === 1;
  for (const notice of [...open, ...[...failures].flatMap((failure) => failure.notices)]) {
    if (isOnlyCause) notice.state = "given";
    else notice.relax();
  }
  for (const failure of failures) failure.wasRead = true;
  return outcomes;
}
