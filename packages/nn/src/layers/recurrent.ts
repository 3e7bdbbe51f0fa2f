// Recurrent layers. Each layer, in each direction, is one scan.
import { cat, ShapeError, scan, stack, type Tensor, zeros } from "@weft/tensor";
import {
  assertNoExtra,
  assertSameType,
  deviceOf,
  flag,
  readOptions,
  realNumber,
  requireShape,
  requireSizes,
  show,
  wholeNumber,
} from "@weft/tensor/extend";
import { dropped } from "../functional/dropout.js";
import { linear } from "../functional/linear.js";
import { Module } from "../module.js";
import { upTo } from "../shapes.js";
import { LAYER_KEYS, type LayerOptions, uniform } from "./initialise.js";

/** The options of `GRU`. */
export interface GRUOptions extends LayerOptions {
  /** How many layers are stacked: 1 unless given. */
  readonly numLayers?: number;
  /** Takes and gives [batch, time, width] in place of [time, batch, width]. The state keeps its shape. */
  readonly batchFirst?: boolean;
  /** The probability with which each element is dropped between layers, in training mode. */
  readonly dropout?: number;
  /** Also runs backwards in time, and joins the two results along the width. */
  readonly bidirectional?: boolean;
}

/** The options of `LSTM`. */
export interface LSTMOptions extends GRUOptions {
  /** Projects the hidden state down to this width, if it is above 0. */
  readonly projSize?: number;
}

const KEYS = ["numLayers", "batchFirst", "dropout", "bidirectional", ...LAYER_KEYS] as const;

abstract class Recurrent extends Module {
  /** The parameters, under PyTorch's names, such as `weight_ih_l0` and `bias_hh_l1_reverse`. */
  [key: `${"weight" | "bias"}_${string}`]: Tensor;
  readonly numLayers: number;
  readonly batchFirst: boolean;
  readonly dropout: number;
  readonly bidirectional: boolean;
  readonly #name: string;
  /** The width of each tensor of the state. The first is the result. */
  readonly #widths: readonly number[];

  protected constructor(
    name: "LSTM" | "GRU",
    readonly inputSize: number,
    readonly hiddenSize: number,
    options: LSTMOptions,
  ) {
    super();
    this.#name = name;
    this.numLayers = wholeNumber(name, "numLayers", options.numLayers ?? 1, 1);
    this.batchFirst = flag(name, "batchFirst", options.batchFirst);
    this.dropout = realNumber(name, "dropout", options.dropout ?? 0, 0, 1);
    this.bidirectional = flag(name, "bidirectional", options.bidirectional);
    wholeNumber(name, "inputSize", inputSize, 1);
    const projSize = wholeNumber(name, "projSize", options.projSize ?? 0, 0);
    if (projSize >= wholeNumber(name, "hiddenSize", hiddenSize, 1)) {
      throw new RangeError(`${name}: projSize must be below hiddenSize ${hiddenSize}, but is ${projSize}`);
    }
    const [gates, width] = [(name === "LSTM" ? 4 : 3) * hiddenSize, projSize || hiddenSize];
    this.#widths = name === "LSTM" ? [width, hiddenSize] : [width];
    const hasBias = flag(name, "bias", options.bias ?? true);
    for (const layer of upTo(this.numLayers)) {
      const suffixes = this.#suffixes(layer);
      const shapes = {
        weight_ih: [gates, layer === 0 ? inputSize : suffixes.length * width],
        weight_hh: [gates, width],
        ...(hasBias ? { bias_ih: [gates], bias_hh: [gates] } : {}),
        ...(projSize > 0 ? { weight_hr: [projSize, hiddenSize] } : {}),
      };
      for (const suffix of suffixes) {
        for (const [key, shape] of Object.entries(shapes)) {
          Object.assign(this, { [key + suffix]: uniform(shape, 1 / Math.sqrt(hiddenSize), options) });
        }
      }
    }
  }

  /** The next state, from what the input and the last result each add to the gates. */
  protected abstract advance(input: Tensor, hidden: Tensor, state: readonly Tensor[]): Tensor[];

