// Lists of tensors, and optionals, which exist only between a model's nodes. An optional is its value, or null.
import { dtypes } from "@weft/dtype";
import { cat, IndexError, stack } from "@weft/tensor";
import { Constant, type Datum, integers } from "../constant.js";
import { OnnxError } from "../errors.js";
import type { Call, Table, Work } from "../run/call.js";
import { upTo } from "../shapes.js";

const isSequence = (datum: Datum | undefined): datum is readonly Datum[] => Array.isArray(datum);

function sequenceOf({ data: [first] }: Call): readonly Datum[] {
  if (isSequence(first)) return first;
  throw new OnnxError("input 0 is not a sequence");
}

/** The position in an input, which may be at most `last`, and is that unless it is given. */
function positionIn(n: Call, input: number, last: number): number {
  const [{ length }, given] = [sequenceOf(n), n.scalar(input, last)];
  const position = given < 0 ? given + length : given;
  if (position >= 0 && position <= last) return position;
  throw new IndexError(`the position ${given} is outside a sequence of ${length}`);
}

function splitToSequence(n: Call): Datum[] {
  const [x, dim] = [n.input(0), n.axis(0)];
  if (x.shape[dim] === 0 && n.has(1) && n.peek(1).shape.length === 0) return [[]];
  if (n.has(1)) return [x.split(n.peek(1).shape.length > 0 ? n.values(1) : n.scalar(1), { dim })];
  return [
    upTo(x.shape[dim]).map((i) => (n.flag("keepdims", true) ? x.narrow(dim, i, 1) : x.narrow(dim, i, 1).squeeze(dim))),
  ];
}

function* sequenceMap(n: Call): Work<Datum[]> {
  const rows: Datum[][] = [];
  for (const i of sequenceOf(n).keys())
    rows.push(
      yield* n.run(
        "body",
        n.data.map((datum) => (isSequence(datum) ? datum[i] : datum)),
      ),
    );
  return upTo(n.outputCount).map((i) => rows.map((row) => row[i]));
}

/** The operators on sequences and optionals. */
export const sequenceOperators: Table = {
  ConcatFromSequence: (n) =>
    (n.flag("new_axis") ? stack : cat)(
      sequenceOf(n).map((part) => n.place(part)),
      { dim: n.number("axis") },
    ),
  Optional: (n) => [n.data[0] ?? null],
  OptionalGetElement({ data: [optional] }) {
    if (!optional) throw new OnnxError("the optional holds nothing");
    return [optional];
  },
  OptionalHasElement: (n) => Constant.of(dtypes.bool, [Boolean(n.data[0])], []),
  SequenceAt: (n) => [sequenceOf(n)[positionIn(n, 1, sequenceOf(n).length - 1)]],
  SequenceConstruct: (n) => [upTo(n.inputCount).map((index) => n.peek(index))],
  SequenceEmpty: () => [[]],
  SequenceErase: (n) => [sequenceOf(n).toSpliced(positionIn(n, 1, sequenceOf(n).length - 1), 1)],
  SequenceInsert: (n) => [sequenceOf(n).toSpliced(positionIn(n, 2, sequenceOf(n).length), 0, n.peek(1))],
  SequenceLength: (n) => integers([sequenceOf(n).length], []),
  SequenceMap: sequenceMap,
  SplitToSequence: splitToSequence,
};
