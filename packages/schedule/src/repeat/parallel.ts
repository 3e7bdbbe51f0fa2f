// A parallel loop as one kernel. Its iterations are the grid, and each runs the whole plan of the body on one thread,
// with the temporaries in local memory. So what one step stores is still in the cache when the next reads it.
import type { Target } from "@weft/codegen";
import { flatIndex, isProcessor, type NestedLoop, nestedKernel } from "@weft/codegen/internal";
import type { DType } from "@weft/dtype";
import { bounds } from "@weft/symbolic";
import { buffer, type Size, UOp } from "@weft/uop";
import { addSizes, mapGraph, multiplySizes, resultsOf, sameArg, sizeNode } from "@weft/uop/internal";
import type { Content, LooseStep } from "../emit.js";
import { unreshaped } from "../fusion/traits.js";
import { withInnerLoops } from "../memory.js";
import type { Body, Plan, PlannedLoop, Step } from "../plan.js";
import { mostOver } from "./extreme.js";

type Loop = UOp<"REPEAT">;

/** Where one of the body's slots lies in the kernel's memory. */
interface Place {
  readonly name: string;
  readonly offset: Size;
}

/** The memory that a temporary has been given, and its length. */
type Room = Place & { readonly length: Size };

/** Whether a box of a tensor is one run of its memory. */
function isInOnePiece(box: readonly Size[], whole: readonly Size[]): boolean {
  const first = box.findIndex((size) => size !== 1);
  return first < 0 || sameArg(box.slice(first + 1), whole.slice(first + 1));
}

class Nesting {
  readonly contents = new Map<string, Content>();
  readonly locals: { name: string; dtype: DType; length: Size }[] = [];
  /** The kernel's name for each of the graph's variables that it is given. */
  readonly given = new Map<string, string>();
  readonly #counters = new Map<string, string>();
  readonly #places = new Map<number, Place>();
  readonly #rooms = new Map<number, Room>();
  #loops = 0;
  #localBytes = 0;

  constructor(
    private readonly loop: Loop,
    private readonly count: Size,
    private readonly plan: Plan,
    private readonly target: Target,
  ) {}

  /** Says that a slot is in a buffer of the plan around the loop. */
  pass(slot: number, stem: string, content: Content, offset: Size = 0): void {
    const name = `${stem}${this.contents.size}`;
    this.contents.set(name, content);
    this.#places.set(slot, { name, offset });
  }

  /** The size in the kernel's own variables. */
  own(size: Size): Size {
    if (typeof size === "number") return size;
    return mapGraph<UOp>(size, (node, src) =>
      node.is("VARIABLE") ? this.#variable(node, node.arg.name) : node.withSources(src),
    );
  }

  /** The steps of a loop, and the loops among them. */
  nest({ first, end, loops, count = 0, iteration, swaps }: PlannedLoop): NestedLoop {
    const counter = `j${this.#loops++}`;
    const ownCount = this.own(count);
    this.#counters.set(iteration, counter);
    this.#swap(swaps, UOp.variable(iteration, 0, Math.max(0, Number(bounds(sizeNode(count)).max) - 1)));
    const body: NestedLoop["body"][number][] = [];
    for (let step = first, next = 0; step < end; ) {
      const inner = loops[next]?.first === step ? loops[next++] : undefined;
      body.push(inner ? this.nest(inner) : this.#kernel(this.plan.steps[step]));
      step = inner ? inner.end : step + 1;
    }
    this.#swap(swaps, sizeNode(count));
    return { counter, count: ownCount, body };
  }

  /** Puts temporaries where they are once they have been swapped so many times. */
  #swap(swaps: PlannedLoop["swaps"], times: UOp): void {
    for (const pair of swaps) {
      const { name, offset, length } = this.#roomFor(pair[0]);
      for (const [half, position] of pair.entries()) {
        const start = times.add(half).floorMod(2).mul(length);
        this.#places.set(this.loop.src.length + position, { name, offset: addSizes(offset, start) });
      }
    }
  }

