// Counts what a GPU would pay for a launch. It interprets a few workgroups and a few iterations of each loop, with no
// memory, so the cost does not grow with the size of the tensors.
import { convert, type DType } from "@weft/dtype";
import type { ArgOf } from "@weft/uop/internal";
import type { Launch } from "../backend.js";
import type { Expression, Program, Statement } from "../program.js";
import { vectorMemory } from "../wgsl/layout.js";
import { bankPasses, type MemoryCounts, type Request, SUBGROUP, transactions } from "./requests.js";
import { run, type Step, Steps, type Value } from "./steps.js";
import { Workgroup } from "./workgroup.js";

/** What a GPU would pay for one launch. These are estimates from a sample, and counts, not times. */
export interface LaunchCounts {
  /** The threads of all its workgroups. */
  readonly threads: number;
  /** The most operations that one thread does. */
  readonly serialPath: number;
  /** For each of the program's buffers, the transactions of 32 bytes that read it. */
  readonly reads: readonly MemoryCounts[];
  /** And those that write it. */
  readonly writes: readonly MemoryCounts[];
  /** The passes over the 32 banks of workgroup memory. Those above the least are bank conflicts. */
  readonly banks: MemoryCounts;
}

const SAMPLED_WORKGROUPS = 3;
// Its multiples spread evenly, and keep in step with no size of a tile.
const GOLDEN = 0.618034;

/** Subgroups of consecutive threads, as GPUs make them. */
class UsualWorkgroup extends Workgroup {
  override id(kind: ArgOf<"ID">): number {
    if (kind === "lane") return this.actor % SUBGROUP;
    return kind === "subgroup" ? Math.floor(this.actor / SUBGROUP) : super.id(kind);
  }
}

/** A load or a store in the program's text, with what each subgroup asked of it in each iteration. */
interface Site {
  readonly slot: number;
  readonly isWrite: boolean;
  readonly requests: Map<string, Request>;
}

const operationsIn = (expression: Expression): number =>
  expression.toposort().filter(({ src, op }) => src.length > 0 && op !== "VECTOR" && op !== "LANE").length;

/** The iterations that stand for all of a loop's, each with how many it stands for. The last may be a tail. */
function sampleOf(count: number): [iteration: number, weight: number][] {
  if (count <= 2) return Array.from({ length: Math.max(0, count) }, (_, iteration) => [iteration, 1]);
  return [
    [Math.floor((count - 1) * GOLDEN), count - 1],
    [count - 1, 1],
  ];
}

/** Steps that run one thread alone and note its addresses. Every load gives 0. */
class Sampler extends Steps {
  readonly sites: Site[] = [];
  operations = 0;
  /** Names the subgroup and the iterations that are running. */
  place = "";
  /** How many iterations those stand for. */
  private weight = 1;
  private readonly vectors = vectorMemory(this.program);

  protected override statement(statement: Statement, steps: Step[]): Step {
    const operations = Math.max(1, "value" in statement ? operationsIn(statement.value) : 0);
    steps.push(() => {
      this.operations += this.weight * operations;
    });
    switch (statement.kind) {
      case "let": {
        const { op, src, dtype } = statement.value;
        if (op === "ATOMIC") {
          const [[buffer], index] = src.slice(0, 2).map((source) => this.expression(source, steps));
          return this.access(Number(buffer.value), true, dtype, index);
        }
        const isCollective = op === "SHUFFLE" || op === "SUBGROUP_REDUCE" || op === "WORKGROUP_REDUCE";
        return super.statement(isCollective ? { ...statement, value: src[0] } : statement, steps);
      }
      case "store": {
        const { buffer, index, value, mask } = statement;
        this.expression(value, steps);
        const [at, gate] = [this.expression(index, steps), mask && this.expression(mask, steps)];
        return this.access(this.memory.indexOf(buffer), true, value.dtype, at, gate);
      }
      case "for":
        return this.sampledLoop(statement, steps);
      case "while":
        return super.statement({ ...statement, kind: "if" }, steps);
      case "assign":
      case "if":
        return super.statement(statement, steps);
      default:
        return () => {};
    }
  }

