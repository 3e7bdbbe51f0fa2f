// A verified program, ready to run one grid point at a time.
import type { Scalar } from "@weft/dtype";
import { allStatements, isCollective } from "../collectives/statements.js";
import type { Program } from "../program.js";
import { Lockstep } from "./lockstep.js";
import type { View } from "./memory.js";
import { run, type Step } from "./steps.js";
import { Workgroup } from "./workgroup.js";

/** Runs one program, with subgroups of a given size. */
export class Interpreter {
  readonly group: Workgroup;
  private readonly machine: Lockstep;
  private readonly steps: readonly Step[];

  constructor(
    readonly program: Program,
    subgroupSize: number,
  ) {
    const { threads = 1, body } = program;
    this.group = new Workgroup(threads, subgroupSize);
    this.machine = new Lockstep(program, this.group);
    const isAlone = threads === 1 && !allStatements(body).some(isCollective);
    this.steps = isAlone ? this.machine.block(body) : this.machine.together(body);
  }

  /** Gives a scalar parameter or a grid axis its value. */
  set(name: string, value: Scalar): void {
    this.machine.named(name, 1)[0].value = value;
  }

  /** Runs the body for one of so many grid points, on views of the buffers and then of the locals. */
  run(views: readonly View[], point: number, points: number): void {
    const { group, machine } = this;
    group.point = point;
    group.points = points;
    group.firstPhase = ++group.phase;
    machine.views = views;
    try {
      run(this.steps);
    } finally {
      machine.views = [];
    }
  }
}
