// A loaded model, and the checks on what it is given.
import type { Device } from "@weft/codegen";
import { DTypeError, noGrad, ShapeError, Tensor, TraceError } from "@weft/tensor";
import { isInsideJit, requireShape, show } from "@weft/tensor/extend";
import { OnnxError } from "./errors.js";
import type { Reader } from "./file/reader.js";
import { type Graph, isMaps, type MapsType, type ValueInfo, type ValueType } from "./graph.js";
import { Runner } from "./run/runner.js";
import type { Feeds } from "./run/sizing.js";
import { Weights } from "./run/weights.js";
import { upTo } from "./shapes.js";
import { type NestedStrings, StringConstant, Vocabulary } from "./strings.js";

/** An output of a model: a tensor, strings, or for each row an object with a score under each class's label. */
export type OnnxOutput = Tensor | NestedStrings | readonly Record<string, number>[];

/** A declared type as text, such as `float32 [batch, 3, ?]`. */
export const describeType = ({ kind, dtype, shape }: ValueInfo): string =>
  `${kind ?? dtype} ${shape ? `[${shape.map((size) => size ?? "?").join(", ")}]` : "of any shape"}`;

const refusalOf = (caller: string, info: ValueInfo): string =>
  `${caller}: the input ${JSON.stringify(info.name)} must be ${describeType(info)}`;

function assertMatches(caller: string, info: ValueInfo, given: unknown): asserts given is Tensor {
  const { dtype, shape } = info;
  const refusal = (): string => refusalOf(caller, info);
  if (given === undefined) throw new TypeError(`${refusal()}, but is missing`);
  if (!(given instanceof Tensor)) throw new TypeError(`${refusal()}, in a tensor, but is ${show(given)}`);
  if (given.dtype !== dtype) throw new DTypeError(`${refusal()}, but is ${given.dtype}; cast it with to("${dtype}")`);
  if (!shape) return;
  const sizes = given.size();
  const wanted = shape.map((size, axis) => (typeof size === "number" ? size : sizes[axis]));
  requireShape(sizes, wanted, () => new ShapeError(`${refusal()}, but has the shape ${show(sizes)}`));
}

/** An object for each row of the scores. */
async function toMaps(scores: Tensor, { keys }: MapsType, vocabulary: Vocabulary): Promise<Record<string, number>[]> {
  const labels =
    keys instanceof StringConstant ? keys.numbers.map((code) => vocabulary.stringOf(code)) : Array.from(keys, String);
  const [[rows, columns], elements] = [scores.shape, await scores.data()];
  return upTo(rows).map((row) =>
    Object.fromEntries(labels.map((label, column) => [label, Number(elements[row * columns + column])])),
  );
}

/** An ONNX model, as `loadOnnx` gives it. */
export class OnnxModel {
  /** What it must be given, in the graph's order. Initializers are left out. */
  readonly inputs: readonly ValueInfo[];
  /** What it gives, in the graph's order. */
  readonly outputs: readonly ValueInfo[];
  readonly #outputTypes: readonly (ValueType | undefined)[];
  readonly #vocabulary: Vocabulary;
  readonly #graph: Graph;
  readonly #weights: Weights;
  readonly #runner: Runner;

  /** @internal */
  constructor(
    { graph, inputs, outputs, outputTypes, vocabulary }: Reader,
    /** Where its weights are, and where it runs. */
    readonly device: Device,
    /** The file's `metadata_props`, where some models keep their labels. */
    readonly metadata: Readonly<Record<string, string>>,
  ) {
    this.inputs = inputs;
    this.outputs = outputs;
    this.#outputTypes = outputTypes;
    this.#vocabulary = vocabulary;
    this.#graph = graph;
    this.#weights = new Weights(graph, device);
    this.#runner = new Runner(graph, outputTypes, device, this.#weights);
  }

  /** The main graph's initializers by name. One that requires a gradient, or is changed in place, no longer counts as a constant. */
  get initializers(): Readonly<Record<string, Tensor>> {
    return this.#weights.tensors;
  }

