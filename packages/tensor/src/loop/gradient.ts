// Gradients through a scan. The way back is a scan too, from the last row to the first, so it can be differentiated in
// turn. Its body is the tape of the first one's, and its rows are what that body saw: each carry, and the results that
// were costly. All else is computed again.
import { dtypes } from "@weft/dtype";
import { postorder } from "@weft/uop/internal";
import { gradients, tapeOf } from "../autograd/backward.js";
import { isGradEnabled } from "../autograd/mode.js";
import { type GradNode, isSpent, record } from "../autograd/tape.js";
import { Cell, cellOf, wrap } from "../cell.js";
import { targetOf } from "../jit/current.js";
import type { Differentiable } from "../jit/derivative.js";
import { Value } from "../lazy/value.js";
import { workingType } from "../ops/promotion.js";
import type { Tensor } from "../tensor.js";
import { addedTo, splitSum } from "./sums.js";
import type { Capture } from "./trace.js";
import { type Loop, variantValues, withResults, zerosLike } from "./values.js";

/** A traced loop with the tape of its body. Each of its inputs is one tensor outside, and a leaf inside. */
export interface TapedLoop extends Pick<Loop, "name" | "isReversed" | "condition"> {
  readonly carries: readonly Capture[];
  readonly slices: readonly Capture[];
  readonly captures: readonly Capture[];
  readonly next: readonly Differentiable[];
  readonly rows: readonly Differentiable[];
}

type Active = ReadonlySet<GradNode | undefined>;

/** A placeholder, which is a leaf if a gradient could reach it. */
export function inputLike(like: Pick<Value, "device" | "dtype" | "shape">): Differentiable {
  const value = Value.placeholder(like);
  return { value, node: like.dtype.kind === "float" ? { kind: "leaf", cell: new Cell(value) } : undefined };
}

/** What a tensor holds. It is kept for as long as a tape may use it. */
export function kept(tensor: Tensor, caller: string): Differentiable {
  const { value, node } = cellOf(tensor, caller);
  return { value: value.retain(), node };
}

/** The loop without its tape. */
export const plainLoop = (loop: TapedLoop, rows: readonly Value[]): Loop => ({
  ...loop,
  carries: loop.carries.map(({ inside, outside }, i) => ({
    input: inside.value,
    first: outside.value,
    next: loop.next[i].value,
  })),
  slices: loop.slices.map(({ inside, outside }) => ({ input: inside.value, whole: outside.value })),
  captures: new Map(loop.captures.map(({ inside, outside }) => [inside.value, outside.value])),
  rows,
});

/** The nodes of a body that lie on a way from a result to a tensor outside that requires a gradient. */
export function activeIn({ carries, slices, captures, next, rows }: TapedLoop): Active {
  const active = new Set<GradNode | undefined>();
  if (!isGradEnabled()) return active;
  const roots = [...next, ...rows, ...carries.map(({ inside }) => inside)].flatMap(({ node }) => node ?? []);
  const tape = postorder(roots, (node) => (node.kind === "leaf" ? [] : node.inputs.filter((input) => !!input)));
  const reached = new Set(tape);
  for (const { inside, outside } of [...carries, ...slices, ...captures]) {
    if (outside.node && inside.node && reached.has(inside.node)) active.add(inside.node);
  }
  for (let count = 0; count < active.size; ) {
    count = active.size;
    for (const node of tape)
      if (node.kind === "operation" && node.inputs.some((input) => active.has(input))) active.add(node);
    for (const [i, { inside }] of carries.entries())
      if (inside.node && active.has(next[i].node)) active.add(inside.node);
  }
  return active;
}

// The derivatives of these are made of their results.
const ACTIVATIONS = new Set<string | undefined>(["exp", "sigmoid", "tanh"]);

/** Whether it is quicker to keep a value of each iteration than to compute it again. On a GPU, arithmetic is cheap. */
function isWorthKeeping(value: Value): boolean {
  if (value.isLazy("COMPOSITE") || (value.isLazy("REDUCE") && value.sources[0].isLazy("MUL"))) return true;
  const { workgroups, writes } = targetOf(value.device);
  return !workgroups && writes === "anywhere" && ACTIVATIONS.has(value.madeBy);
}

