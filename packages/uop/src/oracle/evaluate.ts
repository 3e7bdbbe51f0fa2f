// The oracle: the value of a graph, by the plain definition of each node. It shares only `execAlu` and the graphs of
// the named reducers with the compiler.
// A node is computed when it is needed, and again only after one of its ranges has moved.

import { convert, type Scalar } from "@weft/dtype";
import type { IfIndex } from "@weft/dtype/internal";
import { type AluFunction, aluFunction } from "../alu.js";
import { reductionsOf } from "../combiner.js";
import { bodyOf } from "../composites/body.js";
import { EvaluateError } from "../errors.js";
import { intrinsicFunction } from "../intrinsic.js";
import { type Nested, runNested } from "../nested.js";
import { isAlu, isComparison, type Shape } from "../ops.js";
import { assertNode, type Range, type UOp } from "../uop.js";
import { Accumulator } from "./accumulator.js";
import { type Bindings, boundValue, boundValues, lookUp } from "./bindings.js";
import { at, countOf, type Grid, pointwise, single, spread } from "./grid.js";
import { evaluateRepeat } from "./repeat.js";
import { evaluateTensorOp } from "./tensor.js";

/** A buffer is a grid whose data is the memory itself. A fold and a REPEAT have `results` and no data. */
type Value = Grid & { readonly results?: readonly Grid[] };
type Work<Result = Value> = Generator<UOp, Result, Value>;

/** Gives the function that a node of arithmetic is to compute, in the place of its own. */
type Adapt = (node: UOp, apply: AluFunction) => AluFunction;

const NOTHING: Value = { shape: [0], data: [] };

const lanesOf = (data: Scalar[]): Grid => ({ shape: data.length > 1 ? [data.length] : [], data });

class Evaluation {
  private readonly cache = new Map<UOp, { readonly value: Value; readonly time: number }>();
  /** The ranges that loops have set, each with the time at which it last moved. */
  private readonly turns = new Map<string, { readonly value: Value | undefined; readonly time: number }>();
  private readonly stages = new Map<string, Value | undefined>();
  private time = 0;

  constructor(
    private readonly bindings: Bindings,
    private readonly adapt: Adapt = (_, apply) => apply,
  ) {}

  valueOf(root: UOp): Value {
    return runNested<UOp, Value>(
      root,
      (node) => this.known(node),
      (node) => this.computeAndKeep(node),
    );
  }

  private known(node: UOp): Value | undefined {
    if (node.is("RANGE")) return this.turns.get(node.arg.name)?.value;
    const cached = this.cache.get(node);
    if (!cached) return undefined;
    for (const { arg } of node.ranges) if ((this.turns.get(arg.name)?.time ?? 0) > cached.time) return undefined;
    return cached.value;
  }

  private *computeAndKeep(node: UOp): Nested<UOp, Value> {
    let value: Value;
    if (node.is("LOOP")) value = yield* this.runBody(node);
    else if (node.is("FOLD")) value = yield* this.fold(node);
    else if (node.is("STAGE")) value = yield* this.stage(node);
    else if (node.is("COMPOSITE")) value = yield bodyOf(node);
    else {
      const src: Value[] = [];
      if (node.op !== "RANGE" && node.op !== "VARIABLE") for (const source of node.src) src.push(yield source);
      value = this.compute(node, src);
    }
    // Writes happen each time that they are reached, and a name stands for a new buffer in each run of a stage.
    const isKept = node.op !== "STORE" && node.op !== "LOOP" && node.op !== "BUFFER";
    if (isKept) this.cache.set(node, { value, time: this.time });
    return value;
  }

  sizes(shape: Shape): number[] {
    return shape.map((size) => (typeof size === "number" ? size : Number(this.valueOf(size).data[0])));
  }

  private compute(node: UOp, src: readonly Value[]): Value {
    const { bindings } = this;
    const { op, arg, dtype } = node.cases;
    switch (op) {
      case "CONST":
        return lanesOf(new Array(dtype.lanes).fill(arg));
      case "VARIABLE":
      case "RANGE":
        return lanesOf(boundValues(bindings, arg.name, dtype, dtype.lanes, true));
      case "INPUT": {
        const shape = this.sizes(arg.shape);
        // Memory for a shape that varies may have room to spare.
        const isExact = arg.shape.every((size) => typeof size === "number");
        return { shape, data: boundValues(bindings, arg.name, dtype, countOf(shape), isExact) };
      }
      case "BUFFER":
        return this.stages.get(arg.name) ?? this.memory(arg.name);
      case "INTRINSIC":
        return pointwise(src, this.adapt(node, intrinsicFunction(arg)));
      case "VECTOR":
        return lanesOf(src.map((lane) => at(lane, [])));
      case "LANE":
        return single(at(src[0], node.src[0].dtype.lanes === 1 && arg === 0 ? [] : [arg]));
      case "LOAD": {
        const read = (address: number | undefined): Scalar =>
          address === undefined ? convert(dtype, 0) : boundValue(nameOf(node.src[0]), dtype, src[0].data[address]);
        return lanesOf(addresses(node, src[0], src[1], src[2], dtype.lanes).map(read));
      }
      case "STORE":
        addresses(node, src[0], src[1], src[3], src[2].data.length).forEach((address, lane) => {
          if (address !== undefined) src[0].data[address] = src[2].data[lane];
        });
        return NOTHING;
      case "AFTER":
        return src[0];
      case "REPEAT":
        return { ...NOTHING, results: evaluateRepeat(arg, src, (own) => new Evaluation({ ...bindings, ...own })) };
      case "OUTPUT":
      case "RESULT": {
        const result = src[0].results?.[arg];
        if (!result) throw new EvaluateError(`evaluate: ${node.src[0]} has no result ${arg}`);
        return result;
      }
      case "SINK":
        return NOTHING;
      default: {
        if (!isAlu(op)) return evaluateTensorOp(node.cases, src, (shape) => this.sizes(shape));
        const from = node.src[0].dtype;
        return pointwise(src, this.adapt(node, aluFunction(op, isComparison(op) ? from : dtype, from)));
      }
    }
  }

