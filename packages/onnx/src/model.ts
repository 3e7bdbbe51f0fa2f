// A loaded model, and the checks on what it is given.
import type { Device } from "@weft/codegen";
import { DTypeError, noGrad, ShapeError, Tensor, TraceError } from "@weft/tensor";
import { currentTrace, show } from "@weft/tensor/internal";
import type { Graph, ValueInfo } from "./graph.js";
import { type Feeds, Runner } from "./run/runner.js";
import { Weights } from "./run/weights.js";

/** A declared type as text, such as `float32 [batch, 3, ?]`. */
export const describeType = ({ dtype, shape }: ValueInfo): string =>
  `${dtype} ${shape ? `[${shape.map((size) => size ?? "?").join(", ")}]` : "of any shape"}`;

function assertMatches(caller: string, info: ValueInfo, given: unknown): asserts given is Tensor {
  const { name, dtype, shape } = info;
  const refusal = (): string => `${caller}: the input ${JSON.stringify(name)} must be ${describeType(info)}`;
  if (given === undefined) throw new TypeError(`${refusal()}, but is missing`);
  if (!(given instanceof Tensor)) throw new TypeError(`${refusal()}, in a tensor, but is ${show(given)}`);
  if (given.dtype !== dtype) throw new DTypeError(`${refusal()}, but is ${given.dtype}; cast it with to("${dtype}")`);
  if (!shape) return;
  if (
    shape.length !== given.shape.length ||
    shape.some((size, axis) => typeof size === "number" && size !== given.shape[axis])
  ) {
    throw new ShapeError(`${refusal()}, but has the shape ${show(given.shape)}`);
  }
}

/** An ONNX model, as `loadOnnx` gives it. */
export class OnnxModel {
  readonly #graph: Graph;
  readonly #weights: Weights;
  readonly #runner: Runner;

  /** @internal */
  constructor(
    graph: Graph,
    /** What it must be given, in the graph's order. Initializers are left out. */
    readonly inputs: readonly ValueInfo[],
    /** What it gives, in the graph's order. */
    readonly outputs: readonly ValueInfo[],
    /** Where its weights are, and where it runs. */
    readonly device: Device,
    /** The file's `metadata_props`, where some models keep their labels. */
    readonly metadata: Readonly<Record<string, string>>,
  ) {
    this.#graph = graph;
    this.#weights = new Weights(graph, device);
    this.#runner = new Runner(graph, device, this.#weights);
  }

  /** The main graph's initializers by name. One that requires a gradient, or is changed in place, is no longer folded. */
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
   * `jit`, and records no gradient.
   */
  async run(inputs: Readonly<Record<string, Tensor>> = {}): Promise<Record<string, Tensor>> {
    if (currentTrace()) throw new TraceError("run: a jitted function cannot wait; use forward()");
    // Copies take no memory, and keep the values as of this call.
    const feeds = noGrad(() => this.#feeds("run", inputs).map(([name, tensor]) => [name, tensor.clone()] as const));
    try {
      return this.#named(await this.#runner.run(feeds));
    } finally {
      for (const [, tensor] of feeds) tensor.dispose();
    }
  }

  /** The outputs as lazy tensors, for `jit` and for training. It throws where a shape or a branch depends on data. */
  forward(inputs: Readonly<Record<string, Tensor>> = {}): Record<string, Tensor> {
    return this.#named(this.#runner.forward(this.#feeds("forward", inputs)));
  }

  #named(outputs: readonly Tensor[]): Record<string, Tensor> {
    return Object.fromEntries(this.outputs.map(({ name }, i) => [name, outputs[i]]));
  }

  #feeds(caller: string, given: Readonly<Record<string, Tensor>>): Feeds {
    const expected = (): string =>
      this.inputs.map((info) => `${JSON.stringify(info.name)} (${describeType(info)})`).join(", ") || "none";
    if (typeof given !== "object" || given === null || given instanceof Tensor || Array.isArray(given)) {
      throw new TypeError(`${caller}: expected an object of tensors by name; the model's inputs are ${expected()}`);
    }
    const overrides = Object.keys(given).flatMap((name) => {
      if (this.#graph.inputs.includes(name)) return [];
      // An initializer is a default, which a caller may replace for one run.
      const initializer = this.#graph.initializers.get(name);
      if (initializer) return { name, dtype: initializer.dtype, shape: initializer.shape };
      throw new TypeError(`${caller}: the model has no input ${JSON.stringify(name)}; its inputs are ${expected()}`);
    });
    return [...this.inputs, ...overrides].map((info) => {
      const tensor: unknown = Object.hasOwn(given, info.name) ? given[info.name] : undefined;
      assertMatches(caller, info, tensor);
      return [info.name, tensor.to(this.device)];
    });
  }
}