/**
 * The gradient for each input of a scan, given some for its last carries. `history` has values of the body, each with all
 * that it was. `ofRows` has others, each with the gradient of all that it was.
 */
function wayBack(
  loop: TapedLoop,
  active: Active,
  history: readonly Capture[],
  ofCarries: readonly (Differentiable | undefined)[],
  ofRows: readonly Capture[],
): (Tensor | undefined)[] {
  const { name } = loop;
  const isActive = ({ inside }: Capture): boolean => active.has(inside.node);
  const seeds = new Map<GradNode, Tensor>();
  const seed = ({ node, value }: Differentiable, outside: Differentiable): Capture => {
    const inside = inputLike(value);
    const tensor = wrap(inside.value, inside.node);
    if (node && active.has(node)) seeds.set(node, seeds.get(node)?.add(tensor) ?? tensor);
    return { inside, outside };
  };
  const zeros = ({ value }: Differentiable): Differentiable => ({ value: zerosLike(value), node: undefined });
  const carries = loop.carries.flatMap((carry, i) =>
    isActive(carry) ? seed(loop.next[i], ofCarries[i] ?? zeros(carry.outside)) : [],
  );
  const slices = [...loop.slices, ...history, ...ofRows.map(({ inside, outside }) => seed(inside, outside))];
  const tape = tapeOf("backward", [...seeds.keys()]).filter((node) => active.has(node));
  const arrived = gradients(tape, seeds, { createGraph: isGradEnabled(), retainGraph: true });
  const gradientOf = (input: Capture): Differentiable | undefined => {
    const tensor = input.inside.node && isActive(input) ? arrived.get(input.inside.node) : undefined;
    return tensor && kept(tensor, name);
  };
  const next = loop.carries.filter(isActive).map((carry) => gradientOf(carry) ?? zeros(carry.inside));
  const ofSlices = loop.slices.map(gradientOf);
  const rows = ofSlices.filter((row) => !!row);

  const inputs = new Set([...carries, ...slices].map(({ inside }) => inside.value));
  const stacked = new Set([...slices.map(({ inside }) => inside.value), ...rows.map(({ value }) => value.base)]);
  const totals = loop.captures.map((capture) => {
    const addend = gradientOf(capture);
    if (!addend) return undefined;
    const { device, dtype, shape } = addend.value;
    // In 16 bits a total would soon stop growing.
    const inside = inputLike({ device, dtype: workingType(dtype), shape });
    const firstRow = rows.length;
    // What `splitSum` and `addedTo` make has no tape.
    const { later, rest } = isGradEnabled() ? { later: [], rest: undefined } : splitSum(addend.value, inputs, stacked);
    rows.push(...later.flatMap(({ factors }) => factors.map((value) => ({ value, node: undefined }))));
    if (rest?.length === 0) return { later, firstRow, carry: undefined };
    const sum = rest
      ? wrap(rest.reduce((total, term) => addedTo(total, term, inputs), inside.value))
      : wrap(inside.value, inside.node).add(wrap(addend.value, addend.node));
    next.push(kept(sum, name));
    return { later, firstRow, carry: carries.push({ inside, outside: zeros(inside) }) - 1 };
  });

  const results = scanned({ name, isReversed: !loop.isReversed, carries, slices, captures: loop.captures, next, rows });
  const lasts = results.slice(0, carries.length);
  const wholes = results.slice(carries.length);
  const activeCarries = loop.carries.filter(isActive);
  return [
    ...loop.carries.map((carry) => lasts[activeCarries.indexOf(carry)]),
    ...ofSlices.map((row) => row && wholes[rows.indexOf(row)]),
    ...totals.map((total, i) => {
      if (!total) return undefined;
      const factors = wholes.slice(total.firstRow).map((tensor) => cellOf(tensor, name).value);
      const sums = total.later.map((term) => wrap(term.sum(factors.splice(0, term.factors.length))));
      const terms = [...(total.carry === undefined ? [] : [lasts[total.carry]]), ...sums];
      return terms.reduce((a, b) => a.add(b)).to(loop.captures[i].inside.value.dtype);
    }),
  ];
}