  private memory(name: string): Value {
    const bound = lookUp(this.bindings, name);
    if (typeof bound !== "object") throw new EvaluateError(`evaluate: the buffer "${name}" needs an array`);
    // A cast, since stores must reach the caller's own array. Loads check and convert what they read from it.
    return { shape: [bound.length], data: bound as Scalar[] };
  }

  /** Does `turn` for every value of the ranges. A name that an outer loop also binds gets its value back after. */
  private *forEachTurn(ranges: readonly Range[], turn: () => Work<void>): Work<void> {
    if (ranges.length === 0) return yield* turn();
    const [{ arg, dtype, src }, ...inner] = ranges;
    const extent = (yield src[0]).data[0];
    const outer = this.turns.get(arg.name)?.value;
    for (let i = 0; i < extent; i++) {
      this.turns.set(arg.name, { value: single(convert(dtype, i)), time: ++this.time });
      yield* this.forEachTurn(inner, turn);
    }
    this.turns.set(arg.name, { value: outer, time: ++this.time });
  }

  private *runBody(node: UOp<"LOOP"> | UOp<"STAGE">): Work {
    yield* this.forEachTurn(node.bound, function* () {
      for (let i = node.arg.ranges; i < node.src.length; i++) yield node.src[i];
    });
    return NOTHING;
  }

  private *stage(node: UOp<"STAGE">): Work {
    const { name, length } = node.arg;
    const shape = this.sizes([length]);
    // What the body leaves unwritten could be anything. NaN, in a type that has it, shows up any use of it.
    const { element } = node.dtype;
    const local = {
      shape,
      data: new Array(shape[0]).fill(element.kind === "float" ? Number.NaN : convert(element, 0)),
    };
    const outer = this.stages.get(name);
    this.stages.set(name, local);
    yield* this.runBody(node);
    this.stages.set(name, outer);
    return local;
  }

  private *fold(node: UOp<"FOLD">): Work {
    const terms = node.src.slice(node.arg.ranges);
    const groups = reductionsOf(node.arg.reducers, terms).map(({ combiner, from, to }) => {
      const { dtype } = terms[from];
      const lanes = Array.from({ length: dtype.lanes }, () => new Accumulator(combiner, dtype));
      return { own: terms.slice(from, to), lanes };
    });
    yield* this.forEachTurn(node.bound, function* () {
      for (const { own, lanes } of groups) {
        const values: Value[] = [];
        for (const term of own) values.push(yield term);
        for (const [i, lane] of lanes.entries()) lane.add(values.map((value) => spread(value, i)));
      }
    });
    const results = groups.flatMap(({ own, lanes }) =>
      own.map((_, i) => lanesOf(lanes.map((lane) => lane.results[i]))),
    );
    return { ...NOTHING, results };
  }
}

function nameOf(memory: UOp): string {
  if (memory.is("BUFFER") || memory.is("STAGE")) return memory.arg.name;
  return memory.is("AFTER") ? nameOf(memory.src[0]) : String(memory);
}

/** The address that each lane of a load or store touches, or undefined where it is masked. */
function addresses(
  node: UOp,
  memory: Grid,
  index: Grid,
  mask: Grid | undefined,
  lanes: number,
): (number | undefined)[] {
  const result: (number | undefined)[] = [];
  for (let lane = 0; lane < lanes; lane++) {
    const address = Number(at(index, [])) + lane;
    if (mask && !spread(mask, lane)) result.push(undefined);
    else if (address >= 0 && address < memory.data.length) result.push(address);
    else {
      const place = `element ${address} of "${nameOf(node.src[0])}", which has ${memory.data.length}`;
      throw new EvaluateError(`evaluate: ${node} is out of range at ${place}`);
    }
  }
  return result;
}

/**
 * The value of a pure node: a scalar, or a flat row-major array for a vector or a node with dimensions. Float sums
 * and products accumulate in double precision and round once. A load out of range throws unless it is masked.
 */
export function evaluate<Node extends UOp>(node: Node, bindings?: Bindings): IfIndex<Node, number, Scalar | Scalar[]>;
export function evaluate(node: UOp, bindings: Bindings = {}): Scalar | Scalar[] {
  assertNode(node, "evaluate");
  if (node.dtype.kind === "void") throw new EvaluateError(`evaluate: a ${node.op} has no value`);
  const { shape, data } = new Evaluation(bindings).valueOf(node);
  return shape.length > 0 ? Array.from(data) : data[0];
}

/**
 * Runs a LOOP, a STORE or a SINK of them, in order, on the arrays that are bound to its buffers. For any other node it
 * gives the elements of the value. With `adapt` it computes as some device might.
 */
export function execute(root: UOp, bindings: Bindings, adapt?: Adapt): Scalar[] {
  assertNode(root, "execute");
  return Array.from(new Evaluation(bindings, adapt).valueOf(root).data);
}