  /** The result at every time, and the last state. */
  protected run(x: Tensor, start: readonly Tensor[] | null | undefined): [Tensor, Tensor[]] {
    const name = this.#name;
    deviceOf(name, [x, ...(start ?? [])]);
    assertSameType(name, x, this.weight_ih_l0, ...(start ?? []));
    const isBatched = x.shape.length === 3;
    const axes = this.batchFirst ? "batch, time" : "time, batch";
    const misshapen = (): Error =>
      new ShapeError(`${name}: the input must be [${axes}, ${this.inputSize}], but is a ${x}`);
    if (!isBatched && x.shape.length !== 2) throw misshapen();
    requireSizes(x.size(-1), "==", this.inputSize, misshapen);
    let sequence = !isBatched ? x.unsqueeze(1) : this.batchFirst ? x.transpose(0, 1) : x;
    const [length, batch] = sequence.size();
    const runs = this.numLayers * (this.bidirectional ? 2 : 1);
    requireSizes(0, "<", length, () => new ShapeError(`${name}: the sequence, a ${x}, is empty`));
    const shapes = this.#widths.map((width) => (isBatched ? [runs, batch, width] : [runs, width]));
    const first = shapes.map((shape, i) => {
      const given = start?.[i] ?? zeros(shape, { device: x.device, dtype: x.dtype });
      const state = `the ${i === 0 ? "hidden" : "cell"} state`;
      const refusal = (): Error =>
        new ShapeError(`${name}: ${state} must have shape ${show(shape)}, but has ${show(given.size())}`);
      requireShape(given.size(), shape, refusal);
      return given.reshape([runs, batch, this.#widths[i]]);
    });
    const last: Tensor[][] = [];
    for (const layer of upTo(this.numLayers)) {
      const input = layer > 0 && this.training ? dropped(sequence, this.dropout) : sequence;
      const results = this.#suffixes(layer).map((suffix) => {
        const [result, state] = this.#sweep(
          input,
          suffix,
          first.map((part) => part.slice(last.length)),
        );
        last.push(state);
        return result;
      });
      sequence = cat(results, { dim: 2 });
    }
    const output = !isBatched ? sequence.squeeze(1) : this.batchFirst ? sequence.transpose(0, 1) : sequence;
    return [
      output.clone(),
      shapes.map((shape, i) =>
        stack(last.map((state) => state[i]))
          .reshape(shape)
          .clone(),
      ),
    ];
  }

  #suffixes(layer: number): string[] {
    return this.bidirectional ? [`_l${layer}`, `_l${layer}_reverse`] : [`_l${layer}`];
  }

  /** Runs one layer in one direction over [time, batch, width]. */
  #sweep(input: Tensor, suffix: string, start: Tensor[]): [Tensor, Tensor[]] {
    const directed = (sequence: Tensor): Tensor => (suffix.endsWith("reverse") ? sequence.flip([0]) : sequence);
    const projection = this[`weight_hr${suffix}`];
    const step = (state: Tensor[], added: Tensor): [Tensor[], Tensor] => {
      const next = this.advance(added, linear(state[0], this[`weight_hh${suffix}`], this[`bias_hh${suffix}`]), state);
      if (projection) next[0] = linear(next[0], projection);
      return [next, next[0]];
    };
    // What the input adds needs no earlier step, so it is one large product.
    const added = linear(input, this[`weight_ih${suffix}`], this[`bias_ih${suffix}`]);
    const [last, results] = scan(step, start, directed(added));
    return [directed(results), last];
  }
}

/** Long short-term memory. */
export class LSTM extends Recurrent {
  constructor(inputSize: number, hiddenSize: number, options?: LSTMOptions) {
    super("LSTM", inputSize, hiddenSize, readOptions("LSTM", options, [...KEYS, "projSize"]));
    assertNoExtra("LSTM", arguments, 3);
  }

  /**
   * Maps [time, batch, inputSize] to the result at every time, and the last hidden and cell states. Those are
   * [layers * directions, batch, width], and start as zeros unless given. The batch may be left out.
   */
  forward(x: Tensor, state?: readonly [Tensor, Tensor] | null): [Tensor, [Tensor, Tensor]] {
    assertNoExtra("forward", arguments, 2);
    if (state && !(Array.isArray(state) && state.length === 2)) {
      throw new TypeError(`LSTM: the state must be [hidden, cell], but is ${show(state)}`);
    }
    const [output, [hidden, cell]] = this.run(x, state);
    return [output, [hidden, cell]];
  }

  protected override advance(input: Tensor, hidden: Tensor, state: readonly Tensor[]): Tensor[] {
    const [admit, keep, candidate, emit] = input.add(hidden).chunk(4, { dim: 1 });
    const cell = keep.sigmoid().mul(state[1]).add(admit.sigmoid().mul(candidate.tanh()));
    return [emit.sigmoid().mul(cell.tanh()), cell];
  }
}

/** A gated recurrent unit. */
export class GRU extends Recurrent {
  constructor(inputSize: number, hiddenSize: number, options?: GRUOptions) {
    super("GRU", inputSize, hiddenSize, readOptions("GRU", options, KEYS));
    assertNoExtra("GRU", arguments, 3);
  }

  /**
   * Maps [time, batch, inputSize] to the result at every time, and the last state. That is
   * [layers * directions, batch, hiddenSize], and starts as zeros unless given. The batch may be left out.
   */
  forward(x: Tensor, state?: Tensor | null): [Tensor, Tensor] {
    assertNoExtra("forward", arguments, 2);
    const [output, [hidden]] = this.run(x, state && [state]);
    return [output, hidden];
  }

  protected override advance(input: Tensor, hidden: Tensor, [last]: readonly Tensor[]): Tensor[] {
    const [fromInput, fromHidden] = [input, hidden].map((gates) => gates.chunk(3, { dim: 1 }));
    const [reset, keep] = [0, 1].map((gate) => fromInput[gate].add(fromHidden[gate]).sigmoid());
    const candidate = fromInput[2].add(reset.mul(fromHidden[2])).tanh();
    return [candidate.add(keep.mul(last.sub(candidate)))];
  }
}
