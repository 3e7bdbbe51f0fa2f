// The kernels of one template that have been met, and one kernel that does the work of them all. Only the slots in which
// they differ become variables, and slots that move together share one. That is a guess about the kernels to come, so
// each is checked against it in full: a wrong guess costs a compilation, and never a wrong result.
import { dtypes } from "@weft/dtype";
import type { UOp } from "@weft/uop";
import { interning } from "@weft/uop/internal";
import type { Target } from "./backend.js";
import { fillSlots, type Slot, type Template, variableFor } from "./template.js";

/** A slot that varies: its value is that of the slot `leader`, plus `distance`. */
interface Formula {
  readonly leader: number;
  readonly distance: number;
}

/** A kernel with variables, and what they are for one member of its family. */
export interface SharedKernel {
  readonly root: UOp;
  readonly variables: Readonly<Record<string, number>>;
}

// Each variable takes a register, and a place among a launch's arguments.
const MAX_VARIABLES = 16;

const nameOf = (leader: number): string => `c${leader}`;

/** For each slot, its formula, or undefined if it is the same in all the samples. */
function formulasFor(samples: readonly (readonly Slot[])[]): (Formula | undefined)[] {
  const [first] = samples;
  // Offsets move together if they keep their distance, and constants if they stay equal.
  const movements = first.map(({ dtype, value }, slot) => {
    const values = samples.map((sample) => sample[slot].value);
    if (values.every((other) => other === value)) return undefined;
    return `${dtype} ${dtype === dtypes.index ? values.map((other) => other - value) : values}`;
  });
  // The least leads, so that no distance is negative.
  const leaders = new Map<string | undefined, number>();
  for (const [slot, movement] of movements.entries()) {
    const leader = leaders.get(movement);
    if (leader === undefined || first[slot].value < first[leader].value) leaders.set(movement, slot);
  }
  return movements.map((movement, slot) => {
    const leader = leaders.get(movement) ?? slot;
    return movement === undefined ? undefined : { leader, distance: first[slot].value - first[leader].value };
  });
}

/** Kernels that differ only in their slots. */
export class KernelFamily {
  readonly template: UOp;
  /** The first member's slots, and those of each that the formulas so far did not fit. */
  readonly #samples: (readonly Slot[])[];
  #formulas: readonly (Formula | undefined)[] = [];
  #shared: UOp | undefined;

  constructor(
    private readonly first: UOp,
    { root, slots }: Template,
    private readonly target: Target,
  ) {
    this.template = root;
    this.#samples = [slots];
  }

  /** Makes the shared kernel general enough for a member with these slots too. */
  add(slots: readonly Slot[]): void {
    const [first] = this.#samples;
    const fits = slots.every(({ value }, slot) => {
      const formula = this.#formulas[slot];
      return value === (formula ? slots[formula.leader].value + formula.distance : first[slot].value);
    });
    if (fits || this.#leaders().length > MAX_VARIABLES) return;
    this.#samples.push(slots);
    this.#formulas = formulasFor(this.#samples);
    this.#shared = undefined;
  }

  /** The shared kernel, for a member that has been added. Undefined if members are better compiled each for itself. */
  kernelFor(slots: readonly Slot[]): SharedKernel | undefined {
    const leaders = this.#leaders();
    if (leaders.length === 0 || leaders.length > MAX_VARIABLES) return undefined;
    this.#shared ??= interning(() =>
      fillSlots(this.first, this.target, (slot, position) => this.#nodeFor(slot, position)),
    );
    return {
      root: this.#shared,
      variables: Object.fromEntries(leaders.map((slot) => [nameOf(slot), slots[slot].value])),
    };
  }

  #leaders(): number[] {
    return this.#formulas.flatMap((formula, slot) => (formula?.leader === slot ? [slot] : []));
  }

  #nodeFor({ dtype }: Slot, position: number): UOp | undefined {
    const formula = this.#formulas[position];
    if (!formula) return undefined;
    const variable = variableFor(nameOf(formula.leader), dtype);
    return formula.distance === 0 ? variable : variable.add(formula.distance);
  }
}
