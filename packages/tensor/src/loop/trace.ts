// One run of a loop's body, on placeholders. It may be inside a `jit` trace, or inside another body.
import type { GradNode } from "../autograd/tape.js";
import { type Cell, cellOf, wrap } from "../cell.js";
import { NO_DIMS } from "../dim/binding.js";
import { Conditions } from "../dim/conditions.js";
import { TraceError } from "../errors.js";
import { isKnown } from "../extend/known.js";
import { currentTrace, setCurrentTrace } from "../jit/current.js";
import type { Differentiable } from "../jit/derivative.js";
import { Trace } from "../jit/trace.js";
import { Value } from "../lazy/value.js";
import type { Tensor } from "../tensor.js";

/** A tensor from outside a body: what stands for it in there, and what it is outside. */
export interface Capture {
  readonly inside: Differentiable;
  readonly outside: Differentiable;
}

// What follows from sizes and from no more elements than this stands for itself, so that the host still knows it.
const MOST_KNOWN_ELEMENTS = 256;

/** What a loop's body did with the tensors around it. It may read them, but not change them. */
export class BodyTrace extends Trace {
  readonly captures: Capture[] = [];
  readonly #outer = currentTrace();
  readonly #standIns = new Map<Cell, Cell>();
  readonly #cells = new Set<Cell>();

  /** `name` is that of the loop's function, and `iteration` an int32 placeholder that counts its iterations. */
  constructor(
    readonly name: string,
    readonly iteration: Value,
  ) {
    super(currentTrace()?.conditions ?? new Conditions(NO_DIMS));
  }

  override get subject(): string {
    return `the body of ${this.name}`;
  }

  override get ofJit(): Trace | undefined {
    return this.#outer?.ofJit;
  }

  override isWithin(trace: Trace): boolean {
    return trace === this || !!this.#outer?.isWithin(trace);
  }

  override iterations(): Value[] {
    return [...(this.#outer?.iterations() ?? []), this.iteration];
  }

  /** Calls `body` inside the trace. */
  record<Result>(body: () => Result): Result {
    setCurrentTrace(this);
    try {
      const result = body();
      const written = this.outsiders.find(({ cell, placeholder }) => cell.value !== placeholder);
      if (written) throw this.#refusal(`updates a ${written.original} from outside it in place`);
      if (this.actions.some(({ kind }) => kind === "begin")) throw this.#refusal("steps an optimizer or a schedule");
      return result;
    } finally {
      setCurrentTrace(this.#outer);
    }
  }

  override closeOver(tensor: Tensor): Cell {
    const known = this.#standIns.get(tensor.cell);
    if (known) return known;
    setCurrentTrace(this.#outer);
    let outside: Differentiable;
    try {
      const { value, node } = cellOf(tensor, this.name);
      outside = { value, node };
    } finally {
      setCurrentTrace(this);
    }
    const standsForItself = !outside.node && isKnown(outside.value, MOST_KNOWN_ELEMENTS);
    const placeholder = standsForItself ? outside.value : Value.placeholder(outside.value);
    placeholder.extremes = outside.value.extremes;
    const { cell } = wrap(placeholder);
    const leaf: GradNode | undefined = outside.node && { kind: "leaf", cell };
    cell.node = leaf;
    this.captures.push({ inside: { value: placeholder, node: leaf }, outside });
    this.outsiders.push({ locate: () => tensor, placeholder, cell, original: tensor, leaf, grad: "untouched" });
    this.#standIns.set(tensor.cell, cell);
    this.#cells.add(cell);
    return cell;
  }

  override isComputedOutside(cell: Cell): boolean {
    return this.#cells.has(cell);
  }

  override willReadGrad(cell: Cell): void {
    if (this.#cells.has(cell)) throw this.#refusal("uses the grad of a tensor from outside it");
  }

  override willWriteGrad(cell: Cell): void {
    this.willReadGrad(cell);
  }

  override willAccumulate(cell: Cell): void {
    this.willReadGrad(cell);
  }

  override assertOwns(cell: Cell, caller: string): void {
    if (this.#cells.has(cell)) throw this.#refusal(`calls ${caller} on a tensor from outside it`);
  }

  #refusal(deed: string): TraceError {
    return new TraceError(`${this.name}: the body ${deed}, but is called only once; pass what changes in the carry`);
  }
}
