// Rewrites a program in 32-bit words, where it uses an integer type that the target lacks, or bool in memory. Rules do
// the arithmetic; this retypes what they leave. A narrow integer is held in an int32, within its own limits, and a
// 64-bit one in two uint32, low word first. It comes last, so that simplifying and planning see plain integers.
import { type DType, dtypes, isInteger, vectorOf } from "@weft/dtype";
import { PatternMatcher, UOp } from "@weft/uop";
import { mapGraph, multiplySizes, rewriter } from "@weft/uop/internal";
import type { Target } from "../backend.js";
import { CompileError } from "../errors.js";
import type { Lowered } from "../linearize/linearize.js";
import type { Declaration, Expression, Program, Statement } from "../program.js";
import { canStore, integersLackedBy } from "./decompose.js";
import { asOnePoint, withPointPerWord } from "./grids.js";
import { narrowRules } from "./narrow.js";
import { type Layout, type Position, positionOf, WordMemory, wrapped } from "./packed.js";
import { extension, longDivision, wideFormulas, wideRules } from "./wide.js";
import { variable, Writer } from "./writer.js";

type Words = readonly UOp[];

/** How many turns of a loop over an int64 go to the inner of the two loops that replace it. */
const STRETCH_BITS = 30;

const matchers = /* @__PURE__ */ new WeakMap<Target, PatternMatcher>();

function matcherOf(target: Target, types: readonly DType[]): PatternMatcher {
  const rulesOf = (dtype: DType) => (dtype.bits === 64 ? wideRules(dtype) : narrowRules(dtype));
  const wide = types.filter(({ bits }) => bits === 64);
  const matcher = matchers.get(target) ?? new PatternMatcher([...types.flatMap(rulesOf), ...wideFormulas(wide)]);
  matchers.set(target, matcher);
  return matcher;
}

/** What a buffer of a type that the target cannot store is declared as: a narrow integer of its width, or else words. */
const unitFor = (target: Target, { bits }: DType): DType =>
  target.dtypes.find((dtype) => isInteger(dtype) && dtype.bits === bits && bits < 32) ?? dtypes.uint32;

/** Each lane of an access, with its index and mask. */
const lanesOf = (count: number, index: UOp, mask?: UOp): [index: UOp, mask?: UOp][] =>
  Array.from({ length: count }, (_, lane) => [index.add(lane), mask && laneOf(mask, lane)]);

const laneOf = (value: UOp, lane: number): UOp => (value.dtype.lanes === 1 ? value : value.lane(lane));

class Retyper {
  readonly memory: WordMemory;
  readonly #writer: Writer;
  readonly #rewrite: (node: UOp) => UOp;
  /** The words of each name that has changed type. */
  readonly #names = new Map<string, Words>();
  readonly #positions = new Map<string, Position>();
  readonly #layouts = new Map<string, Layout>();

