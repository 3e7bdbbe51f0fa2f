// The sizes of a random graph that is to be planned once and run several times. A size that differs between the runs is
// a variable, or an expression of variables.
import { valueOfSize } from "@weft/codegen/internal";
import { type Size, UOp } from "@weft/uop";
import { upTo } from "../case.js";
import type { Choices } from "./choices.js";

// The limit that tensors give a small size.
const WIDE_LIMIT = 4096;

/** Makes variables, and knows what each is in each run. With one run, every size is a number. */
export class Sizes {
  /** For each run, the value of each variable. */
  readonly runs: readonly Record<string, number>[];
  #count = 0;

  constructor(
    private readonly choices: Choices,
    runs: number,
  ) {
    this.runs = upTo(runs, () => ({}));
  }

  /** Whether the next size should differ between runs. */
  varies(): boolean {
    return this.runs.length > 1 && this.choices.below(2) === 0;
  }

  /** A new variable, whose limits are either tight or wide, and not below `floor`. */
  variable(valueIn: (run: number) => number, floor: number): Size {
    const values = upTo(this.runs.length, valueIn);
    const [least, most] = [Math.min(...values), Math.max(...values)];
    const name = `v${this.#count++}`;
    for (const [run, value] of values.entries()) this.runs[run][name] = value;
    const min = this.choices.pick([least, Math.max(floor, Math.floor(least / 8))]);
    return UOp.variable(name, min, this.choices.pick([most + 1, Math.max(WIDE_LIMIT, 8 * most)]));
  }

  /** What `draw` gives: once and for all, or anew for each run. */
  draw(draw: () => number, floor: number): Size {
    return this.varies() ? this.variable(draw, floor) : draw();
  }

  valueIn(run: number, size: Size): number {
    return valueOfSize(size, this.runs[run]);
  }

  least(size: Size): number {
    return Math.min(...this.runs.map((variables) => valueOfSize(size, variables)));
  }

  most(size: Size): number {
    return Math.max(...this.runs.map((variables) => valueOfSize(size, variables)));
  }
}
