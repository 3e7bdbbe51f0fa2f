// Runs a model with its plans kept. As much of the graph as needs no reading is traced once and then replayed; that is
// all of it for most models. The rest is interpreted in each run, waiting for the device where it must.

import type { Device } from "@weft/codegen";
import { type Scalar, toStorage } from "@weft/dtype";
import { type Dim, noGrad, type Tensor } from "@weft/tensor";
import { knownRange, realizeTogether, sizeProduct, sourcesAmong, trustedJit, workingType } from "@weft/tensor/extend";
import { areNumbers, Constant, type Datum, fromElements, isShaped, smallElements } from "../constant.js";
import { OnnxError } from "../errors.js";
import { describeNode } from "../file/order.js";
import type { Graph, ValueType } from "../graph.js";
import { elementsOf, isBelow } from "../shapes.js";
import type { Pause } from "./call.js";
import { Frame } from "./frame.js";
import { roundedTo } from "./half.js";
import { type Feeds, fits, type Pattern, Sizing } from "./sizing.js";
import type { Weights } from "./weights.js";

// An input of integers or bools this small, if a shape or a branch depends on it, gets a plan for each of its values.
const MAX_SWITCH_ELEMENTS = 8;

const PATTERNS_KEPT = 32;

/** A small tensor that the host has worked out. A replay gives a number for each Dim in it. */
interface Known extends Pick<Tensor, "dtype" | "shape"> {
  readonly name: string;
  readonly elements: readonly (Scalar | Dim)[];
}

type Values = readonly (readonly [string, Datum | undefined])[];

/** How far a trace got. */
type Progress =
  | { readonly outputs: readonly Tensor[] }
  | {
      readonly position: number;
      readonly live: readonly [string, Datum | undefined][];
      readonly known: readonly Known[];
    };

/** The model, traced for each setting of its switches. */
type Traced = (settings: string, feeds: Feeds) => Progress;

/** The traces for the calls that fit a pattern. */
interface General {
  readonly pattern: Pattern;
  readonly traced: Traced;
  /** Whether a trace has failed where one for fixed sizes did not. No more are tried, but those that it has still run. */
  needsNumbers: boolean;
}