  constructor(
    private readonly program: Program,
    private readonly target: Target,
    private readonly types: readonly DType[],
  ) {
    this.#writer = new Writer(target, program);
    this.memory = new WordMemory(this.#writer);
    this.#rewrite = rewriter(matcherOf(target, types));
  }

  /** The program in words. `isAtomic` picks, of the narrow buffers that it writes, those that need atomics. */
  run(lowered: Lowered, isAtomic: (name: string) => boolean): Lowered {
    const { program } = this;
    const isStored = ({ dtype }: Declaration): boolean => canStore(this.target, dtype);
    const lay = <Memory extends Declaration>(memory: Memory, bits: number, unit: DType, atomic = false): Memory => {
      if (isStored(memory)) return memory;
      this.#layouts.set(memory.name, { name: memory.name, bits, unit, atomic });
      return { ...memory, dtype: unit, ...(atomic && { atomic }) };
    };
    const buffers = program.buffers.map((each) => {
      const { bits } = each.dtype;
      const unit = unitFor(this.target, each.dtype);
      return lay(each, bits, unit, each.written && bits < unit.bits && isAtomic(each.name));
    });
    const sizes = program.locals.map((local) => (!isStored(local) && local.dtype.bits === 64 ? 2 : 1));
    const locals = program.locals.map((local, i) =>
      lay(local.length ? { ...local, length: local.length * sizes[i] } : local, 32 * sizes[i], dtypes.uint32),
    );
    const passed = program.scalars.flatMap((source) => {
      if (isStored(source)) return [{ source, scalar: source, isHigh: false }];
      const words = this.#wordsNamed(source.name, source.dtype);
      this.#names.set(source.name, source.dtype === dtypes.bool ? [words[0].eq(1)] : words);
      return words.map(({ arg, dtype }, i) => ({ source, scalar: { name: arg.name, dtype }, isHigh: i > 0 }));
    });
    // Every grid point has an element to write, and no buffer has 2^31 of them.
    const grid = program.grid.map((axis) => (isStored(axis) ? axis : { ...axis, dtype: dtypes.int32 }));
    for (const axis of program.grid) if (!isStored(axis)) this.#counter(axis.name);
    const scalars = passed.map(({ scalar }) => scalar);
    return {
      ...lowered,
      program: { ...program, buffers, scalars, locals, grid, body: this.#block(program.body) },
      locals: lowered.locals.map((length, i) => multiplySizes(length, sizes[i])),
      parameters: passed.map(({ source, isHigh }) => ({ ...source, isHigh })),
    };
  }

  #wordsNamed(name: string, dtype: DType): UOp<"VARIABLE">[] {
    if (dtype.bits < 64) return [variable(name, dtypes.int32, dtype)];
    return [name, this.#writer.fresh(`${name}_high`)].map((each) => variable(each, dtypes.uint32));
  }

  /** Lets an int32 that counts from 0 stand for an int64. */
  #counter(name: string): void {
    this.#names.set(name, [variable(name, dtypes.int32).cast(dtypes.uint32), UOp.const(dtypes.uint32, 0)]);
  }

  #block(body: readonly Statement[]): Statement[] {
    this.memory.flush();
    return this.#writer.block(() => {
      for (const statement of body) this.#statement(statement);
      this.memory.flush();
    });
  }

  #statement(statement: Statement): void {
    const writer = this.#writer;
    if (statement.kind !== "let" && statement.kind !== "store") this.memory.flush();
    switch (statement.kind) {
      case "let":
        this.#let(statement.name, statement.value, statement.mutable);
        break;
      case "assign": {
        const names = this.#names.get(statement.name)?.flatMap((word) => (word.is("VARIABLE") ? word.arg.name : []));
        const values = this.#trees(statement.value);
        // The high word may read the low one, so it is worked out before that changes.
        if (values.length > 1) values[1] = writer.declare(values[1]);
        for (const [i, value] of values.entries())
          writer.push({ ...statement, name: names?.[i] ?? statement.name, value });
        break;
      }
      case "store":
        this.#store(statement);
        break;
      case "for":
        this.#for(statement);
        break;
      case "if":
      case "while":
        writer.push({
          ...statement,
          condition: this.#trees(statement.condition)[0],
          body: this.#block(statement.body),
        });
        break;
      default:
        writer.push({
          ...statement,
          ...("index" in statement && { index: this.#address(statement.index) }),
          ...("value" in statement && { value: this.#trees(statement.value)[0] }),
          ...("values" in statement && { values: statement.values.map((value) => this.#trees(value)[0]) }),
        });
    }
  }

  #let(name: string, value: Expression, mutable: boolean): UOp<"VARIABLE"> {
    const { dtype } = value;
    const self = variable(name, dtype);
    if (!mutable && (dtype === dtypes.int32 || dtype === dtypes.int64)) {
      this.#positions.set(name, positionOf(value, this.#positions));
    }
    if (this.types.includes(dtype)) this.#bind(self, this.#trees(value), mutable);
    else this.#writer.declare(this.#trees(value)[0], mutable, name);
    return self;
  }

  #bind({ arg: { name }, dtype }: UOp<"VARIABLE">, values: Words, mutable: boolean): void {
    const words = this.#wordsNamed(name, dtype).map((word, i) => {
      if (!mutable && values[i].op === "CONST") return values[i];
      this.#writer.declare(values[i], mutable, word.arg.name);
      return word;
    });
    this.#names.set(name, words);
  }

  #store(statement: Statement & { kind: "store" }): void {
    const { index, value, mask } = statement;
    const layout = this.#layouts.get(statement.buffer);
    if (!layout) {
      const operands = { index: this.#address(index), value: this.#trees(value)[0] };
      this.#writer.push({ ...statement, ...operands, ...(mask && { mask: this.#trees(mask)[0] }) });
      return;
    }
    const position = positionOf(index, this.#positions);
    const gates = mask ? this.#words(mask) : [];
    const [first, ...words] = this.#writer.atoms([
      this.#words(index.cast(dtypes.int32))[0],
      ...this.#words(value),
      ...gates,
    ]);
    const lanes = lanesOf(value.dtype.lanes, first, mask && words.pop());
    for (const [lane, [at, gate]] of lanes.entries()) {
      const own = words.map((word) => laneOf(word, lane));
      if (gate) this.memory.flush();
      this.#writer.guard(gate, () => {
        this.memory.store(layout, at, own, { ...position, offset: position.offset + lane });
        if (gate) this.memory.flush();
      });
    }
  }

  #for({ name, extent, body }: Statement & { kind: "for" }): void {
    const writer = this.#writer;
    if (this.types.includes(extent.dtype) && !(Math.abs(Number(extent.value)) < 2 ** 31)) {
      // An index is within 2^53, so the count of its stretches fits in an int32.
      const [stretch, turn, turns] = [0, 1, 2].map(() => variable(writer.fresh(name), dtypes.int32));
      const [start, size] = [stretch.cast(extent.dtype).shl(STRETCH_BITS), 2 ** STRETCH_BITS];
      const counter: Statement = { kind: "let", name, value: start.or(turn.cast(extent.dtype)), mutable: false };
      const stretches = extent
        .add(size - 1)
        .shr(STRETCH_BITS)
        .cast(dtypes.int32);
      const inner: Statement[] = [
        {
          kind: "let",
          name: turns.arg.name,
          value: extent.sub(start).minimum(size).cast(dtypes.int32),
          mutable: false,
        },
        { kind: "for", name: turn.arg.name, extent: turns, body: [counter, ...body] },
      ];
      const count = this.#let(writer.fresh(name), stretches, false);
      writer.push({ kind: "for", name: stretch.arg.name, extent: count, body: this.#block(inner) });
    } else {
      if (this.types.includes(extent.dtype)) this.#counter(name);
      writer.push({ kind: "for", name, extent: this.#address(extent), body: this.#block(body) });
    }
  }

  #isRetyped = (node: UOp): boolean =>
    this.types.includes(node.dtype.element) ||
    ((node.is("BUFFER") || node.is("VARIABLE")) &&
      (this.#layouts.has(node.arg.name) || this.#names.has(node.arg.name)));

  #trees(expression: Expression): Expression[] {
    return expression.toposort().some(this.#isRetyped) ? this.#writer.trees(this.#words(expression)) : [expression];
  }

  /** An address always fits in an int32. One that is rewritten is named, lest it look like `x + c` for a negative `x`. */
  #address(index: Expression): Expression {
    if (!index.toposort().some(this.#isRetyped)) return index;
    return this.#writer.atoms(this.#words(index.cast(dtypes.int32)))[0];
  }

  #words(expression: Expression): Words {
    const readsMemory = ({ op }: UOp): boolean => op === "LOAD" || op === "ATOMIC";
    return mapGraph<Words>(
      this.#rewrite(expression),
      (node, sources) => (readsMemory(node) ? this.#read(node) : this.#retype(node, sources)),
      (node) => !readsMemory(node),
    );
  }

  #read(node: UOp): Words {
    const { dtype, src } = node;
    const [memory, index, ...others] = src;
    const [address, operands] = [this.#address(index), others.map((operand) => this.#trees(operand)[0])];
    const layout = memory.is("BUFFER") && this.#layouts.get(memory.arg.name);
    if (!layout) return [this.#writer.declare(node.withSources([memory, address, ...operands]))];
    // The address may itself read memory, which no formula may.
    const [first, mask] = [address, ...operands].map((each) =>
      each.src.length > 0 ? this.#writer.declare(each) : each,
    );
    const { alignment, offset } = positionOf(index, this.#positions);
    const isOneWord = layout.bits === 8 && layout.unit.bits === 32 && alignment === 4 && offset % 4 === 0;
    if (dtype === vectorOf(dtypes.bool, 4) && isOneWord && !mask) {
      return [UOp.vector(this.memory.loadBools(layout, first))];
    }
    const lanes = lanesOf(dtype.lanes, first, mask).map((lane) => this.memory.load(layout, dtype.element, ...lane));
    return dtype.lanes === 1 ? lanes[0] : [UOp.vector(lanes.flat())];
  }

  #retype(node: UOp, sources: readonly Words[]): Words {
    const { op, dtype, src, value } = node;
    const [first, second, third] = sources;
    const zero = UOp.const(dtypes.uint32, 0);
    if (node.is("VARIABLE")) return this.#names.get(node.arg.name) ?? [node];
    if (!this.types.includes(dtype)) {
      if (!src.some((source) => this.types.includes(source.dtype))) return [node.withSources(sources.flat())];
      if (op === "CAST") return [first[0]];
    } else if (value !== undefined) {
      if (dtype.bits < 64) return [UOp.const(dtypes.int32, value)];
      return [value, BigInt(value) >> 32n].map((word) => UOp.const(dtypes.uint32, word));
    } else if (op === "CAST") return dtype.bits < 64 ? [wrapped(first[0], dtype)] : [first[0], zero];
    else if (op === "WHERE") return second.map((word, i) => first[0].where(word, third[i]));
    else if (op === "AND" || op === "OR" || op === "XOR") return first.map((word, i) => word.alu(op, second[i]));
    else if (op === "SHL") return [zero, first[0]];
    else if (op === "SHR") return [first[1], extension(first[1], dtype)];
    else if (op === "IDIV") return this.#divide(first, second);
    const lacked = [node, ...src].find((each) => this.types.includes(each.dtype))?.dtype;
    throw new CompileError(`cannot compile ${op} of ${dtype}: the target lacks ${lacked}, and no rule replaces it`);
  }

  #divide(...operands: Words[]): Words {
    const writer = this.#writer;
    const [quotient, divisor] = operands.map((words, i) => {
      const self = variable(writer.fresh(), dtypes.uint64);
      this.#bind(self, writer.trees(words), i === 0);
      return self;
    });
    const declare = (value: UOp, mutable: boolean) => this.#let(writer.fresh(), value, mutable);
    for (const statement of longDivision(quotient, divisor, writer.fresh(), declare)) this.#statement(statement);
    return this.#words(quotient);
  }
}

/** Whether a target lacks an integer type, or bool in memory. */
export const needsWords = (target: Target): boolean =>
  integersLackedBy(target).length > 0 || target.boolInMemory === false;

/**
 * The program with only types that the target has, and with `parameters` to say how its scalars are now passed. Call it
 * inside `interning`.
 */
export function lowerToWords(lowered: Lowered, target: Target): Lowered {
  const retyped = (given: Lowered, isAtomic: (name: string) => boolean = () => false) => {
    const retyper = new Retyper(given.program, target, integersLackedBy(target));
    return { result: retyper.run(given, isAtomic), shared: retyper.memory.shared };
  };
  const { program } = lowered;
  if (target.writes === "own-element") {
    const output = program.buffers.find(
      ({ written, dtype }) => written && !canStore(target, dtype) && unitFor(target, dtype).bits !== dtype.bits,
    );
    return retyped(output ? withPointPerWord(lowered, output, target) : lowered).result;
  }
  if (!target.workgroups) {
    const { result, shared } = retyped(lowered);
    return shared.size > 0 && program.grid.length > 0 ? retyped(asOnePoint(lowered, target)).result : result;
  }
  const { result, shared } = retyped(lowered, () => true);
  // Only now is it known which buffers are written in whole words alone, and so need no atomics after all.
  const isSpare = result.program.buffers.some(
    ({ name, atomic }, i) => atomic && !program.buffers[i].atomic && !shared.has(name),
  );
  return isSpare ? retyped(lowered, (name) => shared.has(name)).result : result;
}
