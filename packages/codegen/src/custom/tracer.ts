// Records the statements of a custom kernel. Arithmetic stays a pure graph over names that never change, and is written
// out when a statement needs it, outside every loop that it does not depend on.
import { convert, type DType, dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { mapGraph } from "@weft/uop/internal";
import type { Target } from "../backend.js";
import { int } from "../collectives/writer.js";
import { variable } from "../decompose/writer.js";
import { CompileError } from "../errors.js";
import type { Expression, Statement } from "../program.js";
import { breakOf, breaks, type Flag, skippingAfterBreaks } from "./loops.js";
import { Ranges } from "./ranges.js";
import { mapExpressions } from "./statements.js";
import { addSums, sumOf } from "./sums.js";

/** A number that each launch is told, so that the program need not change with it. */
export interface LaunchNumber {
  readonly name: string;
  readonly dtype: DType;
  readonly value: number;
}

interface Block {
  readonly depth: number;
  readonly isLoop: boolean;
  /** About how many times a thread runs it. */
  readonly trips: number;
  /** Each thread whose number in the launch is below this is sure to run it, if there is such a thread. */
  readonly reach: number;
  readonly ranges: Ranges;
  readonly statements: Statement[];
  /** The name of each node that has been written out in it. */
  readonly placed: Map<UOp, Expression>;
}

// A loop that may be longer than this has a bound that was loaded, and is taken to have a few turns.
const MAX_KNOWN_TURNS = 2 ** 24;
const GUESSED_TURNS = 32;

/** One run of a kernel's definition. It is used inside `interning`. */
export class Tracer {
  readonly numbers: LaunchNumber[] = [];
  /** About how many instructions a thread runs. */
  cost = 0;
  /** The running thread's number in the launch, once the grid is known. */
  global: UOp | undefined;
  /** How many threads the launch has. */
  launched = 0;
  readonly #top: Block = {
    depth: 0,
    isLoop: false,
    trips: 1,
    reach: Infinity,
    ranges: new Ranges(),
    statements: [],
    placed: new Map(),
  };
  /** The blocks that are open, outermost first. */
  readonly #open = [this.#top];
  /** The flags of the loops that are open, outermost first. */
  readonly #flags: Flag[] = [];
  readonly #homes = new Map<UOp, Block>();
  #names = 0;
  #loops = 0;

  /** Without `guards`, an access is made as it is written, in range or not. */
  constructor(
    readonly name: string,
    readonly target: Target,
    readonly guards: boolean,
  ) {}

  /** What is known of the values in the block that is being written. */
  get ranges(): Ranges {
    return this.#block.ranges;
  }

  get #block(): Block {
    return this.#open.at(-1) ?? this.fail("its builder is used after its definition has returned");
  }

  /** Throws an error that names the kernel. */
  fail(problem: string, Kind: new (message: string) => Error = CompileError): never {
    throw new Kind(`${this.name}: ${problem}`);
  }

  /** Throws unless the options are an object with only those keys, since a misspelt one would change the result. */
  checkOptions(what: string, options: object, keys: readonly string[]): void {
    const known = `its options are ${keys.join(", ")}`;
    if (options?.constructor !== Object) this.fail(`${what} expected an options object; ${known}`, TypeError);
    const unknown = Object.keys(options).find((key) => !keys.includes(key));
    if (unknown !== undefined) this.fail(`${what} has no option "${unknown}"; ${known}`, TypeError);
  }

  /** Whether an int32 is the running thread's number in the launch, times a factor. */
  isGlobal(node: UOp, factor = 1): boolean {
    const { terms, constant } = addSums(sumOf(node), sumOf(this.global ?? int(0)), -factor);
    return terms.size === 0 && constant === 0;
  }

  /** How many of the launch's first threads are sure to get here, and to find that a condition holds. */
  reach(condition?: UOp): number {
    const here = Math.min(this.#block.reach, this.launched);
    if (!condition) return here;
    const [left, right] = condition.src;
    const isBound = condition.op === "LT" && left.dtype === dtypes.int32 && this.isGlobal(left);
    return isBound ? Math.min(here, this.ranges.of(right).min) : 0;
  }

  /** Refuses a feature on a target whose threads each write just their own element. */
  needs(feature: string): void {
    if (this.target.writes === "anywhere") return;
    const reason = "each of its threads can only write its own element of one output, at `k.global`";
    this.fail(`this device cannot run a kernel with ${feature}: ${reason}. Use WebGPU or a CPU device`);
  }

  /** The type in which the target holds a type: for a 16-bit float that it lacks, the integer with the same bits. */
  held(dtype: DType): DType {
    return dtype.kind === "float" && dtype.bits === 16 && !this.target.dtypes.includes(dtype) ? dtypes.uint16 : dtype;
  }

  /** A name that nothing else has. */
  fresh(stem: string): string {
    return `${stem}${this.#names++}`;
  }

  /** A name for the whole kernel, which its heading or its first lines will declare. */
  given(name: string, dtype: DType, min?: number, max?: number): UOp<"VARIABLE"> {
    const node = variable(name, dtype);
    if (min !== undefined && max !== undefined) this.#top.ranges.assume(node, min, max);
    return node;
  }

  /** The name of a number that is passed at launch. */
  number(name: string, dtype: DType, given: number): UOp<"VARIABLE"> {
    const value = Number(convert(dtype, given));
    if (!this.numbers.some((number) => number.name === name)) this.numbers.push({ name, dtype, value });
    return this.given(name, dtype, value, value);
  }

  /** How many blocks lie around the outermost one in which a node can be computed. */
  depthOf(node: UOp): number {
    return this.#homeOf(node).depth;
  }

  /** Throws unless a node can be used in the block that is being written. */
  assertVisible(node: UOp): void {
    const home = this.#homeOf(node);
    if (home.depth <= this.#block.depth && this.#open[home.depth] === home) return;
    this.fail("a value is used outside the loop or `if` that made it; carry it out in a `k.variable`");
  }

  /** Writes a statement, after whatever its expressions need. */
  emit(statement: Statement): void {
    this.#push(
      this.#block,
      mapExpressions(statement, (expression) => this.place(expression)),
    );
  }

  /** Writes a statement whose expressions are in place. */
  write(statement: Statement): void {
    this.#push(this.#block, statement);
  }

  /** Names the value that an expression, which is in place, has now. */
  declare(value: Expression, mutable = false): UOp<"VARIABLE"> {
    return this.#declare(this.#block, value, mutable);
  }

  /** A constant or a name for a pure node. */
  place(root: UOp): Expression {
    const known = (node: UOp): Expression | undefined =>
      node.src.length === 0 ? node : this.#open.find(({ placed }) => placed.has(node))?.placed.get(node);
    const write = (node: UOp, src: UOp[]): Expression => {
      // It leaves loops, but gains nothing by leaving a condition.
      let { depth } = this.#homeOf(node);
      while (this.#open[depth + 1]?.isLoop === false) depth++;
      const name = this.#declare(this.#open[depth], node.withSources(src), false);
      this.#open[depth].placed.set(node, name);
      return name;
    };
    return mapGraph<Expression>(
      root,
      (node, src) => known(node) ?? write(node, src),
      (node) => !known(node),
    );
  }

  /** Writes a block that runs where a condition holds. */
  if(condition: UOp, fill: () => void): void {
    const body = this.#nest(false, 1, this.reach(condition), this.ranges.given(condition), fill);
    this.emit({ kind: "if", condition, body });
  }

  /** Writes a loop of so many turns. `fill` may tell the ranges more, before it writes anything. */
  for(count: UOp, fill: (counter: UOp) => void): void {
    const { max } = this.ranges.of(count);
    const counter = variable(this.fresh("i"), dtypes.int32);
    const turns = max > MAX_KNOWN_TURNS ? GUESSED_TURNS : Math.max(max, 0);
    const { flag, body } = this.#loop(turns, () => {
      this.#homes.set(counter, this.#block);
      this.ranges.assume(counter, 0, max - 1);
      fill(counter);
    });
    const { name } = counter.arg;
    if (!body.some((statement) => breaks(statement, flag))) {
      this.emit({ kind: "for", name, extent: count, body });
      return;
    }
    const [extent, next] = [this.place(count), this.declare(int(0), true)];
    const advance: Statement[] = [
      { kind: "assign", name: next.arg.name, value: counter.add(1) },
      { kind: "assign", name: flag.arg.name, value: flag.and(next.lt(extent)) },
    ];
    this.#writeWhile(flag, int(0).lt(extent), [
      { kind: "let", name, value: next, mutable: false },
      ...body,
      ...advance,
    ]);
  }

  /** Writes a loop that runs for as long as the bool which `test` computes is true. */
  while(test: () => UOp, fill: () => void): void {
    let isEndless = false;
    const { flag, body } = this.#loop(GUESSED_TURNS, ({ arg }) => {
      const holds = test();
      isEndless = Boolean(holds.value);
      if (isEndless) return fill();
      this.emit({ kind: "assign", name: arg.name, value: holds });
      this.if(holds, fill);
    });
    if (isEndless && !body.some((statement) => breaks(statement, flag))) {
      this.fail("a `while` never ends: its condition is always true, and it has no `k.break`");
    }
    this.#writeWhile(flag, UOp.const(dtypes.bool, true), body);
  }

  /** Leaves the innermost loop. */
  break(): void {
    this.write(breakOf(this.#flags.at(-1) ?? this.fail("`k.break` is outside any `k.for` or `k.while`")));
  }

  /** Ends the trace, and gives the kernel's statements. */
  finish(): Statement[] {
    this.#open.length = 0;
    return this.#top.statements;
  }

  #loop(turns: number, fill: (flag: Flag) => void): { flag: Flag; body: Statement[] } {
    const flag = variable(`going${this.#loops++}`, dtypes.bool);
    this.#flags.push(flag);
    try {
      const body = this.#nest(true, turns, 0, new Ranges(this.ranges), () => fill(flag));
      return { flag, body: skippingAfterBreaks(body, flag, () => this.fresh("v")) };
    } finally {
      this.#flags.pop();
    }
  }

  #writeWhile(flag: Flag, enters: Expression, body: Statement[]): void {
    this.write({ kind: "let", name: flag.arg.name, value: enters, mutable: true });
    this.write({ kind: "while", condition: flag, body });
  }

  #nest(isLoop: boolean, turns: number, reach: number, ranges: Ranges, fill: () => void): Statement[] {
    const { depth, trips } = this.#block;
    const block: Block = {
      depth: depth + 1,
      isLoop,
      trips: trips * turns,
      reach,
      ranges,
      statements: [],
      placed: new Map(),
    };
    this.#open.push(block);
    try {
      fill();
    } finally {
      this.#open.pop();
    }
    return block.statements;
  }

  #push(block: Block, statement: Statement): void {
    block.statements.push(statement);
    this.cost += block.trips;
  }

  #declare(block: Block, value: Expression, mutable: boolean): UOp<"VARIABLE"> {
    const name = variable(this.fresh(mutable ? "acc" : "v"), value.dtype);
    this.#homes.set(name, block);
    this.#push(block, { kind: "let", name: name.arg.name, value, mutable });
    return name;
  }

  #homeOf(root: UOp): Block {
    const visit = (node: UOp, sources: Block[]): Block => {
      const home = this.#homes.get(node) ?? sources.reduce((a, b) => (a.depth < b.depth ? b : a), this.#top);
      this.#homes.set(node, home);
      return home;
    };
    return this.#homes.get(root) ?? mapGraph<Block>(root, visit, (node) => !this.#homes.has(node));
  }
}

/** A number that a launch gives, as a size. */
export const launchSize = (name: string): UOp => UOp.variable(name, 0, Number.MAX_SAFE_INTEGER);
