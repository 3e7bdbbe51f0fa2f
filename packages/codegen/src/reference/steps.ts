// Turns a verified program into closures. Each lane of each value has a cell, and an expression becomes a flat list of
// steps that fill cells, so its depth costs no stack.
import { convert, type Scalar } from "@weft/dtype";
import { aluFunction, intrinsicFunction, isAlu, mapGraph } from "@weft/uop/internal";
import { allStatements } from "../collectives/statements.js";
import { CompileError, DeviceError } from "../errors.js";
import { formatLine } from "../printf.js";
import type { Expression, Program, Statement } from "../program.js";
import type { View } from "./memory.js";
import { atomicUpdate, type Workgroup } from "./workgroup.js";

/** One lane of one value. */
export interface Cell {
  value: Scalar;
}

/** A piece of work on cells and memory. */
export type Step = () => void;

/** A cell for each lane. */
export type Value = readonly Cell[];

// A `while` loop is checked for progress once in so many iterations.
const PROGRESS_INTERVAL = 256;

const cells = (lanes: number, value: Scalar = 0): Value => Array.from({ length: lanes }, () => ({ value }));

// A scalar condition or mask serves every lane.
const laneOf = (value: Value, lane: number): Cell => value[value.length > 1 ? lane : 0];

function copy(to: Value, from: Value): Step {
  return () => {
    for (let lane = 0; lane < to.length; lane++) to[lane].value = from[lane].value;
  };
}

function computed(steps: Step[], compute: () => Scalar): Value {
  const result = cells(1);
  steps.push(() => {
    result[0].value = compute();
  });
  return result;
}

/** Takes the steps in order. */
export function run(steps: readonly Step[]): void {
  for (const step of steps) step();
}

/** Turns blocks into steps that run one thread. */
export class Steps {
  /** The buffers and then the locals of the launch that is running. */
  views: readonly View[] = [];
  protected readonly memory: readonly string[];
  /** The names that steps have been made for, since it was last cleared. */
  protected readonly touched = new Set<Value>();
  private readonly names = new Map<string, Value>();

  constructor(
    protected readonly program: Program,
    protected readonly group: Workgroup,
  ) {
    this.memory = [...program.buffers, ...program.locals].map(({ name }) => name);
  }

  /** The cells of a name. */
  named(name: string, lanes: number): Value {
    const value = this.names.get(name) ?? cells(lanes);
    this.names.set(name, value);
    this.touched.add(value);
    return value;
  }

  /** The steps of a block that holds nothing collective. */
  block(statements: readonly Statement[]): Step[] {
    const steps: Step[] = [];
    for (const statement of statements) steps.push(this.statement(statement, steps));
    return steps;
  }

  protected fail(problem: string): never {
    throw new DeviceError(`reference: ${this.program.name}: ${problem}`);
  }

  /**
   * Takes the steps of a body while a condition holds. It fails at an iteration that changes nothing, as all later ones
   * would do the same. `valuesOf` gives what the running threads have in a cell.
   */
  protected whileLoop(
    body: readonly Statement[],
    holds: () => Scalar,
    steps: readonly Step[],
    valuesOf: (cell: Cell) => readonly Scalar[],
  ): Step {
    const inner = allStatements(body);
    const own = new Set(inner.flatMap((each) => (each.kind === "let" ? each.name : [])));
    const carried = inner.flatMap((each) =>
      each.kind === "assign" && !own.has(each.name) ? this.named(each.name, each.value.dtype.lanes) : [],
    );
    const state = (): Scalar[] => [...this.views.map(({ changes }) => changes), ...carried.flatMap(valuesOf)];
    const hasHiddenState = inner.some(({ kind }) => kind === "matrix");
    return () => {
      for (let iteration = 1; holds(); iteration++) {
        const before = iteration % PROGRESS_INTERVAL === 0 && !hasHiddenState && state();
        run(steps);
        if (before && state().every((value, i) => Object.is(value, before[i]))) {
          this.fail(
            "a while loop changes nothing, so it never ends; threads can wait for each other only at a barrier",
          );
        }
      }
    };
  }

