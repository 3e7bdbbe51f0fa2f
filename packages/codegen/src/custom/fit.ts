// Fits the threads of a traced kernel to a target: their ids, the collectives that it lacks, and a grid that must be serial.
import { dtypes } from "@weft/dtype";
import type { Target } from "../backend.js";
import { lowerCollectives } from "../collectives/lower.js";
import { hasBarrier } from "../collectives/statements.js";
import { nativeId } from "../collectives/writer.js";
import { variable } from "../decompose/writer.js";
import type { Expression, Program, Statement } from "../program.js";
import { extentName, type Id, MAX_EMULATED_THREADS } from "./declarations.js";
import { mentions } from "./statements.js";

const named = (name: string, value: Expression): Statement => ({ kind: "let", name, value, mutable: false });

const emulating = /* @__PURE__ */ new WeakMap<Target, Target>();

/** The target with workgroups and no subgroups. */
function withoutSubgroups(target: Target): Target {
  const workgroups = { maxThreads: MAX_EMULATED_THREADS, ...target.workgroups, subgroups: undefined };
  const plain = emulating.get(target) ?? { ...target, workgroups };
  emulating.set(target, plain);
  return plain;
}

/** Has the barriers order buffers too, if an output is touched before any of them. It costs a GPU time. */
function orderingBuffers({ body, buffers }: Program): readonly Statement[] {
  const early = mentions(body.slice(0, body.findLastIndex(hasBarrier) + 1));
  if (!buffers.some(({ name, written }) => written && name !== "log" && early.includes(name))) return body;
  const order = (statement: Statement): Statement => {
    if (statement.kind === "barrier") return { ...statement, buffers: true };
    return "body" in statement ? { ...statement, body: statement.body.map(order) } : statement;
  };
  return body.map(order);
}

/**
 * The program with its ids declared, and only the collectives that the target has. A device need not make subgroups of
 * neighbouring threads, so the threads are numbered by their subgroups where those are full, and elsewhere the
 * subgroups are emulated.
 */
export function withIds(program: Program, ids: ReadonlySet<Id>, target: Target): Program {
  const size = target.workgroups?.subgroups?.maxSize;
  const isFull = size !== undefined && (program.threads ?? 1) % size === 0;
  const [subgroup, lanes, lane] = ["subgroup", "lanes", "lane"].map((name) => variable(name, dtypes.int32));
  const thread = ids.has("lane") && isFull ? subgroup.mul(lanes).add(lane) : nativeId("thread");
  const others = [...ids].filter((id) => id !== "thread").map((id) => named(id, nativeId(id)));
  const body = [...others, named("thread", thread), ...orderingBuffers(program)];
  const keepsSubgroups = size !== undefined && (isFull || !ids.has("lane"));
  return lowerCollectives({ ...program, body }, keepsSubgroups ? target : withoutSubgroups(target));
}

/** The program with loops in place of its grid. */
export function serial(program: Program): Program {
  const body = program.grid.reduceRight(
    (inner: readonly Statement[], { name, dtype }, axis): Statement[] => [
      { kind: "for", name, extent: variable(extentName(axis), dtype), body: inner },
    ],
    program.body,
  );
  return { ...program, grid: [], body };
}
