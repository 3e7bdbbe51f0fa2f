// Shuffles, reductions and matrices. Which threads share a subgroup is the device's choice, so each program writes down
// where its threads were, and the right results follow from that.
import type { MatrixConfiguration, MatrixType, Statement, Target } from "@weft/codegen";
import { type DType, dtypes, type Scalar } from "@weft/dtype";
import { execAlu, UOp } from "@weft/uop";
import { declare, id, int, lacksScatter, named, read, stores, write } from "../build/statements.js";
import { type Check, compare, type Mismatch, upTo } from "../case.js";
import { type Values, type Written, writtenCheck } from "../cases/written.js";
import { UNWRITTEN } from "../job.js";
import { fullValues } from "../tables/values.js";
import { REDUCERS, termsFor } from "./workgroups.js";

/** A thread's place, and the threads of its subgroup by their lanes. */
interface Place {
  readonly lane: number;
  readonly lanes: number;
  readonly subgroup: number;
  readonly subgroups: number;
  readonly peers: ReadonlyMap<number, number>;
}

const KINDS = ["lane", "lanes", "subgroup", "subgroups"] as const;

const notePlaces = (): Statement[] => KINDS.map((kind, i) => write("places", id("thread").mul(4).add(i), id(kind)));

function placesOf({ places }: Values): Place[] {
  const groups = new Map<number, Map<number, number>>();
  return upTo(places.length / 4, (thread) => {
    const [lane, lanes, subgroup, subgroups] = places.slice(4 * thread, 4 * thread + 4).map(Number);
    const peers = groups.get(subgroup) ?? new Map<number, number>();
    groups.set(subgroup, peers.set(lane, thread));
    return { lane, lanes, subgroup, subgroups, peers };
  });
}

function ids(threads: number, minSize: number, maxSize: number): Written {
  return {
    contract:
      `Each thread notes its ${KINDS.join(", ")}. lanes is one power of two from ${minSize} to ${maxSize}, the ` +
      "subgroups are numbered from 0, and no two threads have the same lane of one.",
    outputs: { places: 4 * threads },
    threads,
    body: notePlaces(),
    expected(results) {
      const places = placesOf(results);
      const size = Math.min(Math.max(2 ** Math.round(Math.log2(places[0].lanes || 1)), minSize), maxSize);
      const count = new Set(places.map(({ subgroup }) => subgroup)).size;
      const within = (value: number, end: number): number => Math.min(Math.max(value, 0), end - 1);
      const sound = places.flatMap(({ lane, subgroup }) => [within(lane, size), size, within(subgroup, count), count]);
      const owners = places.map(({ lane, peers }) => peers.get(lane) ?? -1);
      const own = upTo(threads, (thread) => thread);
      return compare("places", results.places, sound) ?? compare("the thread in the place of thread ", owners, own);
    },
  };
}

/** A collective of `a[thread]`. `right` gives undefined where any result will do. */
interface Collective {
  readonly name: string;
  readonly node: UOp;
  right(place: Place): Scalar | undefined;
}

function collectives(dtype: DType, values: readonly Scalar[], all: readonly Collective[], contract: string): Written {
  const threads = values.length;
  const judge = (results: Values, { name, right }: Collective, row: number): Mismatch | undefined => {
    const actual = results.out.slice(row * threads, (row + 1) * threads);
    const expected = placesOf(results).map((place, thread) => right(place) ?? actual[thread]);
    return compare(name, actual, expected);
  };
  return {
    subject: `${all[0].node.op} of ${dtype}`,
    contract,
    types: { out: dtype, a: dtype },
    outputs: { out: all.length * threads, places: 4 * threads },
    inputs: { a: values },
    threads,
    body: [
      ...notePlaces(),
      ...all.flatMap(({ name, node }, row) => [
        declare(name, node),
        write("out", id("thread").add(row * threads), named(name, dtype)),
      ]),
    ],
    expected: (results) => all.map((each, row) => judge(results, each, row)).find(Boolean),
  };
}

function shuffles(dtype: DType, threads: number): Written {
  const values = fullValues(dtype, threads);
  const ownLane = id("lane").mul(3).add(1).and(id("lanes").add(-1));
  const modes = [
    ["xor", int(1), ({ lane }: Place) => lane ^ 1],
    ["up", int(1), ({ lane }: Place) => lane - 1],
    ["down", int(2), ({ lane }: Place) => lane + 2],
    ["index", ownLane, ({ lane, lanes }: Place) => (3 * lane + 1) % lanes],
  ] as const;
  const all = modes.map(([mode, n, from]) => ({
    name: `shuffled_${mode}`,
    node: UOp.of("SHUFFLE", dtype, [read("a", id("thread"), dtype), n], mode),
    right: (place: Place) => values[place.peers.get(from(place)) ?? -1],
  }));
  return collectives(dtype, values, all, "A SHUFFLE gives the value of lane ^ n, lane - n (up), lane + n (down) or n.");
}

