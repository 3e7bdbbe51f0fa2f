// Loops that are one node of the graph, so that tracing and compiling take the same time however long they run.
import { dtypes } from "@weft/dtype";
import { ShapeError } from "@weft/uop";
import { assertSynchronous, isGradEnabled } from "../autograd/mode.js";
import { record } from "../autograd/tape.js";
import { cellOf, heldBy, isTensor, wrap } from "../cell.js";
import { requireSizes } from "../dim/conditions.js";
import { shapeWith } from "../dim/shape.js";
import { GradientError } from "../errors.js";
import { currentTrace } from "../jit/current.js";
import type { Differentiable } from "../jit/derivative.js";
import { startIfOverdue } from "../lazy/realize.js";
import type { Value } from "../lazy/value.js";
import { assertNoExtra, show } from "../ops/arguments.js";
import { alu, reshaped } from "../ops/nodes.js";
import { constant, deviceOf, iota } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { activeIn, inputLike, kept, plainLoop, scanned } from "./gradient.js";
import { BodyTrace, type Capture } from "./trace.js";
import { conforming, nextTensors, tensorsIn, withTensors } from "./tree.js";
import { withResults } from "./values.js";

function assertFunction(name: string, role: string, fn: unknown): void {
  if (typeof fn !== "function") throw new TypeError(`${name}: ${role} must be a function, but is ${show(fn)}`);
}

function outsideOf(tensor: Tensor, name: string): Differentiable {
  const { value, node } = cellOf(tensor, name);
  return { value, node };
}

function carryFor(tensor: Tensor, name: string): Capture {
  const outside = outsideOf(tensor, name);
  return { inside: inputLike(outside.value), outside };
}

function sliceFor(tensor: Tensor, name: string): Capture {
  const outside = outsideOf(tensor, name);
  const { device, dtype, sizes, extremes } = outside.value;
  const inside = inputLike({ device, dtype, shape: shapeWith(sizes.slice(1)) });
  inside.value.extremes = extremes;
  return { inside: outside.node ? inside : { value: inside.value, node: undefined }, outside };
}

/** The tensor that a body is given. It is no leaf, so that the body may update it in place. */
function argumentFor({ inside }: Capture): Tensor {
  return wrap(inside.value, isGradEnabled() ? record("carry", [inside], inside.value, (grad) => [grad]) : undefined);
}

/** The tensors that a body gave, which must be on the loop's device. */
function given(name: string, anchor: Value, tensors: readonly Tensor[]): Differentiable[] {
  deviceOf(name, [wrap(anchor), ...tensors]);
  return tensors.map((tensor) => kept(tensor, name));
}

function started(results: Tensor[], name: string): Tensor[] {
  if (!currentTrace()) for (const result of results) startIfOverdue(heldBy(result, name).base);
  return results;
}

/**
 * Goes along dimension 0 of `xs`, handing a carry from each step to the next. It gives the last carry, and what each step
 * gave as `y`, stacked. Each of the three is a tensor, or arrays and objects of tensors. `body` is called once, on tensors
 * that have no values. Gradients reach `first`, `xs`, and the tensors that `body` closes over.
 */
