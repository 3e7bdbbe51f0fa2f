import { sameArg } from "../structure.js";
import { spell } from "./notation.js";

/** Gives each named thing a label of its own. Of different things with one name, the later are `x'1`, `x'2` and so on. */
export class Labels {
  readonly #things = new Map<string, unknown[]>();

  of(name: string, thing: unknown): string {
    const things = this.#things.get(name) ?? [];
    this.#things.set(name, things);
    let position = things.findIndex((other) => sameArg(other, thing));
    if (position < 0) position = things.push(thing) - 1;
    return position === 0 ? spell(name) : `${spell(name)}'${position}`;
  }
}
