// Every value of the 8-bit types. That is too many for `evaluate`, so the two sides become one list of steps, and
// `evaluate` only confirms what they find.
import { type DType, limits, type Scalar } from "@weft/dtype";
import { IndexOverflow } from "@weft/dtype/internal";
import { UOp, type UPat } from "@weft/uop";
import { aluFunction, isAlu, isComparison, postorder } from "@weft/uop/internal";
import { agree, compare, type Fault, type Rewrite } from "./check.js";
import type { Choices } from "./choices.js";
import type { Values } from "./generate/bindings.js";
import { formsOf } from "./generate/forms.js";
import { drawValue } from "./generate/values.js";

type Variable = UOp<"VARIABLE">;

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

/**
 * Takes each 8-bit variable of some scalar arithmetic through all its values, the others being as given. Variables
 * move together for as long as they have at most `budget` combinations.
 */
export function sweep(rewrite: Rewrite, given: Values, budget: number): Fault | undefined {
  const { before, graph, after, ulps } = rewrite;
  const variables = graph.filter((node): node is Variable => node.is("VARIABLE") && isByte(node.dtype));
  if (variables.length === 0) return undefined;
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

  const visit = ([variable, ...others]: readonly Variable[]): Fault | undefined => {
    const slot = nodes.indexOf(variable);
    const first = slots[slot];
    for (let value = Number(variable.arg.min); value <= variable.arg.max; value++) {
      slots[slot] = value;
      const found = others.length > 0 ? visit(others) : differs() ? confirm() : undefined;
      if (found) return found;
    }
    slots[slot] = first;
    return undefined;
  };
  const confirm = (): Fault | undefined => {
    const swept = variables.map((variable) => [variable.arg.name, slots[nodes.indexOf(variable)]]);
    const result = compare(rewrite, { ...given, ...Object.fromEntries(swept) });
    return typeof result === "object" ? result : undefined;
  };
  for (const group of groupsOf(variables, budget)) {
    const found = visit(group);
    if (found) return found;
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
