// Statements, grids and scalars, in programs that any target can have: each grid point writes its own element.
import type { Target } from "@weft/codegen";
import { dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import {
  assign,
  declare,
  during,
  int,
  mutable,
  named,
  read,
  repeat,
  storedTypes,
  stores,
  when,
  write,
} from "../build/statements.js";
import { type Case, type Check, upTo } from "../case.js";
import { type Written, writtenCase, writtenCheck } from "../cases/written.js";
import { edgesOf, fullValues } from "../tables/values.js";

/** The least that a device can be asked to do. */
export const firstProgram = (target: Target): Case =>
  writtenCase(
    {
      contract: "A program with no grid runs once, and a read sees what it stored.",
      outputs: { out: 1 },
      body: [write("out", int(0), int(7))],
      expected: { out: [7] },
    },
    target,
  );

/** What the tables of operations need. */
export function firstChecks(): Check[] {
  const i = named("i");
  return [
    { name: "statements: store", cases: (target) => [firstProgram(target)] },
    writtenCheck("grids: one axis", () => ({
      contract:
        "The body runs for each point of the grid, from 0 up to its extent. Buffers come in the program's order.",
      outputs: { out: 5 },
      inputs: { a: [10, 20, 30, 40, 50] },
      grid: { i: 5 },
      body: [write("out", i, read("a", i))],
      expected: { out: [10, 20, 30, 40, 50] },
    })),
  ];
}

// Keywords and built-in names of likely languages, and names that a renderer may take for itself.
const RESERVED = "if for in int float def lambda loop select main range len min params self gl_x __x _ E x_1";
// With what a renderer may change one of those to.
const NAMES = `${RESERVED} if_ _if if_1 x _x e`.split(" ");

function gridOf(extents: readonly number[], open: readonly string[]): Written {
  const [x, y, z] = ["x", "y", "z"].map((name) => named(name));
  const [depth, rows, columns] = extents;
  return {
    contract: "A launch's extents are in the order of the program's axes, outermost first.",
    outputs: { out: depth * rows * columns },
    grid: { x: depth, y: rows, z: columns },
    open,
    body: [write("out", x.mul(rows).add(y).mul(columns).add(z), x.mul(10).add(y).mul(10).add(z))],
    expected: {
      out: upTo(depth, (x) => upTo(rows, (y) => upTo(columns, (z) => 100 * x + 10 * y + z))).flat(2),
    },
  };
}

/** Each kind of statement, and each thing that a launch passes. */
export function statementChecks(target: Target): Check[] {
  const [i, j, k, n, total] = ["i", "j", "k", "n", "total"].map((name) => named(name));
  /** A program that leaves its result in `total`, for each `i`. */
  const totalling = (contract: string, out: number[], ...body: Written["body"]): Written => ({
    contract,
    outputs: { out: out.length },
    grid: { i: out.length },
    body: [mutable("total", int(0)), ...body, write("out", i, total)],
    expected: { out },
  });
  const append = (digit: UOp) => assign("total", total.mul(10).add(digit));
  const flag = named("flag", dtypes.bool);
  return [
    writtenCheck("statements: let and assign", () => [
      totalling("An assign changes a mutable name, which starts anew at each grid point.", [1, 2], append(i.add(1))),
      totalling(
        "A let keeps the value that it had where it was declared.",
        [10],
        declare("n", total),
        append(int(1)),
        append(n),
      ),
      totalling(
        "A name may hold a bool.",
        [2, 1, 2],
        mutable("flag", i.lt(2)),
        assign("flag", flag.and(int(0).lt(i))),
        append(flag.where(int(1), int(2))),
      ),
    ]),
    writtenCheck("statements: if", () => [
      totalling(
        "The body of an if runs only where its condition holds, and what follows it runs either way.",
        [1239, 139, 9],
        when(i.lt(2), append(int(1)), when(i.lt(1), append(int(2))), append(int(3))),
        append(int(9)),
      ),
      totalling("The body of an if may be empty.", [1, 1], when(i.lt(1)), append(int(1))),
    ]),
    writtenCheck("statements: for", () => [
      totalling(
        "A for counts from 0 up to its extent, and stops before it.",
        [123],
        repeat("k", int(3), append(k.add(1))),
      ),
      totalling(
        "The extent of a for may be a name, and may be 0.",
        [0, 1, 12],
        declare("n", i),
        repeat("k", n, append(k.add(1))),
      ),
      totalling(
        "A name that is declared in a loop starts anew at each turn.",
        [124],
        repeat("k", int(3), mutable("n", int(1)), repeat("j", k, assign("n", n.add(j).add(1))), append(n)),
      ),
      totalling("The body of a for may be empty.", [1], repeat("k", int(2)), append(int(1))),
    ]),
    writtenCheck(
      "statements: while",
      () => [
        totalling(
          "A while reads its condition before each iteration, so it may have none, and an iteration runs to its end.",
          [9, 19, 129, 1239],
          mutable("n", int(0)),
          mutable("flag", n.lt(i)),
          during("flag", assign("n", n.add(1)), assign("flag", n.lt(i)), append(n)),
          append(int(9)),
        ),
        totalling(
          "A while may lie in other loops and hold them, and a name that is declared in it starts anew at each iteration.",
          [112112],
          repeat(
            "k",
            int(2),
            mutable("n", int(0)),
            mutable("flag", n.lt(2)),
            during(
              "flag",
              assign("n", n.add(1)),
              mutable("j", int(0)),
              mutable("inner", flag),
              during("inner", assign("j", j.add(1)), append(j), assign("inner", j.lt(n))),
              when(n.eq(2), assign("flag", n.lt(0))),
            ),
          ),
        ),
      ],
      !target.whileLoops && "whileLoops",
    ),
    writtenCheck(
      "statements: 64-bit indices",
      () => {
        const [wide, counter] = ["i", "k"].map((name) => named(name, dtypes.int64));
        return {
          contract: "Grid axes, counters and addresses may be int64.",
          types: { i: dtypes.int64 },
          outputs: { out: 2 },
          inputs: { a: [1, 2, 3] },
          grid: { i: 2 },
          body: [
            mutable("total", int(0)),
            repeat("k", UOp.const(dtypes.int64, 2), append(read("a", wide.add(counter)))),
            write("out", wide, total),
          ],
          expected: { out: [12, 23] },
        };
      },
      !stores(target, dtypes.int64) && "int64",
    ),
    writtenCheck("statements: names", () =>
      totalling(
        "A name is any plain identifier, even one that the language reserves, and names that differ stay apart.",
        [(NAMES.length * (NAMES.length + 1)) / 2],
        ...NAMES.map((name, position) => declare(name, i.add(position + 1))),
        repeat("while", int(1), ...NAMES.map((name) => assign("total", total.add(named(name))))),
      ),
    ),
    writtenCheck("grids: three axes", () => [[], ["x", "y", "z"], ["y"]].map((open) => gridOf([2, 3, 4], open))),
    writtenCheck("grids: over 65,535 points", () => gridOf([3, 7, 3125], ["z"])),
    writtenCheck("scalars: in order", () => ({
      contract: "A launch's scalars are in the order of the program's.",
      outputs: { out: 1 },
      scalars: { n: 1, k: 2, i: 3 },
      body: [write("out", int(0), n.mul(10).add(k).mul(10).add(i))],
      expected: { out: [123] },
    })),
    writtenCheck("scalars: every type", () =>
      storedTypes(target).map((dtype) => {
        const values = [...edgesOf(dtype, target.inexactFloats).slice(-7), ...fullValues(dtype, 2)];
        const names = values.map((_, position) => `s${position}`);
        const chosen = names
          .map((name) => named(name, dtype))
          .reduce((others, scalar, position) => i.eq(position).where(scalar, others));
        return {
          subject: `scalars of ${dtype}`,
          contract:
            "A scalar arrives exactly, as its type. A 64-bit integer is given as a bigint, and a bool as 0 or 1.",
          types: Object.fromEntries(["out", ...names].map((name) => [name, dtype])),
          outputs: { out: values.length },
          scalars: Object.fromEntries(names.map((name, position) => [name, values[position]])),
          grid: { i: values.length },
          body: [write("out", i, chosen)],
          expected: { out: values },
        };
      }),
    ),
  ];
}
