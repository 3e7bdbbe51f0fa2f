import { show } from "@weft/tensor/extend";

/** Ends a streamed text just before the first stop string to be completed, however the text is cut into pieces. */
export class StopStrings {
  readonly #stops: readonly string[];
  #held = "";
  #isStopped = false;

  constructor(stop: string | readonly string[] = []) {
    const stops = typeof stop === "string" ? [stop] : stop;
    if (!Array.isArray(stops) || !stops.every((each) => typeof each === "string" && each !== ""))
      throw new TypeError(`stop must be a string or an array of strings, none of them empty, but is ${show(stop)}`);
    // Of two that end together, the longer began first.
    this.#stops = stops.toSorted((a, b) => b.length - a.length);
  }

  /** Whether a stop string has come. */
  get isStopped(): boolean {
    return this.#isStopped;
  }

  /** The text that may now be shown. An ending that could begin a stop string is held back. */
  push(piece: string): string {
    if (this.#isStopped) return "";
    const text = this.#held + piece;
    for (let end = this.#held.length + 1; end <= text.length; end++) {
      const stop = this.#stops.find((each) => text.endsWith(each, end));
      if (stop === undefined) continue;
      this.#isStopped = true;
      this.#held = "";
      return text.slice(0, end - stop.length);
    }
    let shown = 0;
    while (shown < text.length && !this.#stops.some((each) => each.startsWith(text.slice(shown)))) shown++;
    this.#held = text.slice(shown);
    return text.slice(0, shown);
  }

  /** Ends the text, and gives what was held back. */
  flush(): string {
    const held = this.#held;
    this.#held = "";
    return held;
  }
}
