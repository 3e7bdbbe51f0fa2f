// Operators that run subgraphs.
import { dtypes } from "@weft/dtype";
import { ShapeError, stack, type Tensor } from "@weft/tensor";
import { bordered, filled, upTo } from "@weft/tensor/internal";
import { Constant, type Datum, integers } from "../constant.js";
import { axisIn, type Call, type Table, type Work } from "../run/call.js";
import { iterate } from "./iterate.js";

/** What the body's outputs from `first` on stack up to in no turns, as far as it declares them. */
const emptyOutputs = (n: Call, first: number): Tensor[] =>
  n
    .graph("body")
    .outputs.slice(first)
    .map(({ dtype = dtypes.float32, shape }) =>
      filled(n.device, dtype, [0, ...(shape ?? []).map((size) => (typeof size === "number" ? size : 0))], 0),
    );

function* loop(n: Call): Work<Datum[]> {
  const [limit, isConditional] = [n.scalar(0, Infinity), n.has(1)];
  const initial = [n.data[1] ?? Constant.of(dtypes.bool, [true], []), ...n.data.slice(2).map((datum) => datum ?? null)];
  const [[, ...state], outputs] = yield* iterate<Datum>(n, {
    // Exporters give a while loop the greatest count, which says nothing of its length.
    count: limit < 2 ** 31 - 1 ? limit : undefined,
    state: initial,
    *step(turn, carried) {
      if (isConditional && !(yield* n.holds(carried[0]))) return undefined;
      const results = yield* n.run("body", [integers([turn], []), ...carried]);
      return { state: results.slice(0, initial.length), outputs: results.slice(initial.length) };
    },
  });
  return [...state, ...(outputs.length > 0 ? outputs : emptyOutputs(n, initial.length))];
}

/** Runs the body along the first axis of each of the sequences. */
function* scanned(
  n: Call,
  initial: readonly Datum[],
  sequences: readonly Tensor[],
): Work<[readonly Datum[], Tensor[]]> {
  const [count] = sequences[0].shape;
  if (sequences.some(({ shape }) => shape[0] !== count)) {
    throw new ShapeError(`the scanned inputs have the lengths ${sequences.map(({ shape }) => shape[0]).join(", ")}`);
  }
  const [state, outputs] = yield* iterate<Datum>(n, {
    count,
    state: initial,
    shared: sequences,
    *step(turn, carried) {
      const results = yield* n.run("body", [...carried, ...sequences.map((sequence) => sequence.slice(turn))]);
      return { state: results.slice(0, initial.length), outputs: results.slice(initial.length) };
    },
  });
  return [state, count > 0 ? outputs : emptyOutputs(n, initial.length)];
}

const directed = (x: Tensor, direction: number | undefined): Tensor => (direction ? x.flip([0]) : x);

/** Before opset 9 every input is a batch, and each of its rows has a length of its own. */
function* batchedScan(n: Call): Work<Datum[]> {
  const given = upTo(n.inputCount)
    .slice(1)
    .map((index) => n.input(index));
  const [carried, directions] = [given.length - n.number("num_scan_inputs"), n.numbers("directions", [])];
  const [batch, longest] = given[carried].shape;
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
