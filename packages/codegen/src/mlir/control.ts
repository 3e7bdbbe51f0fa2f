// Loops and conditions that carry values. MLIR 22's pipeline for NVIDIA refuses a matrix as the result of `scf.for` or
// `scf.if`, so one that carries a matrix is written as branches, inside an `scf.execute_region`.
import { compare, plain } from "./arithmetic.js";
import { type Builder, listed, type Typed, typesOf, type Value } from "./builder.js";
import { typeOf } from "./types.js";

/** The values that a region changes: as they are before it, and their names after it. */
export interface Carried {
  readonly before: readonly Typed[];
  readonly after: readonly Typed[];
}

/** A loop's counter, its extent, and the names of what it carries at the start of a turn. */
export interface Loop extends Carried {
  readonly counter: Value;
  readonly extent: Value;
  readonly turn: readonly Typed[];
}

/** Writes a region's body, and gives the carried values as it leaves them. */
type Body = () => readonly Typed[];

const hasMatrix = ({ before }: Carried): boolean => before.some(({ type }) => type.startsWith("!gpu.mma_matrix"));

const header = ({ after }: Carried, op: string): string =>
  after.length > 0 ? `${listed(after)} = ${op} -> (${typesOf(after)})` : op;

/** Runs the body if the condition holds. */
export function writeIf(b: Builder, condition: Value, carried: Carried, body: Body): void {
  if (!hasMatrix(carried)) {
    b.region(header(carried, `scf.if ${condition.name}`), () => b.yield(body()));
    if (carried.before.length > 0) b.region("else", () => b.yield(carried.before));
    return;
  }
  b.region(header(carried, "scf.execute_region"), () => {
    b.line(`cf.cond_br ${condition.name}, ^then, ^else`);
    b.line("^then:");
    b.yield(body());
    b.line("^else:");
    b.yield(carried.before);
  });
}

const declared = (values: readonly Typed[]): string => values.map(({ name, type }) => `${name}: ${type}`).join(", ");

/** Runs the body while the first of the carried values is true. `turn` names them at the start of an iteration. */
export function writeWhile(b: Builder, loop: Carried & Pick<Loop, "turn">, body: Body): void {
  const { before, turn, after } = loop;
  const types = typesOf(before);
  if (!hasMatrix(loop)) {
    const tested = before.map(({ type }) => ({ name: b.fresh("tested"), type }));
    const starts = tested.map(({ name }, i) => `${name} = ${before[i].name}`).join(", ");
    b.region(`${listed(after)} = scf.while (${starts}) : (${types}) -> (${types})`, () =>
      b.line(`scf.condition(${tested[0].name}) ${listed(tested)} : ${types}`),
    );
    b.region("do", () => {
      b.line(`^bb0(${declared(turn)}):`);
      b.yield(body());
    });
    return;
  }
  const jump = (values: readonly Typed[]): void => b.line(`cf.br ^test(${listed(values)} : ${types})`);
  b.region(header(loop, "scf.execute_region"), () => {
    jump(before);
    b.line(`^test(${declared(turn)}):`);
    b.line(`cf.cond_br ${turn[0].name}, ^turn, ^done`);
    b.line("^turn:");
    jump(body());
    b.line("^done:");
    b.yield(turn);
  });
}

/** Runs the body for each value of the counter from 0 up to the extent. */
export function writeFor(b: Builder, loop: Loop, body: Body): void {
  const { counter, extent, before, turn } = loop;
  const [type, zero] = [typeOf(counter.dtype), b.constant(counter.dtype, 0)];
  if (!hasMatrix(loop)) {
    const starts = turn.map(({ name }, i) => `${name} = ${before[i].name}`).join(", ");
    const bounds = `${zero.name} to ${extent.name} step ${b.constant(counter.dtype, 1).name}`;
    const op = `scf.for ${counter.name} = ${bounds}${starts && ` iter_args(${starts})`}`;
    b.region(`${header(loop, op)} : ${type}`, () => b.yield(body()));
    return;
  }
  const jump = (values: readonly Typed[], count: Value): void =>
    b.line(`cf.br ^test(${listed([count, ...values])} : ${type}, ${typesOf(values)})`);
  b.region(header(loop, "scf.execute_region"), () => {
    jump(before, zero);
    b.line(`^test(${counter.name}: ${type}, ${declared(turn)}):`);
    b.line(`cf.cond_br ${compare(b, "LT", counter, extent).name}, ^turn, ^done`);
    b.line("^turn:");
    jump(body(), plain(b, "ADD", counter, 1));
    b.line("^done:");
    b.yield(turn);
  });
}