  // Adds the steps of the statement's expressions, and returns the one that follows them.
  protected statement(statement: Statement, steps: Step[]): Step {
    switch (statement.kind) {
      case "let":
      case "assign": {
        const value = this.expression(statement.value, steps);
        // By way of fresh cells, since the value may be the name's own lanes in another order.
        const fresh = statement.value.op === "VECTOR" ? cells(value.length) : value;
        if (fresh !== value) steps.push(copy(fresh, value));
        return copy(this.named(statement.name, value.length), fresh);
      }
      case "store": {
        const slot = this.memory.indexOf(statement.buffer);
        const [index] = this.expression(statement.index, steps);
        const value = this.expression(statement.value, steps);
        const mask = statement.mask && this.expression(statement.mask, steps);
        if (!mask) this.checkOffset(slot, statement.index, index, steps);
        return () => {
          for (let lane = 0; lane < value.length; lane++) {
            if (!mask || laneOf(mask, lane).value)
              this.views[slot].store(Number(index.value) + lane, value[lane].value);
          }
        };
      }
      case "for": {
        const { dtype } = statement.extent;
        const [extent] = this.expression(statement.extent, steps);
        const [counter] = this.named(statement.name, 1);
        const body = this.block(statement.body);
        return () => {
          for (let turn = 0; turn < extent.value; turn++) {
            counter.value = convert(dtype, turn);
            run(body);
          }
        };
      }
      case "if": {
        const [condition] = this.expression(statement.condition, steps);
        const body = this.block(statement.body);
        return () => {
          if (condition.value) run(body);
        };
      }
      case "while": {
        const [condition] = this.expression(statement.condition, steps);
        return this.whileLoop(
          statement.body,
          () => condition.value,
          this.block(statement.body),
          ({ value }) => [value],
        );
      }
      case "print": {
        const values = statement.values.flatMap((value) => this.expression(value, steps));
        const numbers = (): number[] => values.map(({ value }) => Number(value));
        return () => console.log(formatLine(statement.format, numbers()));
      }
      default:
        throw new CompileError(`reference: ${this.program.name}: one thread cannot run a ${statement.kind} alone`);
    }
  }

  // Renderers fold the constant of an unmasked `x + c` into an offset, which is right only if `x` is not negative.
  private checkOffset(slot: number, index: Expression, sum: Cell, steps: Step[]): void {
    const offset = index.op === "ADD" && index.src[1].is("CONST") ? Number(index.src[1].arg) : 0;
    if (offset <= 0) return;
    steps.push(() => {
      const rest = Number(sum.value) - offset;
      if (rest < 0) this.views[slot].fail(`has an unmasked index of ${rest} + ${offset}, whose first part is negative`);
    });
  }

  protected expression(root: Expression, steps: Step[]): Value {
    return mapGraph<Value>(root, (expression, sources) => {
      const node = expression.cases;
      switch (node.op) {
        case "CONST":
          return cells(node.dtype.lanes, node.arg);
        case "VARIABLE":
          return this.named(node.arg.name, node.dtype.lanes);
        case "BUFFER":
          return cells(1, this.memory.indexOf(node.arg.name));
        case "VECTOR":
          return sources.flat();
        case "LANE":
          return [sources[0][node.arg]];
        case "LOAD":
          return this.load(node, sources, steps);
        case "INTRINSIC": {
          const apply = intrinsicFunction(node.arg);
          return sources[0].flatMap((_, lane) =>
            computed(steps, () => apply(...sources.map((source) => source[lane].value))),
          );
        }
        case "ID":
          return computed(steps, () => this.group.id(node.arg));
        case "ATOMIC": {
          const [buffer, index, ...operands] = sources.flat();
          return computed(steps, () => {
            if (node.arg === "load") return this.views[Number(buffer.value)].load(Number(index.value));
            const values = operands.map(({ value }) => value);
            const update = (old: Scalar): Scalar => atomicUpdate(node.arg, node.dtype, old, values);
            return this.views[Number(buffer.value)].update(Number(index.value), update, node.arg === "exchange");
          });
        }
        default:
          return this.arithmetic(node, sources, steps);
      }
    });
  }

  protected load({ dtype, src }: Expression, sources: readonly Value[], steps: Step[]): Value {
    const [[buffer], [index]] = sources;
    const [slot, mask, zero, result] = [Number(buffer.value), sources.at(2), convert(dtype, 0), cells(dtype.lanes)];
    if (!mask) this.checkOffset(slot, src[1], index, steps);
    steps.push(() => {
      for (let lane = 0; lane < result.length; lane++) {
        const reads = !mask || laneOf(mask, lane).value;
        result[lane].value = reads ? this.views[slot].load(Number(index.value) + lane) : zero;
      }
    });
    return result;
  }

  private arithmetic({ op, dtype, src }: Expression, sources: readonly Value[], steps: Step[]): Value {
    if (!isAlu(op)) throw new CompileError(`reference: ${this.program.name}: a program cannot hold a ${op}`);
    const apply = aluFunction(op, dtype, src[0].dtype);
    const result = cells(dtype.lanes);
    for (const [lane, cell] of result.entries()) {
      const [a, b = a, c = a] = sources.map((source) => laneOf(source, lane));
      steps.push(() => {
        cell.value = apply(a.value, b.value, c.value);
      });
    }
    return result;
  }
}
