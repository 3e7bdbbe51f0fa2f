// What the rounds of one program share: two devices, and a transcript that becomes the report if weft goes wrong.
import { strictDevice } from "./devices.ts";

export class History {
  #lines = [];
  #complaints = [];
  #strict;

  constructor(hosts, { disposesTemporaries, readsNewestFirst }) {
    this.#strict = hosts.map((host) => strictDevice(host, (message) => this.complain(message)));
    this.devices = this.#strict.map(({ device }) => device);
    this.disposesTemporaries = disposesTemporaries;
    this.readsNewestFirst = readsNewestFirst;
  }

  /** Adds a line to the transcript, and gives its number. */
  log(line) {
    return this.#lines.push(line) - 1;
  }

  remark(line, text) {
    this.#lines[line] += ` // ${text}`;
  }

  /** Notes that weft went wrong: at a line of the transcript, or else at the last. */
  complain(message, line = this.#lines.length - 1) {
    this.#complaints.push(message);
    this.remark(line, this.#complaints.length === 1 ? "WRONG" : "wrong too");
  }

  get transcript() {
    return this.#lines.map((line) => (/^[{}]/.test(line) ? line : line.replace(/^/gm, "  "))).join("\n");
  }

  /** Throws, with the whole program so far, if weft has gone wrong. */
  assertRight() {
    if (this.#complaints.length > 0)
      throw new Error(`the line marked WRONG ${this.#complaints[0]}\n\n${this.transcript}`);
  }

  /** Lets the hosts' runtimes drop the kernels, which they would otherwise keep for good. */
  end() {
    for (const { releaseKernels } of this.#strict) releaseKernels();
  }
}
