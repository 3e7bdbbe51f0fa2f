// Runs the threads of a workgroup. Each in turn runs the statements up to the next one that all must reach together,
// and what contains such a statement is run once for all, so no thread is ever suspended.
import { convert, dtypes, type Scalar } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { isCollective, operandOf, reducerOp } from "../collectives/statements.js";
import { printExpression } from "../print-program.js";
import type { Expression, MatrixStatement, Statement } from "../program.js";
import { Matrices } from "./matrices.js";
import { subgroupActor } from "./races.js";
import { type Cell, run, type Step, Steps } from "./steps.js";
import { reduceSets } from "./workgroup.js";

const needsAll = (statement: Statement): boolean =>
  "body" in statement ? statement.body.some(needsAll) : isCollective(statement);

/** Turns blocks into steps that run every thread. */
export class Lockstep extends Steps {
  /** For each cell of a `let`, the value that each thread last left in it. */
  private readonly saved = new Map<Cell, Scalar[]>();
  private readonly matrices = this.group.subgroups.map(() => new Matrices());

  /** The steps that take all threads through a block. */
  together(statements: readonly Statement[]): Step[] {
    const steps: Step[] = [];
    let start = 0;
    for (let end = 0; end <= statements.length; end++) {
      if (end < statements.length && !needsAll(statements[end])) continue;
      if (end > start) steps.push(this.stretch(statements.slice(start, end)));
      if (end < statements.length) steps.push(this.joint(statements[end]));
      start = end + 1;
    }
    return steps;
  }

  private keep(cell: Cell): Scalar[] {
    const values: Scalar[] = Array(this.group.threads).fill(0);
    this.saved.set(cell, values);
    return values;
  }

  private stretch(statements: readonly Statement[]): Step {
    this.touched.clear();
    const steps = this.block(statements);
    for (const each of statements) {
      if (each.kind === "let") for (const cell of this.named(each.name, 1)) this.keep(cell);
    }
    return this.eachThread(steps);
  }

  // Only the cells that the steps touch are swapped, so a change of thread costs no more than the steps themselves.
  private eachThread(steps: readonly Step[]): Step {
    const { group } = this;
    const own = [...this.touched].flat().flatMap((cell) => {
      const values = this.saved.get(cell);
      return values ? [{ cell, values }] : [];
    });
    return () => {
      // Last to first, as the grid runs.
      for (let thread = group.threads - 1; thread >= 0; thread--) {
        group.actor = thread;
        for (const { cell, values } of own) cell.value = values[thread];
        run(steps);
        for (const { cell, values } of own) values[thread] = cell.value;
      }
    };
  }

  /** A function that gives every thread's value of a scalar. */
  private gather(expression: Expression): () => readonly Scalar[] {
    const values: Scalar[] = Array(this.group.threads).fill(expression.value ?? 0);
    if (expression.op === "CONST") return () => values;
    this.touched.clear();
    const steps: Step[] = [];
    const [cell] = this.expression(expression, steps);
    steps.push(() => {
      values[this.group.actor] = cell.value;
    });
    const step = this.eachThread(steps);
    return () => {
      step();
      return values;
    };
  }

  /** The same, for a scalar on which the threads of each set must agree. */
  private agreed(expression: Expression, sets: readonly (readonly number[])[], why: string): () => readonly Scalar[] {
    const gather = this.gather(expression);
    return () => {
      const values = gather();
      for (const threads of sets) {
        const [a] = threads;
        const b = threads.find((thread) => !Object.is(values[thread], values[a]));
        if (b === undefined) continue;
        const text = printExpression(expression);
        this.fail(`${why}: ${text} is ${values[a]} in thread ${a}, and ${values[b]} in thread ${b}`);
      }
      return values;
    };
  }

  private uniform(expression: Expression): () => Scalar {
    const everyone = [this.group.subgroups.flat()];
    const values = this.agreed(expression, everyone, "not all threads reach a barrier or a collective");
    return () => values()[0];
  }

  private joint(statement: Statement): Step {
    switch (statement.kind) {
      case "for": {
        const [extent, [counter]] = [this.uniform(statement.extent), this.named(statement.name, 1)];
        const body = this.together(statement.body);
        return () => {
          for (let turn = 0, turns = extent(); turn < turns; turn++) {
            counter.value = convert(statement.extent.dtype, turn);
            run(body);
          }
        };
      }
      case "if": {
        const [condition, body] = [this.uniform(statement.condition), this.together(statement.body)];
        return () => {
          if (condition()) run(body);
        };
      }
      case "while": {
        const [condition, body] = [this.uniform(statement.condition), this.together(statement.body)];
        return this.whileLoop(statement.body, condition, body, (cell) => this.saved.get(cell) ?? []);
      }
      case "let": {
        const compute = this.collective(statement.value);
        const values = this.keep(this.named(statement.name, 1)[0]);
        return () => {
          for (const [thread, value] of compute().entries()) values[thread] = value;
        };
      }
      case "matrix":
        return this.matrix(statement);
      default:
        return () => {
          this.group.phase++;
        };
    }
  }

  private collective(node: Expression): () => Scalar[] {
    const { group } = this;
    const values = this.gather(node.src[0]);
    if (node.is("SUBGROUP_REDUCE") || node.is("WORKGROUP_REDUCE")) {
      const op = reducerOp(node.arg, node.dtype);
      const sets = node.op === "SUBGROUP_REDUCE" ? group.subgroups : [group.subgroups.flat()];
      return () => reduceSets(op, node.dtype, sets, values());
    }
    const sets = node.arg === "index" ? [] : [group.subgroups.flat()];
    const gather = this.agreed(node.src[1], sets, "the threads differ on the distance of a shuffle");
    return () => {
      const operands = gather();
      const wrong = operands.find((n) => n < 0 || n > 127);
      if (wrong !== undefined) this.fail(`a shuffle takes a number from 0 to 127, not ${wrong}`);
      return group.shuffle(node, values(), operands);
    };
  }

  private matrix(statement: MatrixStatement): Step {
    const { group } = this;
    const why = `the threads of a subgroup differ on an operand of the matrix ${statement.name}`;
    const gather = this.agreed(operandOf(statement) ?? UOp.const(dtypes.int32, 0), group.subgroups, why);
    const gates = this.agreed(
      ("mask" in statement && statement.mask) || UOp.const(dtypes.bool, true),
      group.subgroups,
      why,
    );
    return () => {
      const [operands, isActive] = [gather(), gates()];
      for (const [subgroup, [thread]] of group.subgroups.entries()) {
        if (!isActive[thread]) continue;
        group.actor = subgroupActor(subgroup);
        this.matrices[subgroup].run(statement, operands[thread], (name) => this.views[this.memory.indexOf(name)]);
      }
    };
  }
}
