// Operators that run subgraphs.
import { dtypes } from "@weft/dtype";
import { arange, IndexError, ShapeError, stack, type Tensor } from "@weft/tensor";
import { bordered, guardedSize, mostOf, requireSizes, sizeMax } from "@weft/tensor/extend";
import { Constant, type Datum, integers, isShaped } from "../constant.js";
import { OnnxError } from "../errors.js";
import { type Graph, isDType } from "../graph.js";
import { axisIn, type Call, type Table, type Work } from "../run/call.js";
import { filled, upTo } from "../shapes.js";
import { iterate, MAX_ITERATIONS, STRETCH } from "./iterate.js";
import { asScan, asWhileLoop, atOnce } from "./loop-node.js";

/** The body's outputs for some inputs, as lazy tensors that nothing will compute, unless it must wait or cannot take them. */
function dryRun(n: Call, args: readonly Datum[]): readonly Datum[] {
  try {
    return atOnce(n.run("body", args)) ?? [];
  } catch (error) {
    // The body of a loop that never runs may well look for a row that is not there.
    if (error instanceof IndexError || error instanceof ShapeError || error instanceof OnnxError) return [];
    throw error;
  }
}

/**
 * What the body's last `count` outputs stack up to in no iterations. What it does not declare is taken from a dry run
 * on `args`, except the shapes of those `unsettled` outputs that could change from one iteration to the next.
 */
function emptyOutputs(n: Call, count: number, args: readonly Datum[], unsettled?: ReadonlySet<string>): Tensor[] {
  const { outputs, declarations } = n.graph("body");
  let samples: readonly Datum[] | undefined;
  const sampleOf = (output: number): Tensor | Constant | undefined => {
    samples ??= dryRun(n, args);
    const sample = samples[output];
    return isShaped(sample) ? sample : undefined;
  };
  return upTo(count).map((i) => {
    const output = outputs.length - count + i;
    const name = outputs[output];
    const type = n.node.outputTypes[output - (n.node.operator === "Loop" ? 1 : 0)];
    const dtype = isDType(type) ? type : (declarations.get(name)?.dtype ?? sampleOf(output)?.dtype);
    if (!dtype) throw new OnnxError(`it has no iterations, and its body gives no type for ${JSON.stringify(name)}`);
    const shape = declarations.get(name)?.shape ?? (unsettled?.has(name) ? undefined : sampleOf(output)?.shape) ?? [];
    return filled(n.device, dtype, [0, ...shape.map((size) => (typeof size === "number" ? size : 0))], 0);
  });
}

/** The names in a loop's body that depend on a carried value whose shape it leaves open. */
function unsettledIn({ inputs, declarations, nodes }: Graph): Set<string> {
  const names = new Set(inputs.slice(2).filter((name) => !declarations.get(name)?.shape));
  for (const { uses, outputs } of nodes) {
    if (uses.some((name) => names.has(name))) for (const name of outputs) names.add(name);
  }
  return names;
}

function* loop(n: Call): Work<Datum[]> {
  const body = n.graph("body");
  const most = (n.has(0) ? n.sizes(0)[0] : undefined) ?? Infinity;
  // A body may declare its iteration number and its condition as vectors of one element.
  const [counterShape, conditionShape] = [0, 1].map(
    (i) => body.declarations.get(body.inputs[i])?.shape?.map(() => 1) ?? [],
  );
  const counter = (iteration: number): Constant => integers([iteration], counterShape);
  // With no condition given the loop starts, and the body's own condition can still end it.
  const condition = n.data[1] ?? Constant.of(dtypes.bool, [true], conditionShape);
  const initial = [condition, ...n.data.slice(2).map((datum) => datum ?? null)];
  const run = (iteration: Tensor, state: readonly Datum[]): Datum[] | undefined =>
    atOnce(n.run("body", [iteration.reshape(counterShape), ...state]));
  // A short loop is unrolled, so that the host knows whatever it makes of shapes and counters.
  if (mostOf(most) > STRETCH && mostOf(most) <= MAX_ITERATIONS && atOnce(n.holds(condition))) {
    const iterations = arange(sizeMax(most, 0), { device: n.device }).to("int64");
    const whole = asScan(n, initial.slice(1), [iterations], (state, [iteration]) => {
      const results = run(iteration, [Constant.of(dtypes.bool, [true], conditionShape), ...state]);
      return results && atOnce(n.holds(results[0])) ? results.slice(1) : undefined;
    });
    if (whole) return whole.flat();
  }
  const limit = typeof most === "number" ? most : guardedSize(most);
  let mayLeaveHost = body.outputs.length === initial.length;
  /** The last state, once the host cannot tell the condition or has unrolled enough. */
  function remainder(iteration: number, carried: readonly Datum[]): Tensor[] | undefined {
    const holds = mayLeaveHost && atOnce(n.holds(carried[0]));
    if (holds === false || (holds && iteration < STRETCH)) return undefined;
    mayLeaveHost = false;
    const last = asWhileLoop(n, carried, [iteration, limit], run);
    // A gradient passes only through the iterations that the host unrolls.
    return holds && last?.some(({ requiresGrad }) => requiresGrad) ? undefined : last;
  }
  const [[, ...state], outputs] = yield* iterate(n, {
    // Exporters give a while loop the greatest count, which says nothing of its length.
    count: limit < 2 ** 31 - 1 ? limit : undefined,
    state: initial,
    *step(iteration, carried) {
      const last = remainder(iteration, carried);
      if (last) return { state: last, outputs: [], isLast: true };
      if (!(yield* n.holds(carried[0]))) return undefined;
      const results = yield* n.run("body", [counter(iteration), ...carried]);
      return { state: results.slice(0, initial.length), outputs: results.slice(initial.length) };
    },
  });
  if (outputs.length > 0) return [...state, ...outputs];
  return [
    ...state,
    ...emptyOutputs(n, body.outputs.length - initial.length, [counter(0), ...initial], unsettledIn(body)),
  ];
}

