// RNN, GRU and LSTM. They differ only in their cell; directions, lengths and layouts are shared.
import { arange, ShapeError, scan, stack, type Tensor, where, zeros } from "@weft/tensor";
import { requireShape, show } from "@weft/tensor/extend";
import type { Call, Table } from "../run/call.js";
import { upTo } from "../shapes.js";
import { activationNamed } from "./activation.js";

/** One direction of a layer. */
interface Layer {
  /** A state times the recurrent weights of `count` gates from `first` on, plus their bias. */
  recur(state: Tensor, first: number, count: number): Tensor;
  readonly activations: readonly ((x: Tensor) => Tensor)[];
  /** Limits what goes into a gate, if the node asks for that. */
  clip(x: Tensor): Tensor;
  readonly peepholes: readonly Tensor[] | undefined;
}

/** A kind of layer. */
export interface Cell {
  readonly gates: number;
  readonly states: number;
  readonly activations: readonly string[];
  /** The next state, from this one and from the input times its weights. The first part of a state is the output. */
  step(n: Call, layer: Layer, input: Tensor, state: readonly Tensor[]): Tensor[];
}

const simple: Cell = {
  gates: 1,
  states: 1,
  activations: ["Tanh"],
  step: (_, { recur, clip, activations: [f] }, input, [h]) => [f(clip(input.add(recur(h, 0, 1))))],
};

const gru: Cell = {
  gates: 3,
  states: 1,
  activations: ["Sigmoid", "Tanh"],
  step(n, { recur, clip, activations: [f, g] }, input, [h]) {
    const size = h.shape[1];
    const [update, reset] = f(clip(input.narrow(1, 0, 2 * size).add(recur(h, 0, 2)))).chunk(2, { dim: 1 });
    const recalled = n.flag("linear_before_reset") ? reset.mul(recur(h, 2, 1)) : recur(reset.mul(h), 2, 1);
    const proposed = g(clip(input.narrow(1, 2 * size, size).add(recalled)));
    return [update.neg().add(1).mul(proposed).add(update.mul(h))];
  },
};

/** The cell of an LSTM. */
export const lstm: Cell = {
  gates: 4,
  states: 2,
  activations: ["Sigmoid", "Tanh", "Tanh"],
  step(n, { recur, clip, peepholes, activations: [f, g, squash] }, input, [h, c]) {
    const sums = input.add(recur(h, 0, 4)).chunk(4, { dim: 1 });
    const gate = (i: number, seen: Tensor): Tensor =>
      f(clip(peepholes ? sums[i].add(peepholes[i].mul(seen)) : sums[i]));
    const admit = gate(0, c);
    const keep = n.flag("input_forget") ? admit.neg().add(1) : gate(2, c);
    const next = keep.mul(c).add(admit.mul(g(clip(sums[3]))));
    return [gate(1, next).mul(squash(next)), next];
  },
};

/** The activations of every direction. Each takes the coefficients that it needs from the front of the lists. */
function activationsOf(n: Call, cell: Cell, directions: number): ((x: Tensor) => Tensor)[] {
  const given = n.strings("activations", []);
  const lists = [[...n.numbers("activation_alpha", [])], [...n.numbers("activation_beta", [])]];
  return upTo(directions * cell.activations.length).map((i) =>
    activationNamed(given[i] ?? cell.activations[i % cell.activations.length], (_, position) =>
      lists[position].shift(),
    ),
  );
}

/**
 * Runs a layer, whose weights are [directions, gates * size, inputs] and [directions, gates * size, size]. The input and
 * the state go through `operand` before they are multiplied by those.
 */
export function recurrent(
  n: Call,
  cell: Cell,
  weights = n.input(1),
  recurrence = n.input(2),
  operand = (x: Tensor): Tensor => x,
): Tensor[] {
  const turned = (x: Tensor): Tensor => (n.flag("layout") ? x.transpose(0, 1) : x);
  const x = turned(n.input(0));
  const reversals = n.choose("direction", "forward", {
    forward: [false],
    reverse: [true],
    bidirectional: [false, true],
  });
  const [length, batch, width] = x.size();
  const size = recurrence.shape[2];
  const unsuited = (): Error =>
    new ShapeError(
      `the weights ${show(weights.size())} and ${show(recurrence.size())} do not suit the input ${show(x.size())}`,
    );
  if (x.shape.length !== 3) throw unsuited();
  requireShape(weights.size(), [reversals.length, cell.gates * size, width], unsuited);
  const [activations, limit] = [activationsOf(n, cell, reversals.length), n.number("clip", Infinity)];
  const known = n.known(4)?.numbers;
  const lengths = known?.every((each) => each === length) ? undefined : n.optional(4)?.reshape([batch, 1]);
  const times = arange(length, { device: n.device });
  const rows: Tensor[][] = [];
  for (const [direction, isReversed] of reversals.entries()) {
    const own = (of: Tensor): Tensor => of.slice(direction);
    const biases = n.has(3) ? own(n.input(3)).chunk(2) : undefined;
    const product = operand(x).matmul(own(weights).transpose(0, 1));
    const inputs = biases ? product.add(biases[0]) : product;
    const layer: Layer = {
      recur(state, first, count) {
        const gates = (of: Tensor): Tensor => of.narrow(0, first * size, count * size);
        const sums = operand(state).matmul(gates(own(recurrence)).transpose(0, 1));
        return biases ? sums.add(gates(biases[1])) : sums;
      },
      activations: activations.slice(direction * cell.activations.length),
      clip: (sums) => (limit < Infinity ? sums.clamp(-limit, limit) : sums),
      peepholes: cell === lstm && n.has(7) ? own(n.input(7)).chunk(3) : undefined,
    };
    const initial = upTo(cell.states).map((i) =>
      n.has(5 + i) ? own(turned(n.input(5 + i))) : zeros([batch, size], { device: n.device, dtype: x.dtype }),
    );
    const step = (state: Tensor[], [input, time]: Tensor[]): [Tensor[], Tensor] => {
      const next = cell.step(n, layer, input, state);
      if (!lengths) return [next, next[0]];
      const isLive = lengths.gt(time);
      return [next.map((part, i) => where(isLive, part, state[i])), where(isLive, next[0], 0)];
    };
    const directed = (sequence: Tensor): Tensor => (isReversed ? sequence.flip([0]) : sequence);
    const [last, outputs] = scan(step, initial, [inputs, times].map(directed));
    rows.push([directed(outputs), ...last]);
  }
  const sequence = stack(
    rows.map(([outputs]) => outputs),
    { dim: 1 },
  );
  const states = upTo(cell.states).map((i) => turned(stack(rows.map((row) => row[1 + i]))));
  return [n.flag("layout") ? sequence.permute([2, 0, 1, 3]) : sequence, ...states];
}

/** The recurrent layers. */
export const recurrentOperators: Table = {
  GRU: (n) => recurrent(n, gru),
  LSTM: (n) => recurrent(n, lstm),
  RNN: (n) => recurrent(n, simple),
};