function reductions(dtype: DType, threads: number): Written {
  const values = termsFor(dtype, threads);
  // The max and the min of float64 are emulated, and would take the whole program's subgroups with them.
  const reducers = dtype === dtypes.float64 ? REDUCERS.slice(0, 2) : REDUCERS;
  const all = reducers.map(([reducer, op]) => ({
    name: `subgroup_${reducer}`,
    node: UOp.of("SUBGROUP_REDUCE", dtype, [read("a", id("thread"), dtype)], reducer),
    right: ({ peers }: Place) =>
      [...peers.values()].map((peer) => values[peer]).reduce((a, b) => execAlu(op, dtype, [a, b])),
  }));
  return collectives(dtype, values, all, "Every thread gets the reduction over the threads of its own subgroup.");
}

/** Every subgroup computes `(3 + a @ b + 5 - 1) * 2`, and the first stores it by columns, in the second half of `out`. */
function matrices({ input, result, rows, columns, depth }: MatrixConfiguration, threads: number): Written {
  const a = upTo(2 * rows * 2 * depth, (i) => Math.floor(i / 5 + i) % 3);
  const b = upTo(columns * depth, (i) => Math.floor(i / 3 + i) % 2);
  const kind = "matrix";
  const declared = (name: string, type: MatrixType): Statement => ({ kind, name, op: "declare", type });
  const scalar = (op: "fill" | "add" | "subtract" | "scale", value: number): Statement => ({
    kind,
    name: "c",
    op,
    value: UOp.const(result, value),
  });
  const size = rows * columns;
  const stored = (start: number, mask: UOp): Statement => ({
    kind,
    name: "c",
    op: "store",
    buffer: "out",
    index: int(start),
    stride: rows,
    columnMajor: true,
    mask,
  });
  const product = (row: number, column: number): number =>
    upTo(depth, (k) => a[(rows + row) * 2 * depth + k] * b[column * depth + k]).reduce((x, y) => x + y);
  return {
    subject: `${input} into ${result}, ${rows} by ${columns} by ${depth}`,
    contract: "A matrix lies in memory by rows or by columns, a stride apart, and a product is added to its result.",
    types: { out: result, a: input, b: input },
    outputs: { out: 2 * size },
    inputs: { a, b },
    threads,
    body: [
      declared("x", { role: "left", dtype: input, rows, columns: depth }),
      declared("y", { role: "right", dtype: input, rows: depth, columns }),
      declared("c", { role: "result", dtype: result, rows, columns }),
      { kind, name: "x", op: "load", buffer: "a", index: int(a.length / 2), stride: 2 * depth, columnMajor: false },
      { kind, name: "y", op: "load", buffer: "b", index: int(0), stride: depth, columnMajor: true },
      ...[scalar("add", 9), scalar("fill", 3)],
      { kind, name: "c", op: "multiply", left: "x", right: "y" },
      ...[scalar("add", 5), scalar("subtract", 1), scalar("scale", 2)],
      stored(size, id("subgroup").eq(0)),
      stored(0, id("subgroup").lt(0)),
    ],
    expected: {
      out: [...upTo(size, () => UNWRITTEN), ...upTo(size, (i) => (7 + product(i % rows, Math.floor(i / rows))) * 2)],
    },
  };
}

/** What a target with subgroups renders. */
export function subgroupChecks(target: Target): Check[] {
  const { maxThreads = 1, subgroups } = target.workgroups ?? {};
  const { minSize = 1, maxSize = 1, dtypes: all = [], matrices: products = [] } = subgroups ?? {};
  const types = all.filter((dtype) => stores(target, dtype));
  // The last subgroup has lanes with no thread.
  const threads = Math.min(maxThreads, 70);
  const lacks = subgroups ? lacksScatter(target) : "subgroups";
  return [
    writtenCheck("subgroups: ids", () => ids(threads, minSize, maxSize), lacks),
    writtenCheck("subgroups: shuffles", () => types.map((dtype) => shuffles(dtype, threads)), lacks),
    writtenCheck("subgroups: reductions", () => types.map((dtype) => reductions(dtype, threads)), lacks),
    writtenCheck(
      "subgroups: matrices",
      () => products.map((product) => matrices(product, maxSize)),
      lacks || ((products.length === 0 || maxThreads < maxSize) && "matrices"),
    ),
  ];
}