/** Thrown out of a trace that could not be made with Dims. */
class NeedsNumbers {}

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
  readonly #fixed: Traced = trustedJit((_settings, feeds) => this.#trace(feeds));
  readonly #sizing: Sizing;
  #generals: readonly General[] = [];

  constructor(
    private readonly graph: Graph,
    private readonly outputTypes: readonly (ValueType | undefined)[],
    private readonly device: Device,
    private readonly weights: Weights,
  ) {
    this.#sizing = new Sizing(graph.declarations);
  }

  /** A frame for some feeds. One that goes on from where a trace stopped has the `values` that were live there. */
  #frame(feeds: Values, values = feeds): Frame {
    const changed = this.weights.changed();
    const overridden = new Set([...changed, ...feeds].flatMap(([name]) => this.graph.initializers.get(name) ?? []));
    return new Frame(this.graph, this.device, new Map([...changed, ...values]), overridden);
  }

  /** Each output as a tensor of its own. */
  #outputs(data: readonly Datum[]): Tensor[] {
    return data.map((datum, i) => {
      if (!isShaped(datum)) throw new OnnxError(`the output ${JSON.stringify(this.graph.outputs[i])} is not a tensor`);
      return roundedTo(this.outputTypes[i], datum instanceof Constant ? datum.on(this.device) : datum.clone());
    });
  }

  /** The outputs as lazy tensors. A loop that the host follows is unrolled whole. */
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

  /** Throws if a read shows that some inputs are switches, or that the dynamic sizes themselves are needed. */
  #reviewRead({ tensor, node }: Extract<Pause, { kind: "read" }>, feeds: Feeds): void {
    const tensors = feeds.map(([, feed]) => feed);
    const sources = sourcesAmong(tensor, tensors);
    if (sources.length === 0) {
      if (tensors.every((feed) => areNumbers(feed.size()))) return;
      throw new NeedsNumbers();
    }
    const isSwitch = (source: Tensor): boolean =>
      source.dtype.kind !== "float" && !isBelow(MAX_SWITCH_ELEMENTS, sizeProduct(source.size()));
    // What a classical model reads is a row of features, however few and whole they are.
    if (node.operator.startsWith("ai.onnx.ml.") || !sources.every(isSwitch)) return;
    for (const [name, feed] of feeds) if (sources.includes(feed)) this.#switches.add(name);
    throw new MoreSwitches();
  }

  #trace(feeds: Feeds): Progress {
    const frame = this.#frame([...feeds, ...this.#settings]);
    const step = frame.finish().next();
    if (step.done) return { outputs: this.#outputs(step.value) };
    if (step.value.kind === "read") this.#reviewRead(step.value, feeds);
    const live: [string, Datum | undefined][] = [];
    const known: Known[] = [];
    for (const [name, datum] of frame.live()) {
      const elements = smallElements(datum);
      if (elements && isShaped(datum)) known.push({ name, dtype: datum.dtype, shape: datum.shape, elements });
      else live.push([name, datum]);
    }
    return { position: frame.position, live, known };
  }

  #generalFor(pattern: Pattern): General {
    const axes = pattern.map(([, sizes]) => [null, sizes.map((size) => (typeof size === "number" ? null : size))]);
    const trace: Traced = (_settings, given) => {
      if (general.needsNumbers) throw new NeedsNumbers();
      try {
        return this.#trace(given);
      } catch (error) {
        throw error instanceof MoreSwitches ? error : new NeedsNumbers();
      }
    };
    const general = { pattern, traced: trustedJit(trace, { dynamic: [null, axes] }), needsNumbers: false };
    return general;
  }

  /**
   * Whatever goes wrong with Dims, such as an operator that needs a number or a check on the sizes, the trace for the
   * call's own sizes has the last word.
   */
  #replayIn(general: General | undefined, settings: string, feeds: Feeds): Progress {
    // These are not called as methods, or jit would watch all that their holder leads to.
    const fixed = this.#fixed;
    if (!general) return fixed(settings, feeds);
    const { traced } = general;
    try {
      return traced(settings, feeds);
    } catch (error) {
      if (error instanceof MoreSwitches) throw error;
      const progress = fixed(settings, feeds);
      general.needsNumbers ||= error instanceof NeedsNumbers;
      return progress;
    }
  }

  /** Replays a trace that holds for the call, after making one if need be. Sizes that are refused are not remembered. */
  #replay(settings: string, feeds: Feeds): Progress {
    const sizing = this.#sizing;
    const general = sizing.areFirst(feeds)
      ? undefined
      : (this.#generals.find(({ pattern }) => fits(feeds, pattern)) ?? this.#generalFor(sizing.patternFor(feeds)));
    const progress = this.#replayIn(general, settings, feeds);
    sizing.note(feeds);
    if (general && !this.#generals.includes(general))
      this.#generals = [...this.#generals, general].slice(-PATTERNS_KEPT);
    return progress;
  }

  /** Runs the rest of the graph, from where a trace stopped. */
  async #interpret(
    feeds: Feeds,
    { position, live, known }: Extract<Progress, { position: number }>,
  ): Promise<Tensor[]> {
    const constants = known.map((each) => [each.name, fromElements(this.device, each, each.elements)] as const);
    const work = Object.assign(this.#frame(feeds, [...live, ...constants]), { position }).finish();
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
      this.#settings = settings;
      try {
        return noGrad(() => this.#replay(key, rest));
      } catch (error) {
        if (!(error instanceof MoreSwitches)) throw error;
      }
    }
  }

  /** The outputs, once the device has computed them. */
  async run(feeds: Feeds): Promise<readonly Tensor[]> {
    const progress = await this.#start(feeds);
    const outputs = "outputs" in progress ? progress.outputs : await this.#interpret(feeds, progress);
    await realizeTogether(outputs);
    return outputs;
  }
}
