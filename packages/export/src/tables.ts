// Numbers that JavaScript works out from the sizes of each call, such as the taps of a resizing. A program has no
// JavaScript, so it has them for all its sizes in one table, and gathers those of the call.
import { arrayTypeOf, dtypes, type HostArray } from "@weft/dtype";
import { formatBytes } from "@weft/runtime";
import { Dim, type SizeLike, TraceError, tensor } from "@weft/tensor";
import { sizeAdd, sizeMul, sizeSub, tensorFromStorage } from "@weft/tensor/extend";
import { type Action, Binding, type Conditions, graphSize, heldBy, holdsIn, Value } from "@weft/tensor/internal";

/** A call of `hostInput` in a trace. */
export type Supply = Extract<Action, { kind: "supply" }>;

const MAX_TABLE_BYTES = 2 ** 23;

const areEqual = (a: HostArray, b: HostArray): boolean =>
  a.length === b.length && [...a].every((element, i) => Object.is(element, b[i]));

/** The declared Dims that some elements depend on. Throws if they seem to depend on anything else. */
function dimsBehind({ placeholder, elements }: Supply, example: Binding): Binding {
  const asked: SizeLike[] = [];
  const first = elements((size) => {
    asked.push(size);
    return example.numberOf(size);
  });
  if (asked.length > 0 && areEqual(first, elements(example.numberOf))) {
    return example.only([...asked, ...placeholder.sizes].filter((size) => size instanceof Dim));
  }
  throw new TraceError(
    "exportProgram: the function has JavaScript work out some numbers in each call, as setting a learning rate and " +
      "a schedule's step do; compute them with tensors, take them as an input, or write them as state",
  );
}

/** Every combination of some Dims' values, with the last changing fastest. */
function* valuesOf(dims: readonly (readonly [string, Dim])[]): Generator<Record<string, number>> {
  if (dims.length === 0) yield {};
  else {
    const [[name, { min, max }], ...rest] = dims;
    for (let value = min; value <= max; value++)
      for (const others of valuesOf(rest)) yield { [name]: value, ...others };
  }
}

/** The elements for every combination of the Dims in a row, and where those of each begin. */
function tabulate({ placeholder, elements }: Supply, own: Binding, conditions: Conditions): [HostArray, Int32Array] {
  const rows: HostArray[] = [];
  const starts: number[] = [];
  let length = 0;
  for (const values of valuesOf([...own.dims])) {
    starts.push(length);
    const binding = new Binding(conditions.binding.dims, { ...conditions.binding.variables, ...values });
    try {
      const row = elements(new Binding(own.dims, values).numberOf);
      rows.push(row);
      length += row.length;
    } catch (error) {
      // It matters only at sizes that this trace is to run.
      const isTaken = [...conditions.requirements.values()].every((each) => holdsIn(binding, each));
      if (isTaken && conditions.covers(binding)) throw error;
    }
    if ((length * placeholder.dtype.bits) / 8 + 4 * starts.length > MAX_TABLE_BYTES) {
      throw new TraceError(
        `exportProgram: a table for every value of ${[...own.dims.keys()].join(" and ")}, as a resizing needs, ` +
          `would pass ${formatBytes(MAX_TABLE_BYTES)}; narrow the limits, or fix the size`,
      );
    }
  }
  const table = new (arrayTypeOf(placeholder.dtype))(Math.max(1, length));
  const bytes = new Uint8Array(table.buffer);
  let position = 0;
  for (const { buffer, byteOffset, byteLength } of rows) {
    bytes.set(new Uint8Array(buffer, byteOffset, byteLength), position);
    position += byteLength;
  }
  return [table, Int32Array.from(starts)];
}

/** A value with the elements that the host would supply, at any sizes. */
export function tabulated(supply: Supply, conditions: Conditions): Value {
  const { device, dtype, sizes } = supply.placeholder;
  const own = dimsBehind(supply, conditions.binding);
  const [elements, offsets] = tabulate(supply, own, conditions);
  const table = tensorFromStorage("exportProgram", elements, { device, dtype, shape: [elements.length] });
  const row = [...own.dims.values()].reduce(
    (outer: SizeLike, dim) => sizeAdd(sizeMul(outer, dim.max - dim.min + 1), sizeSub(dim, dim.min)),
    0,
  );
  const { int32 } = dtypes;
  const reshaped = (value: Value, shape: number[]): Value =>
    Value.lazy(device, int32, { op: "RESHAPE", arg: { shape } }, [value]);
  const gather = (from: Value, at: Value): Value =>
    Value.lazy(device, from.dtype, { op: "GATHER", arg: { axis: 0 } }, [from, at]);
  const at = Value.lazy(device, int32, row instanceof Dim ? { op: "SIZE", arg: row } : { op: "CONST", arg: row }, []);
  const start = reshaped(gather(heldBy(tensor(offsets, { device }), "exportProgram"), reshaped(at, [1])), []);
  const counting = Value.lazy(device, int32, { op: "IOTA", arg: { size: graphSize(sizes[0]) } }, []);
  const positions = Value.lazy(device, int32, { op: "ADD", arg: undefined }, [counting, start]);
  return gather(heldBy(table, "exportProgram"), positions);
}
