// One case of a function as a recipe with no host in it. It has the outputs that `jit` would compute, so that it gets
// the same kernels, and so the same results.
import { dtypes } from "@weft/dtype";
import { nameOf } from "@weft/dtype/internal";
import type { StoredError } from "@weft/run/internal";
import { Dim, Tensor, tensor } from "@weft/tensor";
import type { RandomStream } from "@weft/tensor/extend";
import {
  bindRecipe,
  type Donation,
  failureOf,
  heldBy,
  isInput,
  type Origin,
  possibleDonations,
  type Recipe,
  storedFor,
  upstream,
  Value,
  wrap,
  writeRecipe,
} from "@weft/tensor/internal";
import { postorder } from "@weft/uop/internal";
import type { Inputs } from "./inputs.js";
import { drawsOf, type State } from "./state.js";
import { tabulated } from "./tables.js";
import type { Case } from "./variants.js";

/** Where some elements come from: a position among the program's inputs and then its state, a constant, or an output. */
export type Source = { readonly given: number } | { readonly constant: Tensor } | { readonly output: number };

/** A function from inputs, state and constants to results and the next state. */
export interface PureFunction extends Case {
  readonly recipe: Recipe;
  readonly donations: readonly Donation[];
  /** One for each of the recipe's inputs. */
  readonly sources: readonly Source[];
  readonly results: readonly { readonly source: Source; readonly value: Value }[];
  /** Each is a position in the state, and that of the output with its next value. */
  readonly updates: readonly (readonly [number, number])[];
  /** The error of each check whose report is an output. */
  readonly checks: readonly (StoredError & { readonly output: number })[];
}

const lazy = (origin: Origin, ...sources: Value[]): Value =>
  Value.lazy(sources[0].device, sources[0].dtype, origin, sources);

/** The words of a random stream, so many draws on. */
function advanced(words: Value, draws: number): Value {
  if (draws === 0) return words;
  const step = tensor(Uint32Array.of(0, 0, draws), { device: words.device });
  return lazy({ op: "ADD", arg: undefined }, words, heldBy(step, "exportProgram"));
}

/** The traced values again, with others in the place of some. All is to run on one device, so moves are left out. */
function substitute(roots: readonly Value[], replacements: ReadonlyMap<Value, Value>): (value: Value) => Value {
  const copies = new Map(replacements);
  const copyOf = (value: Value): Value => copies.get(value) ?? value;
  for (const value of postorder(roots, ({ traced, sources }) => (traced ? sources : []))) {
    const { device, dtype, origin, traced } = value;
    if (!traced || !origin) continue;
    const sources = value.sources.map(copyOf);
    copies.set(value, origin.op === "TRANSFER" ? sources[0] : Value.lazy(device, dtype, origin, sources));
  }
  return copyOf;
}

/** The name of the errors of a class. */
export const nameOfErrors = (type: Error["constructor"]): string => Reflect.construct(type, [""]).name;

function checksOf({ lines, checks, outputs }: Recipe): PureFunction["checks"] {
  return checks.flatMap((line, i) => {
    const { origin } = lines[line];
    // A log is how weft prints for a kernel.
    if (origin?.op !== "CHECK" || origin.isLog) return [];
    const unexplained = {
      type: RangeError,
      message: "a check of the data failed; the function itself would say which",
    };
    const { type, message, shows } = { shows: undefined, ...(failureOf(origin.arg) ?? unexplained) };
    return { output: outputs.length + i, type: nameOfErrors(type), message, ...(shows && { shows: nameOf(shows) }) };
  });
}

/** A case of a function, with its state and its draws as inputs and outputs. `changed` are the inputs to give back too. */
export function pureFunctionOf(of: Case, inputs: Inputs, state: State, changed: readonly Tensor[]): PureFunction {
  const { traced, fixed } = of;
  const owners = new Map<Value, Tensor | RandomStream>(traced.tensors);
  const next = new Map<Tensor | RandomStream, Value>(traced.updates);
  const { actions, conditions } = traced.recording.trace;
  const supplied = new Map<Value, Value>();
  for (const action of actions) {
    if (action.kind === "supply" && !action.stream) supplied.set(action.placeholder, tabulated(action, conditions));
  }
  for (const stream of new Set(drawsOf(traced).map((draw) => draw.stream))) {
    const own = drawsOf(traced).filter((draw) => draw.stream === stream);
    const words = Value.placeholder(own[0].placeholder);
    for (const [i, { placeholder }] of own.entries()) supplied.set(placeholder, advanced(words, i));
    owners.set(words, stream);
    next.set(stream, advanced(words, own.length));
  }
  const placeholders = new Map([...owners].map(([placeholder, owner]) => [owner, placeholder]));
  const sizeValue = (size: Dim): Value =>
    Value.lazy(inputs.device, size.max < 2 ** 31 ? dtypes.int32 : dtypes.int64, { op: "SIZE", arg: size }, []);
  const given = [
    ...traced.results.map(({ result }) => (result instanceof Dim ? sizeValue(result) : result)),
    ...changed.flatMap((input) => next.get(input) ?? placeholders.get(input) ?? []),
  ];
  const copyOf = substitute([...traced.recording.outputs, ...given, ...next.values()], supplied);

  // Each tensor of the state needs memory of its own, so a value that is anything else's too is copied.
  const taken = new Set<Value>();
  const updates = state.members.flatMap((member, position): [number, Value][] => {
    const found = next.get(member);
    const { base } = found ? copyOf(found) : { base: undefined };
    if (!base || base === placeholders.get(member)) return [];
    const isShared = isInput(base) || base.isLazy("DEPEND") || taken.has(base);
    taken.add(base);
    return [[position, isShared ? lazy({ op: "TRUST", arg: undefined }, base) : base]];
  });
  const results = given.map(copyOf);
  const wanted = storedFor([...traced.recording.outputs.map(copyOf), ...results, ...updates.map(([, value]) => value)]);
  const outputs = [...wanted].filter((value) => !isInput(value));
  const { recipe, inputs: read } = writeRecipe(upstream(outputs), outputs);
  const replaced = new Set(updates.map(([position]) => placeholders.get(state.members[position])));
  const donations = possibleDonations(read, outputs).filter(
    ({ input }) => replaced.has(read[input]) && !wanted.has(read[input]),
  );

  const outputPositions = new Map(outputs.map((value, position) => [value, position]));
  const givenPositions = new Map(
    [...inputs.list.map(({ tensor }) => tensor), ...state.members].map((each, i) => [each, i]),
  );
  function sourceOf({ base }: Value): Source {
    const output = outputPositions.get(base);
    if (output !== undefined) return { output };
    if (base.isLazy("DEPEND")) return sourceOf(base.sources[0]);
    const owner = owners.get(base);
    const position = owner && givenPositions.get(owner);
    if (position !== undefined) return { given: position };
    return { constant: owner instanceof Tensor ? owner : wrap(base) };
  }
  return {
    ...of,
    recipe: fixed.isEmpty ? recipe : bindRecipe(recipe, fixed),
    donations,
    sources: read.map(sourceOf),
    results: results.map((value) => ({ source: sourceOf(value), value })),
    updates: updates.map(([position, value]) => [position, outputs.indexOf(value)]),
    checks: checksOf(recipe),
  };
}