  /** The memory of a temporary. If it is swapped, its partner's follows it. */
  #roomFor(position: number): Room {
    const known = this.#rooms.get(position);
    if (known) return known;
    const { iteration } = this.loop.arg;
    const { dtype, length: each } = this.plan.buffers[position];
    const isSwapped = withInnerLoops(this.plan.loops).some(({ swaps }) => swaps.some(([a]) => a === position));
    const length = mostOver(each, iteration, this.count);
    const whole = multiplySizes(length, isSwapped ? 2 : 1);
    const bytes = (Number(bounds(sizeNode(whole)).max) * dtype.bits) / 8;
    let place: Place;
    // The other half is for what the planners stage.
    if (this.#localBytes + bytes <= this.target.maxLocalBytes / 2) {
      place = { name: `local${this.locals.length}`, offset: 0 };
      this.locals.push({ name: place.name, dtype, length: this.own(whole) });
      this.#localBytes += bytes;
    } else {
      // What may be too large for a local is a slice of a buffer, which has one for each iteration.
      place = { name: `scratch${this.contents.size}`, offset: iteration.mul(whole) };
      this.contents.set(place.name, { dtype, length: multiplySizes(whole, this.count) });
    }
    this.#rooms.set(position, { ...place, length });
    return { ...place, length };
  }

  #placeOf(slot: number): Place {
    return this.#places.get(slot) ?? this.#roomFor(slot - this.loop.src.length);
  }

  #variable(node: UOp<"VARIABLE">, inGraph: string | number): UOp {
    if (typeof inGraph === "number") return UOp.const(node.dtype, inGraph);
    const name = this.#counters.get(inGraph) ?? this.given.get(inGraph) ?? `n${this.given.size}`;
    if (!this.#counters.has(inGraph)) this.given.set(inGraph, name);
    const { min, max } = bounds(node);
    return UOp.variable(name, min, max, node.dtype);
  }

  #kernel({ kernel, buffers, variables }: Step): UOp {
    const placeOf = (memory: UOp): Place | undefined => {
      const own = memory.op === "AFTER" ? memory.src[0] : memory;
      return own.is("BUFFER") ? this.#placeOf(buffers[own.arg.name]) : undefined;
    };
    return mapGraph<UOp>(kernel.root, (node, src) => {
      if (node.is("VARIABLE")) return this.#variable(node, variables[node.arg.name]);
      if (node.is("BUFFER")) return buffer(this.#placeOf(buffers[node.arg.name]).name, node.dtype.element);
      const offset = node.op === "LOAD" || node.op === "STORE" ? (placeOf(node.src[0])?.offset ?? 0) : 0;
      return node.withSources(offset === 0 ? src : src.with(1, src[1].add(this.own(offset))));
    });
  }
}

/** A parallel loop as one step, if the target and the body allow. It computes the parts at the positions `outputs`. */
export function asOneKernel(
  loop: Loop,
  inputs: readonly Content[],
  outputs: readonly number[],
  target: Target,
  schedule: (body: Body) => Plan,
): LooseStep | undefined {
  const { body, count, iteration, parts, parallel } = loop.arg;
  if (!parallel || count === undefined || !isProcessor(target)) return undefined;
  if (!outputs.every((i) => isInOnePiece(body.outputs[i].shape, parts[i].shape))) return undefined;
  const plan = schedule({ inputs: body.inputs, outputs: outputs.map((i) => unreshaped(body.outputs[i])) });
  const waits = withInnerLoops(plan.loops).some(({ condition }) => condition !== undefined);
  if (waits || plan.steps.some(({ kernel }) => kernel.root.op !== "LOOP")) return undefined;

  const nesting = new Nesting(loop, count, plan, target);
  const used = new Set(plan.steps.flatMap((step) => Object.values(step.buffers)));
  for (const [slot, content] of inputs.entries()) if (used.has(slot)) nesting.pass(slot, "in", content);
  for (const [k, i] of outputs.entries()) {
    const start = flatIndex(parts[i].starts.map(sizeNode), parts[i].shape);
    nesting.pass(inputs.length + k, "out", resultsOf(loop)[i], start);
  }
  const whole = { first: 0, end: plan.steps.length, loops: plan.loops, swaps: [], condition: undefined };
  const nest = nesting.nest({ ...whole, count, iteration: iteration.arg.name });
  const { contents, locals, given } = nesting;
  if (contents.size > target.maxBuffers) return undefined;
  const variables = Object.fromEntries([...given].map(([inGraph, own]) => [own, inGraph]));
  return { kernel: nestedKernel(parallel.name, { ...nest, locals }), contents, variables };
}
