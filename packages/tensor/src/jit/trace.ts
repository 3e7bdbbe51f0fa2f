// One run of a jitted function. Tensors from outside are never touched: each gets a stand-in cell that holds a
// placeholder, and what happens to that cell is what a replay repeats.

import type { HostArray } from "@weft/dtype";
import { sameArg } from "@weft/uop/internal";
import { type Cell, wrap } from "../cell.js";
import type { Binding } from "../dim/binding.js";
import { type Conditions, gathering } from "../dim/conditions.js";
import type { Sizes } from "../dim/dim.js";
import { areFixed, isDynamic, shapeWith } from "../dim/shape.js";
import { TraceError } from "../errors.js";
import type { Step } from "../lazy/step.js";
import { Value } from "../lazy/value.js";
import type { RandomStream } from "../ops/random.js";
import { Tensor } from "../tensor.js";
import { setCurrentTrace } from "./current.js";
import { Watch } from "./watch.js";

/** Finds a tensor for one call, given the call's tensor arguments. */
export type Locator = (args: readonly Tensor[]) => Tensor;

/** Whether a call is like the traced one in some way that its signature does not show. */
export type Guard = (args: readonly Tensor[]) => boolean;

/** A tensor from outside the trace. */
export interface Outsider {
  readonly locate: Locator;
  readonly placeholder: Value;
  /** Its stand-in. */
  readonly cell: Cell;
  /** The tensor that it was in the traced call, until the trace ends. */
  original: Tensor | undefined;
  /** The node that its stand-in began with. */
  readonly leaf: Cell["node"];
  grad: "untouched" | "read" | "written";
  /** Whether the trace has read the gradient that it had outside, or that it had none. */
  dependsOnGrad?: boolean;
}

/** Something that the host does at the start of each call. */
export type Action =
  /** Makes an input. If that is the next draw of a random stream, `stream` finds the stream. */
  | {
      readonly kind: "supply";
      readonly placeholder: Value;
      readonly supply: (binding: Binding) => Tensor;
      /** What `supply` makes its elements with. */
      readonly elements: (numberOf: Binding["numberOf"]) => HostArray;
      readonly stream?: () => RandomStream;
    }
  /** Makes a step like a traced one. */
  | { readonly kind: "step"; readonly step: Step }
  /** Hands that step to the state on the host that goes with it. */
  | { readonly kind: "begin"; readonly step: Step; readonly begin: (step: Step) => void };

/** What must be the same about a tensor for a trace to hold: 0 needs no gradient, 1 is a leaf, 2 is computed. */
export const gradientRole = ({ node }: Cell): number => (!node ? 0 : node.kind === "leaf" ? 1 : 2);

/** What a jitted function did with the world outside it. */
export class Trace {
  readonly outsiders: Outsider[] = [];
  /** In the order in which the function came to them. */
  readonly actions: Action[] = [];
  readonly watch = new Watch();
  readonly guards: Guard[] = [];
  readonly #byTensor = new Map<Tensor, Outsider>();
  readonly #byCell = new Map<Cell, Outsider>();
  readonly #closedOver = new Set<Tensor>();
  #args: readonly Tensor[] = [];

  /**
   * `conditions` gathers what it assumes of its dynamic sizes. If it `isShared`, a tensor that the function reaches
   * must be among the arguments, and in a later call is whichever tensor has that place.
   */
  constructor(
    readonly conditions: Conditions,
    private readonly isShared = false,
  ) {}

  /** What is being traced, for errors. */
  get subject(): string {
    return "a jitted function";
  }

  /** The trace of `jit` that this is or, for the body of a loop, that this is within. */
  get ofJit(): Trace | undefined {
    return this;
  }

  /** Whether it may use the tensors of a trace. */
  isWithin(trace: Trace): boolean {
    return trace === this;
  }

  /** An int32 for the iteration of each loop whose body this is, or is within. */
  iterations(): Value[] {
    return [];
  }

