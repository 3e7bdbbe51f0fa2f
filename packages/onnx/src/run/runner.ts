// Runs a model with its plans kept. As much of the graph as needs no reading is traced once and then replayed; that is
// all of it for most models. The rest is interpreted in each run, waiting for the device where it must.
import type { Device } from "@weft/codegen";
import { toStorage } from "@weft/dtype";
import { noGrad, type Tensor } from "@weft/tensor";
import { knownRange, realizeTogether, sourcesAmong, trustedJit, workingType } from "@weft/tensor/extend";
import { Constant, type Datum, isShaped } from "../constant.js";
import { OnnxError } from "../errors.js";
import { describeNode } from "../file/order.js";
import type { Graph, ValueType } from "../graph.js";
import { elementsOf } from "../shapes.js";
import type { Work } from "./call.js";
import { Frame } from "./frame.js";
import { roundedTo } from "./half.js";
import type { Weights } from "./weights.js";

/** Tensors by name. */
export type Feeds = readonly (readonly [string, Tensor])[];

// An input of integers or bools this small, if a shape or a branch depends on it, gets a plan for each of its values.
const MAX_SWITCH_ELEMENTS = 8;

/** How far a trace got. */
type Progress =
  | { readonly outputs: readonly Tensor[] }
  | { readonly position: number; readonly live: readonly [string, Datum | undefined][] };

/** Thrown out of a trace that has found more inputs which act as switches. */
class MoreSwitches {}

async function download(tensor: Tensor): Promise<Constant> {
  const { dtype, shape } = tensor;
  // The host remembers the range of the integers that it uploads, which spares a GPU the round trip.
  const [least, greatest] = knownRange(tensor) ?? [];
  if (elementsOf(shape) === 1 && least === greatest && Number.isSafeInteger(least))
    return Constant.of(dtype, [least ?? 0], shape);
  const elements = await tensor.data();
  return new Constant(dtype, shape, workingType(dtype) === dtype ? elements : toStorage(dtype, elements));
}

/** Runs one model. */
export class Runner {
  readonly #switches = new Set<string>();
  /** The switches' values in the call that is being traced. */
  #settings: ReadonlyMap<string, Constant> = new Map();
  readonly #traced = trustedJit((_settings: string, feeds: Feeds) => this.#trace(feeds));

  constructor(
    private readonly graph: Graph,
    private readonly outputTypes: readonly (ValueType | undefined)[],
    private readonly device: Device,
    private readonly weights: Weights,
  ) {}

  #frame(feeds: Iterable<readonly [string, Datum | undefined]>): Frame {
    return new Frame(this.graph, this.device, new Map([...this.weights.changed(), ...feeds]));
  }

  /** Each output as a tensor of its own. */
  #outputs(data: readonly Datum[]): Tensor[] {
    return data.map((datum, i) => {
      if (!isShaped(datum)) throw new OnnxError(`the output ${JSON.stringify(this.graph.outputs[i])} is not a tensor`);
      return roundedTo(this.outputTypes[i], datum instanceof Constant ? datum.on(this.device) : datum.clone());
    });
  }

  /** The outputs as lazy tensors, with every loop unrolled. */
  forward(feeds: Feeds): Tensor[] {
    const work = this.#frame(feeds).finish();
    for (let step = work.next(); ; step = work.next()) {
      if (step.done) return this.#outputs(step.value);
      if (step.value.kind === "read") {
        const node = describeNode(step.value.node);
        throw new OnnxError(
          `forward: a shape or a branch at the ${node} depends on data; use run(), which can wait for it`,
        );
      }
    }
  }

  #trace(feeds: Feeds): Progress {
    const frame = this.#frame([...feeds, ...this.#settings]);
    const step = frame.finish().next();
    if (step.done) return { outputs: this.#outputs(step.value) };
    // What a classical model reads is a row of features, however few and whole they are.
    if (step.value.kind === "read" && !step.value.node.operator.startsWith("ai.onnx.ml.")) {
      const sources = sourcesAmong(
        step.value.tensor,
        feeds.map(([, tensor]) => tensor),
      );
      const causes = feeds.filter(([, tensor]) => sources.includes(tensor));
      const isSwitch = ({ dtype, shape }: Tensor): boolean =>
        dtype.kind !== "float" && elementsOf(shape) <= MAX_SWITCH_ELEMENTS;
      if (causes.length > 0 && causes.every(([, tensor]) => isSwitch(tensor))) {
        for (const [name] of causes) this.#switches.add(name);
        throw new MoreSwitches();
      }
    }
    return { position: frame.position, live: frame.live() };
  }

  async #interpret(work: Work<Datum[]>): Promise<Tensor[]> {
    let answer: Constant | undefined;
    for (;;) {
      const step = noGrad(() => work.next(answer));
      if (step.done) return noGrad(() => this.#outputs(step.value));
      const pause = step.value;
      answer = pause.kind === "read" ? await download(pause.tensor) : undefined;
      if (pause.kind === "flush") await realizeTogether(pause.tensors);
    }
  }

  async #start(feeds: Feeds): Promise<Progress> {
    for (;;) {
      const settings = new Map<string, Constant>();
      for (const [name, tensor] of feeds) {
        if (this.#switches.has(name) && elementsOf(tensor.shape) <= MAX_SWITCH_ELEMENTS)
          settings.set(name, await download(tensor));
      }
      const key = [...settings].map(([name, { shape, data }]) => `${name} ${shape} ${data}`).join("\n");
      const rest = feeds.filter(([name]) => !settings.has(name));
      const traced = this.#traced;
      this.#settings = settings;
      try {
        return noGrad(() => traced(key, rest));
      } catch (error) {
        if (!(error instanceof MoreSwitches)) throw error;
      }
    }
  }

  /** The outputs, once the device has computed them. */
  async run(feeds: Feeds): Promise<readonly Tensor[]> {
    const progress = await this.#start(feeds);
    const outputs =
      "outputs" in progress
        ? progress.outputs
        : await this.#interpret(Object.assign(this.#frame(progress.live), { position: progress.position }).finish());
    await realizeTogether(outputs);
    return outputs;
  }
}