/** What stands inside a loop for each of its inputs. Unlike the loop itself, it holds nothing from outside. */
type Body = Omit<TapedLoop, "carries" | "slices" | "captures"> &
  Readonly<Record<"carries" | "slices" | "captures" | "history", readonly Differentiable[]>>;

const insidesOf = (inputs: readonly Capture[]): Differentiable[] => inputs.map(({ inside }) => inside);
const valuesOf = (list: readonly Differentiable[]): Value[] => list.map(({ value }) => value);

/**
 * Puts a scan on the tape, and gives the node for each of its last carries and stacked rows. `saved` has what each of
 * the body's inputs is outside, and then its history.
 */
function recordScan(body: Body, active: Active, saved: readonly Differentiable[]): (GradNode | undefined)[] {
  const { name } = body;
  // The history of the carries is a result too, to a gradient of a gradient.
  const results = [...body.carries, ...body.rows, ...body.history];
  const token = zerosLike({ device: saved[0].value.device, dtype: dtypes.float32, sizes: [] }).retain();
  // Each result's node hands its gradient to one node behind them all, so the way back is taken once, with all of them.
  const arrived = new Map<number, Tensor>();
  const nodeFor = (position: number): GradNode | undefined => {
    if (!active.has(results[position].node)) return undefined;
    return record(name, [{ value: token, node: hub }], token, (grad) => {
      arrived.set(position, grad);
      return [wrap(token)];
    });
  };
  const hub = record(name, saved, token, (_, { inputs }) => {
    const outsides = inputs.map((tensor) => cellOf(tensor, name));
    const [carries, slices, captures, recalled] = [body.carries, body.slices, body.captures, body.history].map((list) =>
      outsides.splice(0, list.length).map((outside, i): Capture => ({ inside: list[i], outside })),
    );
    const history = recalled.map(({ inside, outside: { value } }, i) => {
      const node = isGradEnabled() ? nodeFor(results.length - recalled.length + i) : undefined;
      return { inside, outside: { value, node } };
    });
    const given = results.map((result, position) => {
      const tensor = arrived.get(position);
      return tensor && { inside: result, outside: cellOf(tensor, name) };
    });
    arrived.clear();
    const ofCarries = given.splice(0, carries.length).map((each) => each?.outside);
    const ofRows = given.filter((each) => !!each);
    return wayBack({ ...body, carries, slices, captures }, active, history, ofCarries, ofRows);
  });
  return [...body.carries, ...body.rows].map((_, position) => nodeFor(position));
}

/** The last carries of a scan and then its stacked rows, with gradients to its inputs. */
export function scanned(loop: TapedLoop): Tensor[] {
  const { next, rows } = loop;
  const active = activeIn(loop);
  const [carries, slices, captures] = [loop.carries, loop.slices, loop.captures].map(insidesOf);
  // A body that has freed a part of its own tape cannot be differentiated, and a backward pass must say so.
  const spent = [...next, ...rows].map(({ node }) => node).find((node) => node && isSpent(node));
  if (spent || active.size === 0) {
    const isDifferentiable =
      isGradEnabled() && [...loop.carries, ...loop.slices, ...loop.captures].some(({ outside }) => outside.node);
    return withResults(plainLoop(loop, valuesOf(rows)), (values) =>
      values.map((value) => wrap(value, isDifferentiable && value.dtype.kind === "float" ? spent : undefined)),
    );
  }
  const residuals = variantValues(valuesOf([...carries, ...slices]), valuesOf([...next, ...rows])).filter(
    isWorthKeeping,
  );
  const history = [...carries, ...residuals.map((value) => ({ value, node: undefined }))];
  return withResults(plainLoop(loop, valuesOf([...rows, ...history])), (values) => {
    const saved = [
      ...[...loop.carries, ...loop.slices, ...loop.captures].map(({ inside, outside: { value, node } }) => ({
        value,
        node: active.has(inside.node) ? node : undefined,
      })),
      ...values.slice(carries.length + rows.length).map((value) => ({ value, node: undefined })),
    ];
    const nodes = recordScan({ ...loop, carries, slices, captures, history }, active, saved);
    return nodes.map((node, position) => wrap(values[position], node));
  });
}