  /** The float initializers with their names, less statistics and settings such as a batch norm's running mean. */
  namedParameters(): [string, Tensor][] {
    return this.#weights.learned;
  }

  /** The tensors of `namedParameters`. None requires a gradient until it is told to. */
  parameters(): Tensor[] {
    return this.namedParameters().map(([, tensor]) => tensor);
  }

  /**
   * Computes the outputs, and resolves when the device has finished. It keeps a plan for each kind of input, needs no
   * `jit`, and records no gradient. Where an output is not a tensor, name the outputs' types as `Outputs`.
   */
  async run<Outputs extends { [Name in keyof Outputs]: OnnxOutput } = Record<string, Tensor>>(
    inputs: Readonly<Record<string, Tensor | NestedStrings>> = {},
  ): Promise<NoInfer<Outputs>> {
    if (isInsideJit()) throw new TraceError("run: a jitted function cannot wait; use forward()");
    // Strings that the model does not know have codes for this run alone.
    const vocabulary = new Vocabulary(this.#vocabulary);
    // Copies take no memory, and keep the values as of this call.
    const feeds = noGrad(() =>
      this.#feeds("run", inputs, vocabulary).map(([name, tensor]) => [name, tensor.clone()] as const),
    );
    try {
      const outputs: OnnxOutput[] = [];
      for (const [i, tensor] of (await this.#runner.run(feeds)).entries()) {
        const type = this.#outputTypes[i];
        if (type === "string") outputs.push(await vocabulary.decode(tensor));
        else outputs.push(isMaps(type) ? await toMaps(tensor, type, vocabulary) : tensor);
        if (outputs[i] !== tensor) tensor.dispose();
      }
      // A cast, since only the caller knows which model this is.
      return this.#named(outputs) as Outputs;
    } finally {
      for (const [, tensor] of feeds) tensor.dispose();
    }
  }

  /**
   * The outputs as lazy tensors, for `jit` and for training. Maps come as a matrix with a column for each class. It
   * throws where a shape or a branch depends on data, and if an input or an output holds strings.
   */
  forward(inputs: Readonly<Record<string, Tensor>> = {}): Record<string, Tensor> {
    const text = [...this.inputs, ...this.outputs].find(({ kind }) => kind === "strings");
    if (text)
      throw new OnnxError(`forward: ${JSON.stringify(text.name)} holds strings, which no tensor can; use run()`);
    return this.#named(this.#runner.forward(this.#feeds("forward", inputs, this.#vocabulary)));
  }

  #named<Output>(outputs: readonly Output[]): Record<string, Output> {
    return Object.fromEntries(this.outputs.map(({ name }, i) => [name, outputs[i]]));
  }

  #feeds(caller: string, given: Readonly<Record<string, Tensor | NestedStrings>>, vocabulary: Vocabulary): Feeds {
    const expected = (): string =>
      this.inputs.map((info) => `${JSON.stringify(info.name)} (${describeType(info)})`).join(", ") || "none";
    if (typeof given !== "object" || given === null || given instanceof Tensor || Array.isArray(given)) {
      throw new TypeError(`${caller}: expected an object of tensors by name; the model's inputs are ${expected()}`);
    }
    const overrides = Object.keys(given).flatMap((name): ValueInfo | [] => {
      if (this.#graph.inputs.includes(name)) return [];
      // An initializer is a default, which a caller may replace for one run.
      const initializer = this.#graph.initializers.get(name);
      if (initializer && !(initializer instanceof StringConstant))
        return { name, dtype: initializer.dtype, shape: initializer.shape };
      throw new TypeError(`${caller}: the model has no input ${JSON.stringify(name)}; its inputs are ${expected()}`);
    });
    return [...this.inputs, ...overrides].map((info) => {
      const input: unknown = Object.hasOwn(given, info.name) ? given[info.name] : undefined;
      const isText = info.kind === "strings" && input !== undefined;
      const tensor = isText ? vocabulary.encode(input, this.device, refusalOf(caller, info)) : input;
      assertMatches(caller, info, tensor);
      return [info.name, tensor.to(this.device)];
    });
  }
}
