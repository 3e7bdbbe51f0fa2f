import { GradientError, noGrad, type Tensor, zeros } from "@weft/tensor";
import {
  assertKind,
  assertNoExtra,
  composite,
  flag,
  realNumber,
  show,
  soundGradient,
  workingType,
} from "@weft/tensor/extend";
import { refill, restore, type StateDict, snapshot, whenMoved } from "../state.js";
import { LearningRate, type Place } from "./learning-rate.js";

/** The options of every optimizer. */
export interface OptimizerOptions {
  /** The learning rate: 1e-3 unless given. */
  readonly lr?: number;
  /** This times the parameter is added to its gradient. */
  readonly weightDecay?: number;
  /** Climbs the gradient. */
  readonly maximize?: boolean;
}

interface Method {
  readonly name: string;
  /** PyTorch's names for what is kept about each parameter. "step" has no dimensions, and the others have its shape. */
  readonly slots: readonly string[];
  readonly decouplesDecay?: boolean;
}

/** Where a parameter's state is kept. For a 16-bit parameter it is float32. */
const placeOf = ({ device, dtype }: Tensor): Place => ({
  device,
  dtype: workingType(dtype),
});

function listOf(name: string, parameters: Iterable<Tensor>): readonly Tensor[] {
  if (typeof parameters?.[Symbol.iterator] !== "function") {
    throw new TypeError(`${name}: expected a list of tensors, such as model.parameters(), but got ${show(parameters)}`);
  }
  const list = [...parameters];
  if (list.length === 0) throw new RangeError(`${name}: the list of parameters is empty`);
  for (const [i, parameter] of list.entries()) {
    assertKind(name, `parameter ${i}`, parameter, "float");
    if (!parameter.isLeaf) throw new GradientError(`${name}: parameter ${i}, a ${parameter}, is not a leaf`);
  }
  if (new Set(list).size < list.length) throw new RangeError(`${name}: a parameter is in the list twice`);
  return Object.freeze(list);
}

/** Updates parameters from their gradients. All that changes from step to step is in tensors, so `jit` replays it. */
export abstract class Optimizer {
  /** The tensors that it updates. */
  readonly parameters: readonly Tensor[];
  /** @internal */
  readonly rate: LearningRate;
  readonly #method: Method;
  readonly #weightDecay: number;
  readonly #maximizes: boolean;
  /** For each parameter, a tensor for each slot. */
  readonly #states: readonly (readonly Tensor[])[];

  readonly #follow = (): void => {
    const places = this.parameters.map(placeOf);
    this.rate.moveTo(places);
    for (const [i, place] of places.entries()) {
      for (const slot of this.#states[i]) {
        if (slot.device !== place.device || slot.dtype !== place.dtype) refill("to", slot, slot, place);
      }
    }
  };

  protected constructor(method: Method, parameters: Iterable<Tensor>, options: OptimizerOptions) {
    const { name, slots } = method;
    this.parameters = listOf(name, parameters);
    this.rate = new LearningRate(name, options.lr ?? 1e-3);
    this.#method = method;
    this.#weightDecay = realNumber(name, "weightDecay", options.weightDecay ?? 0, 0);
    this.#maximizes = flag(name, "maximize", options.maximize);
    this.#states = this.parameters.map((parameter) =>
      slots.map((slot) => zeros(slot === "step" ? [] : parameter.shape, placeOf(parameter))),
    );
    this.#follow();
    whenMoved(this.parameters, this.#follow);
  }

  /** The learning rate. A new one takes effect in a jitted step with no new trace. */
  get lr(): number {
    return this.rate.value;
  }

  set lr(lr: number) {
    this.rate.value = lr;
  }

  /** Sets the gradient of every parameter to null. */
  zeroGrad(): void {
    for (const parameter of this.parameters) parameter.grad = null;
  }

  /** Updates each parameter that has a gradient. If any of that fails, nothing changes. */
  step(): void {
    assertNoExtra("step", arguments, 0);
    const update = (): void => {
      for (const [i, parameter] of this.parameters.entries()) {
        const grad = soundGradient(parameter);
        const lr = this.rate.at(placeOf(parameter));
        if (grad) composite(() => this.#update(parameter, grad.to(lr.dtype), lr, this.#states[i]));
      }
    };
    noGrad(() => this.rate.step(update));
  }

  /** A snapshot for `saveSafetensors`: "lr", and such keys as "state.0.exp_avg". The other options are not in it. */
  stateDict(): StateDict {
    return snapshot(this.#named());
  }

  /**
   * Copies a state in, in place, or throws with every mismatch and changes nothing. The next step uses it; the promise
   * is only for `lr`, which reads as the loaded rate once that has come from the device.
   */
  loadStateDict(state: Readonly<StateDict>): Promise<void> {
    restore(this.#named(), state, true);
    return this.rate.adopt(state.lr);
  }

  /** Updates a parameter's state, which is in the order of the slots, and gives what is to be taken from the parameter. */
  protected abstract change(slope: Tensor, lr: Tensor, state: readonly Tensor[]): Tensor;

  #update(parameter: Tensor, grad: Tensor, lr: Tensor, state: readonly Tensor[]): Tensor {
    const [slope, alpha] = [this.#maximizes ? grad.neg() : grad, this.#weightDecay];
    if (alpha === 0) return parameter.sub_(this.change(slope, lr, state));
    if (!this.#method.decouplesDecay) return parameter.sub_(this.change(slope.add(parameter, { alpha }), lr, state));
    return parameter.sub_(this.change(slope, lr, state).add(parameter.to(lr.dtype).mul(lr.mul(alpha))));
  }

  #named(): [string, Tensor][] {
    const slots = this.#states.flatMap((state, i) =>
      state.map((slot, j): [string, Tensor] => [`state.${i}.${this.#method.slots[j]}`, slot]),
    );
    return [["lr", this.rate.at(placeOf(this.parameters[0]))], ...slots];
  }
}