  protected override load({ dtype }: Expression, [[buffer], index, mask]: readonly Value[], steps: Step[]): Value {
    steps.push(this.access(Number(buffer.value), false, dtype, index, mask));
    return Array.from({ length: dtype.lanes }, () => ({ value: convert(dtype, 0) }));
  }

  private sampledLoop({ name, extent, body }: Statement & { kind: "for" }, steps: Step[]): Step {
    const [[count], [counter], inner] = [this.expression(extent, steps), this.named(name, 1), this.block(body)];
    return () => {
      const { place, weight } = this;
      for (const [iteration, times] of sampleOf(Number(count.value))) {
        counter.value = convert(extent.dtype, iteration);
        this.place = `${place} ${iteration}`;
        this.weight = weight * times;
        run(inner);
      }
      this.place = place;
      this.weight = weight;
    };
  }

  /** A vector is one request where memory is an array of vectors, and otherwise one for each lane. */
  private access(slot: number, isWrite: boolean, { lanes, element }: DType, [index]: Value, mask?: Value): Step {
    const width = this.vectors.has(this.memory[slot]) ? lanes : 1;
    const size = element.bits / 8;
    const sites = Array.from({ length: lanes / width }, (): Site => ({ slot, isWrite, requests: new Map() }));
    this.sites.push(...sites);
    return () => {
      for (const [lane, { requests }] of sites.entries()) {
        const gates = mask && mask.length > width ? [mask[lane]] : mask;
        if (gates?.every(({ value }) => !value)) continue;
        const request = requests.get(this.place) ?? { weight: this.weight, bytes: width * size, starts: new Map() };
        request.starts.set(this.group.actor % SUBGROUP, (Number(index.value) + lane) * size);
        requests.set(this.place, request);
      }
    };
  }
}

/**
 * What a GPU with subgroups of 32 threads would pay for a launch, such as one of `inspectPlan`'s. It knows no data: every
 * load gives 0, and a `while` runs once. Subgroup matrices are not counted.
 */
export function countLaunch({ kernel: program, scalars, grid }: Launch<unknown, Program>): LaunchCounts {
  const group = new UsualWorkgroup(program.threads ?? 1, SUBGROUP);
  const sampler = new Sampler(program, group);
  const steps = sampler.block(program.body);
  for (const [i, { name, dtype }] of program.scalars.entries()) {
    sampler.named(name, 1)[0].value = convert(dtype, scalars[i]);
  }
  group.points = grid.reduce((product, extent) => product * extent, 1);
  const samples = Math.min(group.points, SAMPLED_WORKGROUPS);
  let serialPath = 0;
  for (let sample = 0; sample < samples; sample++) {
    group.point = group.points === samples ? sample : Math.floor(((sample * GOLDEN) % 1) * group.points);
    for (let axis = grid.length - 1, rest = group.point; axis >= 0; rest = Math.floor(rest / grid[axis--])) {
      const { name, dtype } = program.grid[axis];
      sampler.named(name, 1)[0].value = convert(dtype, rest % grid[axis]);
    }
    for (group.actor = 0; group.actor < group.threads; group.actor++) {
      sampler.place = `${sample} ${group.id("subgroup")}`;
      sampler.operations = 0;
      run(steps);
      serialPath = Math.max(serialPath, sampler.operations);
    }
  }

  function total(sites: readonly Site[], costOf: (request: Request) => MemoryCounts): MemoryCounts {
    let [actual, least] = [0, 0];
    for (const request of sites.flatMap(({ requests }) => [...requests.values()])) {
      const cost = costOf(request);
      actual += cost.actual * request.weight;
      least += cost.least * request.weight;
    }
    const scale = group.points / samples;
    return { actual: Math.round(actual * scale), least: Math.round(least * scale) };
  }
  const traffic = (isWrite: boolean): MemoryCounts[] =>
    program.buffers.map((_, slot) => {
      const own = sampler.sites.filter((site) => site.slot === slot && site.isWrite === isWrite);
      return total(own, transactions);
    });
  const local = sampler.sites.filter(({ slot }) => slot >= program.buffers.length);
  return {
    threads: group.points * group.threads,
    serialPath,
    reads: traffic(false),
    writes: traffic(true),
    banks: total(local, bankPasses),
  };
}
