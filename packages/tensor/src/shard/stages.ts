// Cuts the devices' graphs into stages, between which they exchange values. Everything runs as late as it can, so that
// all the gradients of a step travel in one exchange, and so that as much as possible fuses.
import type { Device } from "@weft/codegen";
import { postorder } from "@weft/uop/internal";
import { possibleDonations } from "../lazy/overwrite.js";
import { isInput, type Recipe, upstream, writeRecipe } from "../lazy/recipe.js";
import type { Donation } from "../lazy/routine.js";
import type { Value } from "../lazy/value.js";

/** What one device does in one stage. Its values only name memory. */
export interface Task {
  readonly device: Device;
  /** Copies that it takes in first. */
  readonly receives: readonly { readonly value: Value; readonly from: Value }[];
  readonly recipe: Recipe;
  readonly inputs: readonly Value[];
  readonly outputs: readonly Value[];
  /** The inputs that a scatter could update in place, since nothing needs them afterwards. */
  readonly donations: readonly Donation[];
  /** What other devices take in at the next stage. */
  readonly sends: readonly Value[];
  /** What is not needed after this. */
  readonly ends: readonly Value[];
}

/** When a value is needed, counted in exchanges before the end. */
interface Need {
  first: number;
  last: number;
  isKept: boolean;
}

function needsOf(values: readonly Value[], results: readonly Value[]): Map<Value, Need> {
  const needs = new Map<Value, Need>();
  const need = (value: Value, first: number, last: number, isKept: boolean): void => {
    const known = needs.get(value) ?? { first, last, isKept };
    needs.set(value, {
      first: Math.max(known.first, first),
      last: Math.min(known.last, last),
      isKept: known.isKept || isKept,
    });
  };
  for (const result of results) need(result, 0, -1, true);
  for (const value of values.toReversed()) {
    const own = needs.get(value);
    if (!own) continue;
    // Views, the products inside matmuls, and calls, which have no value, are not stored: a later stage states them again.
    own.isKept ||= own.last < own.first && value.isWorthStoring && !value.isLazy("CALL");
    if (value.isLazy("TRANSFER")) need(value.sources[0].base, own.first + 1, own.first + 1, true);
    else for (const source of value.sources) need(source, own.first, own.isKept ? own.first : own.last, false);
  }
  return needs;
}

/** The stages that compute `results`, none of which is a reshape. It uses the graphs up. */
export function stagesFor(results: readonly Value[], devices: readonly Device[]): Task[][] {
  const values = postorder(results, ({ sources }) => sources);
  const needs = needsOf(values, results);
  const cells: { made: Value[]; arriving: Value[]; sends: Set<Value>; ends: Value[] }[][] = [];
  const cellAt = (stage: number, { device }: Value): (typeof cells)[0][0] => {
    while (cells.length <= stage)
      cells.push(devices.map(() => ({ made: [], arriving: [], sends: new Set(), ends: [] })));
    return cells[stage][devices.indexOf(device)];
  };
  for (const value of values) {
    const need = needs.get(value);
    if (!need || !(need.isKept || isInput(value))) continue;
    if (need.last >= 0) cellAt(need.last, value).ends.push(value);
    if (!isInput(value)) cellAt(need.first, value).made.push(value);
    if (!value.isLazy("TRANSFER")) continue;
    const { base } = value.sources[0];
    cellAt(need.first, value).arriving.push(value);
    cellAt(need.first + 1, base).sends.add(base);
  }

  return cells.toReversed().map((stage) =>
    stage.map(({ made: outputs, arriving, sends, ends }, i) => {
      const { recipe, inputs } = writeRecipe(upstream(outputs), outputs);
      const donations = possibleDonations(inputs, outputs).filter(
        ({ input }) => ends.includes(inputs[input]) && !sends.has(inputs[input]),
      );
      // To later stages they are inputs.
      for (const output of outputs) output.origin = undefined;
      const receives = arriving.map((value) => ({ value, from: value.sources[0].base }));
      return { device: devices[i], receives, recipe, inputs, outputs, donations, sends: [...sends], ends };
    }),
  );
}
