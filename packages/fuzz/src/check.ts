// One trial: whether a node and its rewritten form agree on one set of values.
import type { DType, Scalar } from "@weft/dtype";
import { IndexOverflow } from "@weft/dtype/internal";
import { EvaluateError, print, type RuleOptions, UOp } from "@weft/uop";
import { type AluFunction, execute } from "@weft/uop/internal";
import type { Values } from "./generate/bindings.js";
import { describeDeviation, deviation, type Latitude, latitudeOf } from "./latitude.js";
import { ordinal } from "./ordinal.js";

/** An input on which a rule is wrong. It is all text, so that it can be logged or sent as JSON. */
export interface Counterexample {
  /** The whole story in one line. */
  readonly message: string;
  /** The node that the rule matched. */
  readonly before: string;
  /** The node that the rule gave, unless it threw or gave one of another type. */
  readonly after?: string;
  /** The value of each variable, range and buffer. */
  readonly values: Readonly<Record<string, string>>;
  /** The seed that finds it again, with the other options the same. */
  readonly seed: number;
}

/** A counterexample, as the parts of a search see it. */
export type Fault = Omit<Counterexample, "seed">;

/** A node, what a rule made of it, and the error that the rule declares. */
export interface Rewrite {
  readonly before: UOp;
  /** The nodes of `before`, sources first. */
  readonly graph: readonly UOp[];
  readonly after: UOp;
  readonly ulps: number;
  readonly tolerance: number;
  readonly latitude: Latitude;
}

/** The rewrite of one node into another, by a rule that declares some error. */
export function rewriteOf(before: UOp, after: UOp, { ulps = 0, tolerance = 0 }: RuleOptions): Rewrite {
  const graph = before.toposort();
  return { before, graph, after, ulps, tolerance, latitude: latitudeOf(graph, after.toposort()) };
}

function show(value: Scalar | readonly Scalar[]): string {
  if (typeof value === "object") return `[${value.map(show).join(", ")}]`;
  return Object.is(value, -0) ? "-0" : String(value);
}

/** Words a failure. */
export function counterexample(fault: string, before: UOp, after?: UOp, values: Values = {}): Fault {
  const declarations = before.toposort().flatMap((node) => {
    if (node.is("INPUT")) return `${node.arg.name}: ${node.dtype}[${node.shape.join(", ")}]`;
    if (node.is("RANGE")) return `${node} < ${node.src[0]}`;
    return node.is("VARIABLE") ? `${node}: ${node.dtype} in ${show([node.arg.min, node.arg.max])}` : [];
  });
  const shown = Object.entries(values).map(([name, value]) => [name, show(value)]);
  const given = [...declarations, ...shown.map(([name, value]) => `${name} = ${value}`)];
  const change = after ? `${before.dtype} ${before} becomes ${after}, ` : "";
  return {
    message: `${change}${fault}${given.length > 0 ? `, with ${given.join(", ")}` : ""}`,
    before: print(before),
    ...(after && { after: print(after) }),
    values: Object.fromEntries(shown),
  };
}

/** Whether two values are the same, or within `ulps` of each other. */
export function agree(dtype: DType, expected: Scalar, actual: Scalar, ulps: number): boolean {
  if (Object.is(expected, actual)) return true;
  if (ulps === 0 || dtype.kind !== "float" || Number.isNaN(expected) || Number.isNaN(actual)) return false;
  const distance = ordinal(dtype, expected) - ordinal(dtype, actual);
  return distance <= ulps && distance >= -ulps;
}

/** Whether each finite element is met to within a share of the largest, or of 1. */
function areClose(expected: readonly Scalar[], actual: readonly Scalar[], tolerance: number): boolean {
  const finite = expected.map(Number).filter(Number.isFinite);
  const margin = tolerance * finite.reduce((most, x) => Math.max(most, Math.abs(x)), 1);
  return expected.every((x, i) => !Number.isFinite(Number(x)) || Math.abs(Number(x) - Number(actual[i])) <= margin);
}

type Adapt = (node: UOp, apply: AluFunction) => AluFunction;

/** All that can be seen of a node: its value, a fold's results, or every buffer after a statement has run. */
function observe(node: UOp, values: Values, adapt?: Adapt): Scalar[] {
  if (node.is("FOLD")) {
    const terms = node.src.slice(node.arg.ranges);
    return terms.flatMap(({ dtype }, position) => observe(UOp.of("RESULT", dtype, [node], position), values, adapt));
  }
  if (node.dtype.kind !== "void") return execute(node, values, adapt);
  const memory = structuredClone(values);
  execute(node, memory, adapt);
  return Object.values(memory).flatMap((value) => (typeof value === "object" ? value : []));
}

/** Whether a rewrite's results are as near to the original's as it promises. */
function isNear({ before, ulps, tolerance }: Rewrite, expected: readonly Scalar[], actual: readonly Scalar[]): boolean {
  const { element } = before.dtype;
  if (actual.length !== expected.length) return false;
  return tolerance > 0 && element.kind === "float"
    ? areClose(expected, actual, tolerance)
    : expected.every((x, i) => agree(element, x, actual[i], ulps));
}

/** A result of the replacement that the original cannot have, with the node whose latitude gives it, if it takes one. */
function wrongResult(rewrite: Rewrite, values: Values, expected: readonly Scalar[]) {
  const { before, after, latitude } = rewrite;
  let cause: UOp | undefined;
  const watch: Adapt = (node, apply) => {
    if (!latitude.taken.has(node)) return apply;
    const other = deviation(node, apply, 1);
    return (...operands) => {
      const result = apply(...operands);
      if (!cause && !Object.is(result, other(...operands))) cause = node;
      return result;
    };
  };
  const plain = observe(after, values, watch);
  if (!isNear(rewrite, expected, plain)) return { actual: plain };
  for (const sign of cause ? [1, -1] : []) {
    const deviating = (root: UOp, also: readonly UOp[]): Scalar[] =>
      observe(root, values, (node, apply) =>
        latitude.taken.has(node) || also.includes(node) ? deviation(node, apply, sign) : apply,
      );
    const actual = deviating(after, []);
    // A device that deviates in the replacement might have in the original too.
    const choices = [[], latitude.given, ...latitude.given.map((node) => [node])];
    const isAllowed = choices.some((also) => isNear(rewrite, deviating(before, also), actual));
    if (!isAllowed && !isNear(rewrite, expected, actual)) return { actual, cause };
  }
  return undefined;
}

/**
 * Compares the two sides on some values. There is nothing to compare where the original has no value, nor where an
 * index passes 2^53 on either side, since algebra on indices may assume that none does.
 */
export function compare(rewrite: Rewrite, values: Values): Fault | "agrees" | "undefined" {
  const { before, after, ulps, tolerance } = rewrite;
  let expected: Scalar[] | undefined;
  try {
    expected = observe(before, values);
    const wrong = wrongResult(rewrite, values, expected);
    if (!wrong) return "agrees";
    const [wanted, got] = [expected, wrong.actual].map((list) => show(list.length === 1 ? list[0] : list));
    const margin = tolerance > 0 ? ` to within ${tolerance}` : ulps > 0 ? ` to within ${ulps} ulps` : "";
    const device = wrong.cause ? ` on a device where ${describeDeviation(wrong.cause)}` : "";
    return counterexample(`which gives ${got} and not ${wanted}${margin}${device}`, before, after, values);
  } catch (error) {
    if (error instanceof IndexOverflow || (!expected && error instanceof EvaluateError)) return "undefined";
    if (!expected) throw error;
    return counterexample(`which throws ${error}`, before, after, values);
  }
}