export function scan<Carry, Xs, Ys>(
  body: (carry: Carry, x: Xs) => readonly [next: Carry, y: Ys],
  first: Carry,
  xs: Xs,
): [last: Carry, ys: Ys] {
  const name = "scan";
  assertNoExtra(name, arguments, 3);
  assertFunction(name, "the body", body);
  const firsts = tensorsIn(first);
  const wholes = tensorsIn(xs);
  if (wholes.length === 0) throw new TypeError(`scan: xs must hold a tensor, to give the length, but is ${show(xs)}`);
  const device = deviceOf(name, [...wholes, ...firsts]);
  const [count] = wholes[0].sizes;
  for (const x of wholes) {
    if (x.shape.length === 0) throw new ShapeError(`scan: xs has a ${x}, which has no dimension to go along`);
    const refusal = (): Error => new ShapeError(`scan: xs has a ${wholes[0]} and a ${x}, whose lengths differ`);
    requireSizes(x.sizes[0], "==", count, refusal);
  }
  const carries = firsts.map((tensor) => carryFor(tensor, name));
  const sequences = wholes.map((x) => conforming(x, x.sizes.with(0, count)));
  const slices = [iota(device, dtypes.int32, count), ...sequences].map((tensor) => sliceFor(tensor, name));
  const iteration = slices[0].inside.value;
  const trace = new BodyTrace(name, iteration);
  const { next, rows, y } = trace.record(() => {
    const result = body(
      withTensors(first, carries.map(argumentFor)),
      withTensors(xs, slices.slice(1).map(argumentFor)),
    );
    assertSynchronous(result, name);
    if (!Array.isArray(result) || result.length !== 2) {
      throw new TypeError(`scan: the body must return [carry, y], but gave ${show(result)}; y may be null`);
    }
    const tensors = nextTensors(name, first, result[0], "carry");
    return { next: given(name, iteration, tensors), rows: given(name, iteration, tensorsIn(result[1])), y: result[1] };
  });
  const results = started(
    scanned({ name, isReversed: false, carries, slices, captures: trace.captures, next, rows }),
    name,
  );
  return [withTensors(first, results), withTensors(y, results.slice(firsts.length))];
}

function conditionOf(result: unknown): Tensor {
  assertSynchronous(result, "whileLoop");
  if (isTensor(result, "whileLoop") && result.dtype === dtypes.bool && result.sizes.every((size) => size === 1)) {
    return reshaped(result, []);
  }
  throw new TypeError(`whileLoop: the condition must give a bool tensor of one element, but gave ${show(result)}`);
}

function refuseGradient(): never {
  throw new GradientError("backward: no gradient passes through whileLoop; use scan, or detach() the loop's result");
}

/**
 * Replaces a state by what `body` makes of it, for as long as `condition` gives true, and gives the last state. That is a
 * tensor, or arrays and objects of tensors. Both functions are traced, and nothing waits until a result is read. No
 * gradient passes through it.
 */
export function whileLoop<State>(
  condition: (state: State) => Tensor,
  body: (state: State) => State,
  first: State,
): State {
  const name = "whileLoop";
  assertNoExtra(name, arguments, 3);
  assertFunction(name, "the condition", condition);
  assertFunction(name, "the body", body);
  const firsts = tensorsIn(first);
  if (firsts.length === 0) throw new TypeError(`whileLoop: the state must hold a tensor, but is ${show(first)}`);
  const device = deviceOf(name, firsts);
  const starts = conditionOf(condition(first));
  deviceOf(name, [firsts[0], starts]);
  const carries = [...firsts, starts, constant(device, dtypes.int32, 0)].map((tensor) => carryFor(tensor, name));
  const iteration = carries[firsts.length + 1].inside.value;
  const trace = new BodyTrace(name, iteration);
  const next = trace.record(() => {
    const state = body(withTensors(first, carries.slice(0, firsts.length).map(argumentFor)));
    assertSynchronous(state, name);
    const tensors = nextTensors(name, first, state, "state");
    return given(name, iteration, [...tensors, conditionOf(condition(state)), alu("ADD", wrap(iteration), 1)]);
  });
  const loop = {
    name,
    isReversed: false,
    condition: firsts.length,
    carries,
    slices: [],
    captures: trace.captures,
    next,
    rows: [],
  };
  const active = activeIn(loop);
  const causes = [...carries, ...trace.captures]
    .filter(({ inside }) => active.has(inside.node))
    .map(({ outside }) => outside);
  const results = withResults(plainLoop(loop, []), (values) =>
    firsts.map((_, i) => {
      const isActive = active.has(carries[i].inside.node);
      return wrap(values[i], isActive ? record(name, causes, values[i], refuseGradient) : undefined);
    }),
  );
  return withTensors(first, started(results, name));
}
