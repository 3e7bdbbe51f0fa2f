// Many values of one input: all those of the 8-bit types, and those next to a variable's limits. That is too many for
// `evaluate`, so the two sides become one list of steps, and `evaluate` only confirms what they find.
import { type DType, limits, type Scalar } from "@weft/dtype";
import { IndexOverflow } from "@weft/dtype/internal";
import { UOp, type UPat } from "@weft/uop";
import { aluFunction, isAlu, isComparison, postorder } from "@weft/uop/internal";
import { agree, compare, type Fault, type Rewrite } from "./check.js";
import type { Choices } from "./choices.js";
import type { Values } from "./generate/bindings.js";
import { formsOf } from "./generate/forms.js";
import { drawValue } from "./generate/values.js";
import { fromOrdinal, ordinal } from "./ordinal.js";

type Variable = UOp<"VARIABLE">;

/** How many values next to a limit are tried. */
const [MIN_DEPTH, MAX_DEPTH] = [16, 4096];

const isByte = ({ bits, lanes }: DType): boolean => bits === 8 && lanes === 1;
const spanOf = ({ arg }: Variable): number => Number(arg.max) - Number(arg.min) + 1;

/** The variables in runs, each as long as it can be with at most `budget` combinations, that overlap by one. */
function groupsOf(variables: readonly Variable[], budget: number): Variable[][] {
  const groups: Variable[][] = [[]];
  const fits = (group: readonly Variable[]): boolean => group.reduce((n, each) => n * spanOf(each), 1) <= budget;
  for (const variable of variables) {
    const last = groups[groups.length - 1];
    const overlapping = [...last.slice(-1), variable];
    if (fits([...last, variable])) last.push(variable);
    else groups.push(fits(overlapping) ? overlapping : [variable]);
  }
  return groups;
}

/** Some variables, each with the values that it is to take, in every combination. */
type Grid = readonly (readonly [Variable, readonly Scalar[]])[];

/** Tries scalar arithmetic on each grid, the other variables being as given. */
function sweep(rewrite: Rewrite, given: Values, grids: readonly Grid[]): Fault | undefined {
  const { before, after, ulps } = rewrite;
  if (grids.every((grid) => grid.length === 0)) return undefined;
  const nodes = postorder([before, after], ({ src }) => src);
  const slots: Scalar[] = [];
  const steps: (() => void)[] = [];
  for (const [slot, node] of nodes.entries()) {
    const { op, arg, dtype, src } = node.cases;
    if (dtype.lanes > 1) return undefined;
    if (isAlu(op)) {
      const apply = aluFunction(op, isComparison(op) ? src[0].dtype : dtype, src[0].dtype);
      const [a, b = a, c = a] = src.map((source) => nodes.indexOf(source));
      slots.push(0);
      steps.push(() => {
        slots[slot] = apply(slots[a], slots[b], slots[c]);
      });
      continue;
    }
    const value = op === "VARIABLE" ? given[arg.name] : node.value;
    if (value === undefined || typeof value === "object") return undefined;
    slots.push(value);
  }
  const [expected, actual] = [nodes.indexOf(before), nodes.indexOf(after)];
  const differs = (): boolean => {
    try {
      for (const step of steps) step();
      return !agree(before.dtype, slots[expected], slots[actual], ulps);
    } catch (error) {
      if (error instanceof IndexOverflow) return false;
      throw error;
    }
  };

  const visit = ([[variable, values], ...others]: Grid, chosen: Values): Fault | undefined => {
    const slot = nodes.indexOf(variable);
    const first = slots[slot];
    for (const value of values) {
      slots[slot] = value;
      if (others.length === 0 && !differs()) continue;
      const all = { ...chosen, [variable.arg.name]: value };
      const found = others.length > 0 ? visit(others, all) : compare(rewrite, all);
      if (typeof found === "object") return found;
    }
    slots[slot] = first;
    return undefined;
  };
  for (const grid of grids) {
    const found = visit(grid, given);
    if (found) return found;
  }
  return undefined;
}

const variablesIn = ({ graph }: Rewrite): Variable[] => graph.filter((node) => node.is("VARIABLE"));

/**
 * Takes each 8-bit variable through all its values. Variables move together for as long as they have at most `budget`
 * combinations.
 */
export function sweepBytes(rewrite: Rewrite, given: Values, budget: number): Fault | undefined {
  const valuesOf = (each: Variable): Scalar[] =>
    Array.from({ length: spanOf(each) }, (_, i) => Number(each.arg.min) + i);
  const groups = groupsOf(
    variablesIn(rewrite).filter(({ dtype }) => isByte(dtype)),
    budget,
  );
  return sweep(
    rewrite,
    given,
    groups.map((group) => group.map((variable) => [variable, valuesOf(variable)])),
  );
}

/** Takes each variable through the values next to one limit and then the other, with all the others at that limit. */
export function sweepLimits(rewrite: Rewrite): Fault | undefined {
  const variables = variablesIn(rewrite);
  // An error in a quotient shows once in as many values as the divisor.
  const sizes = rewrite.graph.map(({ value = 0 }) => Math.abs(Number(value))).filter((size) => size <= MAX_DEPTH);
  const depth = Math.ceil(Math.max(MIN_DEPTH, ...sizes));
  for (const [end, step] of [
    ["max", -1n],
    ["min", 1n],
  ] as const) {
    const valuesOf = ({ dtype, arg }: Variable): Scalar[] => {
      const [start, count] = [ordinal(dtype, arg[end]), ordinal(dtype, arg.max) - ordinal(dtype, arg.min) + 1n];
      return Array.from({ length: Math.min(depth, Number(count)) }, (_, i) =>
        fromOrdinal(dtype, start + step * BigInt(i)),
      );
    };
    const given = Object.fromEntries(variables.map(({ arg }) => [arg.name, arg[end]]));
    const fault = sweep(
      rewrite,
      given,
      variables.map((variable) => [[variable, valuesOf(variable)]]),
    );
    if (fault) return fault;
  }
  return undefined;
}

/**
 * The forms of a pattern that have only 8-bit holes, with every value for each constant, and for each how many
 * combinations of its variables to try.
 */
export function* byteInputs(pattern: UPat, choose: () => Choices): Generator<{ input: UOp; budget: number }> {
  for (const { node, holes, constants, isSwapped, isWhole } of formsOf(pattern, 1)) {
    if (!isWhole || isSwapped || !holes.every(({ dtype }) => isByte(dtype))) continue;
    if (constants.length === 0) yield { input: node, budget: 256 ** 2 };
    for (const swept of constants) {
      const { min, max } = limits(swept.dtype);
      for (let value = Number(min); value <= max; value++) {
        const fill = (hole: UOp): UOp =>
          UOp.const(hole.dtype, hole === swept ? value : drawValue(choose(), hole.dtype, [value]));
        yield { input: node.substitute(new Map(constants.map((hole) => [hole, fill(hole)]))), budget: 256 };
      }
    }
  }
}
