import { GradientError, noGrad, type Tensor, tensor, zeros } from "@weft/tensor";
import { assertKind, composite, guarded, isLeaf, realNumber, show, workingType } from "@weft/tensor/internal";

/** Zeros in which an optimizer keeps something about a parameter. For a 16-bit one they are float32. */
export const stateFor = ({ device, dtype }: Tensor, shape: readonly number[]): Tensor =>
  zeros(shape, { device, dtype: workingType(dtype) });

function listOf(name: string, parameters: Iterable<Tensor>): readonly Tensor[] {
  if (typeof parameters?.[Symbol.iterator] !== "function") {
    throw new TypeError(`${name}: expected a list of tensors, such as model.parameters(), but got ${show(parameters)}`);
  }
  const list = [...parameters];
  if (list.length === 0) throw new RangeError(`${name}: the list of parameters is empty`);
  for (const [i, parameter] of list.entries()) {
    assertKind(name, `parameter ${i}`, parameter, "float");
    if (!isLeaf(parameter, name)) throw new GradientError(`${name}: parameter ${i}, a ${parameter}, is not a leaf`);
  }
  if (new Set(list).size < list.length) throw new RangeError(`${name}: a parameter is in the list twice`);
  return Object.freeze(list);
}

/** Updates parameters from their gradients. All that changes from step to step is in tensors, so `jit` replays it. */
export abstract class Optimizer {
  /** The tensors that it updates. */
  readonly parameters: readonly Tensor[];
  readonly #name: string;
  #lr: number;
  /** The learning rate for each parameter. Those of one device and dtype share a tensor. */
  readonly #rates: readonly Tensor[];

  protected constructor(name: string, parameters: Iterable<Tensor>, lr: number) {
    this.parameters = listOf(name, parameters);
    this.#name = name;
    this.#lr = realNumber(name, "lr", lr, 0);
    const distinct: Tensor[] = [];
    this.#rates = this.parameters.map(({ device, dtype }) => {
      const known = distinct.find((rate) => rate.device === device && rate.dtype === workingType(dtype));
      if (!known) distinct.push(tensor(lr, { device, dtype: workingType(dtype) }));
      return known ?? distinct[distinct.length - 1];
    });
  }

  /** The learning rate. A new one takes effect in a jitted step with no new trace. */
  get lr(): number {
    return guarded(() => this.#lr);
  }

  set lr(lr: number) {
    this.#lr = realNumber(this.#name, "lr", lr, 0);
    for (const rate of new Set(this.#rates)) {
      const given = tensor(lr, { device: rate.device, dtype: rate.dtype });
      rate.copy_(given);
      given.dispose();
    }
  }

  /** Sets the gradient of every parameter to null. */
  zeroGrad(): void {
    for (const parameter of this.parameters) parameter.grad = null;
  }

  /** Updates each parameter that has a gradient. */
  step(): void {
    noGrad(() => {
      for (const [i, parameter] of this.parameters.entries()) {
        const [{ grad }, rate] = [parameter, this.#rates[i]];
        if (grad) composite(() => parameter.sub_(this.change(i, grad.to(rate.dtype), rate)));
      }
    });
  }

  /** Updates the state of parameter `i`, and gives what is to be taken from that parameter. */
  protected abstract change(i: number, grad: Tensor, lr: Tensor): Tensor;
}