/** Runs the body along the first axis of each of the sequences. */
function* scanned(
  n: Call,
  initial: readonly Datum[],
  sequences: readonly Tensor[],
): Work<[readonly Datum[], Tensor[]]> {
  const lengths = sequences.map((sequence) => sequence.size(0));
  const unequal = (): Error => new ShapeError(`the scanned inputs have the lengths ${lengths.join(", ")}`);
  for (const length of lengths) requireSizes(length, "==", lengths[0], unequal);
  const whole =
    lengths[0] !== 0 && asScan(n, initial, sequences, (state, rows) => atOnce(n.run("body", [...state, ...rows])));
  if (whole) return whole;
  const count = guardedSize(lengths[0]);
  const [state, outputs] = yield* iterate(n, {
    count,
    state: initial,
    shared: sequences,
    *step(iteration, carried) {
      const results = yield* n.run("body", [...carried, ...sequences.map((sequence) => sequence.slice(iteration))]);
      return { state: results.slice(0, initial.length), outputs: results.slice(initial.length) };
    },
  });
  if (count > 0) return [state, outputs];
  const slices = sequences.map(({ dtype, shape }) => filled(n.device, dtype, shape.slice(1), 0));
  return [state, emptyOutputs(n, n.graph("body").outputs.length - initial.length, [...initial, ...slices])];
}

const directed = (x: Tensor, direction: number | undefined): Tensor => (direction ? x.flip([0]) : x);

/** Before opset 9 every input is a batch, and each of its rows has a length of its own. */
function* batchedScan(n: Call): Work<Datum[]> {
  const given = upTo(n.inputCount)
    .slice(1)
    .map((index) => n.input(index));
  const [carried, directions] = [given.length - n.number("num_scan_inputs"), n.numbers("directions", [])];
  const [batch, longest] = given[carried].shape;
  if (batch === 0) {
    const slices = given.map(({ dtype, shape }, i) => filled(n.device, dtype, shape.slice(i < carried ? 1 : 2), 0));
    const outputs = emptyOutputs(n, n.outputCount - carried, slices);
    return [...given.slice(0, carried), ...outputs.map((x) => x.reshape(x.shape.toSpliced(1, 0, longest)))];
  }
  const rows: Tensor[][] = [];
  for (const [row, length] of (n.has(0) ? n.values(0) : upTo(batch).fill(longest)).entries()) {
    const sequences = given.slice(carried).map((x, i) => directed(x.slice(row, [0, length]), directions[i]));
    const [state, outputs] = yield* scanned(
      n,
      given.slice(0, carried).map((x) => x.slice(row)),
      sequences,
    );
    const padded = outputs.map((x) =>
      bordered(
        x,
        x.shape.map(() => 0),
        x.shape.map((_, axis) => (axis === 0 ? longest - length : 0)),
      ),
    );
    rows.push([...state.map((datum) => n.place(datum)), ...padded]);
  }
  return upTo(n.outputCount).map((i) => stack(rows.map((row) => row[i])));
}

function* scan(n: Call): Work<Datum[]> {
  const carried = n.inputCount - n.number("num_scan_inputs");
  const entry = (name: string, i: number): number => n.numbers(name, [])[i] ?? 0;
  const sequences = upTo(n.inputCount - carried).map((i) => {
    const x = n.input(carried + i);
    const axis = axisIn(entry("scan_input_axes", i), x.shape.length);
    return directed(x.permute([axis, ...upTo(x.shape.length).toSpliced(axis, 1)]), entry("scan_input_directions", i));
  });
  const [state, outputs] = yield* scanned(
    n,
    upTo(carried).map((index) => n.peek(index)),
    sequences,
  );
  const placed = outputs.map((x, i) => {
    const axis = axisIn(entry("scan_output_axes", i), x.shape.length);
    return directed(x, entry("scan_output_directions", i)).permute(upTo(x.shape.length).slice(1).toSpliced(axis, 0, 0));
  });
  return [...state, ...placed];
}

/** Branches and loops. Only the branch that is taken is built. */
export const controlOperators: Table = {
  *If(n) {
    return yield* n.run((yield* n.holds(n.data[0])) ? "then_branch" : "else_branch", []);
  },
  Loop: loop,
  Scan: (n) => (n.opset < 9 ? batchedScan(n) : scan(n)),
};
