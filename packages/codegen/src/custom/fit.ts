// Fits the threads of a traced kernel to a target: as they are, as loops, or as one grid point for each element.
import { dtypes } from "@weft/dtype";
import { elementsOf } from "@weft/uop/internal";
import type { Target } from "../backend.js";
import { lowerCollectives } from "../collectives/lower.js";
import { int, nativeId } from "../collectives/writer.js";
import { decomposeIndices } from "../decompose/index.js";
import { variable } from "../decompose/writer.js";
import type { Expression, Program, Statement } from "../program.js";
import { axisName, extentName, type Grid, type Id, MAX_EMULATED_THREADS } from "./declarations.js";
import { hasBarrier, mentions } from "./statements.js";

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

/** The program with a grid point for each of the `length` elements of its output, which is the thread of that number. */
export function byElements(program: Program, { extents, threads }: Grid, length: number, target: Target): Program {
  const point = variable("element", dtypes.int32);
  const names = [...extents.map((_, axis) => axisName(axis)), "thread"];
  const sizes = [...extents, threads];
  const ids = sizes.map((size, i) => {
    const inner = elementsOf(sizes.slice(i + 1));
    const rest = inner <= 1 ? point : point.idiv(inner);
    return named(names[i], decomposeIndices(i === 0 || size === 0 ? rest : rest.mod(size), target));
  });
  const [all, launched] = [[...ids, ...program.body], elementsOf(sizes)];
  const body: Statement[] = launched >= length ? all : [{ kind: "if", condition: point.lt(int(launched)), body: all }];
  return { ...program, grid: [{ name: point.arg.name, dtype: point.dtype, extent: length }], threads: 1, body };
}
