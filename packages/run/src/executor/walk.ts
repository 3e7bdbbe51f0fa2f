// Goes through a compiled plan's steps in the order in which they run, round and round its loops.

import type { Scalar } from "@weft/dtype";
import { sizesFor } from "@weft/runtime/internal";
import type { CompiledLoop } from "./plan.js";

/** What is done on the way through a plan. */
export interface Walker {
  /** The plan's variables. The walk adds the iteration of each loop that it is in. */
  readonly variables: Record<string, Scalar>;
  step(position: number): void;
  /** Called before a loop's first iteration, after each, and after its last. It may have none. */
  enter?(loop: CompiledLoop): void;
  endIteration(loop: CompiledLoop): void;
  leave?(loop: CompiledLoop): void;
}

/** A walk. It stops at each condition, gives its position among the plan's buffers, and is resumed with its value. */
export type Walk = Generator<number, void, boolean>;

function* iterate(loop: CompiledLoop, walker: Walker): Walk {
  const { formulas, count, iteration, condition } = loop;
  const { variables } = walker;
  const limit = count === undefined ? Infinity : sizesFor(formulas, variables)(count);
  const shadowed = variables[iteration];
  walker.enter?.(loop);
  for (let i = 0; i < limit && (condition === undefined || (yield condition)); i++) {
    variables[iteration] = i;
    if (loop.loops.length > 0) yield* walk(loop, walker);
    else for (let position = loop.first; position < loop.end; position++) walker.step(position);
    walker.endIteration(loop);
  }
  variables[iteration] = shadowed;
  walker.leave?.(loop);
}

/** Goes once through some steps, and through the loops among them. */
export function* walk({ first, end, loops }: Pick<CompiledLoop, "first" | "end" | "loops">, walker: Walker): Walk {
  let position = first;
  for (const loop of loops) {
    while (position < loop.first) walker.step(position++);
    yield* iterate(loop, walker);
    position = loop.end;
  }
  while (position < end) walker.step(position++);
}

/** Exchanges what a table has for the buffers that a loop swaps. The plan's buffers begin at `offset`. */
export function swap<Entry>(table: Entry[], offset: number, { swaps }: CompiledLoop): void {
  for (const pair of swaps) {
    const held = table[offset + pair[0]];
    table[offset + pair[0]] = table[offset + pair[1]];
    table[offset + pair[1]] = held;
  }
}