  /** Calls `body` inside the trace, with a stand-in for each of the distinct tensors in `args`, some with `dynamic` sizes. */
  run<Result>(
    args: readonly Tensor[],
    dynamic: ReadonlyMap<Tensor, Sizes> | undefined,
    body: (standIns: Tensor[]) => Result,
  ): Result {
    setCurrentTrace(this);
    this.#args = args;
    try {
      const outsiders = args.map((tensor, i) => this.#admit(tensor, (given) => given[i], dynamic?.get(tensor)));
      return gathering(this.conditions, () =>
        body(outsiders.map(({ cell, placeholder }) => new Tensor(cell, placeholder))),
      );
    } finally {
      setCurrentTrace(undefined);
      // The trace outlives this call, and must not keep its batch alive.
      this.#args = [];
      this.#byTensor.clear();
      for (const outsider of this.outsiders) outsider.original = undefined;
    }
  }

  /** The stand-in for a tensor that the function reached without being given it. */
  closeOver(tensor: Tensor): Cell {
    if (this.isShared) {
      if (!this.#byTensor.has(tensor))
        throw new TraceError("sharedJit: the function reaches a tensor that its owner's description lacks");
    } else if (!this.#closedOver.has(tensor)) {
      this.#closedOver.add(tensor);
      const position = this.#args.indexOf(tensor);
      this.guards.push((args) => args.indexOf(tensor) === position);
    }
    const { cell, placeholder } = this.#byTensor.get(tensor) ?? this.#admitUnsigned(tensor, () => tensor);
    if (!isDynamic(placeholder.shape)) return cell;
    throw new TraceError(
      `jit: the function is given a ${tensor} with a dynamic size, and also reaches it in another way; use only the argument`,
    );
  }

  /** Whether the function has reached the tensor without being given it. */
  closesOver(value: unknown): value is Tensor {
    return value instanceof Tensor && this.#closedOver.has(value);
  }

  /** The outsider that a cell stands for, if any. */
  outsiderOf(cell: Cell): Outsider | undefined {
    return this.#byCell.get(cell);
  }

  /** Gives a stand-in the gradient that its tensor has outside, the first time that it is asked for. */
  willReadGrad(cell: Cell): void {
    const outsider = this.#byCell.get(cell);
    if (outsider?.grad !== "untouched") return;
    const current = (args: readonly Tensor[]): Tensor | null => outsider.locate(args).cell.peekGrad();
    const grad = outsider.original?.cell.peekGrad();
    const hadGrad = Boolean(grad);
    this.guards.push((args) => Boolean(current(args)) === hadGrad);
    if (grad) {
      // A cast, since the guard above comes first.
      const known =
        this.#byTensor.get(grad) ??
        this.#admitUnsigned(grad, (args) => current(args) as Tensor, outsider.placeholder.sizes);
      this.guards.push((args) => current(args) === known.locate(args));
      cell.setGrad(new Tensor(known.cell, known.placeholder), true);
    }
    outsider.grad = "read";
    outsider.dependsOnGrad = true;
  }

  /** Notes that a stand-in's gradient is replaced. */
  willWriteGrad(cell: Cell): void {
    const outsider = this.#byCell.get(cell);
    if (outsider) outsider.grad = "written";
  }

  /** Whether the cell is a leaf only inside the trace, because its tensor was computed outside. */
  isComputedOutside(cell: Cell): boolean {
    return this.#byCell.get(cell)?.original?.cell.node?.kind === "operation";
  }

  /** Throws if a backward pass inside the trace would have to go on outside it. */
  willAccumulate(cell: Cell): void {
    if (!this.isComputedOutside(cell)) return;
    throw new TraceError(
      "backward: inside jit, the gradient reached a tensor that was computed outside; " +
        "detach() it, compute it inside, or call backward() on the jitted function's result",
    );
  }

  /** Throws, naming `caller`, if the cell stands for a tensor from outside. */
  assertOwns(cell: Cell, caller: string): void {
    if (this.#byCell.has(cell)) throw new TraceError(`${caller}: jit cannot replay this on a tensor from outside it`);
  }

  #admit(original: Tensor, locate: Locator, sizes = original.sizes): Outsider {
    const { device, dtype } = original;
    const placeholder = Value.placeholder({ device, dtype, shape: shapeWith(sizes) });
    const { cell } = wrap(placeholder);
    cell.isAlias = original.cell.isAlias;
    if (original.cell.node) cell.node = { kind: "leaf", cell };
    const outsider: Outsider = { locate, placeholder, cell, original, leaf: cell.node, grad: "untouched" };
    this.outsiders.push(outsider);
    this.#byTensor.set(original, outsider);
    this.#byCell.set(cell, outsider);
    return outsider;
  }

  // The signature covers only the arguments, so any other tensor needs a guard. Only a gradient has dynamic sizes,
  // which are those of its tensor in every call.
  #admitUnsigned(original: Tensor, locate: Locator, sizes = original.sizes): Outsider {
    const { dtype, device } = original;
    const isFixed = areFixed(sizes);
    const role = gradientRole(original.cell);
    this.guards.push((args) => {
      const { cell } = locate(args);
      const { value } = cell;
      return (
        value?.dtype === dtype &&
        value.device === device &&
        (!isFixed || sameArg(value.shape, sizes)) &&
        gradientRole(cell) === role
      );
    });
    return this.#admit(original, locate, sizes);
  }
}
