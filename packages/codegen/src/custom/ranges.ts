// The values that an index can take at one place in a kernel, for one call. An access that is shown to be in range
// needs no guard, so everything here must be sound.
import { dtypes, limits } from "@weft/dtype";
import { bounds } from "@weft/symbolic";
import { clausesOf } from "@weft/symbolic/internal";
import { UOp } from "@weft/uop";
import { isAlu, mapGraph } from "@weft/uop/internal";
import { variable } from "../decompose/writer.js";

/** The least and the greatest value, both included. */
export interface Interval {
  readonly min: number;
  readonly max: number;
}

const isTracked = ({ dtype }: UOp): boolean => dtype.lanes === 1 && dtype.kind !== "float" && dtype.bits <= 32;

/** What is known in one block. Nodes are known by identity, so it is used inside `interning`. */
export class Ranges {
  readonly #facts = new Map<UOp, Interval>();
  readonly #standIns = new Map<UOp, UOp<"VARIABLE">>();

  constructor(private readonly outer?: Ranges) {}

  /** Notes a fact about a node, before anything is asked that depends on it. */
  assume(node: UOp, min: number, max: number): void {
    const known = this.#facts.get(node) ?? { min, max };
    this.#facts.set(node, { min: Math.max(min, known.min), max: Math.min(max, known.max) });
  }

  /** What is known where a condition holds. */
  given(condition: UOp): Ranges {
    const inner = new Ranges(this);
    for (const { op, src } of clausesOf(condition, "AND")) {
      if ((op !== "LT" && op !== "LE" && op !== "EQ") || src[0].dtype !== dtypes.int32) continue;
      const [a, b] = src.map((side) => this.of(side));
      const gap = Number(op === "LT");
      inner.assume(src[0], op === "EQ" ? b.min : a.min, b.max - gap);
      inner.assume(src[1], a.min + gap, op === "EQ" ? a.max : b.max);
    }
    return inner;
  }

  /** The values of an int32. */
  of(root: UOp): Interval {
    const isOpen = (node: UOp): boolean => !this.#standIns.has(node) && isTracked(node) && isAlu(node.op);
    const { arg } = mapGraph<UOp<"VARIABLE">>(root, (node, src) => this.#standIn(node, src), isOpen);
    return { min: Number(arg.min), max: Number(arg.max) };
  }

  /** A variable with the node's limits, given such variables for its sources. */
  #standIn(node: UOp, src: readonly UOp[]): UOp<"VARIABLE"> {
    let standIn = this.#standIns.get(node);
    if (standIn) return standIn;
    const name = `s${this.#standIns.size}`;
    if (isTracked(node)) {
      const own = src.length > 0 || node.op === "CONST" ? bounds(node.withSources(src)) : limits(node.dtype);
      let [min, max] = [Number(own.min), Number(own.max)];
      for (let ranges: Ranges | undefined = this; ranges; ranges = ranges.outer) {
        const fact = ranges.#facts.get(node);
        // Facts that contradict each other are those of code that never runs, and are ignored.
        if (fact && Math.max(min, fact.min) <= Math.min(max, fact.max)) {
          [min, max] = [Math.max(min, fact.min), Math.min(max, fact.max)];
        }
      }
      standIn = UOp.variable(name, min, max, node.dtype);
    } else standIn = variable(name, node.dtype);
    this.#standIns.set(node, standIn);
    return standIn;
  }
}
